#include "events.h"
#include "unit.h"

#include <zlib.h>

struct scene {
    struct entities *entities;
    struct decoder *decoder;
    struct records records;
};

/* The table has one column, a BIGINT. */
static struct scene set_up(void)
{
    static struct config config = {
        .entities = {{.name = "shop", .table = "t", .source = config.entities}},
        .entity_count = 1,
        .source_count = 1};
    struct entities *entities = entities_new(&config);
    assert_true(entity_adopt(entities->items, SPAN("[{},[\"id\",\"bigint\",\"PRI\"]]"),
                             &(struct error){0}));
    return (struct scene){entities, .decoder = events_start(entities)};
}

static void tear_down(struct scene *scene)
{
    texts_free(&scene->records.ids);
    decoder_free(scene->decoder);
    entities_free(scene->entities);
}

static void begin_inserting(struct decoder *decoder, uint64_t first, size_t count)
{
    struct buf rows = {0};
    for (size_t i = 0; i < count; i++) {
        events_add_number(&rows, 0, 1);
        events_add_number(&rows, first + i, 8);
    }
    assert_true(events_send_query(decoder, SPAN("BEGIN")));
    assert_true(events_send(decoder, TABLE_MAP, SPAN(EVENTS_TABLE EVENTS_NAMES), SPAN("\1\10\0")));
    assert_true(events_send(decoder, INSERTED, SPAN(EVENTS_TABLE "\1\1"), buf_span(&rows)));
    buf_free(&rows);
}

static int64_t commit(struct decoder *decoder)
{
    assert_true(events_send(decoder, XID, SPAN("12345678"), SPAN("")));
    return decoder->journal->end;
}

static const struct records *read_from(struct scene *scene, int64_t from)
{
    const struct journal *journal = scene->decoder->journal;
    scene->records.from = journal_position(journal, from);
    journal_read(journal, scene->entities->items, journal_position(journal, journal->end),
                 &scene->records);
    return &scene->records;
}

TEST(a_transaction_counts_only_once_it_has_ended)
{
    struct scene scene = set_up();
    int64_t before = scene.decoder->journal->end;
    begin_inserting(scene.decoder, 7, 1);
    assert_int_equal(scene.decoder->journal->end, before);
    decoder_resume(scene.decoder, 0);
    assert_true(events_send(scene.decoder, FORMAT, SPAN("\0sum."), SPAN("")));
    begin_inserting(scene.decoder, 8, 1);
    commit(scene.decoder);
    assert_int_equal(read_from(&scene, before)->ids.count, 1);
    assert_string_equal(scene.records.ids.items[0], "8");
    tear_down(&scene);
}

TEST(the_journal_gives_pages_of_whole_records_and_says_what_it_has_forgotten)
{
    struct scene scene = set_up();
    int64_t ends[2000];
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        begin_inserting(scene.decoder, UINT64_C(1000000000000000000) + 600 * i, 600);
        ends[i] = commit(scene.decoder);
    }
    assert_in_range(scene.decoder->journal->bytes, JOURNAL_MAX_BYTES / 2, JOURNAL_MAX_BYTES);
    assert_contains(read_from(&scene, ends[0])->gap, "older than");
    assert_contains(read_from(&scene, ends[1000])->gap, "too many");
    assert_null(read_from(&scene, ends[1900])->gap);
    assert_int_equal(scene.records.to.number, ends[1902]);
    assert_int_equal(scene.records.ids.count, 1200);
    assert_string_equal(scene.records.ids.items[0], "1000000000001140600");
    tear_down(&scene);
}

TEST(an_offset_goes_on_past_four_gibibytes)
{
    struct scene scene = set_up();
    int64_t edge = (INT64_C(1) << PLACE_OFFSET_BITS) + UINT32_MAX;
    scene.decoder->at = edge - 50;
    begin_inserting(scene.decoder, 1, 1);
    assert_in_range(commit(scene.decoder), edge, edge + 200);
    tear_down(&scene);
}

TEST(what_makes_no_sense_is_a_gap)
{
    const struct {
        uint8_t type;
        struct span body;
    } events[] = {
        {26, SPAN("an Incident")},
        {99, SPAN("an event of a later version")},
        {INSERTED, SPAN("\2\0\0\0\0\0\0\0\1\1\0no map..")},
        {INSERTED, SPAN(EVENTS_TABLE "\1\1\0short")},
        {INSERTED, SPAN(EVENTS_TABLE "\2\3\0too wide")},
        {COMPRESSED_INSERTED, SPAN(EVENTS_TABLE "\1\1\x81\11not zlib")},
        {PAYLOAD, SPAN("\0not zstd")},
    };
    struct scene scene = set_up();
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        int64_t before = scene.decoder->journal->end;
        begin_inserting(scene.decoder, 1, 1);
        assert_true(events_send(scene.decoder, events[i].type, events[i].body, SPAN("")));
        commit(scene.decoder);
        assert_non_null(read_from(&scene, before)->gap);
    }
    tear_down(&scene);
}

