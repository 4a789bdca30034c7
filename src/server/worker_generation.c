#include "server/worker_generation.h"

#include "base/clock.h"
#include "base/log.h"
#include "db/db.h"
#include "http/route.h"
#include "keeper/keeper.h"
#include "server/bypass_log.h"
#include "server/response_file.h"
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

/*
 * The most that one tick adds to a child's silence. A longer gap means that the master was paused,
 * and perhaps the whole machine, so it is no sign that the child hangs.
 */
#define LONGEST_TICK 500

#define KEEPER 0

struct child {
    pid_t pid; /* 0 while there is none */
    int64_t started;
    int64_t pause;
    int64_t starts_at;
    int64_t last_heartbeat;
    /* how long the heartbeat has stood still */
    int64_t silence;
};

struct worker_generation {
    struct config *config;
    struct node *node;
    struct health *health;
    struct local *local;
    struct response_file *response_file; /* or NULL */
    int listener;
    struct child *slots;
    _Atomic int64_t *heartbeats; /* shared */
    struct bypass_log bypass_log;
    size_t count;
    int64_t created;
    int64_t checked_at;
    bool is_ending;  /* children that exit are not replaced */
    int64_t stop_at; /* 0 unless retired */
    int64_t kill_at; /* 0 until stopped */
};

static const char *role_of(size_t slot)
{
    return slot == KEEPER ? "keeper" : "worker";
}

struct worker_generation *worker_generation_new(struct config *config, struct node *node,
                                                int listener,
                                                const struct worker_generation *previous,
                                                struct error *error)
{
    struct response_file *response_file = NULL;
    enum response_file_result result =
        config->local.file ? response_file_new(&response_file, &config->local,
                                               previous ? previous->response_file : NULL, error)
                           : RESPONSE_FILE_MADE;
    /*
     * The file only makes reads faster, so a full disk does not hold up a start or a reload. Nor
     * does any failure to make a file that the user has not named.
     */
    if (result == RESPONSE_FILE_NO_ROOM)
        log_warning("%s; nginx passes every read on until a reload finds room", error->text);
    else if (result != RESPONSE_FILE_MADE && config->local.is_file_auto)
        log_warning("%s; nginx passes every read on until a reload makes it", error->text);
    else if (result != RESPONSE_FILE_MADE)
        return NULL;
    struct worker_generation *generation = NEW(struct worker_generation, 1);
    *generation = (struct worker_generation){config,
                                             node,
                                             health_new(true, config->mysql.max_lag),
                                             local_new((size_t)config->local.size),
                                             response_file,
                                             .listener = listener};
    generation->health->response_cache = response_file ? response_file_cache(response_file) : NULL;
    generation->health->sync_slot = previous ? !previous->health->sync_slot : 0;
    node->synced_at[generation->health->sync_slot] = 0;
    generation->count = 1 + (size_t)config->server.workers;
    generation->slots = NEW(struct child, generation->count);
    generation->heartbeats = shared_new(generation->count * sizeof *generation->heartbeats);
    generation->created = clock_steady();
    return generation;
}

struct config *worker_generation_free(struct worker_generation *generation)
{
    struct config *config = generation->config;
    if (generation->local)
        local_free(generation->local);
    if (generation->response_file)
        response_file_free(generation->response_file);
    generation->node->synced_at[generation->health->sync_slot] = INT64_MAX;
    health_free(generation->health);
    shared_free(generation->heartbeats, generation->count * sizeof *generation->heartbeats);
    free(generation->slots);
    free(generation);
    return config;
}

