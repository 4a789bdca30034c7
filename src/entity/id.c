#include "entity/id.h"

#include "base/json.h"
#include "entity/arguments.h"
#include "entity/datetime.h"
#include "entity/number.h"

#include <ctype.h>

/* The id of a single empty text. A Redis hash tag or a member of a list cannot be empty. */
#define EMPTY "%"

#define CHECKED_AT_ONCE 1024

void id_add_text(struct buf *id, struct span text)
{
    for (const unsigned char *c = (const unsigned char *)text.data;
         c < (const unsigned char *)text.data + text.length; c++) {
        if (*c >= 0x80 || isalnum(*c) || (*c && strchr("-._~", *c)))
            buf_add(id, (struct span){(const char *)c, 1});
        else
            buf_add(id, (struct span){
                            (char[]){'%', "0123456789ABCDEF"[*c >> 4], "0123456789ABCDEF"[*c & 15]},
                            3});
    }
}

/* With `takes_any`, a negative number is a valid id for an unsigned column, and matches no row. */
static bool add_integer(struct buf *id, const struct column *column, struct span text,
                        bool takes_any, struct error *error)
{
    uint64_t number = 0;
    bool is_negative = (takes_any || !column->is_unsigned) && span_take(&text, SPAN("-"));
    uint64_t most =
        column->is_unsigned && !is_negative ? UINT64_MAX : (uint64_t)INT64_MAX + is_negative;
    if (!span_to_unsigned(text, most, &number) || (is_negative && !number))
        return failure(error, "must be a whole number from %s to %" PRIu64,
                       column->is_unsigned && !takes_any ? "0" : "-9223372036854775808",
                       column->is_unsigned ? UINT64_MAX : INT64_MAX);
    if (is_negative)
        buf_add(id, SPAN("-"));
    buf_add(id, number_without_leading_zeros(text));
    return true;
}

/* Appends the point and decimals, without trailing zeros. False if the column cannot hold them. */
static bool add_decimals(struct buf *id, const struct column *column, struct span text)
{
    if (!text.length)
        return true;
    struct span digits = span_take(&text, SPAN(".")) ? span_take_digits(&text) : SPAN("");
    bool is_number = digits.length && !text.length;
    digits = number_without_last_zeros(digits);
    if (digits.length)
        buf_printf(id, ".%.*s", SPAN_FORMAT(digits));
    return is_number && digits.length <= column->scale;
}

/* An exponent is accepted, because JavaScript prints 0.0000001 as 1e-7. */
static bool add_decimal(struct buf *id, const struct column *column, struct span text,
                        struct error *error)
{
    struct buf plain = {0};
    bool is_negative = span_take(&text, SPAN("-"));
    text = number_without_leading_zeros(text);
    bool valid = !span_take(&text, SPAN("-")) && number_add_plain(&plain, text) &&
                 number_count_decimals(buf_span(&plain)) <= column->scale &&
                 strcspn(buf_text(&plain), ".") + column->scale <= 65 &&
                 !(is_negative && span_equals(buf_span(&plain), SPAN("0")));
    buf_printf(id, "%s%s", is_negative ? "-" : "", buf_text(&plain));
    buf_free(&plain);
    return valid || failure(error, "must be a number with %zu digits after the point at most",
                            column->scale);
}

static bool add_time(struct buf *id, const struct column *column, struct span text,
                     struct error *error)
{
    struct span whole = datetime_take(&text, column->kind);
    size_t start = id->length;
    /* A DATETIME has a space or a T after its date. */
    if (whole.length && column->kind == COLUMN_DATETIME) {
        buf_add(id, span_take_front(&whole, strlen("2021-12-22")));
        buf_add(id, SPAN("T"));
        span_take_front(&whole, 1);
    }
    id_add_text(id, whole);
    return (id->length > start && (column->kind != COLUMN_DATE || !text.length) &&
            add_decimals(id, column, text)) ||
           failure(error, "must be written like %s", datetime_example(column->kind));
}

/*
 * Turns a time with an offset into "@SECONDS.DECIMALS". A query string turns the offset's + into a
 * space, so a space is accepted there.
 */
