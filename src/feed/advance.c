#include "feed/advance.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/invalidate.h"
#include "cache/load.h"
#include "feed/tail.h"
#include "shm/counters.h"

#include <sodium.h>
#include <stdio.h>

/* One change of a checkpoint, and the ids that have to be invalidated with it. */
struct step {
    struct checkpoint checkpoint;
    const char *cause; /* why the step starts a flush, or NULL */
    bool ends_flush;
    size_t count;
    const char **ids;
    enum invalidation *outcomes;
};

/* More ids than this would hold Redis up for too long in one script. */
#define SCRIPT_MAX_IDS 2000

#define REPORTS_AT_ONCE 20
#define REPORT_PAUSE (10 * SECOND)

/* Asks for the next pass to follow at once, if that can help. Returns false. */
static bool wait_for_binlog(struct advance *advance)
{
    advance->has_more |=
        advance->feed->tail->stream && !backends_mysql_is_down(advance->feed->backends);
    return false;
}

static bool read_page(struct advance *advance, struct position head)
{
    struct backends *backends = advance->feed->backends;
    const struct entity *entity = advance->table_state->entity;
    if (advance->feed->tail)
        return tail_read(advance->feed->tail, entity, head, &advance->records) ||
               wait_for_binlog(advance);
    return !backends_mysql_is_down(backends) &&
           (changes_read(backends->db, entity, head, &advance->records) ||
            backends_mysql_failed(backends));
}

const struct records *advance_read(struct advance *advance, struct position from)
{
    struct position head = advance->table_state->log->head.position;
    if (!advance->has_records || !position_equals(advance->records.from, from) ||
        !position_equals(advance->head, head)) {
        advance->records.from = from;
        advance->head = head;
        advance->has_records = read_page(advance, head);
    }
    return advance->has_records ? &advance->records : NULL;
}

static bool is_beyond(struct position position, struct position head)
{
    return position.number >= head.number && !position_equals(position, head);
}

/*
 * Handles a checkpoint at `position`, beyond the head that this keeper knows. Usually another
 * keeper has stamped more, and reading the head again shows that. If the checkpoint is still beyond
 * the head, MySQL has been restored, so a gap is left above the checkpoint.
 */
static bool get_past(struct advance *advance, struct position position)
{
    struct backends *backends = advance->feed->backends;
    struct table_state *table_state = advance->table_state;
    struct head head;
    if (!changes_read_head(backends->db, table_state->entity, &head))
        return backends_mysql_failed(backends);
    if (!head.exists)
        return false;
    table_state->log->head.position = head.position;
    advance->has_more |= is_beyond(position, head.position);
    return !is_beyond(position, head.position) ||
           feed_leave_gap(advance->feed, table_state, position.number);
}

static size_t slot_of(const struct advance *advance, const char *id)
{
    struct keys keys;
    keys_for(&keys, advance->table_state->entity->config, id);
    return topology_slot(redis_topology(advance->feed->backends->redis), keys.lock);
}

static bool plan_page(struct advance *advance, struct step *step)
{
    struct checkpoint *checkpoint = &step->checkpoint;
    const struct records *records = advance_read(advance, checkpoint->position);
    if (!records || (step->cause = records->gap))
        return records;
    checkpoint->position = records->to;
    step->ids = NEW(const char *, records->ids.count);
    step->outcomes = NEW(enum invalidation, records->ids.count);
    for (size_t i = 0; i < records->ids.count; i++) {
        size_t slot = slot_of(advance, records->ids.items[i]);
        if (slots_has(&checkpoint->covered, slot) || slots_has(&checkpoint->flushing, slot))
            step->ids[step->count++] = records->ids.items[i];
    }
    return true;
}

/* Each keeper reads the binlog at its own pace, so a checkpoint may stay beyond this one's head. */
static bool plan_beyond(struct advance *advance, struct step *step)
{
    struct position position = step->checkpoint.position;
    if (!advance->feed->tail)
        return !backends_mysql_is_down(advance->feed->backends) && get_past(advance, position) &&
               plan_page(advance, step);
    enum beyond beyond = tail_judge_beyond(advance->feed, position);
    if (beyond == BEYOND_BY_OTHER_HISTORY) {
        step->cause = TAIL_REPLACED;
        advance->has_met_other_history = true;
    }
    return beyond != BEYOND_UNKNOWN || wait_for_binlog(advance);
}

/*
 * Plans to move the checkpoint over one page of records, or to start it afresh with a flush.
 * Returns false if the log cannot be read.
 */
