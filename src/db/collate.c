/*
 * Equal texts must get one name. Unequal texts may share one too, which only costs an invalidation.
 *
 * The name comes from WEIGHT_STRING, which is what the collation compares. Under PAD SPACE, equal
 * texts can still differ by the weights of trailing spaces, at the end of each level of weights. So
 * every byte that occurs in the weight of a space is left out, wherever it stands.
 */
#include "db/collate.h"

#include "db/match.h"
#include "entity/id.h"
#include "query/spelling.h"

#include <xxhash.h>

#define TEXTS_AT_ONCE 256

/* Only this many bytes of weights count, so that a text which a feed has cut keeps its name. */
#define WEIGHTS_KEPT 256

/* One text of a spelling. */
struct text {
    struct span collation;
    bool is_raw;
    struct span hex;
};

static bool read_text(struct span part, struct text *text)
{
    text->collation = span_cut(&part, ':');
    text->is_raw = span_take(&part, SPAN("r:"));
    bool is_text = text->is_raw || span_take(&part, SPAN("u:"));
    text->hex = part;
    return is_text;
}

static bool is_of_key(const char *spelling)
{
    return spelling[strlen(SPELLING_PREFIX)] == SPELLING_OF_KEY;
}

/* Appends two expressions for each text of the spelling, and returns how many texts it has. */
static size_t add_questions(struct buf *sql, const char *spelling)
{
    struct buf literal = {0};
    size_t count = 0;
    for (struct span rest = span_of(spelling); rest.length; buf_clear(&literal)) {
        struct text text;
        if (!read_text(span_cut(&rest, ','), &text))
            continue;
        buf_printf(&literal, "%s x'%.*s'", text.is_raw ? "_binary" : "_utf8mb4",
                   SPAN_FORMAT(text.hex));
        buf_add(sql, is_of_key(spelling) ? SPAN(", CONVERT(") : SPAN(", WEIGHT_STRING("));
        match_add_collated(sql, buf_text(&literal), text.collation);
        buf_add(sql, is_of_key(spelling) ? SPAN(" USING utf8mb4)") : SPAN(")"));
        buf_add(sql, SPAN(", WEIGHT_STRING("));
        match_add_collated(sql, "' '", text.collation);
        buf_add(sql, SPAN(")"));
        count++;
    }
    buf_free(&literal);
    return count;
}

/* Returns false if the text may have been cut so early that the rest would have counted. */
static bool add_weights(struct buf *out, struct text text, struct span weights, struct span space)
{
    char kept[WEIGHTS_KEPT];
    size_t count = 0;
    for (size_t i = 0; i < weights.length && count < sizeof kept; i++)
        if (weights.data[i] && !memchr(space.data, weights.data[i], space.length))
            kept[count++] = weights.data[i];
    buf_printf(out, "%016" PRIx64, XXH3_64bits(kept, count));
    return count == sizeof kept || text.hex.length / 2 < ID_MAX_BYTES - 3;
}

/* Replaces the spelling by its id. Returns the cells after those of its texts. */
static const struct span *resolve(const char **spelling, const struct span *cells)
{
    bool is_key = is_of_key(*spelling);
    bool is_resolved = true;
    struct buf out = {0};
    struct span rest = span_of(*spelling);
    struct span head = span_cut(&rest, ',');
    buf_add(&out, is_key ? SPAN("") : head);
    while (rest.length) {
        struct span part = span_cut(&rest, ',');
        struct text text;
        if (!read_text(part, &text)) {
            span_take(&part, is_key ? SPAN("=") : SPAN(""));
            buf_add(&out, part);
        } else {
            is_resolved &= cells[0].data && cells[1].data;
            if (is_resolved && is_key)
                id_add_text(&out, cells[0]);
            else if (is_resolved)
                is_resolved = add_weights(&out, text, cells[0], cells[1]);
            cells += 2;
        }
        buf_add(&out, rest.length ? SPAN(",") : SPAN(""));
    }
    if (is_resolved) {
        free((char *)*spelling);
        *spelling = span_copy(!is_key ? span_of(spelling_finish(buf_span(&out)).text)
                              : out.length <= ID_MAX_BYTES ? buf_span(&out)
                                                           : SPAN(""));
    }
    buf_free(&out);
    return cells;
}

static void take_answers(const struct span *cells, void *argument)
{
    struct texts *slice = argument;
    cells++;
    for (size_t i = 0; i < slice->count; i++)
        if (spelling_is_pending(slice->items[i]))
            cells = resolve(&slice->items[i], cells);
}

bool collate_ids(struct db *db, struct texts *ids)
{
    struct buf sql = {0};
    bool done = true;
    for (size_t at = 0; done && at < ids->count; buf_clear(&sql)) {
        struct texts slice = {.items = ids->items + at};
        size_t count = 0;
        buf_add(&sql, SPAN("SELECT 1"));
        for (; at < ids->count && count < TEXTS_AT_ONCE; at++, slice.count++)
            count += spelling_is_pending(ids->items[at]) ? add_questions(&sql, ids->items[at]) : 0;
        done = !count ||
               db_query(db, &(struct db_statement){buf_text(&sql), .on_row = take_answers, &slice,
                                                   .reads_uncommitted = db_reads_uncommitted(db)});
    }
    buf_free(&sql);
    return done;
}

static bool has_spelling(const struct invalidation *share)
{
    const char *id = NULL;
    while ((id = invalidations_next_id(share, id)) && !spelling_is_pending(id))
        ;
    return id;
}

bool collate_is_needed(const struct invalidations *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (has_spelling(&all->items[i]))
            return true;
    return false;
}

bool collate_invalidations(struct db *db, struct invalidations *all)
{
    bool is_reachable = true;
    for (struct invalidation *share = all->items; is_reachable && share < all->items + all->count;
         share++) {
        if (!has_spelling(share))
            continue;
        struct texts ids = {0};
        for (const char *id = NULL; (id = invalidations_next_id(share, id));)
            texts_add(&ids, span_of(id));
        texts_keep_distinct(&ids);
        is_reachable = collate_ids(db, &ids) || !db_is_unreachable(db_fault(db));
        invalidations_clear_ids(all, share);
        for (size_t i = 0; i < ids.count; i++) {
            if (spelling_is_pending(ids.items[i]))
                invalidations_add_flush(all, share, CAUSE_ROW);
            else if (*ids.items[i])
                invalidations_add_id(all, share, span_of(ids.items[i]));
        }
        texts_free(&ids);
    }
    return is_reachable;
}
