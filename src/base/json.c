#include "base/json.h"

void json_add(struct buf *out, struct json_object *object)
{
    struct span text;
    text.data = json_object_to_json_string_length(
        object, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &text.length);
    buf_add(out, text);
    json_object_put(object);
}

struct json_object *json_text(struct span text)
{
    if (span_utf8_count(text) != SIZE_MAX)
        return must_have(json_object_new_string_len(text.data, (int)text.length));
    struct buf mended = {0};
    while (text.length) {
        size_t length = span_utf8_next(text);
        buf_add(&mended, length ? (struct span){text.data, length} : SPAN("\uFFFD"));
        text.data += MAX(length, 1);
        text.length -= MAX(length, 1);
    }
    struct json_object *string = json_object_new_string_len(mended.data, (int)mended.length);
    buf_free(&mended);
    return must_have(string);
}

struct json_object *json_verbatim(struct span json)
{
    struct json_object *object = must_have(json_object_new_boolean(false));
    json_object_set_serializer(object, json_object_userdata_to_json_string, span_copy(json),
                               json_object_free_userdata);
    return object;
}

void json_decode_string(struct buf *out, struct span quoted)
{
    struct json_tokener *tokener = must_have(json_tokener_new());
    struct json_object *string =
        must_have(json_tokener_parse_ex(tokener, quoted.data, (int)quoted.length));
    buf_add(out, (struct span){json_object_get_string(string),
                               (size_t)json_object_get_string_len(string)});
    json_object_put(string);
    json_tokener_free(tokener);
}
