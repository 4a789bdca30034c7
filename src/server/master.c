#include "server/master.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "feed/feed.h"
#include "server/listener.h"
#include "server/notify.h"
#include "server/trial.h"
#include "server/worker_generation.h"
#include "shm/counters.h"
#include "shm/events.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define REFUSED "refused, and nothing has changed: "

#define TICK_STARTING 5
#define TICK_RUNNING 50

/*
 * The time that a new worker generation has to become ready. A trial that has run for this long is
 * killed, but only once another reload is waiting.
 */
#define STAGE_TIMEOUT (10 * SECOND)

/*
 * The slots for worker generations. A reload goes through these stages:
 *
 *   1. Requested. HUP or a worker raises `reloads.asked`. Requests that wait count as one.
 *   2. On trial. A forked process tests the new file (trial.h). If the trial fails, the reload is
 *      refused and nothing has changed.
 *   3. Incoming. The new worker generation starts on the same listener. The SERVING one is
 *      suspended: it still accepts requests, but nginx stops using its response cache.
 *   4. Switched. Once the INCOMING workers are ready they become SERVING, and the old ones become
 *      OUTGOING. If they are not ready within STAGE_TIMEOUT, they become OUTGOING themselves, and
 *      the old worker generation resumes.
 *   5. Ended. The OUTGOING processes have drained and exited. Only now is a response cache enabled
 *      again, and only now can the next trial begin.
 */
enum {
    SERVING,
    INCOMING,
    OUTGOING,
    WORKER_GENERATIONS
};

struct master {
    struct config *first_config; /* owned by the caller; later ones are freed with their workers */
    struct node *node;
    int listener; /* -1 once stopping */
    struct worker_generation *generations[WORKER_GENERATIONS];
    bool has_been_ready;
    uint64_t reload;           /* the number of the last reload that has begun */
    struct error *trial_error; /* shared with the trial */
    struct config *on_trial;
    pid_t trial;
    int64_t deadline; /* of the trial, or of the newest worker generation */
};

static void stop(struct master *master, int signal_for_children)
{
    if (master->listener >= 0) {
        log_info("stopping");
        notify("STOPPING=1");
        listener_close(master->listener, &master->first_config->server);
        master->listener = -1;
    }
    if (master->on_trial)
        kill(master->trial, SIGKILL);
    for (size_t i = 0; i < WORKER_GENERATIONS; i++)
        if (master->generations[i])
            worker_generation_stop(master->generations[i], signal_for_children, clock_steady());
}

static void refuse_reload(struct master *master, const char *how, const char *reason)
{
    struct reloads *reloads = &master->node->reloads;
    events_log(EVENT_REFUSED_RELOAD, "error", "the reload is %s%s", how, reason);
    failure(&reloads->reason, "%s", reason);
    reloads->is_refused = true;
    reloads->ended = master->reload;
}

static void begin_trial(struct master *master)
{
    struct error *error = master->trial_error;
    master->reload = master->node->reloads.asked;
    struct config *config =
        trial_load(master->first_config->path, &master->first_config->server, error);
    const struct worker_generation *serving = master->generations[SERVING];
    master->trial = config ? trial_start(config, worker_generation_config(serving),
                                         worker_generation_health(serving), error)
                           : -1;
    master->deadline = clock_steady() + STAGE_TIMEOUT;
    if (master->trial > 0) {
        master->on_trial = config;
    } else {
        refuse_reload(master, REFUSED, error->text);
        config_free(config);
    }
}

static void end_trial(struct master *master, int status)
{
    struct worker_generation **generations = master->generations;
    struct error error;
    if (status || master->listener < 0) {
        if (master->listener >= 0)
            refuse_reload(master, REFUSED,
                          WIFSIGNALED(status) ? "trying the new file did not come to an end"
                                              : master->trial_error->text);
        config_free(master->on_trial);
    } else if (!(generations[INCOMING] =
                     worker_generation_new(master->on_trial, master->node, master->listener,
                                           generations[SERVING], &error))) {
        refuse_reload(master, REFUSED, error.text);
        config_free(master->on_trial);
    } else {
        worker_generation_suspend(generations[SERVING]);
        master->deadline = clock_steady() + STAGE_TIMEOUT;
    }
    master->on_trial = NULL;
}

static void reap(struct master *master)
{
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (master->on_trial && pid == master->trial)
            end_trial(master, status);
        for (size_t i = 0; i < WORKER_GENERATIONS; i++)
            if (master->generations[i])
                worker_generation_reap(master->generations[i], pid, status, clock_steady());
    }
}

static void handle_signal(struct master *master, int number)
{
    if (number == SIGTERM || number == SIGQUIT)
        stop(master, SIGTERM);
    else if (number == SIGINT)
        stop(master, SIGKILL);
    else if (number == SIGHUP)
        master->node->reloads.asked++;
    else if (number == SIGCHLD)
        reap(master);
}

static void announce(struct master *master, const char *news)
{
    master->has_been_ready = true;
    log_info("%s on %s", news, master->first_config->server.listen.text);
    notify("READY=1");
}

