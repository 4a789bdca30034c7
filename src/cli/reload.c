#include "base/clock.h"
#include "base/log.h"
#include "cli/ask.h"
#include "cli/cli.h"

#include <stdio.h>

/* Less than the 90 s that systemd gives a reload. */
#define PATIENCE (80 * SECOND)
#define PAUSE 20

static int64_t number_of(struct json_object *object, const char *name)
{
    return json_object_get_int64(json_object_object_get(object, name));
}

/* A node reloads the file that it was started with, so fail if `path` is a different file. */
static bool check_file(const char *path, const struct address *listen, struct error *error)
{
    struct json_object *state = ask_node(listen, "reloads", error);
    if (!state)
        return failure(error, "%s. If listen has changed, restart the node instead", error->text);
    const char *its_own = json_object_get_string(json_object_object_get(state, "file"));
    char *given = realpath(path, NULL);
    bool is_same =
        !its_own || !given || strcmp(given, its_own) == 0 ||
        failure(error,
                "the node on %s runs on %s, not on %s; put the changes there, and reload that",
                listen->text, its_own, path);
    free(given);
    json_object_put(state);
    return is_same;
}

/* Asks for a reload, and returns the node's state once that has ended; or NULL. */
static struct json_object *ask_and_wait(const struct address *listen, struct error *error)
{
    int64_t deadline = clock_steady() + PATIENCE;
    struct json_object *state = ask_node(listen, "reload", error);
    int64_t number = number_of(state, "asked");
    while (state && number_of(state, "ended") < number) {
        json_object_put(state);
        if (clock_steady() > deadline) {
            failure(error, "the reload has not ended after %d s; see the node's log",
                    (int)(PATIENCE / SECOND));
            return NULL;
        }
        clock_sleep(PAUSE);
        /* Retry once: a worker that is exiting may close a connection that it has just accepted. */
        state = ask_node(listen, "reloads", error);
        state = state ? state : ask_node(listen, "reloads", error);
    }
    return state;
}

/* The reload is requested even if the file is invalid, so that the node records the refusal too. */
static enum exit_status reload(const struct invocation *invocation)
{
    struct address listen;
    struct error error;
    const char *path = invocation->config_path ? invocation->config_path : DEFAULT_CONFIG;
    if (!config_read_listen(path, &listen, &error)) {
        log_error("%s", error.text);
        return EXIT_USAGE;
    }
    struct json_object *state =
        check_file(path, &listen, &error) ? ask_and_wait(&listen, &error) : NULL;
    const char *refusal = json_object_get_string(json_object_object_get(state, "reloadError"));
    bool is_done = state && !refusal;
    if (is_done)
        puts("reloaded");
    else if (refusal)
        log_error("the reload is refused, and the node goes on with its old settings: %s", refusal);
    else
        log_error("%s", error.text);
    json_object_put(state);
    return is_done ? EXIT_DONE : EXIT_FAILED;
}

const struct command reload_command = {
    .name = "reload",
    .usage = "",
    .summary = "Have the running node read its configuration again",
    .details = "It returns once no request is served by the old settings. If the node refuses the\n"
               "new ones, it gives the reason and exits with 1.\n",
    .loads_config = true,
    .run = reload,
};