static _Noreturn void run_child(const struct worker_generation *generation, size_t slot,
                                pid_t master)
{
    /* The master may have died before prctl, so getppid comes after it. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != master)
        _exit(EXIT_FAILURE);
    _Atomic int64_t *heartbeat = &generation->heartbeats[slot];
    if (generation->config->time_zone)
        setenv("TZ", generation->config->time_zone, true);
    tzset();
    log_set_role(role_of(slot));
    counters_use_stripe(slot);
    db_library_start();
    if (slot == KEEPER) {
        close(generation->listener);
        keeper_run(generation->config, generation->node, generation->health, heartbeat);
    } else {
        struct worker worker = {generation->config, generation->node, generation->health,
                                generation->local,  route_request,    .heartbeat = heartbeat};
        worker_run(&worker, generation->listener);
    }
    db_library_stop();
    exit(EXIT_SUCCESS);
}

static void start(struct worker_generation *generation, size_t slot, int64_t now)
{
    struct child *child = &generation->slots[slot];
    pid_t master = getpid();
    generation->heartbeats[slot] = 0;
    pid_t pid = fork();
    if (pid == 0)
        run_child(generation, slot, master);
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

static void watch(struct worker_generation *generation, size_t slot, int64_t now)
{
    struct child *child = &generation->slots[slot];
    int64_t heartbeat = generation->heartbeats[slot];
    child->silence = heartbeat == child->last_heartbeat
                         ? child->silence + MIN(now - generation->checked_at, LONGEST_TICK)
                         : 0;
    child->last_heartbeat = heartbeat;

    bool is_late = generation->kill_at && now >= generation->kill_at;
    if (is_late || child->silence >= HANG_TIME) {
        log_seldom("%s %d %s; killing it", role_of(slot), child->pid,
                   is_late ? "did not finish in time" : "hangs");
        kill(child->pid, SIGKILL);
    }
}

static size_t count_children(const struct worker_generation *generation, size_t first_slot)
{
    size_t count = 0;
    for (size_t slot = first_slot; slot < generation->count; slot++)
        count += generation->slots[slot].pid != 0;
    return count;
}

void worker_generation_supervise(struct worker_generation *generation, int64_t now)
{
    if (generation->stop_at && now >= generation->stop_at && !generation->kill_at)
        worker_generation_stop(generation, SIGTERM, now);
    bool keeper_leads =
        generation->heartbeats[KEEPER] <= 0 && now < generation->created + KEEPER_HEAD_START;
    for (size_t slot = 0; slot < generation->count; slot++) {
        const struct child *child = &generation->slots[slot];
        if (child->pid)
            watch(generation, slot, now);
        else if (!generation->is_ending && now >= child->starts_at &&
                 (slot == KEEPER || !keeper_leads))
            start(generation, slot, now);
    }
    generation->checked_at = now;
    if (!generation->is_ending)
        bypass_log_report(&generation->bypass_log, generation->config, generation->health, now);
    else if (generation->stop_at && !generation->kill_at && !count_children(generation, KEEPER + 1))
        worker_generation_stop(generation, SIGTERM, now);
}

void worker_generation_reap(struct worker_generation *generation, pid_t pid, int status,
                            int64_t now)
{
    size_t slot = 0;
    while (slot < generation->count && generation->slots[slot].pid != pid)
        slot++;
    if (slot == generation->count)
        return;
    struct child *child = &generation->slots[slot];
    child->pid = 0;
    counters_clear_gauges(slot);
    if (generation->is_ending && (!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)))
        return;
    child->pause =
        now - child->started >= YOUNG ? 0 : MIN(MAX(2 * child->pause, FIRST_PAUSE), LONGEST_PAUSE);
    child->starts_at = now + child->pause;
    log_error("%s %d %s %d", role_of(slot), pid,
              WIFSIGNALED(status) ? "was killed by signal" : "exited with status",
              WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    counter_add(COUNT_RESTARTS, 1);
}

static void signal_all(const struct worker_generation *generation, int signal)
{
    for (size_t slot = 0; slot < generation->count; slot++)
        if (generation->slots[slot].pid)
            kill(generation->slots[slot].pid, signal);
}

void worker_generation_enable_responses(struct worker_generation *generation, int64_t now)
{
    if (generation->response_file && !generation->is_ending)
        response_file_enable(generation->response_file, now);
}

static void begin_to_end(struct worker_generation *generation)
{
    generation->is_ending = true;
    if (generation->response_file)
        response_file_disable(generation->response_file);
}

void worker_generation_suspend(struct worker_generation *generation)
{
    begin_to_end(generation);
    /* The next worker generation must not inherit this mapping, and keep its memory in use. */
    local_free(generation->local);
    generation->local = NULL;
}

/*
 * Workers forked from now on share a new local cache, while the surviving workers keep the old one.
 * Both stay correct, because the ids' generations belong to the node.
 */
void worker_generation_resume(struct worker_generation *generation)
{
    generation->is_ending = false;
    generation->local = local_new((size_t)generation->config->local.size);
}

void worker_generation_retire(struct worker_generation *generation, int64_t now)
{
    generation->stop_at = now + RETIRE_TIME;
    signal_all(generation, SIGUSR1);
}

void worker_generation_stop(struct worker_generation *generation, int signal, int64_t now)
{
    begin_to_end(generation);
    if (!generation->kill_at)
        generation->kill_at = now + DRAIN_TIME;
    signal_all(generation, signal);
}

const struct config *worker_generation_config(const struct worker_generation *generation)
{
    return generation->config;
}

struct health *worker_generation_health(const struct worker_generation *generation)
{
    return generation->health;
}

bool worker_generation_is_ready(const struct worker_generation *generation)
{
    for (size_t slot = KEEPER + 1; slot < generation->count; slot++)
        if (!generation->heartbeats[slot])
            return false;
    return true;
}

bool worker_generation_is_gone(const struct worker_generation *generation)
{
    return !count_children(generation, KEEPER) && (generation->kill_at || generation->stop_at);
}
