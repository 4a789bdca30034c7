/* The parts of the OpenAPI document that are constant, or nearly so. */
#pragma once

#include "base/json.h"

/*
 * Appends JSON values or members, as json_add does. Each ' becomes ", so the format needs no
 * backslashes. Nothing is escaped: a column's name is no argument for it.
 */
void fragment_add(struct buf *out, const char *format, ...) PRINTF_LIKE(2, 3);
