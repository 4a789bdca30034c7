#include "cache/revoke.h"
#include "cli/ids.h"

static bool apply(struct backends *backends, struct entity *entity, const int64_t *ids,
                  size_t count, UNUSED const void *argument, size_t *hot)
{
    bool were_hot[LOAD_MAX_IDS] = {0};
    bool done = revoke_ids(backends, entity, ids, count, were_hot);
    for (size_t i = 0; i < count; i++)
        *hot += were_hot[i];
    return done;
}

static enum exit_status purge(const struct invocation *invocation)
{
    return ids_run(invocation, &(struct ids_action){"purged", apply, NULL, {"hot, and still so"}});
}

const struct command purge_command = {
    .name = "purge",
    .usage = IDS_USAGE,
    .summary = "Revoke cached entries, so that the next read asks MySQL",
    .details = IDS_DETAILS,
    .takes_arguments = true,
    .uses_backends = true,
    .run = purge,
};