static bool read_instant(struct buf *out, struct span text)
{
    int64_t micros = 0;
    char *copy = span_copy(text);
    char *space = strrchr(copy, ' ');
    if (space && (size_t)(space - copy) >= strlen(DATETIME_ZERO))
        *space = '+';
    bool valid = datetime_is_zero(text) ||
                 (datetime_parse_instant((struct span){copy, text.length}, &micros) && micros > 0);
    buf_printf(out, "@%" PRId64 ".%06" PRId64, micros / 1000000, micros % 1000000);
    free(copy);
    return valid;
}

/*
 * An id encodes a TIMESTAMP in UTC. A trigger runs in the time zone of the session that writes, so
 * MySQL supplies the value in a form that has no zone: "@" and its UNIX_TIMESTAMP.
 */
static bool add_instant(struct buf *id, const struct column *column, struct span text,
                        struct error *error)
{
    struct buf epoch = {0};
    struct buf utc = {0};
    uint64_t seconds = 0;
    bool valid = span_take(&text, SPAN("@"));
    if (!valid) {
        valid = read_instant(&epoch, text);
        text = span_of(buf_text(&epoch) + strlen("@"));
    }
    valid = valid && span_to_unsigned(span_take_digits(&text), UINT32_MAX, &seconds);
    if (seconds)
        datetime_add_utc(&utc, (int64_t)seconds);
    id_add_text(id, seconds ? buf_span(&utc) : SPAN(DATETIME_ZERO));
    size_t whole_end = id->length;
    valid = valid && add_decimals(id, column, text) && (seconds || id->length == whole_end);
    buf_add(id, seconds ? SPAN("Z") : SPAN(""));
    buf_free(&epoch);
    buf_free(&utc);
    return valid || failure(error, "must be a time after 1970 with its offset, such as %s",
                            datetime_example(column->kind));
}

static bool add_uuid(struct buf *id, struct span text, struct error *error)
{
    static const char form[] = "123e4567-e89b-12d3-a456-426614174000";
    bool valid = text.length == strlen(form);
    for (size_t i = 0; valid && i < text.length; i++) {
        valid = form[i] == '-' ? text.data[i] == '-' : isxdigit((unsigned char)text.data[i]);
        buf_add(id, (struct span){&(char){(char)tolower((unsigned char)text.data[i])}, 1});
    }
    return valid || failure(error, "must be a UUID, such as %s", form);
}

bool id_add_part(struct buf *id, const struct table *table, const struct column *column,
                 struct span value, struct error *error)
{
    if (!value.data)
        return failure(error, "is required");
    switch (column->kind) {
    case COLUMN_INTEGER:
    case COLUMN_BIT:
        return add_integer(id, column, value,
                           column->kind == COLUMN_INTEGER && (config_is_standard(table->config) ||
                                                              table->config->kind == KIND_QUERY),
                           error);
    case COLUMN_DECIMAL:
        return add_decimal(id, column, value, error);
    case COLUMN_BINARY:
        buf_add_hex(id, value);
        return true;
    case COLUMN_INSTANT:
        return add_instant(id, column, value, error);
    case COLUMN_TEXT:
        if (column->is_uuid)
            return add_uuid(id, value, error);
        id_add_text(id, value);
        return span_utf8_count(value) != SIZE_MAX || failure(error, "is not valid UTF-8");
    default:
        return add_time(id, column, value, error);
    }
}

/* Prefixes `error` with the part of the id that is at fault, and returns ID_INVALID. */
static enum id_result blame(const struct table *table, size_t part, struct error *error)
{
    if (table->config->kind == KIND_QUERY)
        arguments_blame(table, table->id.columns[part], error);
    else if (table->id.count > 1)
        failure(error, "the key's part %zu, %s, %s", part + 1, table->id.columns[part]->field,
                error->text);
    else
        failure(error, "the %s %s", column_is_number(table->id.columns[0]) ? "id" : "key",
                error->text);
    return ID_INVALID;
}

enum id_result id_refuse_length(struct error *error)
{
    failure(error,
            "the key is too long: with any parameters it can have %d bytes, with each escape "
            "counted as three",
            ID_MAX_BYTES);
    return ID_TOO_LONG;
}

enum id_result id_from_values(struct buf *id, const struct table *table, const struct span *values,
                              struct error *error)
{
    buf_clear(id);
    for (size_t i = 0; i < table->id.count; i++) {
        if (values[i].length > ID_MAX_BYTES && !column_is_number(table->id.columns[i]))
            return id_refuse_length(error);
        if (i)
            buf_add(id, SPAN(","));
        if (!id_add_part(id, table, table->id.columns[i], values[i], error))
            return blame(table, i, error);
    }
    if (!id->length)
        buf_add(id, table->id.count ? SPAN(EMPTY) : SPAN(ID_OF_ALL));
    return id->length > ID_MAX_BYTES ? id_refuse_length(error) : ID_MADE;
}

