/* Decimal numbers as text, and what becomes of one in a float or a double. */
#pragma once

#include "base/buf.h"

/* "007.5" becomes "7.5", and "000" becomes "0". */
struct span number_without_leading_zeros(struct span text);

/* For the digits after a point: "500" becomes "5", and "000" nothing. */
struct span number_without_last_zeros(struct span digits);

/*
 * Appends a JSON number with no exponent and no needless zeros, so that equal values get equal
 * text: "1.50e2" becomes "150". False if `text` is no JSON number, or is far beyond any column.
 */
MUST_CHECK bool number_add_plain(struct buf *out, struct span text);

/* The digits after the point, in a number from number_add_plain. */
size_t number_count_decimals(struct span plain);

bool number_equals(struct span a, struct span b);

/* Appends the shortest number that reads back as `value`. */
void number_add_shortest(struct buf *out, double value, bool is_single);

/*
 * The same for a column with fixed decimals. A DOUBLE(10,2) holds -0.07 as -0.06999999999999995. It
 * means the number that MySQL prints.
 */
void number_add_rounded(struct buf *out, double value, size_t decimals);

/* Has it so few digits, and no exponent, that every parser reads it as the nearest double? */
bool number_is_short(struct span text);

/* Does JavaScript print back the same value? 19.99 and 12.50 do; 9007199254740993 does not. */
bool number_survives_javascript(struct span text);

/* Does a float, or a double, keep every digit of this JSON number? */
bool number_fits_real(struct span text, bool is_single);
