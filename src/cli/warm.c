#include "base/clock.h"
#include "base/log.h"
#include "cli/ids.h"
#include "entity/datetime.h"
#include "hot/hot.h"
#include "hot/pin.h"

#define LONGEST_TTL (3650 * DAY)

struct warming {
    int64_t ttl;
    struct hot_plan plan;
};

enum {
    REMARK_ABSENT,
    REMARK_REPLACED
};

static bool apply(struct backends *backends, struct entity *entity, const char *const *ids,
                  size_t count, const void *argument, size_t *remarked)
{
    const struct warming *warming = argument;
    size_t *replaced = &remarked[REMARK_REPLACED];
    if (warming->plan.at)
        return hot_plan(backends, entity, ids, count, warming->plan, replaced);
    /* Wait for a locked id long enough that the lock of a dead loader would expire. */
    int64_t patience = entity->config->lock_ttl + SECOND;
    struct pinned pinned = {0};
    enum pin_result result = pin_ids(backends, entity, ids, count, warming->ttl, patience, &pinned);
    remarked[REMARK_ABSENT] += pinned.absent;
    /* An id that could not be pinned keeps its old plan. */
    return hot_plan(backends, entity, pinned.ids, pinned.count, warming->plan, replaced) &&
           result == PIN_DONE;
}

static bool read_time(const char *option, const char *text, int64_t now, int64_t *time,
                      struct error *error)
{
    if (!text)
        return true;
    struct span rest = span_trim(span_of(text));
    if (span_take(&rest, SPAN("+")) && value_duration(rest, time) && *time <= LONGEST_TTL) {
        *time += now;
        return true;
    }
    return datetime_parse(span_trim(span_of(text)), time) ||
           failure(
               error,
               "%s: \"%s\" is not a time such as 2030-06-18T20:00, 2030-06-18T20:00+08:00 or +10m",
               option, text);
}

static bool read_warming(const char *const *options, struct warming *warming, struct error *error)
{
    const char *ttl = options[OPTION_FOR];
    struct hot_plan *plan = &warming->plan;
    int64_t now = clock_wall();
    if (ttl && (!value_duration(span_of(ttl), &warming->ttl) || warming->ttl < 1 ||
                warming->ttl > LONGEST_TTL))
        return failure(error,
                       "--for: \"%s\" is not a duration from 1ms to 3650d, such as 20s or 5m", ttl);
    if (ttl && options[OPTION_AT])
        return failure(error, "--for cannot go with --at; to say when the ids cool, use --until");
    if (!read_time("--at", options[OPTION_AT], now, &plan->at, error) ||
        !read_time("--until", options[OPTION_UNTIL], now, &plan->until, error))
        return false;
    if (options[OPTION_UNTIL] && plan->until <= MAX(plan->at, now))
        return failure(error, "--until has to be later than %s", plan->at > now ? "--at" : "now");
    if (options[OPTION_AT] && !plan->until && plan->at < now - MINUTE)
        return failure(error, "--at is in the past; leave it out to warm the ids now");
    if (plan->at <= now)
        plan->at = 0;
    return true;
}

static enum exit_status warm(const struct invocation *invocation)
{
    struct warming warming = {0};
    struct error error;
    if (!read_warming(invocation->options, &warming, &error)) {
        log_error("%s", error.text);
        return EXIT_USAGE;
    }
    struct ids_action action = {
        warming.plan.at ? "planned" : "warmed", apply, &warming,
        .remarks = {[REMARK_ABSENT] = "with no row, pinned as not found",
                    [REMARK_REPLACED] = "had another plan, which this replaces"}};
    return ids_run(invocation, &action);
}

const struct command warm_command = {
    .name = "warm",
    .usage = IDS_USAGE " [--for DURATION] [--at TIME] [--until TIME]",
    .summary = "Load ids and pin them as hot, now or later",
    .details =
        IDS_DETAILS "A TIME is like 2030-06-18T20:00, with or without an offset, or like +10m.\n\n"
                    "  --for DURATION     their first logical TTL; hot_ttl applies after it\n"
                    "  --at TIME          have a running node warm them then\n"
                    "  --until TIME       have a running node cool them then\n",
    .options = 1U << OPTION_FOR | 1U << OPTION_AT | 1U << OPTION_UNTIL,
    .takes_arguments = true,
    .uses_backends = true,
    .run = warm,
};
