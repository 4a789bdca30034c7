#include "server/master.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "feed/recovery.h"
#include "server/crew.h"
#include "server/listener.h"
#include "server/notify.h"
#include "server/trial.h"
#include "shm/counters.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_STARTING 5
#define TICK_RUNNING 50

/* One configuration and its processes. */
struct reign {
    struct config *config; /* NULL for the first, which the caller owns */
    struct crew *crew;
};

/* A reload goes: wanted, on trial, current but not ready, ready. Then the old generation drains. */
struct master {
    const struct server_config *server;
    const char *config_path;
    struct node *node;
    int listener; /* -1 once stopping */
    bool wants_reload;
    struct config *on_trial;
    pid_t trial;
    struct reign current;
    bool is_ready;
    struct reign old;
};

static void reign_free(struct reign *reign)
{
    crew_free(reign->crew);
    config_free(reign->config);
    *reign = (struct reign){0};
}

static void stop(struct master *master, int signal_for_children)
{
    if (master->listener >= 0) {
        log_info("stopping");
        notify("STOPPING=1");
        listener_close(master->listener, master->server);
        master->listener = -1;
    }
    if (master->on_trial)
        kill(master->trial, SIGKILL);
    crew_stop(master->current.crew, signal_for_children, clock_steady());
    if (master->old.crew)
        crew_stop(master->old.crew, signal_for_children, clock_steady());
}

static void begin_reload(struct master *master)
{
    master->wants_reload = false;
    struct config *config = trial_load(master->config_path, master->server);
    master->trial = config ? trial_start(config, &master->node->health) : -1;
    if (master->trial > 0)
        master->on_trial = config;
    else
        config_free(config);
}

static void end_trial(struct master *master, int status)
{
    struct config *config = master->on_trial;
    master->on_trial = NULL;
    if (status || master->listener < 0) {
        config_free(config);
        return;
    }
    crew_supersede(master->current.crew);
    master->old = master->current;
    master->current = (struct reign){config, crew_new(config, master->node, master->listener)};
    master->is_ready = false;
}

static void reap(struct master *master)
{
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (master->on_trial && pid == master->trial)
            end_trial(master, status);
        crew_reap(master->current.crew, pid, status, clock_steady());
        if (master->old.crew)
            crew_reap(master->old.crew, pid, status, clock_steady());
    }
}

static void handle_signal(struct master *master, int number)
{
    if (number == SIGTERM || number == SIGQUIT)
        stop(master, SIGTERM);
    else if (number == SIGINT)
        stop(master, SIGKILL);
    else if (number == SIGHUP)
        master->wants_reload = true;
    else if (number == SIGCHLD)
        reap(master);
}

static void tend(struct master *master, int64_t now)
{
    struct crew *old = master->old.crew;
    bool is_stopping = master->listener < 0;
    crew_tend(master->current.crew, now);
    if (!master->is_ready && !is_stopping && crew_are_ready(master->current.crew)) {
        master->is_ready = true;
        log_info(old ? "reloaded; serving on %s" : "ready on %s", master->server->listen.text);
        notify("READY=1");
        if (old)
            crew_retire(old, now);
    }
    if (old) {
        recovery_hold_back(&master->node->health);
        crew_tend(old, now);
        if (crew_are_gone(old))
            reign_free(&master->old);
    }
    /* One at a time, so that MySQL never sees more than two generations' connections. */
    if (master->wants_reload && master->is_ready && !master->on_trial && !master->old.crew &&
        !is_stopping)
        begin_reload(master);
}

static void supervise(struct master *master)
{
    struct pollfd signals = {signals_open(), POLLIN, 0};
    for (;;) {
        tend(master, clock_steady());
        if (crew_are_gone(master->current.crew) && !master->old.crew && !master->on_trial)
            break;
        poll(&signals, 1, master->is_ready ? TICK_RUNNING : TICK_STARTING);
        for (int number; (number = signals_take(signals.fd));)
            handle_signal(master, number);
    }
    close(signals.fd);
}

static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool master_run(const struct config *config, const char *config_path, const struct account *account,
                struct error *error)
{
    signals_block();
    allow_all_descriptors();
    struct master master = {&config->server, config_path,
                            .listener = listener_open(&config->server, account, error)};
    if (master.listener < 0)
        return false;
    if (!account_enter(account, error)) {
        listener_close(master.listener, &config->server);
        return false;
    }
    log_set_role("master");
    counters_share();
    master.node = node_new();
    health_start(&master.node->health);
    master.current.crew = crew_new(config, master.node, master.listener);
    supervise(&master);
    reign_free(&master.current);
    node_free(master.node);
    log_info("stopped");
    return true;
}