static bool check_part_count(const struct table *table, struct span text, struct error *error)
{
    size_t count = 1;
    for (size_t i = 0; i < text.length; i++)
        count += text.data[i] == ',';
    if (!table->id.count)
        return span_equals(text, SPAN(ID_OF_ALL)) ||
               failure(error, "%s has no key; its %s \"" ID_OF_ALL "%s\"", table->config->name,
                       table->params.count ? "ids are written" : "one id is",
                       table->params.count ? ";NAME=VALUE" : "");
    /* A comma in a key of one text column can only be text. */
    if (count == table->id.count ||
        (table->id.count == 1 && table->id.columns[0]->kind == COLUMN_TEXT))
        return true;
    failure(error, "the id has %zu part%s, but needs %zu:", count, count == 1 ? "" : "s",
            table->id.count);
    for (size_t i = 0; i < table->id.count; i++)
        failure(error, "%s%s%s", error->text, i ? "," : " ", table->id.columns[i]->field);
    return false;
}

static bool has_mixed_case(const char *text)
{
    return strpbrk(text, "abcdef") && strpbrk(text, "ABCDEF");
}

/*
 * Appends the bytes of a binary key, which may be hexadecimal, or base64 as in the row's JSON.
 *
 * Some text, such as "AAAB", is valid as both. For a BINARY(n) it is base64 if that decodes to n
 * bytes. For other columns it is base64 only if it mixes upper and lower case. A client can force
 * base64 by appending "=".
 */
static bool add_bytes(struct buf *bytes, const struct column *column, struct span part,
                      bool is_encoded)
{
    struct buf text = {0};
    struct buf hex = {0};
    struct buf base64 = {0};
    bool is_decoded = true;
    if (is_encoded)
        is_decoded = buf_add_decoded(&text, part);
    else
        buf_add(&text, part);
    for (char *space = buf_text(&text); (space = strchr(space, ' '));)
        *space = '+';
    bool is_hex = buf_add_from_hex(&hex, buf_span(&text));
    text.length -= text.length % 4 == 1 && text.data[text.length - 1] == '=';
    bool is_base64 = buf_add_from_base64(&base64, buf_span(&text));
    if (is_hex && is_base64)
        is_hex = column->size ? base64.length != column->size : !has_mixed_case(buf_text(&text));
    buf_add(bytes, buf_span(is_hex ? &hex : &base64));
    buf_free(&text);
    buf_free(&hex);
    buf_free(&base64);
    return is_decoded && (is_hex || is_base64);
}

/* Enough room is reserved first that the buffer never moves, because `values` point into it. */
bool id_split(const struct table *table, struct span text, bool is_encoded, struct buf *bytes,
              size_t extra, struct span *values, struct error *error)
{
    if (!check_part_count(table, text, error))
        return false;
    buf_clear(bytes);
    buf_reserve(bytes, 2 * text.length + 2 + extra);
    if (is_encoded && span_equals(text, SPAN(EMPTY)))
        text.length = 0;
    for (size_t i = 0; i < table->id.count; i++) {
        struct span part = i + 1 < table->id.count ? span_cut(&text, ',') : text;
        size_t start = bytes->length;
        bool valid = true;
        if (table->id.columns[i]->kind == COLUMN_BINARY)
            valid =
                add_bytes(bytes, table->id.columns[i], part, is_encoded) ||
                failure(
                    error,
                    "must be base64, as in the row, or hexadecimal with two digits for each byte");
        else if (is_encoded)
            valid = buf_add_decoded(bytes, part) ||
                    failure(error, "is badly encoded: %% needs two hexadecimal digits after it");
        else
            buf_add(bytes, part);
        if (!valid)
            return blame(table, i, error) == ID_MADE;
        values[i] = (struct span){bytes->data + start, bytes->length - start};
    }
    return true;
}

