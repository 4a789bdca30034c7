#include "cache/warm.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/ids.h"

#define LONGEST_LIFE (3650 * DAY)

static bool apply(struct stores *stores, struct entity *entity, const int64_t *ids, size_t count,
                  const void *life, size_t *absent)
{
    /* Long enough to outlast the lock of a loader that died. */
    int64_t patience = entity->config->lock_ttl + SECOND;
    return warm_ids(stores, entity, ids, count, *(const int64_t *)life, patience, absent) ==
           WARM_DONE;
}

static enum exit_status warm(const struct invocation *invocation)
{
    const char *text = invocation->options[OPTION_FOR];
    int64_t life = 0;
    if (text && (!value_duration(span_of(text), &life) || life < 1 || life > LONGEST_LIFE)) {
        log_error("--for: \"%s\" is not a duration from 1ms to 3650d, such as 20s or 5m", text);
        return EXIT_USAGE;
    }
    struct ids_action action = {"warmed", apply, &life, "with no row, pinned as not found"};
    return ids_run(invocation, &action);
}

const struct command warm_command = {
    .name = "warm",
    .usage = IDS_USAGE " [--for DURATION]",
    .summary = "Load ids and pin them as hot",
    .details =
        IDS_DETAILS "\n"
                    "  --for DURATION     their first logical life; hot_ttl applies after it\n",
    .options = 1U << OPTION_FOR,
    .takes_arguments = true,
    .run = warm,
};
