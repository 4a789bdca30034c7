/*
 * A pass for one entity. For each primary, on one connection: read the checkpoint, revoke the
 * records after it, and replace it. Only then does this node move its position and its generations.
 * If a primary did not answer, the node moves all the same, and that checkpoint no longer vouches.
 */
#include "base/clock.h"
#include "base/log.h"
#include "cache/description.h"
#include "cache/lease.h"
#include "feed/advance.h"
#include "feed/tail.h"

#include <xxhash.h>

/* What a primary held for one entity at the start of this pass. */
struct visit {
    struct redis_line line;
    size_t place;
    bool is_made;
    enum service service;
    char *checkpoint;
    uint64_t purges; /* a hash of the mark, or 0 */
};

static bool has_log(const struct feed *feed)
{
    return feed->backends->health->feed == FEED_ON;
}

static void end_all_copies(const struct feed *feed, const struct track *track)
{
    node_move_all_generations(feed->backends->node, feed->backends->health, track->entity->index);
}

/* Doing without a change table is a choice, unless there are signs that it is only out of reach. */
static bool lacks_log(const struct feed *feed, const struct track *track)
{
    return track->triggers != TRIGGERS_NONE || (track->had_head_at && feed->is_denied);
}

/* A list's turn in a pass comes after its source's. */
static enum trouble find_list_trouble(const struct track *track)
{
    enum trouble inherited = track->log->standing->trouble;
    if (inherited || !track->log->is_examined)
        return inherited;
    return !track->is_readable ? TROUBLE_TABLE
           : track->is_covered ? TROUBLE_NONE
                               : TROUBLE_LIST_TRIGGERS;
}

static enum trouble find_binlog_trouble(const struct feed *feed, const struct track *track)
{
    if (tail_trouble(feed->tail) || !track->is_examined)
        return tail_trouble(feed->tail);
    return !track->is_readable                                              ? TROUBLE_TABLE
           : decoder_has_subject(feed->tail->decoder, track->entity->index) ? TROUBLE_NONE
                                                                            : TROUBLE_BINLOG_TABLE;
}

static enum trouble find_trouble(const struct feed *feed, const struct track *track)
{
    if (track != track->log)
        return find_list_trouble(track);
    enum feed_state state = feed->backends->health->feed;
    if (feed->primacy.trouble)
        return feed->primacy.trouble;
    if (feed->tail)
        return find_binlog_trouble(feed, track);
    if (state == FEED_TOO_OLD || state == FEED_TOO_NEW)
        return state == FEED_TOO_OLD ? TROUBLE_OLD_FORMAT : TROUBLE_NEW_FORMAT;
    if (!track->is_examined || (has_log(feed) && !track->had_head_at))
        return track->standing->trouble; /* nothing is known yet */
    if (!track->is_readable)
        return TROUBLE_TABLE;
    if (!has_log(feed))
        return lacks_log(feed, track) ? TROUBLE_NO_LOG : TROUBLE_NONE;
    if (!track->head.exists)
        return TROUBLE_NO_HEAD;
    if (track->triggers == TRIGGERS_NONE ? track->head.triggers_for != 0 : !track->is_covered)
        return TROUBLE_TRIGGERS;
    if (track->triggers && !track->has_transactions)
        return TROUBLE_ENGINE;
    if (track->triggers == TRIGGERS_HIDDEN && track->head.triggers_for != track->sign.created_at)
        return TROUBLE_HIDDEN_TRIGGERS;
    return track->is_collapsing ? TROUBLE_BACKLOG : TROUBLE_NONE;
}

/*
 * Leaves a gap when triggers are new, since changes may have gone unrecorded before them. They are
 * no part of the origin, because one node's user may see them and another's not.
 */
static bool account_for_triggers(struct feed *feed, struct track *track, enum trouble trouble)
{
    struct db *db = feed->backends->db;
    struct head *head = &track->head;
    if (track != track->log || !head->exists || feed->primacy.trouble ||
        backends_mysql_is_away(feed->backends))
        return true;
    if (track->triggers == TRIGGERS_HIDDEN)
        return trouble || track->standing->trouble != TROUBLE_TRIGGERS ||
               feed_leave_gap(feed, track, 0);
    if (track->triggers != TRIGGERS_FINE || track->needs_examining || !track->sign.created_at)
        return true;
    if ((!head->triggers_for ||
         (track->has_new_triggers && head->triggers_hash != track->sign.triggers)) &&
        !(changes_note_triggers(db, track->entity, track->sign.created_at, track->sign.triggers) &&
          changes_read_head(db, track->entity, head)))
        return backends_mysql_failed(feed->backends);
    track->has_new_triggers = false;
    return true;
}

