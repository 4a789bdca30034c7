/* A growing byte buffer. All zeros is an empty one. */
#pragma once

#include "base/span.h"

struct buf {
    char *data;
    size_t length;
    size_t capacity;
};

void buf_grow(struct buf *buf, size_t extra);

/* Makes room for `extra` more bytes and a terminator, and returns where they go. */
static inline char *buf_reserve(struct buf *buf, size_t extra)
{
    if (buf->capacity - buf->length <= extra)
        buf_grow(buf, extra);
    return buf->data + buf->length;
}

static inline void buf_add(struct buf *buf, struct span span)
{
    memcpy(buf_reserve(buf, span.length), span.data, span.length);
    buf->length += span.length;
}

static inline struct span buf_span(const struct buf *buf)
{
    return (struct span){buf->data ? buf->data : "", buf->length};
}

void buf_add_integer(struct buf *buf, int64_t number);

/* Appends `text` with each %XX decoded. False if a % is followed by anything else. */
MUST_CHECK bool buf_add_decoded(struct buf *buf, struct span text);

/* Takes SQL text in `quote`s, which it has doubled inside, and puts it in `buf`. False if none. */
bool buf_take_quoted(struct buf *buf, struct span *text, char quote);

void buf_add_hex(struct buf *buf, struct span bytes);

/* Each appends the bytes that `text` stands for. False if it is not in that encoding. */
MUST_CHECK bool buf_add_from_hex(struct buf *buf, struct span text);
MUST_CHECK bool buf_add_from_base64(struct buf *buf, struct span text);

void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);

/* The contents as a C string, valid until the buffer changes. */
char *buf_text(struct buf *buf);

/* Empties a buffer that is used again and again, giving back the memory of an unusual size. */
void buf_clear(struct buf *buf);
void buf_free(struct buf *buf);
