/* A growing list of C strings that it owns: names, or ids. All zeros is an empty one. */
#pragma once

#include "base/span.h"

struct texts {
    const char **items;
    size_t count;
};

/* Appends a copy of `text`, and returns it. */
const char *texts_add(struct texts *texts, struct span text);

/* Sorts the list, and keeps each text once. */
void texts_keep_distinct(struct texts *texts);

/* Leaves the list empty, and fit to be used again. */
void texts_free(struct texts *texts);
