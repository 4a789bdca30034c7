/* A growing list of C strings that it owns: names, or ids. All zeros is an empty one. */
#pragma once

#include "base/span.h"

struct texts {
    const char **items;
    size_t count;
};

/* Appends a copy of `text`, up to its first NUL, and returns the copy, which the list owns. */
const char *texts_add(struct texts *texts, struct span text);

/* Returns the 1-based position of `name`, ignoring letter case, or 0 if it is not in the list. */
size_t texts_place(const struct texts *names, const char *name);

/* Sorts the list by strcmp, and frees the duplicates. */
void texts_keep_distinct(struct texts *texts);

/* Is `text` in a list that texts_keep_distinct has sorted? */
bool texts_has_sorted(const struct texts *texts, const char *text);

/* Frees the strings, and leaves an empty list that may be used again. */
void texts_free(struct texts *texts);
