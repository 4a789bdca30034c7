#include "http/fragment.h"

#include <stdarg.h>
#include <stdio.h>

void fragment_add(struct buf *out, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    assert(length < sizeof text);
    for (size_t i = 0; i < length; i++)
        text[i] = text[i] == '\'' ? '"' : text[i];
    json_add(out, JSON_UNNAMED, (struct span){text, length});
}