static bool plan_position(struct advance *advance, struct step *step, const char *text)
{
    struct table_state *table_state = advance->table_state;
    struct checkpoint *checkpoint = &step->checkpoint;
    struct position head = table_state->log->head.position;
    if (!checkpoint_read(checkpoint, span_of(text)) || !checkpoint->token)
        step->cause = "it has no checkpoint";
    else if (memcmp(&checkpoint->version, &table_state->version, sizeof table_state->version) != 0)
        step->cause = "the table, its published columns or the MySQL server has changed";
    else if (!position_equals(checkpoint->position, head) &&
             !(is_beyond(checkpoint->position, head) ? plan_beyond : plan_page)(advance, step))
        return false;
    if (step->cause)
        *checkpoint =
            (struct checkpoint){table_state->version, .position = table_state->log->head.position};
    return true;
}

/*
 * Adds the slots of a finished flush to `covered`. If no flush remains under way, plans one for the
 * primary's slots that the checkpoint does not cover.
 */
static void plan_slots(struct advance *advance, struct step *step, struct redis_line line)
{
    struct checkpoint *checkpoint = &step->checkpoint;
    const struct slots *flushed = sweeps_result(
        &advance->feed->sweeps, advance->table_state->entity, line, checkpoint->token);
    if (flushed && !slots_are_empty(&checkpoint->flushing)) {
        struct slots done = checkpoint->flushing;
        slots_keep_only(&done, flushed);
        slots_add_all(&checkpoint->covered, &done);
        slots_remove_all(&checkpoint->flushing, &done);
        step->ends_flush = !slots_are_empty(&done);
    }
    if (!slots_are_empty(&checkpoint->flushing))
        return;
    checkpoint->flushing = advance->feed->owned[line.primary];
    slots_remove_all(&checkpoint->flushing, &checkpoint->covered);
    if (!slots_are_empty(&checkpoint->flushing))
        randombytes_buf(&checkpoint->token, sizeof checkpoint->token);
}

/*
 * Invalidates the ids before the script runs. If Redis redirects an invalidation, that id's slot
 * drops out of the checkpoint.
 */
static bool invalidate_first(struct advance *advance, struct step *step, struct redis_line line)
{
    if (!invalidate_on_line(advance->feed->backends, line, advance->table_state->entity, step->ids,
                            step->count, step->outcomes))
        return false;
    for (size_t i = 0; i < step->count; i++) {
        if (step->outcomes[i] == INVALIDATED_NOT_HERE) {
            size_t slot = slot_of(advance, step->ids[i]);
            slots_remove(&step->checkpoint.covered, slot);
            slots_remove(&step->checkpoint.flushing, slot);
        }
    }
    return true;
}

static void add_words(struct texts *words, const char *const *more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        texts_add(words, span_of(more[i]));
}

/* Runs advance.lua with the first `count` ids. Returns its reply, or NULL. */
static const redisReply *run_script(struct advance *advance, struct step *step, size_t count,
                                    struct redis_line line, const char *before, const char *after)
{
    struct backends *backends = advance->feed->backends;
    struct key key =
        checkpoint_key(advance->table_state->entity, redis_topology(backends->redis), line.primary);
    struct texts words = {0};
    struct texts notices = {0};
    char key_count[24];
    snprintf(key_count, sizeof key_count, "%zu", 1 + 3 * count);
    add_words(&words, (const char *[]){"EVALSHA", script_advance.sha, key_count, key.text}, 4);
    for (size_t i = 0; i < count; i++) {
        struct keys keys;
        keys_for(&keys, advance->table_state->entity->config, step->ids[i]);
        add_words(&words, (const char *[]){keys.lock, keys.plain, keys.hot}, 3);
        texts_add(&notices, span_of(keys.notice));
    }
    add_words(&words, (const char *[]){KEYS_CHANNEL, before, after}, 3);
    add_words(&words, notices.items, count);
    redis_queue_words(backends->redis, line, words.items, words.count);
    texts_free(&words);
    texts_free(&notices);
    return backends_wait(backends) ? redis_reply(backends->redis, 0) : NULL;
}

/* Rate-limits log lines about flushes. With the binlog, every transaction can cause one. */
static bool may_report(struct table_state *table_state, size_t primaries)
{
    int64_t now = clock_steady();
    if (table_state->reported_until > now + REPORTS_AT_ONCE * REPORT_PAUSE)
        return false;
    table_state->reported_until =
        MAX(table_state->reported_until, now) + REPORT_PAUSE / (int64_t)primaries;
    return true;
}

static void report(const struct advance *advance, const struct step *step, struct redis_line line)
{
    const struct topology *topology = redis_topology(advance->feed->backends->redis);
    const char *name = advance->table_state->entity->config->name;
    const char *address = topology->primaries[line.primary].address.text;
    if (advance->table_state->entity->config->is_built_in)
        return;
    counter_add(COUNT_FLUSHES, step->ends_flush);
    if (advance->feed->tail && (step->cause || step->ends_flush) &&
        !may_report(advance->table_state, topology->count))
        return;
    if (step->cause && !advance->table_state->log->is_collapsing)
        log_info("flushing %s on %s: %s", name, address, step->cause);
    else if (step->ends_flush)
        log_info("flushed %s on %s", name, address);
}

