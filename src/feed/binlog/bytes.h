/*
 * A cursor over an event's bytes, which are untrusted. A read past the end returns an empty span or
 * zero and sets `is_short`. The flag stays set, so a caller can check it once, after its last read.
 */
#pragma once

#include "base/span.h"

struct bytes {
    struct span rest;
    bool is_short;
};

static inline struct span bytes_take(struct bytes *bytes, uint64_t length)
{
    if (length <= bytes->rest.length)
        return span_take_front(&bytes->rest, length);
    *bytes = (struct bytes){SPAN(""), true};
    return SPAN("");
}

/* These two read an unsigned integer of up to eight bytes: little-endian, and big-endian. */
static inline uint64_t bytes_little(struct bytes *bytes, size_t length)
{
    struct span taken = bytes_take(bytes, length);
    uint64_t number = 0;
    while (taken.length)
        number = number << 8 | (uint8_t)taken.data[--taken.length];
    return number;
}

static inline uint64_t bytes_big(struct bytes *bytes, size_t length)
{
    struct span taken = bytes_take(bytes, length);
    uint64_t number = 0;
    for (size_t i = 0; i < taken.length; i++)
        number = number << 8 | (uint8_t)taken.data[i];
    return number;
}

/* Reads MySQL's length-encoded integer, which takes one, three, four or nine bytes. */
static inline uint64_t bytes_packed(struct bytes *bytes)
{
    uint64_t first = bytes_little(bytes, 1);
    return first < 252 ? first : bytes_little(bytes, first == 252 ? 2 : first == 253 ? 3 : 8);
}

/* Tests a bit. A bit beyond the end of the bitmap counts as clear. */
static inline bool bytes_has_bit(struct span bitmap, size_t bit)
{
    return bit / 8 < bitmap.length && (uint8_t)bitmap.data[bit / 8] >> bit % 8 & 1;
}
