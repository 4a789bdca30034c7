/* What every file needs: fixed-width types, a few macros, and allocation that cannot fail. */
#pragma once

#include <assert.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Returns `allocation`, or aborts if it is NULL. The master replaces a child that aborts. */
void *must_have(void *allocation) __attribute__((returns_nonnull));

/* `count` zeroed objects of `type`, to be released with free(). */
#define NEW(type, count) ((type *)must_have(calloc(MAX((size_t)(count), 1), sizeof(type))))

/* Returns zeroed memory that is shared with children forked later. Aborts on failure. */
void *shared_new(size_t size);
void shared_free(void *memory, size_t size);

/* Atomically sets `*value` to `max(*value, least)`. */
void shared_raise(_Atomic int64_t *value, int64_t least);

/* Why something failed, in words for the person who has to fix it. */
struct error {
    char text[512];
};

/* Fills `error` and returns false. The arguments may point into `error`. */
bool failure(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
