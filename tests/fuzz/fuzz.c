/* libFuzzer targets for the parsers written here. Each input goes to all of them. */
#include "../unit/version_names.h"
#include "base/json_scan.h"
#include "cache/checkpoint.h"
#include "config/idset.h"
#include "entity/body.h"
#include "entity/entity.h"
#include "entity/entry.h"
#include "entity/row.h"
#include "feed/triggers/record.h"
#include "hmdp/http/search.h"
#include "http/url.h"

#include <errno.h>
#include <json.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct entities *entities(void)
{
    static const char *by[] = {"s", "n", "d", "b", "t", "h", "z"};
    static struct config config = {
        .entities =
            {{.name = "shop", .table = "t", .source = config.entities, .dialect = DIALECT_HMDP},
             {"by-text", KIND_LIST, .table = "t", .source = config.entities, .by = {by, 1},
              .limit = 2, .dialect = DIALECT_HMDP},
             {"by-all", KIND_LIST, .table = "t", .source = config.entities,
              .by = {by, COUNT_OF(by)}, .limit = 2}},
        .entity_count = 3,
        .source_count = 1};
    static struct entities *made;
    struct error error;
    if (!made) {
        made = entities_new(&config);
        if (!entity_adopt(
                &made->items[0],
                SPAN(
                    "[{},[\"id\",\"bigint\",\"PRI\"],[\"s\",\"varchar(4)\"],[\"n\",\"tinyint\"],"
                    "[\"d\",\"decimal(5,2)\"],[\"f\",\"double\"],[\"b\",\"blob\"],[\"j\",\"json\"],"
                    "[\"t\",\"datetime(3)\"],[\"a\",\"date\"],[\"h\",\"time\"],[\"i\",\"bit(1)\"],"
                    "[\"z\",\"timestamp(3)\"],[\"e\",\"set('a','?')\"],[\"r\",\"float(9,2)\"]]"),
                &error))
            abort();
    }
    return made;
}

/* A row that is served is valid JSON, and reads back as itself. */
static void fuzz_entry(struct span text)
{
    const struct table *table = entities()->items[0].table;
    struct entry first = {0};
    struct entry second = {0};
    entry_read(&first, table, "1", text, text.length % 2, (struct epoch){0});
    if (first.state == ENTRY_ROW) {
        assert(json_scan_is_value(buf_span(&first.row), ROW_MAX_DEPTH + 1));
        entry_read(&second, table, "1", buf_span(&first.row), false, (struct epoch){0});
        assert(second.state == ENTRY_ROW &&
               span_equals(buf_span(&first.row), buf_span(&second.row)));
    }
    buf_free(&first.row);
    buf_free(&second.row);
}

/* Any body that body_parse accepts, json-c accepts too in strict mode. */
static void fuzz_body(struct span text)
{
    const struct table *table = entities()->items[0].table;
    struct body body;
    struct error error;
    if (body_parse(&body, table, text, text.length % 3, &error)) {
        struct json_tokener *tokener = json_tokener_new_ex(JSON_MAX_DEPTH + 1);
        json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
        struct json_object *object = json_tokener_parse_ex(tokener, text.data, (int)text.length);
        assert(json_object_is_type(object, json_type_object));
        json_object_put(object);
        json_tokener_free(tokener);
        if (!body_check_changes(&body, &error))
            assert(*error.text);
        body_compare(&body, table,
                     SPAN("{\"j\":{\"a\":[1.0,{}],\"b\":\"\"},\"d\":1.50,\"z\":\"\"}"));
        for (size_t i = 0; i < body.count; i++)
            assert(body.fields[i].column->kind != COLUMN_JSON || body.fields[i].is_null ||
                   json_scan_is_value(buf_span(&body.fields[i].value), JSON_MAX_DEPTH));
    }
    body_free(&body);
}

static void fuzz_id(struct span text)
{
    int64_t id = 0;
    if (span_to_id(text, &id)) {
        char *digits = span_copy(text);
        char *end = NULL;
        errno = 0;
        assert(strtoll(digits, &end, 10) == id && !errno && !*end && id >= 0);
        free(digits);
    }
}

