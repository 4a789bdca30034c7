/* Makes binlog events, for the decoder's tests and its fuzzer. */
#pragma once

#include "feed/binlog/decoder.h"

#define EVENTS_START ((INT64_C(1) << PLACE_OFFSET_BITS) + 4)

/* The start of a Table_map or rows event for table 1, and the names that the first has next. */
#define EVENTS_TABLE "\1\0\0\0\0\0\0\0"
#define EVENTS_NAMES "\2db\0\1t\0"

enum {
    QUERY = 2,
    FORMAT = 15,
    XID = 16,
    TABLE_MAP = 19,
    INSERTED = 23,
    UPDATED = 24,
    DELETED = 25,
    GTID = 34,
    PARTIAL_UPDATE = 39,
    PAYLOAD = 40,
    COMPRESSED_INSERTED = 166,
};

static inline void events_add_number(struct buf *out, uint64_t number, size_t length)
{
    for (; length--; number >>= 8)
        buf_add(out, (struct span){&(char){(char)number}, 1});
}

/* Appends an event that follows `at`, and whose body is `start` and then `rest`. */
static inline void events_add(struct buf *out, int64_t at, uint8_t type, struct span start,
                              struct span rest)
{
    size_t length = 19 + start.length + rest.length;
    events_add_number(out, 1, 4);
    events_add_number(out, type, 1);
    events_add_number(out, 1, 4);
    events_add_number(out, length, 4);
    events_add_number(out, (uint64_t)at + length, 4);
    events_add_number(out, 0, 2);
    buf_add(out, start);
    buf_add(out, rest);
}

/* Sends an event in pieces of `size` bytes, but for a first that is long enough for its fields. */
static inline bool events_send_pieces(struct decoder *decoder, struct span event, size_t size)
{
    bool is_taken = true;
    for (size_t length = MAX(size, 64); is_taken && event.length; length = size) {
        struct span piece = span_take_front(&event, MIN(length, event.length));
        /* With no room behind it, so that a sanitizer sees a read past its end. */
        char *exact = memcpy(must_have(malloc(piece.length)), piece.data, piece.length);
        is_taken = decoder_take(decoder, (struct span){exact, piece.length});
        free(exact);
    }
    return is_taken;
}

static inline bool events_send(struct decoder *decoder, uint8_t type, struct span start,
                               struct span rest)
{
    struct buf event = {0};
    events_add(&event, decoder->at, type, start, rest);
    bool is_taken = events_send_pieces(decoder, buf_span(&event), 1 << 16);
    buf_free(&event);
    return is_taken;
}

static inline bool events_send_query(struct decoder *decoder, struct span sql)
{
    return events_send(decoder, QUERY, SPAN("\0\0\0\0\0\0\0\0\2\0\0\0\0db\0"), sql);
}

/*
 * Has each source be the table of its name in db. The first is the child of db.p, whose one column
 * is referenced by the child's column `child`, with `rule` on deletion and on update.
 */
static inline void events_set_subjects(struct decoder *decoder, const char *child, enum rule rule)
{
    const struct entities *entities = decoder->toucher.entities;
    for (size_t i = 0; i < entities->source_count; i++) {
        struct subject subject = {0};
        struct watched parent = {.has_deletes = true,
                                 .has_updates = true,
                                 .column_count = 1,
                                 .columns = {1},
                                 .link = {.on_delete = rule, .on_update = rule}};
        subject_add(&subject, "db", entities->items[i].config->table, &(struct watched){0});
        if (!i) {
            texts_add(&parent.link.child_columns, span_of(child));
            subject_add(&subject, "db", "p", &parent);
        }
        decoder_set_subject(decoder, i, subject);
    }
}

/* A decoder at the start of a file whose events have no checksums. */
static inline struct decoder *events_start(const struct entities *entities)
{
    struct decoder *decoder = decoder_new(entities);
    decoder_restart(decoder, EVENTS_START);
    events_set_subjects(decoder, "i", RULE_CASCADE);
    if (!events_send(decoder, FORMAT, SPAN("\0sum."), SPAN("")))
        abort();
    return decoder;
}
