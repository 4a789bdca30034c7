#include "server/crew.h"

#include "base/clock.h"
#include "base/log.h"
#include "db/db.h"
#include "http/route.h"
#include "keeper/keeper.h"
#include "server/shelf_file.h"
#include "server/troubles.h"
#include "shm/counters.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A child is killed this long after TERM, or when its heartbeat has stood still for this long. */
#define DRAIN_TIME (10 * SECOND)
#define HANG_TIME (10 * SECOND)

/* Workers wait this long for the keeper's first pass, so that the first reads find it done. */
#define KEEPER_HEAD_START (2 * SECOND)

/* A child that dies young is replaced after a pause, which doubles each time. */
#define YOUNG (2 * SECOND)
#define FIRST_PAUSE 50
#define LONGEST_PAUSE (5 * SECOND)

/* How long a retired worker waits for nginx to close its connections, before it closes them. */
#define RETIRE_TIME (5 * SECOND)

/* More than this between two looks means that the master stood still, and perhaps the machine. */
#define LONGEST_TICK 500

#define KEEPER 0

struct child {
    pid_t pid; /* 0 while there is none */
    int64_t started;
    int64_t pause;
    int64_t starts_at;
    int64_t last_heartbeat;
    int64_t silence;
};

struct crew {
    struct config *config;
    struct node *node;
    struct health *health;
    struct local *local;
    struct shelf_file *shelf_file; /* or NULL */
    int listener;
    struct child *slots;
    _Atomic int64_t *heartbeats; /* shared */
    struct troubles troubles;
    size_t count;
    int64_t created;
    int64_t tended;
    bool is_ending;  /* nobody is replaced */
    int64_t stop_at; /* 0 unless retired */
    int64_t kill_at; /* 0 until stopped */
};

static const char *role_of(size_t slot)
{
    return slot == KEEPER ? "keeper" : "worker";
}

struct crew *crew_new(struct config *config, struct node *node, int listener,
                      const struct crew *previous, struct error *error)
{
    struct shelf_file *shelf_file = NULL;
    enum shelf_file_result result =
        config->local.file ? shelf_file_new(&shelf_file, &config->local,
                                            previous ? previous->shelf_file : NULL, error)
                           : SHELF_FILE_MADE;
    /* The file only makes reads faster, so a full disk does not hold up a reload. */
    if (result == SHELF_FILE_NO_ROOM && previous)
        log_warning("%s; nginx passes every read on until a reload finds room", error->text);
    else if (result != SHELF_FILE_MADE)
        return NULL;
    struct crew *crew = NEW(struct crew, 1);
    *crew = (struct crew){config,
                          node,
                          health_new(true, config->mysql.max_lag),
                          local_new((size_t)config->local.size),
                          shelf_file,
                          .listener = listener};
    crew->health->shelf = shelf_file ? shelf_file_shelf(shelf_file) : NULL;
    crew->count = 1 + (size_t)config->server.workers;
    crew->slots = NEW(struct child, crew->count);
    crew->heartbeats = shared_new(crew->count * sizeof *crew->heartbeats);
    crew->created = clock_steady();
    return crew;
}

struct config *crew_free(struct crew *crew)
{
    struct config *config = crew->config;
    if (crew->local)
        local_free(crew->local);
    if (crew->shelf_file)
        shelf_file_free(crew->shelf_file);
    health_free(crew->health);
    shared_free(crew->heartbeats, crew->count * sizeof *crew->heartbeats);
    free(crew->slots);
    free(crew);
    return config;
}

