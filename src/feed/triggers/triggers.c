/*
 * The feed that reads the change table.
 *
 *   trigger.c, record.c   the triggers, and the records that they insert
 *   lapses.c              what a trigger does when it cannot insert its record
 *   changes.c, stamp.c    the log, and how committed records get their positions; prune.c trims it
 *   vigil.c               watches for changes that leave no record, by inspection.c, census.c,
 *                         probe.c and alters.c; handover.c passes that watch on to a new keeper
 *   migration.c, check.c  the commands `migrate` and `check`
 */
#include "base/clock.h"
#include "feed/triggers/check.h"
#include "feed/triggers/prune.h"
#include "feed/triggers/vigil.h"

struct state {
    struct stamp *stamp;
    struct vigil *vigil;
    struct pruning pruning;
};

static bool is_available(struct db *db, bool *has_table)
{
    int64_t format = 0;
    bool done = schema_read_format(db, &format);
    *has_table = format != SCHEMA_NO_TABLE;
    return done;
}

static bool try_out(struct db *db, struct error *error)
{
    int64_t format = 0;
    if (!schema_read_format(db, &format))
        return true;
    if (format == SCHEMA_NO_TABLE)
        return failure(error,
                       "feed = triggers would see no changes; first run \"shopcache "
                       "migrate\", and give this account its privileges on the change table");
    return format <= SCHEMA_FORMAT || failure(error, FEED_LATER);
}

static void open_feed(struct feed *feed)
{
    struct state *state = feed->state = NEW(struct state, 1);
    state->stamp = stamp_new(feed);
    state->vigil = vigil_new(feed, state->stamp);
}

static void close_feed(struct feed *feed)
{
    struct state *state = feed->state;
    vigil_free(state->vigil);
    stamp_free(state->stamp);
    free(state);
}

static void lose_log(struct feed *feed, enum bypass_reason reason)
{
    feed->bypass = reason;
    vigil_suspend(((struct state *)feed->state)->vigil, reason);
}

/* Deals with a failed statement on the log. Returns false. */
static bool fail(struct feed *feed)
{
    struct db *db = feed->backends->db;
    if (db_fault(db) == DB_READ_ONLY || db_fault(db) == DB_ALTERED)
        feed->needs_watch = true;
    else if (schema_is_out_of_reach(db))
        lose_log(feed, BYPASS_NO_LOG);
    else
        backends_mysql_failed(feed->backends);
    return false;
}

/* Finds out why there is no log to follow, if there is none. */
static bool look_for_log(struct feed *feed, enum bypass_reason *reason)
{
    struct db *db = feed->backends->db;
    int64_t format = 0;
    struct head head = {0};
    if (!schema_read_format(db, &format))
        return false;
    bool tries_writes = feed->bypass && !feed->primacy.bypass;
    if (format == SCHEMA_FORMAT &&
        !(changes_read_head(db, &head) && (!tries_writes || changes_try_privileges(db))) &&
        !schema_is_out_of_reach(db))
        return false;
    *reason = format > SCHEMA_FORMAT                   ? BYPASS_NEW_FORMAT
              : format > 0 && format < SCHEMA_FORMAT   ? BYPASS_OLD_FORMAT
              : format <= 0 || db_fault(db) != DB_FINE ? BYPASS_NO_LOG
              : head.exists                            ? BYPASS_NONE
                                                       : BYPASS_NO_HEAD;
    return true;
}

static bool watch(struct feed *feed, int64_t began)
{
    struct state *state = feed->state;
    struct db *db = feed->backends->db;
    enum bypass_reason reason = BYPASS_NONE;
    if (!look_for_log(feed, &reason))
        return backends_mysql_failed(feed->backends);
    if (!reason && !vigil_watch(state->vigil, began)) {
        if (!schema_is_out_of_reach(db))
            return backends_mysql_failed(feed->backends);
        reason = BYPASS_NO_LOG;
    }
    feed->bypass = reason;
    if (reason)
        lose_log(feed, reason);
    return true;
}

static bool examine(struct feed *feed, const struct entity *source, struct fingerprint fingerprint)
{
    struct state *state = feed->state;
    return feed->bypass || vigil_examine(state->vigil, source, fingerprint) ||
           backends_mysql_failed(feed->backends);
}

static bool poll_log(struct feed *feed)
{
    struct state *state = feed->state;
    bool has_more = false;
    if (feed->bypass)
        return false;
    bool done = (vigil_verify(state->vigil) && stamp_run(state->stamp, &has_more)) || fail(feed);
    vigil_publish(state->vigil);
    return done && (has_more || prune_step(&state->pruning, feed));
}

static enum page_result flush_all(const struct feed *feed, struct page *page, enum cause cause)
{
    invalidations_free(&page->invalidations);
    page->invalidations.cause = cause;
    page->to = feed->head;
    return PAGE_READ;
}

static enum page_result give_up(struct feed *feed, struct page *page)
{
    invalidations_free(&page->invalidations);
    fail(feed);
    return PAGE_LATER;
}

static enum page_result read_page(struct feed *feed, struct page *page)
{
    struct db *db = feed->backends->db;
    bool has_gap = false;
    if (backends_mysql_is_down(feed->backends) || feed->bypass)
        return PAGE_LATER;
    if (page->from.number >= feed->head.number) { /* another keeper may have moved the head */
        struct head head;
        if (!changes_read_head(db, &head) || !head.exists)
            return give_up(feed, page);
        feed->head = head.position;
    }
    if (position_equals(page->from, feed->head))
        return PAGE_AHEAD;
    if (page->from.number >= feed->head.number)
        return flush_all(feed, page, CAUSE_REPLACED);
    if (!changes_read(db, feed->entities, feed->head, page, &has_gap))
        return give_up(feed, page);
    return has_gap ? flush_all(feed, page, CAUSE_GAP) : PAGE_READ;
}

static void pause_feed(UNUSED struct feed *feed, int64_t most)
{
    clock_sleep(most);
}

const struct feed_ops triggers_feed = {
    .kind = FEED_TRIGGERS,
    .is_available = is_available,
    .check = check_feed,
    .try_out = try_out,
    .record = changes_record,
    .open = open_feed,
    .close = close_feed,
    .watch = watch,
    .examine = examine,
    .poll = poll_log,
    .read = read_page,
    .pause = pause_feed,
};
