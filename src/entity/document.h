/*
 * The value of a JSON column, on its way to a client and back. Every document that is passed to
 * these functions has to be valid JSON.
 */
#pragma once

#include "base/buf.h"

/*
 * Appends `document` unchanged, except that each number whose value JavaScript would alter becomes
 * a string: [1.0,9007199254740993] becomes [1.0,"9007199254740993"].
 */
void document_quote_numbers(struct buf *out, struct span document);

/*
 * Appends the document to store when a client has sent `sent` and the column holds `stored`.
 * Returns true if the two documents have the same value.
 *
 * The result is `sent`, except that a value which is unchanged keeps its text from `stored`. For
 * example, JavaScript reads 1.0 and sends back 1, and the result still has 1.0.
 *
 * `was_quoted` says that the client read `stored` through document_quote_numbers. Each string that
 * was made from a number then becomes that number again, even if the client has moved it.
 */
bool document_reconcile(struct buf *out, struct span sent, struct span stored, bool was_quoted);

/* Would a merge patch (RFC 7396) remove a member? */
bool document_removes(struct span patch);

/* The first number in `document` that passes `test`, or an empty span. Strings are skipped. */
struct span document_find_number(struct span document, bool (*test)(struct span number));
