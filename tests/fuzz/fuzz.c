/* libFuzzer targets for the parsers written here. Each input goes to all of them. */
#include "base/json_scan.h"
#include "cache/checkpoint.h"
#include "config/idset.h"
#include "entity/body.h"
#include "entity/entity.h"
#include "entity/entry.h"
#include "entity/row.h"
#include "http/shops/search.h"

#include <errno.h>
#include <json.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct entities *entities(void)
{
    static struct config config = {.entities = {{.name = "shop", .table = "t"}}, .entity_count = 1};
    static struct entities *made;
    struct error error;
    if (!made) {
        made = entities_new(&config);
        if (!entity_adopt(
                &made->items[0],
                SPAN(
                    "[[\"id\",\"bigint\",\"PRI\"],[\"s\",\"varchar(4)\"],[\"n\",\"tinyint\"],"
                    "[\"d\",\"decimal(5,2)\"],[\"f\",\"double\"],[\"b\",\"blob\"],[\"j\",\"json\"],"
                    "[\"t\",\"datetime(3)\"],[\"a\",\"date\"],[\"h\",\"time\"],[\"i\",\"bit(1)\"]"
                    "]"),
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
    entry_read(&first, table, 1, text, text.length % 2);
    if (first.state == ENTRY_ROW) {
        assert(json_scan_is_value(buf_span(&first.row), ROW_MAX_DEPTH + 1));
        entry_read(&second, table, 1, buf_span(&first.row), false);
        assert(second.state == ENTRY_ROW &&
               span_equals(buf_span(&first.row), buf_span(&second.row)));
    }
    buf_free(&first.row);
    buf_free(&second.row);
}

/* Whatever we take, json-c in strict mode takes too. */
static void fuzz_body(struct span text)
{
    struct body body;
    struct error error;
    if (body_parse(&body, entities()->items[0].table, text, &error)) {
        struct json_tokener *tokener = json_tokener_new_ex(JSON_MAX_DEPTH + 1);
        json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
        struct json_object *object = json_tokener_parse_ex(tokener, text.data, (int)text.length);
        assert(json_object_is_type(object, json_type_object) && body.id >= 0);
        json_object_put(object);
        json_tokener_free(tokener);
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

static void fuzz_query(struct span text)
{
    struct search search;
    struct error error;
    for (enum search_kind kind = SEARCH_BY_TYPE; kind <= SEARCH_BY_NAME; kind++)
        if (search_parse(&search, kind, text, &error))
            assert(search.page >= 1 && search.y >= -90 && search.y <= 90 &&
                   search_equals(&search, &search) &&
                   span_utf8_count(span_of(search.name)) <= SEARCH_MAX_NAME);
}

static void fuzz_values(struct span text)
{
    int64_t number = 0;
    struct address address;
    struct idset set;
    struct error error;
    assert(!value_duration(text, &number) || number >= 0);
    assert(!value_size(text, &number) || number >= 0);
    assert(!value_address(text, 1, &address) || address.port <= 65535);
    if (idset_parse(&set, text, &error)) {
        assert(set.count <= IDSET_MAX && (!set.count || idset_has(&set, set.ranges[0].last)));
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
        assert(checkpoint_judge(text, first.basis, 0, 70) != VERDICT_VOUCHED ||
               slots_has(&first.covered, 70));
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
    fuzz_query(text);
    fuzz_values(text);
    return 0;
}
