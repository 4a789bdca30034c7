#include "feed/triggers/stamp.h"

#include "base/clock.h"
#include "cache/invalidate.h"
#include "feed/triggers/lapses.h"
#include "shm/counters.h"

/* A backlog of more rows than this is collapsed: a flush replaces each page's invalidations. */
#define COLLAPSE_ABOVE 50000

/* After this long, the main round and each backlog get only one page of a pass. */
#define TIME_SLICE 25

#define LONGEST_REST 500

/* How often a page is tried, if other keepers move the head, before it is polled anew. */
#define TRIES 4

struct backlog {
    struct name name;
    const struct entity *entity; /* NULL for a name of another configuration */
    int64_t after;               /* the next page starts after this sequence number */
    int64_t began;               /* when the round began */
    int64_t complete_at;
    int64_t open_until;  /* the last sequence number of the round's last wholly uncommitted page */
    int64_t rests_until; /* until then, rounds start after `open_until`; 0 during a full round */
    size_t pages;        /* how many full pages this round has taken */
    bool is_collapsing;
    bool is_over;
};

struct stamp {
    struct feed *feed;
    bool rebuilds; /* some entity has the logical layout */
    int64_t asked;
    /* Every lapse that had committed by this time has its record. Rounds count as begun then. */
    int64_t began;
    /* The main round. */
    bool is_under_way;
    struct name after;
    int64_t complete_at;
    struct backlog *backlogs;
    size_t backlog_count;
    struct pending page;
};

struct stamp *stamp_new(struct feed *feed)
{
    struct stamp *stamp = NEW(struct stamp, 1);
    stamp->feed = feed;
    stamp->began = stamp->complete_at = SYNC_NEVER;
    for (size_t i = 0; i < feed->entities->source_count; i++)
        stamp->rebuilds |= config_is_always_hot(feed->entities->items[i].config);
    return stamp;
}

void stamp_free(struct stamp *stamp)
{
    free(stamp->backlogs);
    free(stamp);
}

/*
 * The Java application does not fill a missing entry of a logical layout, so there each changed id
 * is rebuilt.
 */
static void rebuild(struct feed *feed, const struct invalidations *changed)
{
    for (size_t i = 0; i < changed->count; i++) {
        const struct entity *entity = &feed->entities->items[changed->items[i].entity];
        struct texts ids = {0};
        for (const char *id = NULL; config_is_always_hot(entity->config) &&
                                    (id = invalidations_next_id(&changed->items[i], id));)
            if (!id_is_own(id))
                texts_add(&ids, span_of(id));
        texts_keep_distinct(&ids);
        if (ids.count)
            invalidate_rebuild_later(feed->backends, entity, ids.items, NULL, ids.count, 0);
        texts_free(&ids);
    }
}

static bool has_head(struct stamp *stamp)
{
    return stamp->page.head.exists ||
           db_fail(stamp->feed->backends->db, DB_NO_TABLE, HEADS_TABLE " has no head");
}

/*
 * Checks the size of the backlog at a round's first full page, and again after every COLLAPSE_ABOVE
 * rows. A logical layout never collapses: its new rows have to be loaded, and a flush does not know
 * of them. Nor does a name of another configuration, which may have that layout.
 */
static bool decide_on_collapse(struct stamp *stamp, struct backlog *backlog)
{
    return backlog->is_collapsing || !backlog->entity ||
           config_is_always_hot(backlog->entity->config) || stamp->page.count < CHANGES_PAGE ||
           backlog->pages++ % (COLLAPSE_ABOVE / CHANGES_PAGE) ||
           changes_exceed(stamp->feed->backends->db, &backlog->name, COLLAPSE_ABOVE,
                          &backlog->is_collapsing);
}

/* Makes one try at stamping the page's committed rows. `backlog` is NULL in the main round. */
static bool try_page(struct stamp *stamp, struct backlog *backlog, bool *is_taken)
{
    struct feed *feed = stamp->feed;
    struct db *db = feed->backends->db;
    struct pending *page = &stamp->page;
    struct invalidations changed = {0};
    *is_taken = true;
    bool done =
        changes_keep_committed(db, page, stamp->rebuilds ? feed->entities : NULL, &changed) &&
        has_head(stamp) && (!backlog || decide_on_collapse(stamp, backlog)) &&
        (!page->count || changes_stamp(db, page, backlog && backlog->is_collapsing, is_taken));
    if (done) {
        feed->head = page->head.position;
        feed->has_head = true;
    }
    if (done && *is_taken) {
        counter_add(COUNT_CHANGES, page->count);
        rebuild(feed, &changed);
    }
    invalidations_free(&changed);
    return done;
}

/*
 * Takes a polled page into the log, and leaves only its committed rows in it. `*is_taken` is false
 * if another keeper was in the way, so that the page has to be polled again.
 */
static bool take_page(struct stamp *stamp, struct backlog *backlog, bool *is_taken)
{
    struct feed *feed = stamp->feed;
    struct position seen = stamp->page.head.position;
    if (!has_head(stamp))
        return false;
    stamp->asked = stamp->page.head.asked;
    *is_taken = !stamp->page.count && feed->has_head && position_equals(seen, feed->head);
    for (int tries = 0; !*is_taken && tries < TRIES; tries++) {
        if (!try_page(stamp, backlog, is_taken))
            return false;
        /* A keeper whose stamping has not committed yet may have hidden rows from the poll. */
        *is_taken &= feed->head.number >= seen.number;
    }
    return true;
}

