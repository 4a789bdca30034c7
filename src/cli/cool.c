#include "cli/ids.h"
#include "hmdp/config/dialect.h"
#include "hot/hot.h"

enum {
    REMARK_SETTING,
    REMARK_LAYOUT
};

static bool apply(struct backends *backends, struct entity *entity, const char *const *ids,
                  size_t count, UNUSED const void *argument, size_t *remarked)
{
    for (size_t i = 0; i < count; i++)
        if (hot_is_configured(entity, ids[i]))
            remarked[REMARK_SETTING]++;
        else
            remarked[REMARK_LAYOUT] += config_is_always_hot(entity->config);
    return hot_cool(backends, entity, ids, count);
}

static enum exit_status cool(const struct invocation *invocation)
{
    struct ids_action action = {"cooled", apply,
                                .remarks = {[REMARK_SETTING] = "still hot: " HOT_BY_SETTING,
                                            [REMARK_LAYOUT] = "still hot: " HOT_BY_LAYOUT},
                                .skips_remarked = true, .drops_entries = true};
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
