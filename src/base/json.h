/*
 * The one way to write JSON: append values, in order, to a buffer that holds nothing else. Commas
 * are added where they are needed. json-c quotes and decodes the strings.
 *
 * `name` is the member's name with its quotes, or JSON_UNNAMED outside an object. The name is not
 * escaped.
 */
#pragma once

#include "base/buf.h"

#define JSON_NAME(literal) SPAN("\"" literal "\"")
#define JSON_UNNAMED SPAN("")

/* Appends `json`, which must be valid JSON, byte for byte, so no digit of a number changes. */
static inline void json_add(struct buf *out, struct span name, struct span json)
{
    if (out->length && out->data[out->length - 1] != '{' && out->data[out->length - 1] != '[')
        buf_add(out, SPAN(","));
    if (name.length) {
        buf_add(out, name);
        buf_add(out, SPAN(":"));
    }
    buf_add(out, json);
}

/* Starts and ends an object or an array. `bracket` is a literal. */
#define json_open(out, name, bracket) json_add(out, name, SPAN(bracket))
#define json_close(out, bracket) buf_add(out, SPAN(bracket))

void json_add_string(struct buf *out, struct span name, struct span text);
void json_add_integer(struct buf *out, struct span name, int64_t number);
void json_add_boolean(struct buf *out, struct span name, bool is_true);

/* Appends `text` as a JSON string, to any buffer. Bytes that are not UTF-8 become U+FFFD. */
void json_quote(struct buf *out, struct span text);

/*
 * Appends the decoded value of a JSON string. `quoted` includes the quotes, and must have been
 * checked by base/json_scan.h.
 */
void json_unquote(struct buf *out, struct span quoted);
