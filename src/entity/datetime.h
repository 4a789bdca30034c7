/* Between ISO 8601 text and milliseconds since the epoch. "Local" is the process's zone. */
#pragma once

#include "entity/column.h"

/* "2021-12-22T18:10[:39[.5]][Z|+08:00]", with T or a space; local unless it has an offset. */
MUST_CHECK bool datetime_parse(struct span text, int64_t *instant);

/* Appends the local "2021-12-22T18:10:39", with `scale` decimals. False outside years 0 to 9999. */
MUST_CHECK bool datetime_format(struct buf *out, int64_t instant, size_t scale);

/*
 * Takes a value of a DATE, DATETIME or TIME column, up to its decimals, and returns it; or takes
 * and returns nothing. MySQL checks the calendar, but would guess at "1/2/3".
 */
struct span datetime_take(struct span *text, enum column_kind kind);
const char *datetime_example(enum column_kind kind);
