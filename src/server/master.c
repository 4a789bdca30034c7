#include "server/master.h"

#include "base/clock.h"
#include "base/counters.h"
#include "base/log.h"
#include "server/children.h"
#include "server/listener.h"
#include "server/signals.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_STARTING 5
#define TICK_RUNNING 50

struct master {
    const struct config *config;
    int listener; /* -1 once stopping */
    struct children *children;
    bool is_ready;
};

static void stop(struct master *master, int signal_for_children)
{
    if (master->listener >= 0) {
        log_info("stopping");
        listener_close(master->listener, &master->config->server);
        master->listener = -1;
    }
    children_stop(master->children, signal_for_children, clock_steady());
}

static void handle_signal(struct master *master, int number)
{
    int status = 0;
    if (number == SIGTERM || number == SIGQUIT)
        stop(master, SIGTERM);
    else if (number == SIGINT)
        stop(master, SIGKILL);
    else if (number == SIGCHLD)
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
            children_reap(master->children, pid, status, clock_steady());
}

static void supervise(struct master *master)
{
    struct pollfd signals = {signals_open(), POLLIN, 0};
    while (!children_are_gone(master->children)) {
        children_tend(master->children, clock_steady());
        if (!master->is_ready && children_are_ready(master->children)) {
            master->is_ready = true;
            log_info("ready on %s", master->config->server.listen.text);
        }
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

bool master_run(const struct config *config, const struct account *account, struct error *error)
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
    struct node *node = node_new();
    health_start(node_health(node));
    master.children = children_new(config, node, master.listener);
    supervise(&master);
    children_free(master.children);
    node_free(node);
    log_info("stopped");
    return true;
}