/* Works out the track's basis. False while there is nothing that a checkpoint could be set to. */
static bool settle_basis(struct feed *feed, struct track *track)
{
    const struct track *log = track->log;
    if (!track->is_readable || (track != log && !track->is_covered) || feed->primacy.trouble ||
        (feed->tail && find_binlog_trouble(feed, log)) ||
        feed->backends->health->feed > FEED_NO_TABLE ||
        (has_log(feed) ? !log->head.exists
                       : log->complete_at == STANDING_NEVER || lacks_log(feed, log)))
        return false;
    const struct table *table = track->entity->table;
    uint64_t parts[] = {log->sign.hash, has_log(feed)};
    struct basis basis = {table->shape, (feed->primacy.server & ORIGIN_SERVER) |
                                            (uint32_t)XXH3_64bits(parts, sizeof parts) | 1};
    if (memcmp(&basis, &track->basis, sizeof basis) != 0) {
        track->basis = basis;
        track->claims = has_log(feed);
        track->standing->origin = basis.origin;
        end_all_copies(feed, track);
    }
    return true;
}

/* Reads every checkpoint, and renews every lease, in one batch. */
static void visit_all(struct feed *feed, const bool *have_basis, struct visit *visits, size_t width)
{
    struct redis *redis = feed->backends->redis;
    struct buf *leases = NEW(struct buf, feed->entities->count);
    for (size_t i = 0; i < feed->entities->count; i++) {
        struct track *track = &feed->tracks[i];
        if (have_basis[i])
            lease_write(&leases[i], track->entity, track->basis, feed->primacy.server);
        for (size_t primary = 0; primary < width; primary++) {
            struct visit *visit = &visits[i * width + primary];
            visit->line = redis_line(redis, primary);
            visit->is_made = redis_topology(redis)->primaries[primary].has_slots &&
                             !health_is_open(feed->backends->health, primary);
            if (visit->is_made)
                visit->place = lease_queue(redis, visit->line, track->entity, buf_text(&leases[i]),
                                           track->claims);
        }
    }
    if (!redis_wait(redis))
        backends_redis_failed(feed->backends);
    for (size_t at = 0; at < feed->entities->count * width; at++) {
        const redisReply *reply = visits[at].is_made ? redis_reply(redis, visits[at].place) : NULL;
        if (!reply)
            continue;
        visits[at].checkpoint = span_copy(span_of(reply->element[1]->str));
        if (reply->element[2]->len)
            visits[at].purges = XXH3_64bits(reply->element[2]->str, reply->element[2]->len);
        visits[at].service =
            lease_judge(span_of(reply->element[0]->str), buf_span(&leases[at / width]));
        feed->tracks[at / width].claims &= !have_basis[at / width];
    }
    for (size_t i = 0; i < feed->entities->count; i++)
        buf_free(&leases[i]);
    free(leases);
}

/*
 * A keeper that has not reached MySQL yet takes a checkpoint of the right shape at its word. The
 * answers then say that they cannot be vouched for.
 */
static enum service take_on_trust(struct feed *feed, struct track *track, const char *text)
{
    struct checkpoint checkpoint;
    if (track->log->is_examined || !backends_mysql_is_away(feed->backends) ||
        !checkpoint_read(&checkpoint, span_of(text)))
        return SERVICE_OFF;
    if (!track->log->entity->table)
        description_recall(feed->backends, track->log->entity);
    const struct table *table = track->entity->table;
    if (!table || table->shape != checkpoint.basis.shape || slots_are_empty(&checkpoint.covered))
        return SERVICE_OFF;
    if (!track->standing->origin)
        track->standing->origin = checkpoint.basis.origin;
    return SERVICE_ON;
}

/*
 * Ends the local copies of whatever has changed between this node's position and the head. False if
 * MySQL has gone, since moving on would then leave nothing to serve from.
 */
static bool move_node(struct advance *advance)
{
    struct track *track = advance->track;
    struct backends *backends = advance->feed->backends;
    struct position head = track->log->head.position;
    if (track->has_followed && position_equals(track->followed, head))
        return !backends_mysql_is_away(backends);
    /* A long way is not worth reading twice. The binlog's records are in memory. */
    bool is_told = track->has_followed && track->followed.number < head.number &&
                   (advance->feed->tail || head.number - track->followed.number <= CHANGES_PAGE);
    const struct records *records = is_told ? advance_read(advance, track->followed) : NULL;
    if (backends_mysql_is_away(backends))
        return false;
    track->standing->position = head.number;
    for (; records && !records->gap; records = advance_read(advance, records->to)) {
        for (size_t i = 0; i < records->ids.count; i++)
            node_move_generation(backends->node, backends->health, track->entity->space,
                                 records->ids.items[i]);
        if (position_equals(records->to, head))
            break;
    }
    if (!records || records->gap)
        end_all_copies(advance->feed, track);
    track->followed = head;
    track->has_followed = true;
    return true;
}

