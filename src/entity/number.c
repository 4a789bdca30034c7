#include "entity/number.h"

#include "base/json_scan.h"

#include <ctype.h>
#include <float.h>
#include <stdio.h>

/* A DOUBLE ends at 1e308 and at 5e-324. */
#define MOST_PLACES 400

struct span number_without_leading_zeros(struct span text)
{
    while (text.length > 1 && text.data[0] == '0' && isdigit((unsigned char)text.data[1]))
        span_take_front(&text, 1);
    return text;
}

struct span number_without_last_zeros(struct span digits)
{
    while (digits.length && digits.data[digits.length - 1] == '0')
        digits.length--;
    return digits;
}

/* The value is 0.DIGITS * 10^point. `digits` has no zero at either end, and is empty for 0. */
struct decimal {
    bool is_negative;
    struct buf all; /* the buffer that `digits` points into */
    struct span digits;
    int64_t point;
};

/* `text` is a JSON number. The caller frees `all`. */
static struct decimal take_apart(struct span text)
{
    struct decimal number = {.is_negative = span_take(&text, SPAN("-"))};
    buf_add(&number.all, span_take_digits(&text));
    number.point = (int64_t)number.all.length;
    if (span_take(&text, SPAN(".")))
        buf_add(&number.all, span_take_digits(&text));
    bool is_small = span_has(span_take_any(&text, "eE+-"), SPAN("-"));
    uint64_t exponent = 0;
    if (text.length && !span_to_unsigned(text, INT32_MAX, &exponent))
        exponent = INT32_MAX;
    number.digits = buf_span(&number.all);
    number.point += is_small ? -(int64_t)exponent : (int64_t)exponent;
    number.point -= (int64_t)span_take_any(&number.digits, "0").length;
    number.digits = number_without_last_zeros(number.digits);
    return number;
}

static void add_zeros(struct buf *out, int64_t count)
{
    for (; count > 0; count--)
        buf_add(out, SPAN("0"));
}

bool number_add_plain(struct buf *out, struct span text)
{
    if (!json_scan_is_number(text))
        return false;
    struct decimal number = take_apart(text);
    int64_t count = (int64_t)number.digits.length;
    bool is_in_range = !count || llabs(number.point) <= MOST_PLACES;
    if (!count) {
        buf_add(out, SPAN("0"));
    } else if (is_in_range) {
        buf_add(out, number.is_negative ? SPAN("-") : SPAN(""));
        buf_add(out, number.point > 0
                         ? span_take_front(&number.digits, (size_t)MIN(number.point, count))
                         : SPAN("0"));
        add_zeros(out, number.point - count);
        buf_add(out, number.digits.length ? SPAN(".") : SPAN(""));
        add_zeros(out, -number.point);
        buf_add(out, number.digits);
    }
    buf_free(&number.all);
    return is_in_range;
}

size_t number_count_decimals(struct span plain)
{
    span_cut(&plain, '.');
    return plain.length;
}

bool number_equals(struct span a, struct span b)
{
    struct buf left = {0};
    struct buf right = {0};
    bool is_equal = number_add_plain(&left, a) && number_add_plain(&right, b) &&
                    span_equals(buf_span(&left), buf_span(&right));
    buf_free(&left);
    buf_free(&right);
    return is_equal;
}

static double read_real(const char *text, bool is_single)
{
    return is_single ? strtof(text, NULL) : strtod(text, NULL);
}

void number_add_shortest(struct buf *out, double value, bool is_single)
{
    char text[40];
    for (int digits = is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (read_real(text, is_single) == value)
            break;
    }
    buf_add(out, span_of(text));
}

void number_add_rounded(struct buf *out, double value, size_t decimals)
{
    size_t start = out->length;
    buf_printf(out, "%.*f", (int)decimals, value);
    value = strtod(buf_text(out) + start, NULL) + 0.0; /* which turns -0 into 0 */
    out->length = start;
    number_add_shortest(out, value, false);
}

static bool prints_back(struct span text)
{
    struct buf buffer = {0};
    buf_add(&buffer, text);
    double value = strtod(buf_text(&buffer), NULL);
    buf_clear(&buffer);
    number_add_shortest(&buffer, value, false);
    bool is_same = number_equals(buf_span(&buffer), text);
    buf_free(&buffer);
    return is_same;
}

bool number_is_short(struct span text)
{
    return text.length <= DBL_DIG && !memchr(text.data, 'e', text.length) &&
           !memchr(text.data, 'E', text.length);
}

bool number_survives_javascript(struct span text)
{
    return number_is_short(text) || prints_back(text);
}

/*
 * Rounds the stored value to as many digits as `text` has, and compares the result with `text`.
 *
 * There is one exception. At a power of two, the gap to the next value above is twice the gap
 * below, so the shortest form may lie on the wider side while the rounded form parses to a
 * different value. `text` is accepted in that case too.
 */
bool number_fits_real(struct span text, bool is_single)
{
    struct decimal number = take_apart(text);
    char *terminated = span_copy(text);
    double value = read_real(terminated, is_single);
    struct buf rounded = {0};
    buf_printf(&rounded, "%.*e", (int)MAX(number.digits.length, 1) - 1, value);
    bool fits = number_equals(buf_span(&rounded), text) ||
                read_real(buf_text(&rounded), is_single) != value;
    buf_free(&rounded);
    free(terminated);
    buf_free(&number.all);
    return fits;
}
