#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#define USUAL_CAPACITY 65536

void buf_grow(struct buf *buf, size_t extra)
{
    buf->capacity = MAX(MAX(buf->capacity * 2, 128), buf->length + extra + 1);
    buf->data = must_have(realloc(buf->data, buf->capacity));
}

/* Avoids printf, which would cost a cached read more than the rest of its reply. */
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
