#include "base/span.h"

#include <ctype.h>
#include <strings.h>
#include <xxhash.h>

bool span_take_end(struct span *span, struct span suffix)
{
    bool is_there =
        span->length >= suffix.length &&
        memcmp(span->data + span->length - suffix.length, suffix.data, suffix.length) == 0;
    span->length -= is_there ? suffix.length : 0;
    return is_there;
}

struct span span_take_any(struct span *span, const char *set)
{
    size_t length = 0;
    while (length < span->length && span->data[length] && strchr(set, span->data[length]))
        length++;
    return span_take_front(span, length);
}

struct span span_take_digits(struct span *span)
{
    size_t length = 0;
    while (length < span->length && span->data[length] >= '0' && span->data[length] <= '9')
        length++;
    return span_take_front(span, length);
}

struct span span_take_until(struct span *span, const char *set)
{
    size_t length = 0;
    while (length < span->length && !strchr(set, span->data[length]))
        length++;
    return span_take_front(span, length);
}

struct span span_cut(struct span *span, char separator)
{
    const char *found = memchr(span->data, separator, span->length);
    struct span front = span_take_front(span, found ? (size_t)(found - span->data) : span->length);
    span_take_front(span, found ? 1 : 0);
    return front;
}

struct span span_trim(struct span span)
{
    span_take_any(&span, " \t\r\n");
    while (span.length && isspace((unsigned char)span.data[span.length - 1]))
        span.length--;
    return span;
}

bool span_has(struct span span, struct span part)
{
    return memmem(span.data, span.length, part.data, part.length);
}

bool span_is_word(struct span span, const char *word)
{
    return strlen(word) == span.length && strncasecmp(word, span.data, span.length) == 0;
}

uint64_t span_hash_caseless(struct span name)
{
    char lower[256];
    size_t length = MIN(name.length, sizeof lower);
    for (size_t i = 0; i < length; i++)
        lower[i] = (char)tolower((unsigned char)name.data[i]);
    return XXH3_64bits(lower, length);
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, text ? strlen(text) : 0, hash);
}

bool span_to_unsigned(struct span span, uint64_t most, uint64_t *number)
{
    uint64_t value = 0;
    for (size_t i = 0; i < span.length; i++) {
        unsigned digit = (unsigned)(span.data[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *number = value;
    return span.length > 0 && value <= most;
}

bool span_to_id(struct span span, int64_t *id)
{
    uint64_t number = 0;
    bool valid = span_to_unsigned(span, INT64_MAX, &number);
    *id = valid ? (int64_t)number : 0;
    return valid;
}

/* Checks UTF-8 itself, because json-c and glibc accept forms that MySQL and browsers refuse. */
size_t span_utf8_next(struct span span)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)span.data;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || length > span.length)
        return 0;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

size_t span_utf8_count(struct span span)
{
    size_t count = 0;
    for (; span.length; count++)
        if (span_take_front(&span, span_utf8_next(span)).length == 0)
            return SIZE_MAX;
    return count;
}

char *span_copy(struct span span)
{
    return must_have(strndup(span.data, span.length));
}