/* An id is normalized, and has no character that is special in a Redis key or in SQL. */
static void fuzz_list(struct span text, const struct entity *list)
{
    const struct table *table = list->table;
    struct error error;
    struct buf id = {0};
    struct parameters parameters = {0};
    if (url_read_id(&id, table, text, text, SPAN(""), &error))
        texts_add(&parameters.ids, buf_span(&id));
    if (!url_read_query(&parameters, table, text, true, &error))
        assert(*error.text);
    struct invalidations changed = {0};
    record_invalidate(text, text.length % 2 ? list : list->source, &changed);
    for (const char *each = NULL;
         (each = invalidations_next_id(invalidations_of(&changed, list->index), each));)
        if (!names_version(each))
            texts_add(&parameters.ids, span_of(each));
    invalidations_free(&changed);
    for (size_t i = 0; i < parameters.ids.count; i++)
        assert(id_is_valid(table, span_of(parameters.ids.items[i])) &&
               !strpbrk(parameters.ids.items[i], " \n:*{}@'\\"));
    url_free(&parameters);
    buf_free(&id);

    struct entry entry = {0};
    entry_read(&entry, table, "1", text, text.length % 2, (struct epoch){0});
    if (entry.state == ENTRY_ROW)
        for (struct rows rows = row_read_list(buf_span(&entry.row)); rows.count;)
            assert(row_take(&rows).data[0] == '{');
    buf_free(&entry.row);
}

/* The SQL that where_parse writes is accepted when parsed again, and does not change. */
static void fuzz_where(struct span text)
{
    struct where first = {0};
    struct where second = {0};
    struct error error;
    if (!memchr(text.data, '\0', text.length) && where_parse(&first, text, &error) && first.sql) {
        assert(where_parse(&second, (struct span){first.sql + 1, strlen(first.sql) - 2}, &error));
        assert(strcmp(first.sql, second.sql) == 0);
    }
    where_free(&first);
    where_free(&second);
}

static void fuzz_query(struct span text)
{
    struct search search;
    struct error error;
    for (enum search_kind kind = SEARCH_BY_TYPE; kind <= SEARCH_BY_NAME; kind++)
        if (search_parse(&search, kind, text, &error))
            assert(search.page >= 1 && search.y >= -90 && search.y <= 90 &&
                   span_utf8_count(span_of(search.name)) <= SEARCH_MAX_NAME);
}

static void fuzz_values(struct span text)
{
    int64_t number = 0;
    struct address address;
    struct idset set;
    struct error error;
    struct calls relations = {0};
    struct order order = {0};
    if (calls_parse_relations(&relations, text, &error))
        assert(relations.count || !span_trim(text).length);
    if (columns_parse_order(&order, text, &error))
        assert(order.columns.count <= COLUMNS_MAX_PARTS);
    calls_free(&relations);
    texts_free(&order.columns);
    assert(!value_duration(text, &number) || number >= 0);
    assert(!value_size(text, &number) || number >= 0);
    assert(!value_address(text, 1, &address) || address.port <= 65535);
    if (idset_parse(&set, text, &error)) {
        assert(set.count <= IDSET_MAX &&
               (!set.range_count || idset_has_number(&set, set.ranges[0].last)));
        idset_free(&set);
    }
}

static void fuzz_checkpoint(struct span text)
{
    struct checkpoint first;
    struct checkpoint second;
    struct buf written = {0};
    if (checkpoint_read(&first, text)) {
        checkpoint_write(&first, &written);
        assert(checkpoint_read(&second, buf_span(&written)) &&
               !memcmp(&first, &second, sizeof first));
        assert(!checkpoint_confirms(text, first.lineage, 0, 70) || slots_has(&first.slots, 70));
    }
    buf_free(&written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text = {(const char *)data, size};
    fuzz_entry(text);
    fuzz_body(text);
    fuzz_checkpoint(text);
    fuzz_id(text);
    fuzz_list(text, &entities()->items[1]);
    fuzz_list(text, &entities()->items[2]);
    fuzz_where(text);
    fuzz_query(text);
    fuzz_values(text);
    return 0;
}
