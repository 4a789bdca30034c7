/* The value of a JSON column, on its way back from a client. */
#pragma once

#include "base/buf.h"

/*
 * Appends `sent`, but keeps the spelling of `stored` wherever a value in the same place is
 * unchanged. JavaScript reads 1.0 as 1, and 1790000000000000123 as 1790000000000000000, and sends
 * those back although it has changed neither. Returns true if the whole document is unchanged.
 * Both are valid JSON.
 */
bool document_reconcile(struct buf *out, struct span sent, struct span stored);

/* Would a merge patch (RFC 7396) remove a member? */
bool document_removes(struct span patch);

/* A number in `document` that neither a 64-bit integer nor a double can hold, or nothing. */
struct span document_find_long_number(struct span document);
