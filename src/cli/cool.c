#include "cache/hot.h"
#include "cli/ids.h"

static bool apply(struct stores *stores, struct entity *entity, const int64_t *ids, size_t count,
                  const void *unused, size_t *configured)
{
    (void)unused;
    for (size_t i = 0; i < count; i++)
        *configured += idset_has(&entity->config->pin, ids[i]);
    return hot_cool(stores, entity, ids, count);
}

static enum exit_status cool(const struct invocation *invocation)
{
    struct ids_action action = {
        "cooled", apply, NULL, {"in the pin setting, which a running node will warm again"}};
    return ids_run(invocation, &action);
}

const struct command cool_command = {
    .name = "cool",
    .usage = IDS_USAGE,
    .summary = "Make hot ids ordinary again, and drop their plans",
    .details = IDS_DETAILS,
    .takes_arguments = true,
    .run = cool,
};
