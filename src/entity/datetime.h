/* Between ISO 8601 text and milliseconds since the epoch. "Local" is the process's zone. */
#pragma once

#include "entity/column.h"

/* "2021-12-22T18:10[:39[.5]][Z|+08:00]", with T or a space; local unless it has an offset. */
MUST_CHECK bool datetime_parse(struct span text, int64_t *instant);

/* Appends the local "2021-12-22T18:10:39", with `scale` decimals. False outside years 0 to 9999. */
MUST_CHECK bool datetime_format(struct buf *out, int64_t instant, size_t scale);

/*
 * Reads "2021-12-22T18:10:39.5+08:00" or "…Z" as microseconds since the epoch. False without an
 * offset, and with more than six decimals.
 */
MUST_CHECK bool datetime_parse_instant(struct span text, int64_t *micros);

/* MySQL's zero TIMESTAMP, which is no instant. Its UNIX_TIMESTAMP is 0. */
#define DATETIME_ZERO "0000-00-00T00:00:00"
bool datetime_is_zero(struct span text);

/* Appends "2021-12-22T10:10:39" in UTC. */
void datetime_add_utc(struct buf *out, int64_t seconds);

/*
 * Appends a TIMESTAMP with its offset. `cell` is "2021-12-22 18:10:39.5@1640167839.5": its time in
 * the session's zone, and its UNIX_TIMESTAMP. False if it is anything else.
 */
MUST_CHECK bool datetime_add_zoned(struct buf *out, struct span cell);

/*
 * Takes a value of a DATE, DATETIME or TIME column, up to its decimals, and returns it; or takes
 * and returns nothing. MySQL checks the calendar, but would guess at "1/2/3".
 */
struct span datetime_take(struct span *text, enum column_kind kind);
const char *datetime_example(enum column_kind kind);
