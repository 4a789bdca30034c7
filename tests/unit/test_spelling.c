/* A change has to name the very versions that the readers of its row have named. */
#include "config_text.h"

#include "entity/arguments.h"
#include "query/change.h"
#include "query/spelling.h"

static const char configuration[] =
    "[entity item]\ntable = item\ncolumns = *\n"
    "[query shelf]\nparams = a: decimal, b: int = null\n"
    "from = x: item(a = :a, b = :b), y: item(a = 9, c = :a)\nsql = SELECT x.d FROM x, y\n"
    "[query filter]\n"
    "params = a: int = null, b: int = null, c: int = null, d: int = null, e: int = null\n"
    "from = item(a = :a, b = :b, c = :c, d = :d, e = :e)\nsql = SELECT 1 FROM item\n"
    "[entity tag]\ntable = tag\ncolumns = *\n";

static struct config *config;
static struct entities *entities;
static struct entity *item, *shelf, *filter, *tag;
static struct invalidations all;

static struct entity *serve(const char *name, const char *columns)
{
    struct entity *entity = must_have(entities_find(entities, span_of(name)));
    adopt(entity, columns);
    return entity;
}

static int set_up(UNUSED void **state)
{
    entities = entities_new(config = config_of_text(configuration));
    item = serve("item", "[\"a\",\"int\"],[\"b\",\"int\"],[\"c\",\"int\"],[\"d\",\"int\"],"
                         "[\"e\",\"int\"],[\"id\",\"int\",\"PRI\"]");
    tag = serve("tag", "[\"name\",\"varchar(9)\",\"PRI\",\"\",\"gbk_chinese_ci\"]");
    shelf = serve("shelf", "[\"d\",\"int\"]");
    filter = serve("filter", "[\"1\",\"int\"]");
    return 0;
}

static int tear_down(UNUSED void **state)
{
    invalidations_free(&all);
    entities_free(entities);
    config_free(config);
    return 0;
}

/* A row has a character for each column: its value, - for NULL, or ? if it is not known. */
struct rows {
    struct change change;
    const char *values[2];
};

static enum value read_value(const struct change *change, enum side side, const struct table *table,
                             const struct column *column, struct buf *out)
{
    const char *value =
        CONTAINER_OF(change, struct rows, change)->values[side] + (column - table->columns);
    buf_add(out, (struct span){value, *value != '-'});
    return *value == '?' ? VALUE_UNKNOWN : *value == '-' ? VALUE_NULL : VALUE_KNOWN;
}

static bool keeps(const struct change *change, const struct table *table)
{
    const struct rows *rows = CONTAINER_OF(change, struct rows, change);
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].is_watched && rows->values[0][i] != rows->values[1][i])
            return false;
    return true;
}

static void change(const struct entity *entity, const char *before, const char *after)
{
    struct rows rows = {{{before != NULL, after != NULL}, CAUSE_ROW, read_value, keeps},
                        {before, after}};
    invalidations_free(&all);
    change_invalidate(&rows.change, entity, &all);
}

/* Has the last change invalidated this result? */
static bool invalidates(const struct entity *query, const char *id)
{
    const struct invalidation *share = invalidations_of(&all, query->index);
    struct texts versions = {0};
    bool is_found = share->cause;
    assert_true(id_is_valid(query->table, span_of(id)));
    spelling_list_versions(query->table, id, &versions);
    for (const char *each = NULL; (each = invalidations_next_id(share, each));)
        is_found |= texts_place(&versions, each) != 0;
    texts_free(&versions);
    return is_found;
}

TEST(a_change_invalidates_the_results_whose_inputs_have_its_row)
{
    static const char *const results[] = {"1", "1;b=2", "1;b=3;current=2", "2", "1.5"};
    /* The columns are a, b, c, d, e and id. The last text has an x for each invalidated result. */
    static const char *const cases[][3] = {
        {NULL, "120007", "xx..."},     {"1-0007", NULL, "x...."},     {"-20007", NULL, "....."},
        {"120007", "130007", "xxx.."}, {"120007", "220007", "xx.x."}, {"120007", "120107", "xx..."},
        {"120007", "120017", "....."}, {"802007", NULL, "....."},     {"902007", NULL, "...x."},
        {"1?0007", NULL, "xxxxx"},     {"120??7", NULL, "xx..."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char found[] = ".....";
        change(item, cases[i][0], cases[i][1]);
        for (size_t each = 0; each < COUNT_OF(results); each++)
            found[each] = invalidates(shelf, results[each]) ? 'x' : '.';
        if (strcmp(found, cases[i][2]) != 0)
            fail_msg("case %zu gives %s, not %s", i, found, cases[i][2]);
    }
}

TEST(only_the_first_four_optional_conditions_tell_results_apart)
{
    struct buf id = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char row[] = "000007";
        bool may_have_row = true;
        buf_clear(&id);
        buf_add(&id, SPAN(ID_OF_ALL));
        for (size_t i = 0; i < 5; i++) {
            char asked = "-12"[draw_from(&seed, 3)];
            row[i] = "-112"[draw_from(&seed, 4)];
            may_have_row &= asked == '-' || asked == row[i] || i >= SPELLING_MAX_OPTIONAL;
            if (asked != '-')
                buf_printf(&id, ";%c=%c", "abcde"[i], asked);
        }
        change(item, NULL, row);
        assert_in_range(invalidations_of(&all, filter->index)->count, 1, 16);
        if (invalidates(filter, buf_text(&id)) != may_have_row)
            fail_msg("the row %s and the result %s disagree", row, buf_text(&id));
    }
    buf_free(&id);
}

TEST(a_row_with_a_text_key_also_loses_the_version_of_its_other_spellings)
{
    change(tag, "A", NULL);
    const struct invalidation *share = invalidations_of(&all, tag->index);
    const char *own = invalidations_next_id(share, NULL);
    assert_string_equal(own, "A");
    assert_string_equal(invalidations_next_id(share, own), "%w0,gbk_chinese_ci:u:41");
    assert_true(invalidates(tag, ID_ANY_SPELLING "A"));
}

TEST(text_in_its_columns_character_set_is_left_for_mysql_to_convert)
{
    struct spelled raw = {{SPAN("\xb2\xe8")}, .raw = 1};
    struct buf id = {0};
    assert_true(spelling_of_key(&id, tag->table, &raw));
    assert_string_equal(buf_text(&id), "%wK,gbk_chinese_ci:r:b2e8");
    assert_true(spelling_of_version(&id, tag->table, &raw));
    assert_string_equal(buf_text(&id), "%w0,gbk_chinese_ci:r:b2e8");
    buf_free(&id);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

GROUP(spelling, CASE(a_change_invalidates_the_results_whose_inputs_have_its_row),
      CASE(only_the_first_four_optional_conditions_tell_results_apart),
      CASE(a_row_with_a_text_key_also_loses_the_version_of_its_other_spellings),
      CASE(text_in_its_columns_character_set_is_left_for_mysql_to_convert))
