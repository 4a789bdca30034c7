#include "config_text.h"

#include "entity/arguments.h"

static const char configuration[] =
    "[entity item]\ntable = item\ncolumns = *\n"
    "[query goods]\nfrom = item\nsql = SELECT id FROM item\norder.price = id\nlimit = 50\n"
    "params = max: decimal = 10.0, shop: int, word: text, tag: text = null, day: date = null,\n"
    "    at: datetime = null\n"
    "[query search]\nfrom = item\nsql = SELECT id FROM item\nparams = word: text\n";

static struct config *config;
static struct entities *entities;
static const struct table *goods, *search;
static struct buf id;

static int set_up(UNUSED void **state)
{
    entities = entities_new(config = config_of_text(configuration));
    for (size_t i = 0; i < entities->count; i++)
        adopt(&entities->items[i], "[\"id\",\"int\",\"PRI\"]");
    goods = entities_find(entities, SPAN("goods"))->table;
    search = entities_find(entities, SPAN("search"))->table;
    return 0;
}

static int tear_down(UNUSED void **state)
{
    buf_free(&id);
    entities_free(entities);
    config_free(config);
    return 0;
}

TEST(every_way_to_ask_for_a_result_gives_one_id)
{
    static const char *const cases[][2] = {
        {"007,tea", "7,tea"},
        {"7,%74ea;max=1e1;current=1;size=50;sort=", "7,tea"},
        {"-7,;tag=", "-7,;tag="},
        {"7,a;b;c=d", "7,a%3Bb%3Bc%3Dd"},
        {"7,a%3Bsize%3D2;tag=b,c", "7,a%3Bsize%3D2;tag=b%2Cc"},
        {"7,a;size=020;current=03;sort=price;max=099.50",
         "7,a;max=99.5;sort=price;current=3;size=20"},
        {"7,a;at=2024-02-29 01:02:03.500;day=2024-02-29",
         "7,a;day=2024-02-29;at=2024-02-29T01%3A02%3A03.5"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        if (id_from_url(&id, goods, span_of(cases[i][0]), true, &error) != ID_MADE)
            fail_msg("%s: %s", cases[i][0], error.text);
        assert_string_equal(buf_text(&id), cases[i][1]);
    }
}

TEST(a_bad_argument_is_named)
{
    static const char *const cases[][2] = {
        {"4abc,a", "the parameter shop, of type int, must be a whole number"},
        {"7,%FF", "the parameter word, of type text, is not valid UTF-8"},
        {"7", "the id has 1 part, but needs 2: shop,word"},
        {"7,a;max=1,5", "the parameter max, of type decimal, must be a number"},
        {"7,a;day=2023-02-29", "the parameter day, of type date, must be a date that exists"},
        {"7,a;at=2024-02-29T25:00:00", "the parameter at, of type datetime, must be"},
        {"7,a;size=51", "size must be a whole number from 1 to 50"},
        {"7,a;current=0", "current must be a whole number"},
        {"7,a;current=201", "current is too high"},
        {"7,a;sort=name", "price"},
        {"7,a;size=2;shop=8", "the id has a bad option, \"shop\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        if (id_from_url(&id, goods, span_of(cases[i][0]), true, &error) != ID_INVALID)
            fail_msg("%s is not refused", cases[i][0]);
        assert_contains(error.text, cases[i][1]);
    }
}

/* Text that is made of the syntax of ids. */
static struct span draw_text(uint64_t *seed, struct buf *text)
{
    static const char *const pieces[] = {";",       ",",     "=",   "%", "%v", "%~", "%3B",
                                         ";size=2", ";tag=", "all", " ", "+",  "茶", "a"};
    buf_clear(text);
    for (uint64_t left = draw_from(seed, 4); left; left--)
        buf_add(text, span_of(pieces[draw_from(seed, COUNT_OF(pieces))]));
    return span_of(buf_text(text));
}

static void expect_round_trip(const struct table *table, const struct arguments *given)
{
    struct arguments read;
    assert_int_equal(arguments_to_id(&id, table, given, &(struct error){0}), ID_MADE);
    assert_false(id_is_own(buf_text(&id)));
    bool is_same = arguments_of_id(&read, table, buf_text(&id)) && read.sort == given->sort &&
                   read.current == given->current && read.size == given->size;
    for (size_t i = 0; i < table->params.count; i++)
        is_same &= given->values[i].data
                       ? read.values[i].data && span_equals(read.values[i], given->values[i])
                       : !read.values[i].data;
    if (!is_same)
        fail_msg("%s reads back as other arguments", buf_text(&id));
    arguments_free(&read);
}

TEST(an_id_reads_back_as_the_arguments_that_made_it)
{
    struct buf word = {0};
    struct buf tag = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct arguments given = {.values = {SPAN("0.5"), SPAN("-3"), draw_text(&seed, &word)}};
        given.values[3] = draw_from(&seed, 2) ? draw_text(&seed, &tag) : (struct span){0};
        given.sort = draw_from(&seed, 2);
        given.current = 1 + draw_from(&seed, 2);
        given.size = 49 + draw_from(&seed, 2);
        expect_round_trip(goods, &given);
        expect_round_trip(
            search, &(struct arguments){{given.values[2]}, .current = given.current, .size = 100});
    }
    buf_free(&word);
    buf_free(&tag);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

GROUP(arguments, CASE(every_way_to_ask_for_a_result_gives_one_id), CASE(a_bad_argument_is_named),
      CASE(an_id_reads_back_as_the_arguments_that_made_it))
