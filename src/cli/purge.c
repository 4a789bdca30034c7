#include "feed/purge.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/ids.h"

#include <stdio.h>

/* A keeper looks at Redis every 45 ms, and then drops its node's local copies. */
#define TIME_FOR_NODES 120

static bool apply(struct backends *backends, struct entity *entity, const char *const *ids,
                  size_t count, const void *argument, size_t *hot)
{
    bool *const *logs = argument;
    bool were_hot[LOAD_MAX_IDS] = {0};
    bool done = purge_ids(backends, entity, ids, count, were_hot, *logs);
    for (size_t i = 0; i < count; i++)
        *hot += were_hot[i];
    return done;
}

static enum exit_status purge_everything(const struct invocation *invocation)
{
    if (invocation->argument_count > 1) {
        log_error("--all takes no ids: it invalidates every entry of the entity");
        return EXIT_USAGE;
    }
    struct entity *entity = ids_entity(invocation, NULL);
    if (!entity)
        return EXIT_USAGE;
    ids_warn_if_mysql_is_down(invocation->backends);
    if (!purge_all(invocation->backends, entity, true)) {
        log_error("%s", invocation->backends->error.text);
        return EXIT_FAILED;
    }
    printf("purged every %s id\n", entity->config->name);
    return EXIT_DONE;
}

static enum exit_status purge(const struct invocation *invocation)
{
    bool *logs = &(bool){true};
    struct ids_action action = {
        "purged", apply, &logs, {"hot, and still so"}, .drops_entries = true};
    enum exit_status status = invocation->options[OPTION_ALL] ? purge_everything(invocation)
                                                              : ids_run(invocation, &action);
    if (status == EXIT_DONE)
        clock_sleep(TIME_FOR_NODES);
    return status;
}

const struct command purge_command = {
    .name = "purge",
    .usage = " ENTITY (ID... | --all)",
    .summary = "Invalidate cached entries, so that the next read asks MySQL",
    .details = IDS_DETAILS "\n  --all              every entry of the entity\n",
    .options = 1U << OPTION_ALL,
    .takes_arguments = true,
    .uses_backends = true,
    .run = purge,
};
