/*
 * A growing byte buffer. All zeros is an empty one. Appending may move `data`, and aborts if memory
 * runs out. After an append that returns false, part of the output may be in the buffer.
 */
#pragma once

#include "base/span.h"

struct buf {
    char *data;
    size_t length;
    size_t capacity;
};

/* The slow path of buf_reserve. */
void buf_grow(struct buf *buf, size_t extra);

/*
 * Makes room for `extra` more bytes and a terminator, and returns where they go. The caller adds to
 * `length` what it writes.
 */
static inline char *buf_reserve(struct buf *buf, size_t extra)
{
    if (buf->capacity - buf->length <= extra)
        buf_grow(buf, extra);
    return buf->data + buf->length;
}

/* `span` must not point into `buf`, whose data may move. */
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

/*
 * Appends `text` with each %XX decoded. False if a % is not followed by two hex digits. Plus signs
 * are kept, and %00 gives a NUL byte.
 */
MUST_CHECK bool buf_add_decoded(struct buf *buf, struct span text);

/*
 * Removes a quoted SQL string or name from the front of `text`, and replaces the contents of `buf`
 * with its value. A doubled `quote` inside stands for one, and a backslash is an ordinary byte.
 * Returns false, with `buf` empty, if `text` does not start with `quote`. A missing closing quote
 * is not an error.
 */
bool buf_take_quoted(struct buf *buf, struct span *text, char quote);

void buf_add_hex(struct buf *buf, struct span bytes);

/* Each decodes `text` and appends the bytes. False if `text` is not valid in that encoding. */
MUST_CHECK bool buf_add_from_hex(struct buf *buf, struct span text);
MUST_CHECK bool buf_add_from_base64(struct buf *buf, struct span text);

void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);

/* The contents as a C string, valid until the buffer changes. Appending adds no NUL. */
char *buf_text(struct buf *buf);

/* Empties the buffer for reuse. It keeps its memory, unless it has grown beyond 64 KiB. */
void buf_clear(struct buf *buf);

/* Frees the memory, and leaves an empty buffer that may be used again. */
void buf_free(struct buf *buf);
