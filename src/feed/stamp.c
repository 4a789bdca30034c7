/*
 * Stamping gives each committed row of the change table its position in an entity's log. The rows'
 * own sequence numbers cannot serve as positions, because they commit out of order:
 *
 *   1. Transaction A inserts row 10, and stays open.
 *   2. Transaction B inserts row 11, and commits. The keeper sees only row 11 as committed.
 *   3. A commits. A keeper that continued after row 11 would never see row 10.
 *
 * So no round starts where the last one ended. A round goes through all the rows that have no
 * position, a page at a time, and stamps those that have committed. Here row 11 gets position 1,
 * and row 10 gets position 2 in a later round.
 */
#include "base/clock.h"
#include "base/log.h"
#include "cache/invalidate.h"
#include "feed/feed.h"
#include "shm/counters.h"

/*
 * A backlog of more rows than this is collapsed: the rows are deleted, and one flush replaces their
 * invalidations.
 */
#define COLLAPSE_ABOVE 50000

/* After this long, each entity gets only one page of a pass. */
#define TIME_SLICE 25

#define LONGEST_REST 500

/* A head that has vanished is not created again for this many ms: a dump may be loading. */
#define RESTORE_TIME 3000

static bool make_head(struct feed *feed, struct table_state *table_state, int64_t now)
{
    if (table_state->had_head_at && now - table_state->had_head_at < RESTORE_TIME)
        return false;
    struct buf sql = {0};
    changes_add_head(&sql, table_state->entity, "0", "", false);
    bool is_made =
        db_run(feed->backends->db, buf_text(&sql)) || backends_mysql_failed(feed->backends);
    buf_free(&sql);
    return is_made;
}

/*
 * Checks the size of the backlog at a round's first full page, and again after every COLLAPSE_ABOVE
 * rows. A logical layout never collapses: its new rows have to be loaded, and a flush does not know
 * of them. Returns false if MySQL fails.
 */
static bool decide_on_collapse(struct db *db, struct table_state *table_state)
{
    return table_state->is_collapsing || config_is_always_hot(table_state->entity->config) ||
           table_state->page.count < CHANGES_PAGE ||
           table_state->pages++ % (COLLAPSE_ABOVE / CHANGES_PAGE) ||
           changes_exceed(db, table_state->entity, COLLAPSE_ABOVE, &table_state->is_collapsing);
}

/* Takes the page's committed rows into the log. `is_taken` is false after a lost race. */
static bool take_rows(struct feed *feed, struct table_state *table_state, bool *is_taken)
{
    struct db *db = feed->backends->db;
    struct pending *page = &table_state->page;
    *is_taken = true;
    if (!decide_on_collapse(db, table_state))
        return false;
    /*
     * In a collapse, the gap must be committed before the rows are deleted. In the other order, a
     * keeper that died between the two statements would lose the changes with nothing to cause a
     * flush. In this order the rows just stay for the next round. The rows have already committed,
     * so a load after the gap's flush sees their changes.
     */
    if (table_state->is_collapsing
            ? !changes_leave_gap(db, table_state->entity, 0) || !changes_delete(db, page) ||
                  !changes_read_head(db, table_state->entity, &page->head)
            : !changes_stamp(db, page, is_taken))
        return false;
    counter_add(COUNT_CHANGES, *is_taken ? page->count : 0);
    return true;
}

/*
 * The Java application does not fill a missing entry of a logical layout, so there each changed id
 * is rebuilt.
 */
static bool take_committed(struct feed *feed, struct table_state *table_state, bool *is_taken)
{
    struct pending *page = &table_state->page;
    struct texts ids = {0};
    bool rebuilds = config_is_always_hot(table_state->entity->config) && table_state->entity->table;
    bool done = changes_keep_committed(feed->backends->db, page, rebuilds ? &ids : NULL) &&
                (!page->count || !page->head.exists || take_rows(feed, table_state, is_taken));
    texts_keep_distinct(&ids);
    if (done && *is_taken && ids.count)
        invalidate_rebuild_later(feed->backends, table_state->entity, ids.items, NULL, ids.count,
                                 0);
    texts_free(&ids);
    return done;
}

static void adopt_head(struct feed *feed, struct table_state *table_state, int64_t now)
{
    /* `migrate` has just changed the triggers. */
    if (table_state->head.exists &&
        table_state->head.triggers_for != table_state->page.head.triggers_for)
        feed->needs_watch = table_state->needs_examining = true;
    table_state->head = table_state->page.head;
    table_state->had_head_at = table_state->head.exists ? now : table_state->had_head_at;
}

/*
 * Stepping over a large open transaction in every round would keep MySQL busy. So after a full
 * round, the following rounds start after `open_until` for min(20 * the round's duration,
 * LONGEST_REST, max_lag / 4) ms. Those partial rounds stamp new changes, but do not move
 * `complete_at`, since a row that they skip may have committed.
 */
