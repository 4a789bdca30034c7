#include "cli/ids.h"
#include "hot/hot.h"

static bool apply(struct backends *backends, struct entity *entity, const char *const *ids,
                  size_t count, UNUSED const void *argument, size_t *configured)
{
    for (size_t i = 0; i < count; i++)
        *configured += id_is_in_set(entity->table, &entity->config->pin, ids[i]);
    return hot_cool(backends, entity, ids, count);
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
    .uses_backends = true,
    .run = cool,
};