enum id_result id_from_url(struct buf *id, const struct table *table, struct span text,
                           bool is_encoded, struct error *error)
{
    struct arguments arguments;
    struct buf plain = {0};
    bool is_any_spelling = is_encoded && table->config->kind == KIND_ENTITY && table->is_collated &&
                           span_take(&text, SPAN(ID_ANY_SPELLING));
    enum id_result result =
        arguments_read(&arguments, table, text, is_encoded, error)
            ? arguments_to_id(is_any_spelling ? &plain : id, table, &arguments, error)
            : ID_INVALID;
    if (is_any_spelling) {
        buf_clear(id);
        buf_printf(id, "%s%s", ID_ANY_SPELLING, buf_text(&plain));
    }
    arguments_free(&arguments);
    buf_free(&plain);
    return result;
}

struct span id_unquote(const struct column *column, struct span value, struct buf *scratch)
{
    if (!value.length || value.data[0] != '"')
        return !value.length || value.data[0] == 'n' ? (struct span){0} : value;
    if (column->kind != COLUMN_BINARY)
        json_unquote(scratch, value);
    else if (!buf_add_from_base64(scratch, (struct span){value.data + 1, value.length - 2}))
        buf_clear(scratch);
    return buf_span(scratch);
}

enum id_result id_from_json(struct buf *id, const struct table *table, const struct parts *from,
                            const struct span *values, struct error *error)
{
    struct buf texts[COLUMNS_MAX_PARTS];
    struct span plain[COLUMNS_MAX_PARTS] = {0};
    for (size_t i = 0; i < from->count; i++) {
        texts[i] = (struct buf){0};
        plain[i] = id_unquote(from->columns[i], values[i], &texts[i]);
    }
    enum id_result result = id_from_values(id, table, plain, error);
    for (size_t i = 0; i < from->count; i++)
        buf_free(&texts[i]);
    return result;
}

bool id_to_values(const struct table *table, const char *id, struct buf *bytes,
                  struct span values[static COLUMNS_MAX_PARTS])
{
    struct error error;
    struct buf again = {0};
    bool valid = id_split(table, span_of(id), true, bytes, 0, values, &error) &&
                 id_from_values(&again, table, values, &error) == ID_MADE &&
                 strcmp(buf_text(&again), id) == 0;
    buf_free(&again);
    return valid;
}

bool id_is_valid(const struct table *table, struct span text)
{
    if (!table)
        return span_to_id(text, &(int64_t){0}) &&
               span_equals(number_without_leading_zeros(text), text);
    struct error error;
    struct buf id = {0};
    bool valid =
        id_from_url(&id, table, text, true, &error) == ID_MADE && span_equals(buf_span(&id), text);
    buf_free(&id);
    return valid;
}

bool id_take_from_set(const struct table *table, const struct idset *set,
                      struct idset_cursor *cursor, struct texts *ids, size_t most,
                      struct error *error)
{
    struct texts written = {0};
    struct buf id = {0};
    bool valid = true;
    idset_next(set, cursor, &written, most);
    for (size_t i = 0; i < written.count; i++) {
        struct span text = span_of(written.items[i]);
        struct error why = {"its table is unknown while MySQL is down"};
        if (table ? id_from_url(&id, table, text, true, &why) == ID_MADE : id_is_valid(NULL, text))
            texts_add(ids, table ? buf_span(&id) : text);
        else if (valid)
            valid = failure(error, "\"%.60s\": %s", text.data, why.text);
    }
    texts_free(&written);
    buf_free(&id);
    return valid;
}

bool id_check_set(const struct table *table, const struct idset *set, struct error *error)
{
    struct idset_cursor cursor = {0};
    bool valid = true;
    for (size_t done = 0; valid && done < set->count; done += CHECKED_AT_ONCE) {
        struct texts ids = {0};
        valid = id_take_from_set(table, set, &cursor, &ids, CHECKED_AT_ONCE, error);
        texts_free(&ids);
    }
    return valid;
}

bool id_is_in_set(const struct table *table, const struct idset *set, const char *id)
{
    int64_t number = 0;
    bool is_in = id_is_valid(NULL, span_of(id)) && span_to_id(span_of(id), &number) &&
                 idset_has_number(set, number);
    struct error error;
    struct buf key = {0};
    for (size_t i = 0; table && !is_in && i < set->keys.count; i++)
        is_in = id_from_url(&key, table, span_of(set->keys.items[i]), true, &error) == ID_MADE &&
                strcmp(buf_text(&key), id) == 0;
    buf_free(&key);
    return is_in;
}
