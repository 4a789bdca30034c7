#include "config/value.h"

#include "base/clock.h"

#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/un.h>

struct unit {
    const char *name;
    int64_t worth;
};

/* A number with up to three decimals, then one of `units`. The result has to be whole. */
static bool parse_with_unit(struct span text, const struct unit *units, int64_t *result)
{
    uint64_t whole = 0;
    uint64_t thousandths = 0;
    if (!span_to_unsigned(span_take_digits(&text), INT64_MAX / 1000 - 1, &whole))
        return false;
    if (span_take(&text, SPAN("."))) {
        struct span decimals = span_take_digits(&text);
        if (decimals.length > 3 || !span_to_unsigned(decimals, 999, &thousandths))
            return false;
        for (size_t i = decimals.length; i < 3; i++)
            thousandths *= 10;
    }
    thousandths += whole * 1000;
    text = span_trim(text);
    if (!thousandths && !text.length) {
        *result = 0;
        return true;
    }
    for (const struct unit *unit = units; unit->name; unit++) {
        if (strlen(unit->name) != text.length || strncasecmp(unit->name, text.data, text.length))
            continue;
        int64_t product = 0;
        if (__builtin_mul_overflow(thousandths, unit->worth, &product) || product % 1000)
            return false;
        *result = product / 1000;
        return true;
    }
    return false;
}

bool value_duration(struct span text, int64_t *duration)
{
    static const struct unit units[] = {{"ms", 1},   {"s", SECOND}, {"m", MINUTE},
                                        {"h", HOUR}, {"d", DAY},    {0}};
    return parse_with_unit(text, units, duration);
}

bool value_size(struct span text, int64_t *size)
{
    static const struct unit units[] = {
        {"", 1},        {"k", 1 << 10},  {"kb", 1 << 10},  {"kib", 1 << 10},
        {"m", 1 << 20}, {"mb", 1 << 20}, {"mib", 1 << 20}, //
        {"g", 1 << 30}, {"gb", 1 << 30}, {"gib", 1 << 30}, {0}};
    return parse_with_unit(text, units, size);
}

bool value_percent(struct span text, int64_t *percent)
{
    static const struct unit units[] = {{"%", 1}, {0}};
    return parse_with_unit(text, units, percent);
}

char *value_zone(struct span text)
{
    struct buf zone = {0};
    struct span offset = text;
    uint64_t hours = 0;
    uint64_t minutes = 0;
    if (!span_take(&offset, SPAN("GMT")))
        span_take(&offset, SPAN("UTC"));
    struct span sign = span_take_any(&offset, "+-");
    if (sign.length == 1 && span_to_unsigned(span_cut(&offset, ':'), 18, &hours) &&
        (!offset.length || span_to_unsigned(offset, 59, &minutes))) {
        /* A POSIX offset has the opposite sign: +08:00 is written as -8:00. */
        buf_printf(&zone, "OFFSET%c%d:%02d", sign.data[0] == '+' ? '-' : '+', (int)hours,
                   (int)minutes);
        return buf_text(&zone);
    }
    /* Check that the zone exists, because the C library silently uses UTC for an unknown one. */
    struct stat file;
    buf_printf(&zone, ":/usr/share/zoneinfo/%.*s", SPAN_FORMAT(text));
    if (stat(buf_text(&zone) + 1, &file) == 0 && S_ISREG(file.st_mode))
        return buf_text(&zone);
    buf_free(&zone);
    return NULL;
}

char *value_table(struct span text)
{
    struct buf name = {0};
    struct span rest = text;
    if (!span_take_end(&(struct span){text.data, text.length}, SPAN("`")) ||
        !buf_take_quoted(&name, &rest, '`') || rest.length) {
        buf_clear(&name);
        buf_add(&name, text);
    }
    return buf_text(&name);
}

bool value_address(struct span text, int default_port, struct address *address)
{
    struct span host = text;
    uint64_t port = 0;
    snprintf(address->text, sizeof address->text, "%.*s", SPAN_FORMAT(text));
    if (span_take(&host, SPAN("unix:")) || (text.length && strchr("/.", text.data[0]))) {
        if (host.length >= sizeof((struct sockaddr_un *)0)->sun_path)
            return false;
    } else {
        host = span_take(&text, SPAN("["))
                   ? span_cut(&text, ']')
                   : span_take_any(&text, "abcdefghijklmnopqrstuvwxyz0123456789.-_"
                                          "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
        port = (uint64_t)default_port;
        if (text.length && !(span_take(&text, SPAN(":")) && span_to_unsigned(text, 65535, &port)))
            return false;
        /* A bare number is a port whose host was forgotten. */
        if (!port || span_to_unsigned(host, UINT64_MAX, &(uint64_t){0}))
            return false;
    }
    address->port = (int)port;
    snprintf(address->host, sizeof address->host, "%.*s", SPAN_FORMAT(host));
    return host.length > 0 && host.length < sizeof address->host;
}

struct span value_unquote(struct span text)
{
    if (text.length >= 2 && (text.data[0] == '"' || text.data[0] == '\'') &&
        text.data[text.length - 1] == text.data[0])
        return (struct span){text.data + 1, text.length - 2};
    return text;
}
