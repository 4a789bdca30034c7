/* The parts of the OpenAPI document that are constant, or nearly so. */
#pragma once

#include "base/json.h"

/*
 * Formats JSON values or members, and appends them as json_add does. Each ' becomes ", so the
 * format needs no backslashes. Nothing is escaped, so never pass arbitrary text such as a column's
 * name. The formatted text must be shorter than 1024 bytes.
 */
void fragment_add(struct buf *out, const char *format, ...) PRINTF_LIKE(2, 3);