TEST(a_wrong_checksum_or_another_file_ends_the_stream)
{
    struct scene scene = set_up();
    struct buf event = {0};
    assert_true(events_send(scene.decoder, FORMAT, SPAN("\1sum."), SPAN("")));
    events_add(&event, scene.decoder->at, XID, SPAN("12345678"), SPAN("sum."));
    assert_false(decoder_take(scene.decoder, buf_span(&event)));
    event.length -= 4;
    events_add_number(&event, crc32_z(0, (const Bytef *)event.data, event.length), 4);
    assert_true(decoder_take(scene.decoder, buf_span(&event)));

    decoder_resume(scene.decoder, journal_position(scene.decoder->journal, EVENTS_START).nonce + 2);
    assert_false(events_send(scene.decoder, FORMAT, SPAN("\0sum."), SPAN("")));
    buf_free(&event);
    tear_down(&scene);
}

TEST(a_statement_reaches_the_tables_that_it_names_or_any)
{
    static const struct {
        const char *database;
        const char *sql;
        enum statement_kind kind;
        bool names;
    } cases[] = {
        {"app", "truncate Shop", STATEMENT_TABLES, true},
        {"app", "TRUNCATE shop_2", STATEMENT_TABLES, false},
        {"other", "TRUNCATE shop", STATEMENT_TABLES, false},
        {"other", "/* x */ -- y\n# z\nRENAME TABLE a TO `app`.`shop`", STATEMENT_TABLES, true},
        {"app", "/*M!100100 ALTER*/ TABLE a EXCHANGE PARTITION p WITH TABLE shop", STATEMENT_TABLES,
         true},
        {"app", "DROP DATABASE app", STATEMENT_DATABASE, true},
        {"app", "CREATE TABLE a (selected INT)", STATEMENT_TABLES, false},
        {"app", "CREATE TABLE a SELECT f()", STATEMENT_ANYTHING, false},
        {"app", "SET STATEMENT lock_wait_timeout = 1 FOR ALTER TABLE shop FORCE", STATEMENT_TABLES,
         true},
        {"app", "SET STATEMENT a = 'FOR DROP' FOR UPDATE a SET b = 1", STATEMENT_ANYTHING, false},
        {"app", "CREATE TABLE a (`select` ENUM('it''s', 'select') /* select */)", STATEMENT_TABLES,
         false},
        {"app", "CREATE TABLE a (b INT DEFAULT (1--1)) SELECT f()", STATEMENT_ANYTHING, false},
        {"app", "CREATE TABLE a (b CHAR DEFAULT '\\') SELECT f()", STATEMENT_ANYTHING, false},
        {"app", "CREATE TABLE `\x81\x60` SELECT f()", STATEMENT_ANYTHING, false}, /* in GBK */
        {"app", "CREATE TABLE a AS VALUES (f())", STATEMENT_ANYTHING, false},
        {"app", "CREATE TABLE a (b INT) PARTITION BY LIST (b) (PARTITION c VALUES IN (1))",
         STATEMENT_TABLES, false},
        {"app", "CREATE TABLE v2shop (b INT COMMENT '\\n')", STATEMENT_TABLES, false},
        {"app", "TRUNCATE /*!50000shop*/", STATEMENT_TABLES, true},
        {"app", "ANALYZE UPDATE a SET b = 1", STATEMENT_ANYTHING, false},
        {"app", "ROLLBACK TO `a`", STATEMENT_NOTHING, false},
        {"app", "/* never closed", STATEMENT_ANYTHING, false},
        {"", "", STATEMENT_ANYTHING, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct statement statement =
            statement_read(span_of(cases[i].database), span_of(cases[i].sql));
        if (statement.kind != cases[i].kind ||
            statement_names(&statement, &(struct watched){"app", .table = "shop"}) !=
                cases[i].names)
            fail_msg("%s", cases[i].sql);
    }
}

GROUP(binlog, cmocka_unit_test(a_transaction_counts_only_once_it_has_ended),
      cmocka_unit_test(the_journal_gives_pages_of_whole_records_and_says_what_it_has_forgotten),
      cmocka_unit_test(an_offset_goes_on_past_four_gibibytes),
      cmocka_unit_test(what_makes_no_sense_is_a_gap),
      cmocka_unit_test(a_wrong_checksum_or_another_file_ends_the_stream),
      cmocka_unit_test(a_statement_reaches_the_tables_that_it_names_or_any))
