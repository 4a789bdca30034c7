#include "keeper/survey.h"

#include "base/clock.h"
#include "base/log.h"
#include "hmdp/cache/java_layout.h"
#include "redis/keys.h"
#include "redis/redis.h"

struct survey {
    const struct config *config;
    struct health *health;
    struct redis *redis;
    bool fits_layout;
    int64_t layout_at;
};

static void open_all(struct health *health, const char *reason)
{
    for (size_t primary = 0; primary < health->primary_count; primary++)
        health_open(health, primary, reason);
}

/*
 * Checks that the entries in Redis fit the entities' layout. Until that has succeeded once, every
 * primary's breaker stays open.
 */
static bool check_layout(struct survey *survey, int64_t now)
{
    struct error error;
    if (survey->fits_layout || now < survey->layout_at)
        return survey->fits_layout;
    enum layout_verdict verdict = java_layout_check(survey->config, &error);
    if (verdict == LAYOUT_CLASHES) {
        log_seldom("leaving Redis alone: %s", error.text);
        survey->layout_at = now + SECOND;
    }
    if (verdict != LAYOUT_AGREES)
        open_all(survey->health, error.text);
    return survey->fits_layout = verdict == LAYOUT_AGREES;
}

static bool find_primaries(struct survey *survey)
{
    const struct topology *topology = redis_topology(survey->redis);
    struct address before = topology->primaries[0].address;
    if (!redis_survey(survey->redis)) {
        open_all(survey->health, redis_error(survey->redis));
        return false;
    }
    if (!topology->is_cluster && *before.text &&
        strcmp(before.text, topology->primaries[0].address.text))
        log_info("Redis has failed over to %s", topology->primaries[0].address.text);
    redis_share_topology(survey->redis, survey->health);
    return true;
}

/*
 * Runs layout_check_proxy before a breaker closes, because the address may lead to a different
 * server by now. The check starts a new Redis batch, which discards the probes' replies. That is
 * safe because it does so only outside a cluster, where there is no other primary's reply to read.
 */
static bool check_proxy(struct survey *survey)
{
    struct error error;
    enum layout_verdict verdict =
        layout_check_proxy(survey->redis, survey->config->entities, &error);
    if (verdict == LAYOUT_CLASHES)
        log_seldom("leaving Redis alone: %s", error.text);
    if (verdict != LAYOUT_AGREES)
        open_all(survey->health, error.text);
    return verdict == LAYOUT_AGREES;
}

void survey_run(struct survey *survey, int64_t now)
{
    struct redis *redis = survey->redis;
    if (!check_layout(survey, now) || !find_primaries(survey))
        return;
    uint64_t tickets[TOPOLOGY_MAX_PRIMARIES];
    size_t places[TOPOLOGY_MAX_PRIMARIES];
    const struct topology *topology = redis_topology(redis);
    size_t count = topology->count;
    for (size_t i = 0; i < count; i++) {
        /* DEL is the probe because it fails on a read-only server, but not on one that is full. */
        struct key key =
            keys_for_primary(survey->config->entities, topology->primaries[i].tag, "probe");
        tickets[i] = health_ticket(survey->health, i);
        if (topology->primaries[i].has_slots)
            places[i] = redis_queue_on(redis, redis_line(redis, i), "DEL %s", key.text);
    }
    bool is_whole = redis_wait(redis);
    for (size_t i = 0; i < count; i++) {
        if (!is_whole && topology->primaries[i].has_slots &&
            redis_outcome(redis, places[i]) == REDIS_DOWN)
            health_open(survey->health, i, redis_error(redis));
        else if (!health_is_open(survey->health, i) || check_proxy(survey))
            health_close(survey->health, i, tickets[i]);
    }
}

struct survey *survey_new(const struct config *config, struct health *health)
{
    struct survey *survey = NEW(struct survey, 1);
    *survey = (struct survey){config, health, .redis = redis_new(&config->redis, NULL, NULL)};
    redis_adopt_topology(survey->redis, health);
    return survey;
}

void survey_free(struct survey *survey)
{
    redis_free(survey->redis);
    free(survey);
}