static _Noreturn void run_child(const struct crew *crew, size_t slot, pid_t master)
{
    /* The master may have died before prctl, so getppid comes after it. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != master)
        _exit(EXIT_FAILURE);
    _Atomic int64_t *heartbeat = &crew->heartbeats[slot];
    if (crew->config->time_zone)
        setenv("TZ", crew->config->time_zone, true);
    tzset();
    log_set_role(role_of(slot));
    counters_use_stripe(slot);
    db_library_start();
    if (slot == KEEPER) {
        close(crew->listener);
        keeper_run(crew->config, crew->node, crew->health, heartbeat);
    } else {
        struct worker worker = {crew->config, crew->node,    crew->health,
                                crew->local,  route_request, .heartbeat = heartbeat};
        worker_run(&worker, crew->listener);
    }
    db_library_stop();
    exit(EXIT_SUCCESS);
}

static void start(struct crew *crew, size_t slot, int64_t now)
{
    struct child *child = &crew->slots[slot];
    pid_t master = getpid();
    crew->heartbeats[slot] = 0;
    pid_t pid = fork();
    if (pid == 0)
        run_child(crew, slot, master);
    if (pid < 0) {
        log_error("cannot start a %s: %s", role_of(slot), strerror(errno));
        child->starts_at = now + LONGEST_PAUSE;
        return;
    }
    child->pid = pid;
    child->started = now;
    child->silence = 0;
    log_info("started %s %d", role_of(slot), pid);
}

static void watch(struct crew *crew, size_t slot, int64_t now)
{
    struct child *child = &crew->slots[slot];
    int64_t heartbeat = crew->heartbeats[slot];
    child->silence = heartbeat == child->last_heartbeat
                         ? child->silence + MIN(now - crew->tended, LONGEST_TICK)
                         : 0;
    child->last_heartbeat = heartbeat;

    bool is_late = crew->kill_at && now >= crew->kill_at;
    if (is_late || child->silence >= HANG_TIME) {
        log_seldom("%s %d %s; killing it", role_of(slot), child->pid,
                   is_late ? "did not finish in time" : "hangs");
        kill(child->pid, SIGKILL);
    }
}

static size_t count_children(const struct crew *crew, size_t first_slot)
{
    size_t count = 0;
    for (size_t slot = first_slot; slot < crew->count; slot++)
        count += crew->slots[slot].pid != 0;
    return count;
}

void crew_tend(struct crew *crew, int64_t now)
{
    if (crew->stop_at && now >= crew->stop_at && !crew->kill_at)
        crew_stop(crew, SIGTERM, now);
    bool keeper_leads = crew->heartbeats[KEEPER] <= 0 && now < crew->created + KEEPER_HEAD_START;
    for (size_t slot = 0; slot < crew->count; slot++) {
        const struct child *child = &crew->slots[slot];
        if (child->pid)
            watch(crew, slot, now);
        else if (!crew->is_ending && now >= child->starts_at && (slot == KEEPER || !keeper_leads))
            start(crew, slot, now);
    }
    crew->tended = now;
    if (!crew->is_ending)
        troubles_report(&crew->troubles, crew->config, crew->health, now);
    else if (crew->stop_at && !crew->kill_at && !count_children(crew, KEEPER + 1))
        crew_stop(crew, SIGTERM, now);
}

void crew_reap(struct crew *crew, pid_t pid, int status, int64_t now)
{
    size_t slot = 0;
    while (slot < crew->count && crew->slots[slot].pid != pid)
        slot++;
    if (slot == crew->count)
        return;
    struct child *child = &crew->slots[slot];
    child->pid = 0;
    counters_clear_gauges(slot);
    if (crew->is_ending && (!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)))
        return;
    child->pause =
        now - child->started >= YOUNG ? 0 : MIN(MAX(2 * child->pause, FIRST_PAUSE), LONGEST_PAUSE);
    child->starts_at = now + child->pause;
    log_error("%s %d %s %d", role_of(slot), pid,
              WIFSIGNALED(status) ? "was killed by signal" : "exited with status",
              WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    counter_add(COUNT_RESTARTS, 1);
}

static void signal_all(const struct crew *crew, int signal)
{
    for (size_t slot = 0; slot < crew->count; slot++)
        if (crew->slots[slot].pid)
            kill(crew->slots[slot].pid, signal);
}

void crew_lease_shelf(struct crew *crew, int64_t now)
{
    if (crew->shelf_file && !crew->is_ending)
        shelf_file_lease(crew->shelf_file, now);
}

static void begin_to_end(struct crew *crew)
{
    crew->is_ending = true;
    if (crew->shelf_file)
        shelf_file_end_lease(crew->shelf_file);
}

void crew_suspend(struct crew *crew)
{
    begin_to_end(crew);
    /* The next crew must not inherit this mapping, which would keep its memory in use. */
    local_free(crew->local);
    crew->local = NULL;
}

/* Workers forked from now on share a new local cache. Generations keep both caches right. */
void crew_resume(struct crew *crew)
{
    crew->is_ending = false;
    crew->local = local_new((size_t)crew->config->local.size);
}

void crew_retire(struct crew *crew, int64_t now)
{
    crew->stop_at = now + RETIRE_TIME;
    signal_all(crew, SIGUSR1);
}

void crew_stop(struct crew *crew, int signal, int64_t now)
{
    begin_to_end(crew);
    if (!crew->kill_at)
        crew->kill_at = now + DRAIN_TIME;
    signal_all(crew, signal);
}

const struct config *crew_config(const struct crew *crew)
{
    return crew->config;
}

struct health *crew_health(const struct crew *crew)
{
    return crew->health;
}

bool crew_is_ready(const struct crew *crew)
{
    for (size_t slot = KEEPER + 1; slot < crew->count; slot++)
        if (!crew->heartbeats[slot])
            return false;
    return true;
}

bool crew_is_gone(const struct crew *crew)
{
    return !count_children(crew, KEEPER) && (crew->kill_at || crew->stop_at);
}
