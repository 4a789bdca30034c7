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
    GTID = 34,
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

static inline bool events_send(struct decoder *decoder, uint8_t type, struct span start,
                               struct span rest)
{
    struct buf event = {0};
    events_add(&event, decoder->at, type, start, rest);
    /* With no room behind it, so that a sanitizer sees a read past its end. */
    char *exact = must_have(realloc(event.data, event.length));
    bool is_taken = decoder_take(decoder, (struct span){exact, event.length});
    free(exact);
    return is_taken;
}

static inline bool events_send_query(struct decoder *decoder, struct span sql)
{
    return events_send(decoder, QUERY, SPAN("\0\0\0\0\0\0\0\0\2\0\0\0\0db\0"), sql);
}

/* Has the first source be db.t, which a cascade from db.p's deletions and first column reaches. */
static inline void events_set_subject(struct decoder *decoder)
{
    struct subject subject = {0};
    subject_add(&subject, "db", "t", &(struct watched){0});
    subject_add(&subject, "db", "p",
                &(struct watched){
                    .has_deletes = true, .has_updates = true, .column_count = 1, .columns = {1}});
    decoder_set_subject(decoder, 0, subject);
}

/* A decoder at the start of a file whose events have no checksums. */
static inline struct decoder *events_start(const struct entities *entities)
{
    struct decoder *decoder = decoder_new(entities);
    decoder_restart(decoder, EVENTS_START);
    events_set_subject(decoder);
    if (!events_send(decoder, FORMAT, SPAN("\0sum."), SPAN("")))
        abort();
    return decoder;
}
