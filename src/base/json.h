/* Between json-c's objects and our buffers. Objects never cross threads; bytes do. */
#pragma once

#include "base/buf.h"

#include <json.h>

/* Appends `object`, compact and with "/" as it is, and releases it. */
void json_add(struct buf *out, struct json_object *object);

/* A JSON string. Bytes that are not UTF-8 become U+FFFD, so a cut or hostile message is safe. */
struct json_object *json_text(struct span text);

/* A value that prints as `json`, which is valid JSON: no digit of a number changes. */
struct json_object *json_verbatim(struct span json);

/* Appends what a JSON string stands for. `quoted` has passed json_scan. */
void json_decode_string(struct buf *out, struct span quoted);
