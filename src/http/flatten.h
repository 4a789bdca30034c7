/* A relation with ... before it: the related row's fields join those of its own row. No I/O. */
#pragma once

#include "http/include.h"

/*
 * Appends each member of `related`, a JSON object or null, to the open object that starts at
 * `row_start` in `out`. It leaves out a member whose name that object has, or would have if a
 * column of `parent` were not NULL, or will get from one of the relations of `parent`.
 */
void flatten_add(struct buf *out, size_t row_start, const struct branch *parent,
                 struct span related);
