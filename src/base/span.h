/*
 * A span is a borrowed range of bytes, which need not end in NUL. A span that a function here
 * returns points into the same bytes as its argument.
 */
#pragma once

#include "base/base.h"

struct span {
    const char *data;
    size_t length;
};

#define SPAN(literal) ((struct span){"" literal, sizeof(literal) - 1})
/* The two arguments of "%.*s". */
#define SPAN_FORMAT(span) (int)(span).length, (span).data

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline bool span_equals(struct span a, struct span b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

/* Removes the first `length` bytes, which have to be there, and returns them. */
static inline struct span span_take_front(struct span *span, size_t length)
{
    struct span front = {span->data, length};
    *span = (struct span){front.data + length, span->length - length};
    return front;
}

/* Removes `prefix` from the front of `span` if it is there. */
static inline bool span_take(struct span *span, struct span prefix)
{
    if (span->length < prefix.length || memcmp(span->data, prefix.data, prefix.length) != 0)
        return false;
    span_take_front(span, prefix.length);
    return true;
}

/* Removes `suffix` from the end of `span` if it is there. */
bool span_take_end(struct span *span, struct span suffix);

/* Removes the leading run of bytes that are in `set`, and returns it. */
struct span span_take_any(struct span *span, const char *set);
struct span span_take_digits(struct span *span);

/* Removes the leading run of bytes that are neither NUL nor in `set`, and returns it. */
struct span span_take_until(struct span *span, const char *set);

/*
 * Removes everything up to and including the first `separator`, and returns what was before it.
 * With no separator, removes and returns the whole span.
 */
struct span span_cut(struct span *span, char separator);

/* Returns `span` without its leading and trailing white space. */
struct span span_trim(struct span span);

bool span_has(struct span span, struct span part);

/* Is `span` this word, in any letter case? */
bool span_is_word(struct span span, const char *word);

/* A hash that ignores the case of ASCII letters. It is for names, and reads 256 bytes at most. */
uint64_t span_hash_caseless(struct span name);

/* Returns `hash` with a string mixed in. NULL counts as empty. Stored names depend on the result.
 */
uint64_t hash_text(uint64_t hash, const char *text);

/*
 * Parses the whole span as a decimal number. False if it is empty, has anything but digits, or is
 * above `most`; `*number` may have been overwritten even then.
 */
MUST_CHECK bool span_to_unsigned(struct span span, uint64_t most, uint64_t *number);

/* Parses a decimal number from 0 to 2^63-1, with leading zeros allowed. On failure `*id` is 0. */
MUST_CHECK bool span_to_id(struct span span, int64_t *id);

/*
 * The length of the character at the front of `span`, or 0 if it is not valid UTF-8. `span` must
 * not be empty.
 */
size_t span_utf8_next(struct span span);

/* The number of characters, or SIZE_MAX if `span` is not valid UTF-8. */
size_t span_utf8_count(struct span span);

/*
 * Returns a NUL-terminated copy, which the caller frees. The copy ends at the first NUL in `span`.
 */
char *span_copy(struct span span);
