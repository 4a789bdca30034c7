/* The value of a JSON column, on its way to a client and back. Every document here is valid JSON.
 */
#pragma once

#include "base/buf.h"

/* Appends the document as it is spelled, but with quotes on each number that JavaScript would
 * change. */
void document_quote_numbers(struct buf *out, struct span document);

/*
 * Appends `sent`, but keeps the spelling of `stored` wherever a value in the same place is
 * unchanged: JavaScript reads 1.0 and sends back 1. If `stored` `was_quoted` by the function above,
 * each of those strings becomes its number again, wherever the client has moved it. Returns true if
 * the whole document is unchanged.
 */
bool document_reconcile(struct buf *out, struct span sent, struct span stored, bool was_quoted);

/* Would a merge patch (RFC 7396) remove a member? */
bool document_removes(struct span patch);

/* The first number in `document` that passes `test`, or nothing. */
struct span document_find_number(struct span document, bool (*test)(struct span number));
