#include "entity/datetime.h"

#include "base/clock.h"

#include <time.h>

/* Takes `before`, then exactly `digits` digits that come to `most` or less. */
static bool take_part(struct span *text, const char *before, size_t digits, int most, int *part)
{
    struct span rest = *text;
    uint64_t number = 0;
    if (!span_take(&rest, span_of(before)) || rest.length < digits ||
        !span_to_unsigned((struct span){rest.data, digits}, (uint64_t)most, &number))
        return false;
    *part = (int)number;
    *text = (struct span){rest.data + digits, rest.length - digits};
    return true;
}

static int take_milliseconds(struct span *text)
{
    struct span digits = span_take(text, SPAN(".")) ? span_take_digits(text) : SPAN("");
    int milliseconds = 0;
    for (size_t i = 0; i < 3; i++)
        milliseconds = milliseconds * 10 + (i < digits.length ? digits.data[i] - '0' : 0);
    return milliseconds;
}

static bool parse_offset(struct span text, int64_t *offset)
{
    int hours = 0;
    int minutes = 0;
    bool is_west = text.data[0] == '-';
    if (!span_take(&text, SPAN("Z"))) {
        if (!take_part(&text, is_west ? "-" : "+", 2, 23, &hours))
            return false;
        if (!take_part(&text, ":", 2, 59, &minutes))
            take_part(&text, "", 2, 59, &minutes);
    }
    *offset = (hours * HOUR + minutes * MINUTE) * (is_west ? -1 : 1);
    return !text.length;
}

bool datetime_parse(struct span text, int64_t *instant)
{
    struct tm tm = {.tm_isdst = -1};
    if (!take_part(&text, "", 4, 9999, &tm.tm_year) || !take_part(&text, "-", 2, 12, &tm.tm_mon) ||
        !take_part(&text, "-", 2, 31, &tm.tm_mday) ||
        !(take_part(&text, "T", 2, 23, &tm.tm_hour) || take_part(&text, " ", 2, 23, &tm.tm_hour)) ||
        !take_part(&text, ":", 2, 59, &tm.tm_min) || !tm.tm_mon)
        return false;
    int milliseconds = take_part(&text, ":", 2, 59, &tm.tm_sec) ? take_milliseconds(&text) : 0;
    int64_t offset = 0;
    if (text.length && !parse_offset(text, &offset))
        return false;
    int day = tm.tm_mday;
    tm.tm_year -= 1900;
    tm.tm_mon--;
    *instant = (text.length ? timegm(&tm) : mktime(&tm)) * SECOND + milliseconds - offset;
    return tm.tm_mday == day; /* 30 February has become a day in March */
}

bool datetime_format(struct buf *out, int64_t instant, size_t scale)
{
    int64_t milliseconds = (instant % SECOND + SECOND) % SECOND;
    time_t seconds = instant / SECOND - (instant % SECOND < 0);
    struct tm tm;
    if (!localtime_r(&seconds, &tm) || tm.tm_year < -1900 || tm.tm_year > 9999 - 1900)
        return false;
    buf_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d.%03d000", tm.tm_year + 1900, tm.tm_mon + 1,
               tm.tm_mday, tm.tm_hour, tm.tm_min, tm.tm_sec, (int)milliseconds);
    out->length -= scale ? 6 - MIN(scale, 6) : 7;
    return true;
}

static bool take_date(struct span *text)
{
    int part = 0;
    return take_part(text, "", 4, 9999, &part) && take_part(text, "-", 2, 12, &part) &&
           take_part(text, "-", 2, 31, &part);
}

static bool take_hours(struct span *text, enum column_kind kind)
{
    int hours = 0;
    if (kind == COLUMN_DATETIME)
        return take_part(text, "T", 2, 23, &hours) || take_part(text, " ", 2, 23, &hours);
    span_take(text, SPAN("-"));
    return take_part(text, "", 3, 838, &hours) ? hours >= 100 : take_part(text, "", 2, 99, &hours);
}

struct span datetime_take(struct span *text, enum column_kind kind)
{
    struct span rest = *text;
    int part = 0;
    bool valid =
        (kind == COLUMN_TIME || take_date(&rest)) &&
        (kind == COLUMN_DATE || (take_hours(&rest, kind) && take_part(&rest, ":", 2, 59, &part) &&
                                 take_part(&rest, ":", 2, 59, &part)));
    return span_take_front(text, valid ? text->length - rest.length : 0);
}

const char *datetime_example(enum column_kind kind)
{
    return kind == COLUMN_DATE       ? "2021-12-22"
           : kind == COLUMN_DATETIME ? "2021-12-22T18:10:39"
                                     : "18:10:39";
}