/* Moves the start-up or a reload to its next stage, if that is due. */
static void advance(struct master *master, int64_t now)
{
    struct worker_generation **generations = master->generations;
    bool is_late = now >= master->deadline;
    bool wants_reload = master->node->reloads.asked > master->reload;
    if (!master->on_trial && !generations[INCOMING] && !generations[OUTGOING])
        master->node->reloads.ended = master->reload;
    if (!master->has_been_ready && worker_generation_is_ready(generations[SERVING]))
        announce(master, "ready");
    if (generations[INCOMING]) {
        if (worker_generation_is_ready(generations[INCOMING])) {
            master->node->reloads.is_refused = false;
            events_add(EVENT_RELOAD, EVENT_NO_NAMES, NULL, "the configuration has been reloaded");
            announce(master, "reloaded; serving");
            generations[OUTGOING] = generations[SERVING];
            generations[SERVING] = generations[INCOMING];
        } else if (is_late) {
            refuse_reload(master, "undone, because ",
                          "the new workers did not become ready in time");
            generations[OUTGOING] = generations[INCOMING];
            worker_generation_suspend(generations[OUTGOING]);
            worker_generation_resume(generations[SERVING]);
        } else {
            return;
        }
        generations[INCOMING] = NULL;
        worker_generation_retire(generations[OUTGOING], now);
    } else if (wants_reload && master->on_trial) {
        if (is_late)
            kill(master->trial, SIGKILL);
    } else if (wants_reload && !generations[OUTGOING] && (master->has_been_ready || is_late)) {
        /* OUTGOING must be gone, so that at most two worker generations connect to MySQL. */
        begin_trial(master);
    }
}

/* Supervises each worker generation, and frees those that have exited. False when none is left. */
static bool supervise_generations(struct master *master, int64_t now)
{
    size_t left = 0;
    for (struct worker_generation **generation = master->generations;
         generation < master->generations + WORKER_GENERATIONS; generation++) {
        if (*generation && worker_generation_is_gone(*generation)) {
            struct config *config = worker_generation_free(*generation);
            config_free(config == master->first_config ? NULL : config);
            *generation = NULL;
        } else if (*generation) {
            worker_generation_supervise(*generation, now);
            left++;
        }
    }
    /*
     * Two worker generations may use different Redis servers, so one's invalidations may not reach
     * the other's Redis. Both therefore distrust entries for this node's recent writes
     * (cache/fetch.c).
     */
    for (size_t i = 0; left > 1 && i < WORKER_GENERATIONS; i++)
        if (master->generations[i])
            health_doubt(worker_generation_health(master->generations[i]), now + SECOND);
    if (left == 1 && master->generations[SERVING])
        worker_generation_enable_responses(master->generations[SERVING], now);
    return left || master->on_trial;
}

static bool check_start(const struct health *health, struct error *error)
{
    if (health->server_bypass == BYPASS_REPLICA)
        return failure(error, "cannot start: %s", bypass_explain(BYPASS_REPLICA));
    return health->feed_bypass != BYPASS_NEW_FORMAT || failure(error, "cannot start: " FEED_LATER);
}

/* The main loop. Returns after the last child has exited: false if the node refused to start. */
static bool supervise(struct master *master, struct error *error)
{
    struct pollfd signals = {signals_open(), POLLIN, 0};
    bool may_start = true;
    while (supervise_generations(master, clock_steady())) {
        bool is_starting = !master->has_been_ready || master->generations[INCOMING];
        poll(&signals, 1, is_starting ? TICK_STARTING : TICK_RUNNING);
        for (int number; (number = signals_take(signals.fd));)
            handle_signal(master, number);
        if (may_start && !master->has_been_ready && master->generations[SERVING] &&
            !(may_start =
                  check_start(worker_generation_health(master->generations[SERVING]), error)))
            stop(master, SIGTERM);
        if (master->listener >= 0)
            advance(master, clock_steady());
    }
    close(signals.fd);
    return may_start;
}

static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool master_run(struct config *config, const struct account *account, struct error *error)
{
    signals_block();
    allow_all_descriptors();
    struct master master = {config, .listener = listener_open(&config->server, account, error)};
    if (master.listener < 0)
        return false;
    if (!account_enter(account, error)) {
        listener_close(master.listener, &config->server);
        return false;
    }
    log_set_role("master");
    counters_share();
    events_share();
    master.node = node_new();
    master.trial_error = shared_new(sizeof *master.trial_error);
    master.node->old_responses_end_at = clock_steady() + RESPONSE_CACHE_ENABLE_TIME;
    master.generations[SERVING] =
        worker_generation_new(config, master.node, master.listener, NULL, error);
    master.deadline = clock_steady() + STAGE_TIMEOUT;
    bool has_started = master.generations[SERVING] && supervise(&master, error);
    if (master.listener >= 0)
        listener_close(master.listener, &config->server);
    node_free(master.node);
    shared_free(master.trial_error, sizeof *master.trial_error);
    if (has_started)
        log_info("stopped");
    return has_started;
}
