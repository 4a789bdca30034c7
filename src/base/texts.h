/* A growing list of C strings that it owns: names, or ids. All zeros is an empty one. */
#pragma once

#include "base/span.h"

struct texts {
    const char **items;
    size_t count;
};

/* Appends a copy of `text`, and returns it. */
const char *texts_add(struct texts *texts, struct span text);

/* The place of a name in any letter case, from 1, or 0 if it is not there. */
size_t texts_place(const struct texts *names, const char *name);

/* Sorts the list, and keeps each text once. */
void texts_keep_distinct(struct texts *texts);

/* Is `text` in a list that texts_keep_distinct has sorted? */
bool texts_has_sorted(const struct texts *texts, const char *text);

/* Leaves the list empty, and fit to be used again. */
void texts_free(struct texts *texts);
