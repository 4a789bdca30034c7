/* Converts between ISO 8601 text and time since the epoch. "Local" is the process's zone. */
#pragma once

#include "entity/column.h"

/*
 * Parses "2021-12-22T18:10[:39[.5]][Z|+08:00]" into milliseconds since the epoch. A space may
 * replace the T. The time is local unless it has an offset. Decimals after the third are dropped.
 * Fails on any other text, and on a date that does not exist.
 */
MUST_CHECK bool datetime_parse(struct span text, int64_t *instant);

/*
 * Appends `instant`, in milliseconds since the epoch, as local time: "2021-12-22T18:10:39", with
 * `scale` decimals, but no more than six. Fails, appending nothing, outside the years 0 to 9999.
 */
MUST_CHECK bool datetime_format(struct buf *out, int64_t instant, size_t scale);

/*
 * Reads "2021-12-22T18:10:39.5+08:00" or "…Z" as microseconds since the epoch. False without an
 * offset, and with more than six decimals.
 */
MUST_CHECK bool datetime_parse_instant(struct span text, int64_t *micros);

/* MySQL's zero TIMESTAMP, which is no instant. Its UNIX_TIMESTAMP is 0. */
#define DATETIME_ZERO "0000-00-00T00:00:00"

/* Is `text` the zero TIMESTAMP? It may have a T or a space, and decimals that are all 0. */
bool datetime_is_zero(struct span text);

/* Appends `seconds` since the epoch as UTC, with no zone suffix: "2021-12-22T10:10:39". */
void datetime_add_utc(struct buf *out, int64_t seconds);

/*
 * Appends a TIMESTAMP with its offset. `cell` holds the time in the session's zone, "@", and the
 * UNIX_TIMESTAMP: "2021-12-22 18:10:39.5@1640167839.5" becomes "2021-12-22T18:10:39.5+08:00". The
 * zero TIMESTAMP gets no offset. Fails, appending nothing, if `cell` has another format.
 */
MUST_CHECK bool datetime_add_zoned(struct buf *out, struct span cell);

/*
 * Removes a value of a DATE, DATETIME or TIME column from the front of `text`, and returns it. Any
 * decimals stay in `text`. If the format is wrong, returns an empty span and leaves `text` alone.
 *
 * Only the format is checked, because MySQL would guess at text such as "1/2/3". MySQL itself
 * refuses a date that is not in the calendar.
 */
struct span datetime_take(struct span *text, enum column_kind kind);

/* A sample value of this kind, for messages. The string is static. */
const char *datetime_example(enum column_kind kind);