static void end_round(struct table_state *table_state, int64_t max_lag)
{
    int64_t now = clock_steady();
    if (!table_state->rests_until) {
        table_state->complete_at = table_state->round_began;
        table_state->rests_until =
            now + MIN(MIN(20 * (now - table_state->round_began), LONGEST_REST), max_lag / 4);
    }
    table_state->page.after = now < table_state->rests_until ? table_state->open_until : 0;
    table_state->pages = 0;
    table_state->is_collapsing = false;
}

/* Deals with the page of a poll that began at `polled_at`. True if another should follow now. */
static bool take_page(struct feed *feed, struct table_state *table_state, int64_t polled_at)
{
    struct pending *page = &table_state->page;
    struct head seen = page->head;
    int64_t last = page->count == CHANGES_PAGE ? page->sequences[CHANGES_PAGE - 1] : 0;
    bool is_taken = true;
    bool was_collapsing = table_state->is_collapsing;
    if (!page->after) {
        table_state->round_began = polled_at;
        table_state->rests_until = table_state->open_until = 0;
    }
    if (!seen.exists) {
        adopt_head(feed, table_state, polled_at);
        page->after = 0;
        return make_head(feed, table_state, polled_at);
    }
    if ((page->count || !position_equals(seen.position, table_state->head.position) ||
         seen.triggers_for != table_state->head.triggers_for) &&
        !take_committed(feed, table_state, &is_taken))
        return backends_mysql_failed(feed->backends);
    adopt_head(feed, table_state, polled_at);
    /* Another keeper is stamping, and may have hidden rows from this poll. */
    if (!is_taken || !table_state->head.exists ||
        table_state->head.position.number < seen.position.number)
        return true;

    if (last && !page->count)
        table_state->open_until = last;
    /* A backlog may have committed in mid-round, so a collapse restarts from the first row. */
    page->after = table_state->is_collapsing == was_collapsing ? last : 0;
    if (last) /* a round that has outlasted max_lag skips only one uncommitted page per pass */
        return page->count ||
               polled_at - table_state->round_began < feed->backends->health->max_lag;
    end_round(table_state, feed->backends->health->max_lag);
    return false;
}

static void set_state(struct feed *feed, enum feed_state state)
{
    if (atomic_exchange(&feed->backends->health->feed, state) == state)
        return;
    feed->needs_watch = true;
    if (state == FEED_ON)
        log_info("following the change table");
    else if (state == FEED_NO_TABLE)
        log_warning("writes are off and outside changes go unseen until \"shopcache migrate\" has "
                    "made the change table: %s",
                    db_error(feed->backends->db));
    for (size_t i = 0; i < feed->entities->source_count; i++) {
        feed->table_states[i].head = (struct head){0};
        feed->table_states[i].page.after = 0;
        feed->table_states[i].is_collapsing = false;
        feed->table_states[i].needs_examining = true;
    }
}

/* Polls for every entity at once. False if there is nothing to go on with. */
static bool poll_all(struct feed *feed, int64_t now)
{
    struct db *db = feed->backends->db;
    struct pending *pages[CONFIG_MAX_ENTITIES];
    for (size_t i = 0; i < feed->entities->source_count; i++)
        pages[i] = &feed->table_states[i].page;
    if (changes_poll(db, pages, feed->entities->source_count)) {
        set_state(feed, FEED_ON);
        return true;
    }
    if (changes_are_out_of_reach(db)) {
        feed->is_denied = db_fault(db) == DB_DENIED;
        set_state(feed, FEED_NO_TABLE);
        for (size_t i = 0; i < feed->entities->source_count; i++)
            feed->table_states[i].complete_at = now;
    } else if (db_fault(db) == DB_ALTERED) {
        set_state(feed, FEED_TOO_OLD);
    } else if (db_fault(db) == DB_READ_ONLY) {
        feed->needs_watch = true;
    } else {
        backends_mysql_failed(feed->backends);
    }
    return false;
}

/*
 * After Redis has been in doubt, the rows that this node has written are read from MySQL until the
 * next watch (see cache/fetch.c). So ask for that watch now.
 */
static void hasten_watch(struct feed *feed, struct table_state *table_state)
{
    if (table_state->is_examined && !table_state->needs_examining &&
        MIN(feed->backends->health->doubted_at, table_state->sync_state->written_at) >=
            table_state->watched_at) {
        feed->needs_watch = true;
        table_state->needs_examining = table_state->are_tags_hidden;
    }
}

bool feed_stamp(struct feed *feed)
{
    struct backends *backends = feed->backends;
    int64_t began = clock_steady();
    bool has_more = false;
    if (backends->health->feed == FEED_TOO_NEW || !poll_all(feed, began))
        return false;
    for (size_t i = 0; i < feed->entities->source_count && !backends_mysql_is_down(backends); i++) {
        struct table_state *table_state = &feed->table_states[i];
        bool goes_on = take_page(feed, table_state, began);
        for (int64_t now; goes_on && (now = clock_steady()) - began < TIME_SLICE;)
            goes_on = changes_poll(backends->db, &(struct pending *){&table_state->page}, 1)
                          ? take_page(feed, table_state, now)
                          : backends_mysql_failed(backends);
        has_more |= goes_on;
        hasten_watch(feed, table_state);
    }
    return has_more;
}