/* Has the log gone back behind this node? Its old numbers must not be used a second time. */
static bool is_restored(const struct feed *feed, const struct track *track)
{
    struct position head = track->log->head.position;
    return has_log(feed) && !feed->tail &&
           (head.number < track->standing->position ||
            (track->has_followed && head.number == track->followed.number &&
             head.nonce != track->followed.nonce && track->followed.nonce));
}

static bool has_been_purged(struct track *track, const struct visit *visits, size_t width)
{
    uint64_t before = track->purges;
    uint64_t sum = 0;
    for (size_t primary = 0; primary < width; primary++)
        if (visits[primary].checkpoint)
            track->purges = sum += visits[primary].purges;
    return track->purges != before;
}

static bool follow_track(struct feed *feed, struct track *track, bool has_basis,
                         struct visit *visits, size_t width, int64_t deadline)
{
    struct standing *standing = track->standing;
    struct advance advance = {feed, track, .deadline = deadline};
    enum trouble trouble = find_trouble(feed, track);
    if (!account_for_triggers(feed, track, trouble)) {
        trouble = standing->trouble;
        has_basis = false;
    }
    if (trouble && !atomic_exchange(&standing->trouble, trouble))
        end_all_copies(feed, track);
    has_basis =
        has_basis && (!is_restored(feed, track) || feed_leave_gap(feed, track, standing->position));

    for (size_t primary = 0; primary < width; primary++) {
        struct visit *visit = &visits[primary];
        if (visit->checkpoint && feed->tail && tail_is_missing_changes(feed->tail) &&
            !backends_mysql_is_away(feed->backends)) /* it may have been mended since */
            advance_withdraw(&advance, visit->line, visit->checkpoint);
        if (visit->checkpoint && !has_basis)
            visit->service = take_on_trust(feed, track, visit->checkpoint);
        else if (visit->checkpoint && visit->service == SERVICE_ON)
            visit->service = advance_checkpoint(&advance, visit->line, &visit->checkpoint);
        /* A primary is distrusted before the node moves, and trusted only afterwards. */
        if (visit->service != SERVICE_ON)
            standing->services[primary] = visit->service;
    }
    if (has_been_purged(track, visits, width) || advance.has_met_other_history)
        end_all_copies(feed, track);
    if (has_basis && move_node(&advance) && !trouble) {
        standing->followed_at = MAX(track->log->complete_at, standing->followed_at);
        standing->recorded_at =
            MIN(standing->followed_at, feed->tail ? INT64_MAX : track->log->watched_at);
        const struct health *health = feed->backends->health;
        shelf_vouch(health->shelf, track->entity->index, track->basis.shape,
                    standing->followed_at + MIN(health->max_lag, STANDING_UNVOUCHED_LIFE));
    }
    for (size_t primary = 0; primary < width; primary++)
        standing->services[primary] = visits[primary].service;
    bool is_blind = track == track->log && track->head.exists && track->is_readable && !trouble &&
                    !track->triggers && !feed->tail;
    if (is_blind && !track->is_blind)
        log_info(
            "%s has no triggers, so another program's change shows only when its entry expires",
            track->entity->config->name);
    track->is_blind = is_blind;
    standing->has_triggers =
        track->triggers >= TRIGGERS_HIDDEN && (!trouble || trouble == TROUBLE_BACKLOG);
    standing->trouble = trouble;
    texts_free(&advance.records.ids);
    return advance.has_more;
}

bool feed_follow(struct feed *feed)
{
    size_t count = feed->entities->count;
    size_t width = redis_topology(feed->backends->redis)->count;
    struct visit *visits = NEW(struct visit, count * width);
    bool have_basis[CONFIG_MAX_ENTITIES] = {0};
    for (size_t i = 0; i < count; i++)
        have_basis[i] = settle_basis(feed, &feed->tracks[i]);
    for (size_t primary = 0; primary < width; primary++)
        slots_of(&feed->owned[primary], redis_topology(feed->backends->redis), primary);
    visit_all(feed, have_basis, visits, width);

    int64_t deadline = clock_steady() + ADVANCE_TIME_SLICE;
    bool has_more = false;
    for (size_t i = 0; i < count; i++)
        has_more |= follow_track(feed, &feed->tracks[i], have_basis[i], visits + i * width, width,
                                 deadline);
    sweeps_drop_unwanted(&feed->sweeps);
    for (size_t at = 0; at < count * width; at++)
        free(visits[at].checkpoint);
    free(visits);
    return has_more;
}
