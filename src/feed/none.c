/* feed = none: a log that never has a change, so that entries end only by their TTL. */
#include "base/clock.h"
#include "base/finding.h"
#include "feed/cascades.h"
#include "feed/feed.h"

static bool none_check(UNUSED struct db *db, UNUSED const struct entities *entities,
                       UNUSED const struct primacy *primacy)
{
    return finding_report(
        WARNING, "with feed = none, a change by another program shows only when its entry expires");
}

static bool none_try_out(UNUSED struct db *db, UNUSED struct error *error)
{
    return true;
}

static void none_open(struct feed *feed)
{
    feed->has_head = true;
    for (size_t i = 0; i < feed->entities->source_count; i++)
        feed->coverage[i] = (struct coverage){BYPASS_NONE, SYNC_NEVER, INT64_MAX, true};
}

static void none_close(UNUSED struct feed *feed)
{
}

static bool none_watch(UNUSED struct feed *feed, UNUSED int64_t began)
{
    return true;
}

/* Writes through the API still have to reach the rows that they cascade into. */
static bool none_examine(struct feed *feed, const struct entity *source,
                         UNUSED struct fingerprint fingerprint)
{
    struct subject subject;
    struct buf hidden = {0};
    bool done = cascades_find(feed->backends->db, source, &subject, &hidden) || hidden.length ||
                backends_mysql_failed(feed->backends);
    feed_note_subject(feed, source, &subject);
    subject_free(&subject);
    buf_free(&hidden);
    return done;
}

static bool none_poll(struct feed *feed)
{
    int64_t now = clock_steady();
    for (size_t i = 0; i < feed->entities->source_count; i++)
        feed->coverage[i].complete_at = now;
    return false;
}

static enum page_result none_read(struct feed *feed, struct page *page)
{
    page->to = feed->head;
    page->invalidations.cause = CAUSE_REPLACED;
    return PAGE_READ;
}

static void none_pause(UNUSED struct feed *feed, int64_t most)
{
    clock_sleep(most);
}

const struct feed_ops none_feed = {
    .kind = FEED_NONE,
    .check = none_check,
    .try_out = none_try_out,
    .open = none_open,
    .close = none_close,
    .watch = none_watch,
    .examine = none_examine,
    .poll = none_poll,
    .read = none_read,
    .pause = none_pause,
};
