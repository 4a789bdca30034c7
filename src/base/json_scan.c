#include "base/json_scan.h"

#include <ctype.h>

static bool reject(struct json_scan *scan, const char *problem)
{
    if (!scan->problem)
        scan->problem = problem;
    return false;
}

/* Skips white space, and returns the next byte without taking it, or 0 at the end. */
static char peek(struct json_scan *scan)
{
    for (; scan->rest.length; span_take_front(&scan->rest, 1)) {
        char c = scan->rest.data[0];
        if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
            return c;
    }
    return '\0';
}

static bool take(struct json_scan *scan, char wanted)
{
    if (peek(scan) != wanted)
        return false;
    span_take_front(&scan->rest, 1);
    return true;
}

static bool take_number(struct span *rest)
{
    span_take(rest, SPAN("-"));
    struct span whole = span_take_digits(rest);
    if (!whole.length || (whole.length > 1 && whole.data[0] == '0'))
        return false;
    if (span_take(rest, SPAN(".")) && !span_take_digits(rest).length)
        return false;
    if (!span_take(rest, SPAN("e")) && !span_take(rest, SPAN("E")))
        return true;
    if (!span_take(rest, SPAN("+")))
        span_take(rest, SPAN("-"));
    return span_take_digits(rest).length > 0;
}

/* Takes \uXXXX and returns its value, or -1. */
static long take_code_unit(struct span *rest)
{
    char digits[5] = "";
    if (!span_take(rest, SPAN("\\u")) || rest->length < 4)
        return -1;
    for (size_t i = 0; i < 4; i++) {
        digits[i] = rest->data[i];
        if (!isxdigit((unsigned char)digits[i]))
            return -1;
    }
    span_take_front(rest, 4);
    return strtol(digits, NULL, 16);
}

long json_scan_take_pair(struct span *text)
{
    struct span rest = *text;
    long high = take_code_unit(&rest);
    long low = take_code_unit(&rest);
    if (high < 0xD800 || high > 0xDBFF || low < 0xDC00 || low > 0xDFFF)
        return 0;
    *text = rest;
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

static bool take_escape(struct span *rest)
{
    if (rest->length >= 2 && rest->data[1] && strchr("\"\\/bfnrt", rest->data[1])) {
        span_take_front(rest, 2);
        return true;
    }
    if (json_scan_take_pair(rest))
        return true;
    long unit = take_code_unit(rest);
    return unit >= 0 && (unit < 0xD800 || unit > 0xDFFF);
}

static size_t count_plain_ascii(struct span text)
{
    size_t count = 0;
    for (; count < text.length; count++) {
        unsigned char c = (unsigned char)text.data[count];
        if (c < ' ' || c >= 0x80 || c == '"' || c == '\\')
            break;
    }
    return count;
}

static bool take_string(struct json_scan *scan)
{
    struct span *rest = &scan->rest;
    if (!take(scan, '"'))
        return reject(scan, "expected a name in double quotes");
    for (;;) {
        span_take_front(rest, count_plain_ascii(*rest));
        if (!rest->length)
            return reject(scan, "a string has no closing quote");
        if (span_take(rest, SPAN("\"")))
            return true;
        if (rest->data[0] == '\\') {
            if (!take_escape(rest))
                return reject(scan, "a string has a bad escape or half a surrogate pair");
        } else if ((unsigned char)rest->data[0] < ' ') {
            return reject(scan, "a control character in a string has to be escaped");
        } else {
            size_t length = span_utf8_next(*rest);
            if (!length)
                return reject(scan, "a string is not valid UTF-8");
            span_take_front(rest, length);
        }
    }
}

static bool take_name(struct json_scan *scan, struct span *name)
{
    peek(scan);
    name->data = scan->rest.data;
    if (!take_string(scan))
        return false;
    name->length = (size_t)(scan->rest.data - name->data);
    return take(scan, ':') || reject(scan, "expected a colon");
}

static bool take_value(struct json_scan *scan);

static bool take_container(struct json_scan *scan, char closer)
{
    if (scan->depth_left-- == 0)
        return reject(scan, "it is nested too deeply; a body may have 32 levels");
    span_take_front(&scan->rest, 1);
    if (!take(scan, closer)) {
        struct span name;
        do {
            if ((closer == '}' && !take_name(scan, &name)) || !take_value(scan))
                return false;
        } while (take(scan, ','));
        if (!take(scan, closer))
            return reject(scan, "expected a comma or a closing bracket");
    }
    scan->depth_left++;
    return true;
}

static bool take_value(struct json_scan *scan)
{
    switch (peek(scan)) {
    case '"':
        return take_string(scan);
    case '{':
        return take_container(scan, '}');
    case '[':
        return take_container(scan, ']');
    default:
        return span_take(&scan->rest, SPAN("true")) || span_take(&scan->rest, SPAN("false")) ||
               span_take(&scan->rest, SPAN("null")) || take_number(&scan->rest) ||
               reject(scan, "expected a value");
    }
}

static bool at_end(struct json_scan *scan)
{
    peek(scan);
    return !scan->rest.length || reject(scan, "there is more text after the end");
}

struct json_scan json_scan_object(struct span text, int max_depth)
{
    struct json_scan scan = {.rest = text, .depth_left = max_depth - 1};
    if (!take(&scan, '{'))
        reject(&scan, "expected an object");
    return scan;
}

struct json_scan json_scan_array(struct span text, int max_depth)
{
    struct json_scan scan = {.rest = text, .depth_left = max_depth - 1, .is_array = true};
    if (!take(&scan, '['))
        reject(&scan, "expected an array");
    return scan;
}

bool json_scan_next(struct json_scan *scan)
{
    if (scan->problem)
        return false;
    if (take(scan, scan->is_array ? ']' : '}')) {
        at_end(scan);
        return false;
    }
    if (scan->started && !take(scan, ','))
        return reject(scan, "expected a comma or a closing brace");
    scan->started = true;
    scan->name.length = 0;
    if (!scan->is_array && !take_name(scan, &scan->name))
        return false;
    peek(scan);
    scan->value.data = scan->rest.data;
    bool valid = take_value(scan);
    scan->value.length = (size_t)(scan->rest.data - scan->value.data);
    return valid;
}

bool json_scan_is_value(struct span text, int max_depth)
{
    struct json_scan scan = {.rest = text, .depth_left = max_depth};
    return take_value(&scan) && at_end(&scan);
}

bool json_scan_is_number(struct span text)
{
    return take_number(&text) && !text.length;
}