static bool poll_all(struct stamp *stamp)
{
    struct name *skipped = NEW(struct name, stamp->backlog_count);
    for (size_t i = 0; i < stamp->backlog_count; i++)
        skipped[i] = stamp->backlogs[i].name;
    bool done =
        changes_poll_all(stamp->feed->backends->db, stamp->is_under_way ? &stamp->after : NULL,
                         skipped, stamp->backlog_count, &stamp->page);
    free(skipped);
    return done;
}

/* Polls the first page of the main round. Sets `*has_more` if lapses are left. */
static bool begin_round(struct stamp *stamp, bool *has_more)
{
    int64_t now = clock_steady();
    bool are_all_taken = true;
    if (!poll_all(stamp) ||
        (stamp->page.has_lapses &&
         !(lapses_take(stamp->feed->backends->db, &are_all_taken) && poll_all(stamp))))
        return false;
    stamp->began = are_all_taken ? now : stamp->began;
    *has_more |= !are_all_taken;
    return true;
}

static void add_backlog(struct stamp *stamp, const struct name *name)
{
    stamp->backlogs =
        must_have(reallocarray(stamp->backlogs, stamp->backlog_count + 1, sizeof *stamp->backlogs));
    stamp->backlogs[stamp->backlog_count++] =
        (struct backlog){*name, entities_find(stamp->feed->entities, changes_name(name)),
                         .complete_at = stamp->complete_at};
}

/* Takes the next page of the main round. Sets `*goes_on` unless that has ended the round. */
static bool step_all(struct stamp *stamp, bool *goes_on, bool *has_more)
{
    if (!(stamp->is_under_way ? poll_all(stamp) : begin_round(stamp, has_more)))
        return false;
    bool is_full = stamp->page.count == CHANGES_PAGE;
    bool is_taken = false;
    if (!take_page(stamp, NULL, &is_taken))
        return false;
    *goes_on = is_full || !is_taken;
    if (!is_taken)
        return true;
    stamp->is_under_way = is_full;
    stamp->after = stamp->page.last;
    if (is_full)
        add_backlog(stamp, &stamp->after);
    else
        stamp->complete_at = stamp->began;
    return true;
}

/*
 * Stepping over a large open transaction in every round would keep MySQL busy. So after a full
 * round, the following rounds start after `open_until` for min(20 * the round's duration,
 * LONGEST_REST, max_lag / 4) ms. Those partial rounds stamp new changes, but do not move
 * `complete_at`, since a row that they skip may have committed.
 */
static void end_round(struct backlog *backlog, int64_t max_lag)
{
    int64_t now = clock_steady();
    backlog->is_over = !backlog->after;
    if (!backlog->rests_until) {
        backlog->complete_at = backlog->began;
        backlog->rests_until =
            now + MIN(20 * MIN(now - backlog->began, LONGEST_REST / 20), max_lag / 4);
    }
    backlog->after = now < backlog->rests_until ? backlog->open_until : 0;
    backlog->pages = 0;
    backlog->is_collapsing = false;
}

/* Takes the backlog's next page. Sets `*goes_on` if another should follow now. */
static bool step_one(struct stamp *stamp, struct backlog *backlog, bool *goes_on)
{
    struct backends *backends = stamp->feed->backends;
    struct pending *page = &stamp->page;
    if (!backlog->after) {
        backlog->began = stamp->began;
        backlog->rests_until = backlog->open_until = 0;
    }
    if (!changes_poll_one(backends->db, &backlog->name, backlog->after, page))
        return false;
    int64_t last = page->count == CHANGES_PAGE ? page->sequences[CHANGES_PAGE - 1] : 0;
    bool was_collapsing = backlog->is_collapsing;
    bool is_taken = false;
    if (!take_page(stamp, backlog, &is_taken))
        return false;
    *goes_on = !is_taken;
    if (is_taken && !last) {
        end_round(backlog, backends->health->max_lag);
    } else if (is_taken) {
        backlog->open_until = page->count ? backlog->open_until : last;
        /* A backlog may have committed in mid-round, so a collapse restarts from the first row. */
        backlog->after = backlog->is_collapsing == was_collapsing ? last : 0;
        /* A round that has outlasted max_lag skips only one uncommitted page in each pass. */
        *goes_on = page->count || clock_steady() - backlog->began < backends->health->max_lag;
    }
    return true;
}

bool stamp_run(struct stamp *stamp, bool *has_more)
{
    int64_t deadline = clock_steady() + TIME_SLICE;
    bool goes_on = false;
    do {
        if (!step_all(stamp, &goes_on, has_more))
            return false;
    } while (goes_on && clock_steady() < deadline);
    *has_more |= goes_on;

    for (size_t i = stamp->backlog_count; i--;) {
        struct backlog *backlog = &stamp->backlogs[i];
        do {
            if (!step_one(stamp, backlog, &goes_on))
                return false;
        } while (goes_on && clock_steady() < deadline);
        *has_more |= goes_on;
        if (backlog->is_over)
            *backlog = stamp->backlogs[--stamp->backlog_count];
    }
    return true;
}

int64_t stamp_asked(const struct stamp *stamp)
{
    return stamp->asked;
}

static bool reads(const struct entity *entity, const struct entity *source)
{
    for (size_t i = 0; i < entity->input_count; i++)
        if (entity->inputs[i].source == source)
            return true;
    return false;
}

int64_t stamp_complete_at(const struct stamp *stamp, const struct entity *source,
                          bool *is_collapsing)
{
    int64_t complete_at = stamp->complete_at;
    *is_collapsing = false;
    for (size_t i = 0; i < stamp->backlog_count; i++) {
        const struct backlog *backlog = &stamp->backlogs[i];
        if (backlog->entity && reads(backlog->entity, source)) {
            complete_at = MIN(complete_at, backlog->complete_at);
            *is_collapsing |= backlog->is_collapsing;
        }
    }
    return complete_at;
}
