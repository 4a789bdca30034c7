/* Between ISO 8601 text and milliseconds since the epoch. "Local" is the process's zone. */
#pragma once

#include "base/buf.h"

/* "2021-12-22T18:10[:39[.5]][Z|+08:00]", with T or a space; local unless it has an offset. */
MUST_CHECK bool datetime_parse(struct span text, int64_t *instant);

/* Appends the local "2021-12-22T18:10:39", with `scale` decimals. False outside years 0 to 9999. */
MUST_CHECK bool datetime_format(struct buf *out, int64_t instant, size_t scale);
