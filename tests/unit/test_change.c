#include "unit.h"
#include "version_names.h"

#include "query/change.h"

#define COLUMNS 5

/* A review's id, product_id, stars, views and rating. NULL is unknown, and "-" is SQL's NULL. */
struct rows {
    struct change change;
    const char *values[2][COLUMNS];
};

static enum value read_value(const struct change *change, enum side side, const struct table *table,
                             const struct column *column, struct buf *out)
{
    const char *value =
        CONTAINER_OF(change, struct rows, change)->values[side][column - table->columns];
    buf_add(out, span_of(value ? value : ""));
    return !value ? VALUE_UNKNOWN : *value == '-' ? VALUE_NULL : VALUE_KNOWN;
}

static bool keeps(const struct change *change, const struct table *table)
{
    const struct rows *rows = CONTAINER_OF(change, struct rows, change);
    for (size_t i = 0; i < COLUMNS; i++)
        if (table->columns[i].is_watched && (!rows->values[0][i] || !rows->values[1][i] ||
                                             strcmp(rows->values[0][i], rows->values[1][i])))
            return false;
    return true;
}

/* `expected` has the ids of the reviews, and after a slash their list's versions; * is a flush. */
static void expect(struct rows rows, const char *expected)
{
    const char *published[] = {"rating"};
    const char *by[] = {"product_id"};
    struct entity_config configs[] = {
        {.table = "review", .columns = {published, 1}},
        {.table = "review", .columns = {published, 1}, .kind = KIND_LIST, .by = {by, 1}}};
    struct entity entities[] = {{configs, 0, .source = entities, .next_list = entities + 1},
                                {configs + 1, 1, .source = entities}};
    assert_true(entity_adopt(entities,
                             SPAN("[{},[\"id\",\"int\",\"PRI\"],[\"product_id\",\"int\"],["
                                  "\"stars\",\"int\"],[\"views\",\"int\"],"
                                  "[\"rating\",\"int\",\"\",\"VIRTUAL "
                                  "GENERATED\",\"\",\"\",\"\",\"\",\"`stars` * 20\"]]"),
                             &(struct error){0}));
    struct invalidations all = {0};
    struct buf text = {0};
    rows.change.cause = CAUSE_ROW;
    rows.change.read = read_value;
    rows.change.keeps = keeps;
    change_invalidate(&rows.change, entities, &all);
    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        const struct invalidation *share = invalidations_of(&all, i);
        buf_printf(&text, "%s%s", i ? "/" : "", share->cause ? "*" : "");
        for (const char *id = NULL; (id = invalidations_next_id(share, id));) {
            add_readable_id(&text, entities[i].table, id);
            buf_add(&text, SPAN(" "));
        }
        table_free(entities[i].table);
    }
    assert_string_equal(buf_text(&text), expected);
    invalidations_free(&all);
    buf_free(&text);
}

#define INSERT(...) ((struct rows){{.has_row = {false, true}}, {{NULL}, {__VA_ARGS__}}})
#define DELETE(...) ((struct rows){{.has_row = {true, false}}, {{__VA_ARGS__}}})
#define UPDATE(...) ((struct rows){{.has_row = {true, true}}, {__VA_ARGS__}})

TEST(a_row_loses_its_old_and_its_new_ids)
{
    expect(INSERT("7", "3", "5", "0"), "7 /v3 ");
    expect(DELETE("007", "-", "5", "0"), "7 /");
    expect(UPDATE({"7", "3", "5", "0"}, {"8", "4", "5", "0"}), "7 8 /v3 v4 ");
}

TEST(what_uses_no_changed_column_is_left_alone)
{
    expect(UPDATE({"7", "3", "5", "0"}, {"7", "3", "5", "1"}), "/");
    expect(UPDATE({"7", "3", "5", "0"}, {"7", "4", "5", "0"}), "/v3 v4 ");
}

TEST(a_virtual_column_changes_with_its_source)
{
    expect(UPDATE({"7", "3", "5", "0"}, {"7", "3", "4", "0"}), "7 /v3 ");
}

TEST(what_is_keyed_by_an_unknown_value_is_flushed)
{
    expect(DELETE(NULL, "3"), "*/v3 ");
    expect(UPDATE({NULL, "3"}, {NULL, "-"}), "*/v3 ");
    expect(UPDATE({"7"}, {"7"}), "7 /*");
    expect(UPDATE({NULL}, {NULL}), "*/*");
}

GROUP(change, cmocka_unit_test(a_row_loses_its_old_and_its_new_ids),
      cmocka_unit_test(what_uses_no_changed_column_is_left_alone),
      cmocka_unit_test(a_virtual_column_changes_with_its_source),
      cmocka_unit_test(what_is_keyed_by_an_unknown_value_is_flushed))
