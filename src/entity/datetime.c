#include "entity/datetime.h"

#include "base/clock.h"
#include "entity/number.h"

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
    if (kind != COLUMN_TIME)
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
           : kind == COLUMN_INSTANT  ? "2021-12-22T18:10:39+08:00"
                                     : "18:10:39";
}

bool datetime_parse_instant(struct span text, int64_t *micros)
{
    struct span rest = text;
    int64_t instant = 0;
    if (!datetime_take(&rest, COLUMN_INSTANT).length || !datetime_parse(text, &instant))
        return false;
    struct span decimals = span_take(&rest, SPAN(".")) ? span_take_digits(&rest) : SPAN("");
    decimals = number_without_last_zeros(decimals);
    /* datetime_parse has read the first three decimals. */
    *micros = instant;
    for (size_t i = 3; i < 6; i++)
        *micros = *micros * 10 + (i < decimals.length ? decimals.data[i] - '0' : 0);
    return rest.length && decimals.length <= 6;
}

bool datetime_is_zero(struct span text)
{
    return span_take(&text, SPAN("0000-00-00")) && span_take_any(&text, "T 0:.").length &&
           !text.length;
}

void datetime_add_utc(struct buf *out, int64_t seconds)
{
    struct tm tm;
    char text[64] = "";
    if (gmtime_r(&(time_t){seconds}, &tm))
        strftime(text, sizeof text, "%FT%T", &tm);
    buf_add(out, span_of(text));
}

bool datetime_add_zoned(struct buf *out, struct span cell)
{
    struct span decimals = span_cut(&cell, '@');
    struct span local = datetime_take(&decimals, COLUMN_INSTANT);
    uint64_t seconds = 0;
    if (!local.length || !span_to_unsigned(span_cut(&cell, '.'), UINT32_MAX, &seconds))
        return false;
    char as_if_utc[] = DATETIME_ZERO "Z";
    int64_t wall = 0;
    memcpy(as_if_utc, local.data, local.length);
    if (seconds && !datetime_parse(span_of(as_if_utc), &wall))
        return false;
    /* An offset cannot express seconds, which Liberia's had until 1972. Use UTC in that case. */
    int64_t offset = wall - (int64_t)seconds * SECOND;
    offset = offset % MINUTE ? 0 : offset;
    if (seconds)
        datetime_add_utc(out, (int64_t)seconds + offset / SECOND);
    else
        buf_add(out, SPAN(DATETIME_ZERO));
    buf_add(out, decimals);
    if (seconds)
        buf_printf(out, "%c%02d:%02d", offset < 0 ? '-' : '+', (int)(llabs(offset) / HOUR),
                   (int)(llabs(offset) % HOUR / MINUTE));
    return true;
}
