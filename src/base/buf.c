#include "base/buf.h"

#include <sodium.h>
#include <stdarg.h>
#include <stdio.h>

#define USUAL_CAPACITY 65536

void buf_grow(struct buf *buf, size_t extra)
{
    buf->capacity = MAX(MAX(buf->capacity * 2, 128), buf->length + extra + 1);
    buf->data = must_have(realloc(buf->data, buf->capacity));
}

/* Avoids printf, which would cost a cached read more than the rest of its response. */
void buf_add_integer(struct buf *buf, int64_t number)
{
    char digits[20];
    size_t at = sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        digits[--at] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        digits[--at] = '-';
    buf_add(buf, (struct span){digits + at, sizeof digits - at});
}

/* uriparser's decoder is not used, because it accepts a stray %. */
bool buf_add_decoded(struct buf *buf, struct span text)
{
    for (const char *escape; (escape = memchr(text.data, '%', text.length));) {
        buf_add(buf, span_take_front(&text, (size_t)(escape - text.data)));
        if (text.length < 3 || !buf_add_from_hex(buf, (struct span){text.data + 1, 2}))
            return false;
        span_take_front(&text, 3);
    }
    buf_add(buf, text);
    return true;
}

bool buf_take_quoted(struct buf *buf, struct span *text, char quote)
{
    struct span delimiter = {&quote, 1};
    buf_clear(buf);
    while (span_take(text, delimiter)) {
        buf_add(buf, span_cut(text, quote));
        if (!text->length || text->data[0] != quote)
            return true;
        buf_add(buf, delimiter);
    }
    return false;
}

void buf_add_hex(struct buf *buf, struct span bytes)
{
    sodium_bin2hex(buf_reserve(buf, 2 * bytes.length), 2 * bytes.length + 1,
                   (const unsigned char *)bytes.data, bytes.length);
    buf->length += 2 * bytes.length;
}

bool buf_add_from_hex(struct buf *buf, struct span text)
{
    size_t length = 0;
    int status = sodium_hex2bin((unsigned char *)buf_reserve(buf, text.length), text.length,
                                text.data, text.length, NULL, &length, NULL);
    buf->length += length;
    return status == 0;
}

bool buf_add_from_base64(struct buf *buf, struct span text)
{
    size_t length = 0;
    int status =
        sodium_base642bin((unsigned char *)buf_reserve(buf, text.length), text.length, text.data,
                          text.length, NULL, &length, NULL, sodium_base64_VARIANT_ORIGINAL);
    buf->length += length;
    return status == 0;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    buf_add(buf, (struct span){must_have(length < 0 ? NULL : text), (size_t)length});
    free(text);
}

char *buf_text(struct buf *buf)
{
    *buf_reserve(buf, 0) = '\0';
    return buf->data;
}

void buf_clear(struct buf *buf)
{
    if (buf->capacity > USUAL_CAPACITY)
        buf_free(buf);
    buf->length = 0;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
