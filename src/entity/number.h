/* Decimal numbers as text, and whether a float or a double preserves them. */
#pragma once

#include "base/buf.h"

/* "007.5" becomes "7.5", and "000" becomes "0". */
struct span number_without_leading_zeros(struct span text);

/* For the digits after a point: "500" becomes "5", and "000" becomes empty. */
struct span number_without_last_zeros(struct span digits);

/*
 * Appends a JSON number with no exponent and no needless zeros, so that equal values get equal
 * text: "1.50e2" becomes "150". Fails, appending nothing, if `text` is not a JSON number, or if its
 * magnitude is outside about 1e-400 to 1e400, which no column can hold.
 */
MUST_CHECK bool number_add_plain(struct buf *out, struct span text);

/* Counts the digits after the point, in a number from number_add_plain. */
size_t number_count_decimals(struct span plain);

/* Do two JSON numbers have exactly the same value? False if number_add_plain refuses either. */
bool number_equals(struct span a, struct span b);

/*
 * Appends the shortest number that parses back to `value`, as a float if `is_single`. The text may
 * have an exponent. It is a JSON number only if `value` is finite.
 */
void number_add_shortest(struct buf *out, double value, bool is_single);

/*
 * Like number_add_shortest, but first rounds to `decimals`, for a column with fixed decimals. A
 * DOUBLE(10,2) stores -0.07 as -0.06999999999999995; this appends -0.07, as MySQL prints it.
 */
void number_add_rounded(struct buf *out, double value, size_t decimals);

/*
 * Is the number at most 15 characters long, with no exponent? Every parser reads such a number as
 * the nearest double.
 */
bool number_is_short(struct span text);

/* Does JavaScript print back the same value? 19.99 and 12.50 do; 9007199254740993 does not. */
bool number_survives_javascript(struct span text);

/* Does a double, or a float if `is_single`, keep every digit of this JSON number? */
bool number_fits_real(struct span text, bool is_single);
