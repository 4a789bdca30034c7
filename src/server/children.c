#include "server/children.h"

#include "base/clock.h"
#include "base/counters.h"
#include "base/log.h"
#include "db/db.h"
#include "server/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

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

struct children {
    struct child_setup setup;
    struct child *slots;
    _Atomic int64_t *heartbeats; /* shared */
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

struct children *children_new(const struct config *config, struct node *node, int listener)
{
    struct children *children = NEW(struct children, 1);
    children->setup =
        (struct child_setup){config, node, local_new((size_t)config->local.size), listener, NULL};
    children->count = 1 + (size_t)config->server.workers;
    children->slots = NEW(struct child, children->count);
    children->heartbeats = shared_new(children->count * sizeof *children->heartbeats);
    children->created = clock_steady();
    return children;
}

void children_free(struct children *children)
{
    if (children->setup.local)
        local_free(children->setup.local);
    shared_free(children->heartbeats, children->count * sizeof *children->heartbeats);
    free(children->slots);
    free(children);
}

static _Noreturn void run_child(const struct children *children, size_t slot, pid_t master)
{
    /* Second, because the master may have died before the request was made. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != master)
        _exit(EXIT_FAILURE);
    struct child_setup setup = children->setup;
    setup.heartbeat = &children->heartbeats[slot];
    if (setup.config->time_zone)
        setenv("TZ", setup.config->time_zone, true);
    tzset();
    log_set_role(role_of(slot));
    counters_use_stripe(slot);
    db_library_start();
    (slot == KEEPER ? keeper_run : worker_run)(&setup);
    db_library_stop();
    exit(EXIT_SUCCESS);
}

static void start(struct children *children, size_t slot, int64_t now)
{
    struct child *child = &children->slots[slot];
    pid_t master = getpid();
    children->heartbeats[slot] = 0;
    pid_t pid = fork();
    if (pid == 0)
        run_child(children, slot, master);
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

static void watch(struct children *children, size_t slot, int64_t now)
{
    struct child *child = &children->slots[slot];
    int64_t heartbeat = children->heartbeats[slot];
    child->silence = heartbeat == child->last_heartbeat
                         ? child->silence + MIN(now - children->tended, LONGEST_TICK)
                         : 0;
    child->last_heartbeat = heartbeat;

    bool is_late = children->kill_at && now >= children->kill_at;
    if (is_late || child->silence >= CHILD_HANG_TIME) {
        log_seldom("%s %d %s; killing it", role_of(slot), child->pid,
                   is_late ? "did not finish in time" : "hangs");
        kill(child->pid, SIGKILL);
    }
}

void children_tend(struct children *children, int64_t now)
{
    if (children->stop_at && now >= children->stop_at && !children->kill_at)
        children_stop(children, SIGTERM, now);
    bool keeper_leads =
        children->heartbeats[KEEPER] <= 0 && now < children->created + KEEPER_HEAD_START;
    for (size_t slot = 0; slot < children->count; slot++) {
        const struct child *child = &children->slots[slot];
        if (child->pid)
            watch(children, slot, now);
        else if (!children->is_ending && now >= child->starts_at &&
                 (slot == KEEPER || !keeper_leads))
            start(children, slot, now);
    }
    children->tended = now;
}

bool children_reap(struct children *children, pid_t pid, int status, int64_t now)
{
    size_t slot = 0;
    while (slot < children->count && children->slots[slot].pid != pid)
        slot++;
    if (slot == children->count)
        return false;
    struct child *child = &children->slots[slot];
    child->pid = 0;
    counters_clear_gauges(slot);
    if (children->is_ending && (!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)))
        return true;
    child->pause =
        now - child->started >= YOUNG ? 0 : MIN(MAX(2 * child->pause, FIRST_PAUSE), LONGEST_PAUSE);
    child->starts_at = now + child->pause;
    log_error("%s %d %s %d", role_of(slot), pid,
              WIFSIGNALED(status) ? "was killed by signal" : "exited with status",
              WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    counter_add(COUNT_RESTARTS, 1);
    return true;
}

static void signal_all(const struct children *children, int signal)
{
    for (size_t slot = 0; slot < children->count; slot++)
        if (children->slots[slot].pid)
            kill(children->slots[slot].pid, signal);
}

void children_supersede(struct children *children)
{
    children->is_ending = true;
    if (children->slots[KEEPER].pid)
        kill(children->slots[KEEPER].pid, SIGTERM);
    /* Or the next generation would inherit the mapping, and keep its memory in use. */
    local_free(children->setup.local);
    children->setup.local = NULL;
}

void children_retire(struct children *children, int64_t now)
{
    children->stop_at = now + RETIRE_TIME;
    signal_all(children, SIGUSR1);
}

void children_stop(struct children *children, int signal, int64_t now)
{
    children->is_ending = true;
    if (!children->kill_at)
        children->kill_at = now + CHILD_DRAIN_TIME;
    signal_all(children, signal);
}

bool children_are_ready(const struct children *children)
{
    for (size_t slot = KEEPER + 1; slot < children->count; slot++)
        if (!children->heartbeats[slot])
            return false;
    return true;
}

bool children_are_gone(const struct children *children)
{
    for (size_t slot = 0; slot < children->count; slot++)
        if (children->slots[slot].pid)
            return false;
    return children->kill_at || children->stop_at;
}
