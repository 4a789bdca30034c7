#include "base/json.h"

#include "base/json_scan.h"

#include <json.h>

void json_add_string(struct buf *out, struct span name, struct span text)
{
    json_add(out, name, SPAN(""));
    json_quote(out, text);
}

void json_add_integer(struct buf *out, struct span name, int64_t number)
{
    json_add(out, name, SPAN(""));
    buf_add_integer(out, number);
}

void json_add_boolean(struct buf *out, struct span name, bool is_true)
{
    json_add(out, name, is_true ? SPAN("true") : SPAN("false"));
}

void json_quote(struct buf *out, struct span text)
{
    struct buf repaired = {0};
    if (span_utf8_count(text) == SIZE_MAX) {
        for (size_t at = 0, length = 0; at < text.length; at += MAX(length, 1)) {
            length = span_utf8_next((struct span){text.data + at, text.length - at});
            buf_add(&repaired, length ? (struct span){text.data + at, length} : SPAN("\uFFFD"));
        }
        text = buf_span(&repaired);
    }
    struct json_object *string = must_have(json_object_new_string_len(text.data, (int)text.length));
    text.data =
        json_object_to_json_string_length(string, JSON_C_TO_STRING_NOSLASHESCAPE, &text.length);
    buf_add(out, text);
    json_object_put(string);
    buf_free(&repaired);
}

/*
 * Copies `text`, with each escaped surrogate pair encoded as UTF-8. json-c cannot be left to do
 * this: it mistakes an escaped character such as U+2D800 for half of a surrogate pair.
 */
static void join_pairs(struct buf *out, struct span text)
{
    for (const char *escape; (escape = memchr(text.data, '\\', text.length));) {
        buf_add(out, span_take_front(&text, (size_t)(escape - text.data)));
        long code = json_scan_take_pair(&text);
        if (code)
            buf_printf(out, "%c%c%c%c", (int)(0xF0 | code >> 18), (int)(0x80 | (code >> 12 & 0x3F)),
                       (int)(0x80 | (code >> 6 & 0x3F)), (int)(0x80 | (code & 0x3F)));
        else
            buf_add(out, span_take_front(&text, 2));
    }
    buf_add(out, text);
}

void json_unquote(struct buf *out, struct span quoted)
{
    if (!memchr(quoted.data, '\\', quoted.length)) {
        buf_add(out, (struct span){quoted.data + 1, quoted.length - 2});
        return;
    }
    struct buf joined = {0};
    join_pairs(&joined, quoted);
    struct json_tokener *tokener = must_have(json_tokener_new());
    struct json_object *string =
        must_have(json_tokener_parse_ex(tokener, joined.data, (int)joined.length));
    buf_add(out, (struct span){json_object_get_string(string),
                               (size_t)json_object_get_string_len(string)});
    json_object_put(string);
    json_tokener_free(tokener);
    buf_free(&joined);
}
