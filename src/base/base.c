#include "base/base.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

void *must_have(void *allocation)
{
    if (!allocation) {
        fputs("shopcache: out of memory\n", stderr);
        abort();
    }
    return allocation;
}

void *shared_new(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return must_have(memory == MAP_FAILED ? NULL : memory);
}

void shared_free(void *memory, size_t size)
{
    munmap(memory, size);
}

void shared_raise(_Atomic int64_t *value, int64_t least)
{
    int64_t before = *value;
    while (before < least && !atomic_compare_exchange_weak(value, &before, least))
        continue;
}

bool failure(struct error *error, const char *format, ...)
{
    struct error composed;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(composed.text, sizeof composed.text, format, arguments);
    va_end(arguments);
    *error = composed;
    return false;
}