/*
 * Carries out a step, unless another keeper has changed the checkpoint. `*text` becomes the
 * checkpoint that Redis has now. Where possible one script both invalidates and replaces the
 * checkpoint, which stays correct even behind a proxy that hides a restart of Redis.
 */
static bool take_step(struct advance *advance, struct step *step, struct redis_line line,
                      char **text)
{
    struct backends *backends = advance->feed->backends;
    const struct entity *entity = advance->table_state->entity;
    bool is_in_script = !redis_topology(backends->redis)->is_cluster &&
                        step->count <= SCRIPT_MAX_IDS &&
                        MIN(step->count, LOAD_MAX_IDS) <= load_room(backends->health, entity);
    if (!is_in_script && !invalidate_first(advance, step, line))
        return false;
    struct buf after = {0};
    checkpoint_write(&step->checkpoint, &after);
    bool is_needed = strcmp(buf_text(&after), *text) != 0;
    const redisReply *reply = is_needed ? run_script(advance, step, is_in_script ? step->count : 0,
                                                     line, *text, buf_text(&after))
                                        : NULL;
    if (reply) {
        for (size_t i = 1; i < reply->elements; i++)
            step->outcomes[i - 1] =
                reply->element[i]->integer ? INVALIDATED_HOT : INVALIDATED_PLAIN;
        free(*text);
        *text = span_copy(span_of(reply->element[0]->str));
        if (strcmp(buf_text(&after), *text) == 0)
            report(advance, step, line);
        invalidate_rebuild_later(backends, entity, step->ids, step->outcomes, step->count, 0);
    }
    buf_free(&after);
    return reply || !is_needed;
}

/* Parses a checkpoint. False if it is malformed, or has another schema version than the table. */
static bool read_own(const struct table_state *table_state, const char *text,
                     struct checkpoint *checkpoint)
{
    return checkpoint_read(checkpoint, span_of(text)) &&
           memcmp(&checkpoint->version, &table_state->version, sizeof table_state->version) == 0;
}

/* Takes steps until the checkpoint is at the head. False if it has to stop short of that. */
static bool reach_head(struct advance *advance, struct redis_line line, char **text)
{
    for (;;) {
        struct step step = {0};
        if (!plan_position(advance, &step, *text))
            return false;
        plan_slots(advance, &step, line);
        bool is_taken = take_step(advance, &step, line, text);
        free(step.ids);
        free(step.outcomes);
        if (!is_taken)
            return false;
        struct position head = advance->table_state->log->head.position;
        if (read_own(advance->table_state, *text, &step.checkpoint) &&
            (position_equals(step.checkpoint.position, head) ||
             (advance->feed->tail && step.checkpoint.position.number > head.number)))
            return true;
        if (clock_steady() >= advance->deadline) {
            advance->has_more = true;
            return false;
        }
    }
}

enum service advance_checkpoint(struct advance *advance, struct redis_line line, char **text)
{
    struct table_state *table_state = advance->table_state;
    struct checkpoint now;
    bool is_at_head = reach_head(advance, line, text);
    if (!read_own(table_state, *text, &now))
        return SERVICE_OFF;
    /* No flush starts during a collapse, because the next page's gap would undo it. */
    if (!slots_are_empty(&now.flushing) && !table_state->log->is_collapsing)
        sweeps_ask(&advance->feed->sweeps, table_state->entity, line, now.token, &now.flushing);
    /* While MySQL is down, a checkpoint that has reached this node's own position is enough. */
    bool is_usable = is_at_head || (backends_mysql_is_down(advance->feed->backends) &&
                                    now.position.number >= table_state->sync_state->position);
    return is_usable && !slots_are_empty(&now.covered) ? SERVICE_ON : SERVICE_OFF;
}

void advance_withdraw(struct advance *advance, struct redis_line line, const char *text)
{
    struct backends *backends = advance->feed->backends;
    struct checkpoint checkpoint;
    if (!checkpoint_read(&checkpoint, span_of(text)) ||
        (checkpoint.version.table_hash ^ advance->feed->primacy.server) & TABLE_HASH_SERVER_BITS)
        return;
    struct key key =
        checkpoint_key(advance->table_state->entity, redis_topology(backends->redis), line.primary);
    redis_queue_on(backends->redis, line, "DEL %s", key.text);
    if (!redis_wait(backends->redis))
        backends_redis_failed(backends);
}
