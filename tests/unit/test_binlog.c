#include "events.h"
#include "unit.h"
#include "version_names.h"

#include <zlib.h>
#include <zstd.h>

enum {
    T,
    U,
    T_BY_I
};

struct scene {
    struct entities *entities;
    struct decoder *decoder;
    struct page page;
    struct buf text;
};

/* Table t has id, i and the JSON j, which are published, and views. Table u has only a BIGINT. */
#define T_COLUMNS "\4\1\1\1\365\1\1"
#define U_NAMES "\2db\0\1u\0"
#define P_NAMES "\2db\0\1p\0"

static struct scene set_up(void)
{
    static const char *columns[] = {"i", "id", "j"};
    static struct config config = {
        .entities =
            {{.name = "t", .table = "t", .source = config.entities, .columns = {columns, 3}},
             {.name = "u", .table = "u", .source = config.entities + U},
             {"list", KIND_LIST, .table = "t", .source = config.entities, .columns = {columns, 3},
              .by = {columns, 1}}},
        .entity_count = 3,
        .source_count = 2};
    struct entities *entities = entities_new(&config);
    assert_true(entity_adopt(&entities->items[T],
                             SPAN("[{},[\"id\",\"tinyint\",\"PRI\"],[\"i\",\"tinyint\"],"
                                  "[\"views\",\"tinyint\"],[\"j\",\"json\"]]"),
                             &(struct error){0}));
    assert_true(entity_adopt(&entities->items[U], SPAN("[{},[\"id\",\"bigint\",\"PRI\"]]"),
                             &(struct error){0}));
    return (struct scene){entities, .decoder = events_start(entities)};
}

static void tear_down(struct scene *scene)
{
    invalidations_free(&scene->page.invalidations);
    buf_free(&scene->text);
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
    assert_true(events_send(decoder, TABLE_MAP, SPAN(EVENTS_TABLE U_NAMES), SPAN("\1\10\0")));
    assert_true(events_send(decoder, INSERTED, SPAN(EVENTS_TABLE "\1\1"), buf_span(&rows)));
    buf_free(&rows);
}

static int64_t commit(struct decoder *decoder)
{
    assert_true(events_send(decoder, XID, SPAN("12345678"), SPAN("")));
    return decoder->journal->end;
}

/* Reads a page, and describes it as in "t 1 2, list flush". */
static const char *read_from(struct scene *scene, int64_t from)
{
    const struct journal *journal = scene->decoder->journal;
    struct invalidations *all = &scene->page.invalidations;
    struct buf *text = &scene->text;
    invalidations_free(all);
    buf_clear(text);
    scene->page.from = journal_position(journal, from);
    decoder_read(scene->decoder, journal_position(journal, journal->end), &scene->page);
    for (size_t i = 0; i < scene->entities->count; i++) {
        const struct invalidation *share = invalidations_of(all, i);
        if (share->cause || share->count)
            buf_printf(text, "%s%s%s", text->length ? ", " : "",
                       scene->entities->items[i].config->name, share->cause ? " flush" : "");
        for (const char *id = NULL; (id = invalidations_next_id(share, id));) {
            buf_add(text, SPAN(" "));
            add_readable_id(text, scene->entities->items[i].table, id);
        }
    }
    return all->cause ? "everything" : buf_text(text);
}

/* Commits one rows event. `map` is what follows the table's id in the table map. */
static const char *change(struct scene *scene, struct span map, uint8_t type, struct span rows)
{
    int64_t before = scene->decoder->journal->end;
    assert_true(events_send_query(scene->decoder, SPAN("BEGIN")));
    assert_true(events_send(scene->decoder, TABLE_MAP, SPAN(EVENTS_TABLE), map));
    assert_true(events_send(scene->decoder, type, SPAN(EVENTS_TABLE), rows));
    commit(scene->decoder);
    return read_from(scene, before);
}

static const char *run(struct scene *scene, const char *sql)
{
    int64_t before = scene->decoder->journal->end;
    assert_true(events_send_query(scene->decoder, span_of(sql)));
    return read_from(scene, before);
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
    assert_string_equal(read_from(&scene, before), "u 8");
    tear_down(&scene);
}

TEST(the_journal_gives_pages_of_whole_transactions_and_a_flood_flushes_only_its_entity)
{
    struct scene scene = set_up();
    int64_t start = scene.decoder->journal->end;
    int64_t ends[2000];
    change(&scene, SPAN(EVENTS_NAMES T_COLUMNS), INSERTED,
           SPAN("\4\17"
                "\10\1\2\0"));
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        begin_inserting(scene.decoder, UINT64_C(1000000000000000000) + 600 * i, 600);
        ends[i] = commit(scene.decoder);
    }
    assert_in_range(scene.decoder->journal->bytes, JOURNAL_MAX_BYTES / 2, JOURNAL_MAX_BYTES);
    assert_string_equal(read_from(&scene, start), "t 1, u flush, list v2");
    assert_int_equal(scene.page.to.number, ends[1999]);
    assert_string_equal(read_from(&scene, ends[1000]), "u flush");
    assert_contains(read_from(&scene, ends[1900]), "u 1000000000001140600 ");
    assert_int_equal(scene.page.to.number, ends[1902]);
    assert_int_equal(invalidations_of(&scene.page.invalidations, U)->count, 1200);
    tear_down(&scene);
}

/* A row is a bitmap of its NULLs, and then its other values. */
TEST(an_update_invalidates_nothing_only_if_it_is_certain_to_keep_what_is_used)
{
    const struct {
        struct span map;
        uint8_t type;
        struct span rows;
        const char *wanted;
    } cases[] = {
        // clang-format off
        {SPAN(EVENTS_NAMES T_COLUMNS), UPDATED, SPAN("\4\17\17" "\10\1\2\0" "\10\1\2\1"), ""},
        {SPAN(EVENTS_NAMES T_COLUMNS), UPDATED, SPAN("\4\17\17" "\10\1\2\0" "\10\1\3\0"), "t 1, list v2 v3"},
        {SPAN(EVENTS_NAMES T_COLUMNS), UPDATED, SPAN("\4\17\17" "\10\1\2\0" "\12\1\0"), "t 1, list v2"},
        /* Minimal images: the key, and then views, i, or i as NULL. */
        {SPAN(EVENTS_NAMES T_COLUMNS), UPDATED, SPAN("\4\1\4" "\0\1" "\0\1"), ""},
        {SPAN(EVENTS_NAMES T_COLUMNS), UPDATED, SPAN("\4\1\2" "\0\1" "\0\2"), "t 1, list flush"},
        {SPAN(EVENTS_NAMES T_COLUMNS), UPDATED, SPAN("\4\1\2" "\0\1" "\1"), "t 1, list flush"},
        /* The same bytes in j, as a document and as a patch. */
        {SPAN(EVENTS_NAMES T_COLUMNS), PARTIAL_UPDATE, SPAN("\2\0\4\17\17" "\0\1\2\0\1j" "\1\0" "\0\1\2\1\1j"), ""},
        {SPAN(EVENTS_NAMES T_COLUMNS), PARTIAL_UPDATE, SPAN("\2\0\4\17\17" "\0\1\2\0\1j" "\1\1" "\0\1\2\1\1j"), "t 1, list v2"},
        /* The table has one more column than its description, or views has another type. */
        {SPAN(EVENTS_NAMES "\5\1\1\1\365\1\1\1"), UPDATED, SPAN("\5\37\37" "\30\1\2\0" "\30\1\2\1"), "t flush, list flush"},
        {SPAN(EVENTS_NAMES "\4\1\1\2\365\1\1"), UPDATED, SPAN("\4\17\17" "\10\1\2\0\0" "\10\1\2\1\0"), "t 1, list v2"},
        // clang-format on
    };
    struct scene scene = set_up();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(change(&scene, cases[i].map, cases[i].type, cases[i].rows),
                            cases[i].wanted);
    tear_down(&scene);
}

TEST(a_cascade_knows_only_the_foreign_key)
{
    struct scene scene = set_up();
    struct span map = SPAN(P_NAMES "\1\1\0");
    assert_string_equal(change(&scene, map, INSERTED, SPAN("\1\1\0\3")), "");
    assert_string_equal(change(&scene, map, DELETED, SPAN("\1\1\0\3")), "t flush, list v3");
    assert_string_equal(change(&scene, map, UPDATED, SPAN("\1\1\1\0\3\0\3")), "");
    assert_string_equal(change(&scene, map, UPDATED, SPAN("\1\1\1\0\3\0\4")),
                        "t flush, list v3 v4");
    assert_string_equal(change(&scene, SPAN(P_NAMES "\2\1\1\0"), DELETED, SPAN("\2\3\0\3\4")),
                        "t flush, list flush");
    events_set_subjects(scene.decoder, "i", RULE_SET);
    assert_string_equal(change(&scene, map, DELETED, SPAN("\1\1\0\3")), "t flush, list v3");
    assert_string_equal(change(&scene, map, UPDATED, SPAN("\1\1\1\0\3\0\4")), "t flush, list v3");
    events_set_subjects(scene.decoder, "id", RULE_CASCADE);
    assert_string_equal(change(&scene, map, DELETED, SPAN("\1\1\0\3")), "t 3, list flush");
    tear_down(&scene);
}

TEST(a_table_is_flushed_in_every_page_from_its_ddl_until_it_has_been_examined)
{
    struct scene scene = set_up();
    assert_string_equal(run(&scene, "TRUNCATE p"), "");
    assert_string_equal(run(&scene, "TRUNCATE u"), "u flush");
    assert_string_equal(run(&scene, "ALTER TABLE p FORCE"), "t flush, list flush");
    int64_t altered = scene.decoder->journal->end;
    assert_string_equal(run(&scene, "FLUSH TABLES"), "t flush, list flush");
    events_set_subjects(scene.decoder, "i", RULE_CASCADE);
    assert_string_equal(read_from(&scene, altered), "t flush, list flush");
    assert_string_equal(run(&scene, "FLUSH TABLES"), "");
    tear_down(&scene);
}

/* Appends a transaction with one row of a BLOB that is too large to keep. */
static void add_large_transaction(struct buf *out, struct span names)
{
    struct buf body = {0};
    events_add(out, 0, QUERY, SPAN("\0\0\0\0\0\0\0\0\0\0\0\0\0\0"), SPAN("BEGIN"));
    buf_add(&body, names);
    buf_add(&body, SPAN("\1\374\1\4"));
    events_add(out, 0, TABLE_MAP, SPAN(EVENTS_TABLE), buf_span(&body));
    buf_clear(&body);
    events_add_number(&body, 2 * EVENT_MAX_BYTES, 4);
    memset(buf_reserve(&body, 2 * EVENT_MAX_BYTES), 'x', 2 * EVENT_MAX_BYTES);
    body.length += 2 * EVENT_MAX_BYTES;
    events_add(out, 0, INSERTED, SPAN(EVENTS_TABLE "\1\1\0"), buf_span(&body));
    events_add(out, 0, XID, SPAN("12345678"), SPAN(""));
    buf_free(&body);
}

TEST(a_large_row_in_a_compressed_transaction_flushes_only_its_own_table)
{
    struct scene scene = set_up();
    for (int is_served = 0; is_served < 2; is_served++) {
        int64_t before = scene.decoder->journal->end;
        struct buf events = {0};
        char packed[1 << 14];
        add_large_transaction(&events, is_served ? SPAN(U_NAMES) : SPAN("\2db\0\1x\0"));
        size_t length = ZSTD_compress(packed, sizeof packed, events.data, events.length, 1);
        buf_clear(&events);
        events_add(&events, before, PAYLOAD, SPAN("\2\1\0\0"), (struct span){packed, length});
        assert_true(events_send_pieces(scene.decoder, buf_span(&events), 7));
        assert_string_equal(read_from(&scene, before), is_served ? "u flush" : "");
        assert_int_equal(scene.page.to.number, before + (int64_t)events.length);
        buf_free(&events);
    }
    tear_down(&scene);
}

TEST(an_event_may_be_split_anywhere_even_in_its_checksum)
{
    for (size_t size = 1; size < 80; size++) {
        struct scene scene = set_up();
        struct buf event = {0};
        int64_t before = scene.decoder->journal->end;
        assert_true(events_send(scene.decoder, FORMAT, SPAN("\1sum."), SPAN("")));
        events_add(&event, scene.decoder->at, QUERY, SPAN("\0\0\0\0\0\0\0\0\2\0\0\0\0db\0"),
                   SPAN("TRUNCATE /* a comment that is long enough for pieces */ usum."));
        event.length -= 4;
        events_add_number(&event, crc32_z(0, (const Bytef *)event.data, event.length), 4);
        assert_true(events_send_pieces(scene.decoder, buf_span(&event), size));
        assert_string_equal(read_from(&scene, before), "u flush");
        event.data[70]++;
        assert_false(events_send_pieces(scene.decoder, buf_span(&event), size));
        buf_free(&event);
        tear_down(&scene);
    }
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

TEST(what_makes_no_sense_flushes)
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
        const char *page = read_from(&scene, before);
        assert_true(!strcmp(page, "everything") || !strcmp(page, "u flush"));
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

/* Returns "all", "shop" or "none": what the statement flushes, if app.shop is served. */
static const char *reach_of(const char *database, const char *sql)
{
    struct statement statement = statement_read(span_of(database), span_of(sql));
    uint64_t hash = subject_hash(SPAN("app"), SPAN("shop"));
    bool names = statement.is_vague &&
                 statement_may_name(&statement, &(struct watched){"app", .table = "shop"});
    for (size_t at = 0; at < statement.tables.length; at += sizeof hash)
        names |= !memcmp(statement.tables.data + at, &hash, sizeof hash);
    buf_free(&statement.tables);
    return statement.kind == STATEMENT_ANYTHING ? "all" : names ? "shop" : "none";
}

TEST(a_statement_flushes_what_it_can_reach)
{
    static const struct {
        const char *reach;
        const char *database;
        const char *sql;
    } cases[] = {
        // clang-format off
        {"shop", "app", "truncate Shop"},
        {"none", "app", "TRUNCATE shop_2"},
        {"none", "other", "TRUNCATE shop"},
        {"none", "app", "TRUNCATE other.shop"},
        {"none", "app", "TRUNCATE TABLE `other` . \"shop\""},
        {"shop", "app", "TRUNCATE TABLE .shop"},
        {"shop", "app", "TRUNCATE TABLE.`shop`"},
        {"shop", "app", "TRUNCATE [shop]"},
        {"shop", "app", "TRUNCATE /*!50000shop*/"},
        {"shop", "app", "TRUNCATE /*M! other. */ shop"},
        {"shop", "app", "TRUNCATE /* 99999 /* a */ other. */ shop"},
        {"shop", "other", "/* x */ -- y\n# z\nRENAME TABLE a TO `app`.`shop`"},
        {"shop", "other", "RENAME TABLE a TO b, app.shop TO c"},
        {"shop", "app", "RENAME TABLE a WAIT 1e0TO shop"},
        {"shop", "app", "DROP TABLE IF EXISTS `a`,`shop` /* generated by server */"},
        {"shop", "app", "/*!50100 ALTER*/ TABLE a EXCHANGE PARTITION p WITH TABLE shop"},
        {"shop", "app", "ALTER TABLE a ADD b INT DEFAULT (')'), RENAME = shop"},
        {"shop", "app", "ALTER TABLE a COMMENT '\\', RENAME shop"},
        {"none", "app", "ALTER TABLE a ADD shop INT, ADD FOREIGN KEY (b, shop) REFERENCES shop (a, b)"},
        {"shop", "app", "SET STATEMENT lock_wait_timeout = 1 FOR ALTER TABLE shop FORCE"},
        {"shop", "app", "CREATE UNIQUE INDEX a ON shop (b)"},
        {"none", "app", "CREATE INDEX shop ON a (shop)"},
        {"shop", "app", "OPTIMIZE TABLE a, shop"},
        {"shop", "other", "DROP DATABASE app"},
        {"none", "other", "DROP DATABASE other"},
        {"none", "app", "CREATE DATABASE shop"},
        {"none", "app", "CREATE TABLE backup LIKE shop"},
        {"none", "app", "CREATE TABLE backup (LIKE shop)"},
        {"shop", "app", "CREATE OR REPLACE TABLE shop LIKE backup"},
        {"none", "app", "CREATE TABLE a (shop INT COMMENT '茶' REFERENCES shop (id))"},
        {"none", "app", "CREATE OR REPLACE ALGORITHM=UNDEFINED DEFINER=`a`@`b` VIEW v AS SELECT '茶' FROM a, shop"},
        {"none", "app", "CREATE DEFINER=`a`@`b` TRIGGER t AFTER INSERT ON shop FOR EACH ROW DO 0"},
        {"none", "app", "CREATE TABLE a (selected INT)"},
        {"all", "app", "CREATE TABLE a SELECT f()"},
        {"all", "app", "CREATE /*M! VIEW */ TABLE a SELECT f()"},
        {"none", "app", "CREATE TABLE a (`select` ENUM('it''s', 'select') /* select */)"},
        {"all", "app", "CREATE TABLE a (b INT DEFAULT (1--1)) SELECT f()"},
        {"all", "app", "CREATE TABLE a (b CHAR DEFAULT '\\') SELECT f()"},
        {"all", "app", "CREATE TABLE `\x81\x60` SELECT f()"}, /* in GBK */
        {"all", "app", "CREATE TABLE a AS VALUES (f())"},
        {"none", "app", "CREATE TABLE a (b INT) PARTITION BY LIST (b) (PARTITION c VALUES IN (1))"},
        {"none", "app", "CREATE TABLE v2shop (b INT COMMENT '\\n')"},

        {"none", "", "INSERT INTO mysql.rds_heartbeat2(id, value) values (1,17) ON DUPLICATE KEY UPDATE value = 17"},
        {"none", "mysql", "SET STATEMENT max_statement_time=60 FOR INSERT INTO rds_sysinfo(name, value) values ('a(','b')"},
        {"none", "app", "DELETE FROM `mysql`.`rds_sysinfo` where name IN ('innodb_txn_key')"},
        {"none", "app", "DELETE FROM mysql.rds_monitor"},
        {"none", "app", "UPDATE mysql.a SET b = UNIX_TIMESTAMP(NOW())"},
        {"all", "app", "UPDATE mysql.a SET b = NOW ()"},
        {"all", "app", "UPDATE mysql.a SET b = f()"},
        {"all", "app", "UPDATE mysql.a SET b = `f` /* */ ()"},
        {"all", "app", "UPDATE mysql.a SET b = app.round(1)"},
        {"all", "app", "UPDATE mysql.a SET b = 茶()"},
        {"all", "app", "UPDATE mysql.a SET b = '\\', c = f() -- '"},
        {"all", "app", "UPDATE mysql.a SET b = 2*/*'*/f()/*'*/"},
        {"all", "app", "UPDATE mysql.a SET b = (SELECT c FROM v)"},
        {"all", "app", "UPDATE mysql.a, shop SET b = 1"},
        {"all", "app", "DELETE FROM mysql.a, shop USING mysql.a, shop"},
        {"all", "app", "DELETE mysql.a FROM mysql.a, v"},
        {"all", "app", "INSERT INTO mysql.a TABLE v"},
        {"all", "mysql", "INSERT INTO app.a VALUES (1)"},
        {"all", "app", "INSERT INTO MySQL.a VALUES (1)"},
        {"all", "app", "INSERT INTO mysql VALUES (1)"},
        {"all", "app", "SET STATEMENT a = 'FOR DROP' FOR UPDATE a SET b = 1"},
        {"all", "app", "ANALYZE UPDATE a SET b = 1"},
        {"none", "app", "ROLLBACK TO `茶`"},
        {"all", "app", "/* never closed"},
        {"all", "", ""},
        // clang-format on
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (strcmp(reach_of(cases[i].database, cases[i].sql), cases[i].reach) != 0)
            fail_msg("%s reaches %s", cases[i].sql, reach_of(cases[i].database, cases[i].sql));
}

GROUP(binlog, cmocka_unit_test(a_transaction_counts_only_once_it_has_ended),
      cmocka_unit_test(
          the_journal_gives_pages_of_whole_transactions_and_a_flood_flushes_only_its_entity),
      cmocka_unit_test(an_update_invalidates_nothing_only_if_it_is_certain_to_keep_what_is_used),
      cmocka_unit_test(a_cascade_knows_only_the_foreign_key),
      cmocka_unit_test(a_table_is_flushed_in_every_page_from_its_ddl_until_it_has_been_examined),
      cmocka_unit_test(a_large_row_in_a_compressed_transaction_flushes_only_its_own_table),
      cmocka_unit_test(an_event_may_be_split_anywhere_even_in_its_checksum),
      cmocka_unit_test(an_offset_goes_on_past_four_gibibytes),
      cmocka_unit_test(what_makes_no_sense_flushes),
      cmocka_unit_test(a_wrong_checksum_or_another_file_ends_the_stream),
      cmocka_unit_test(a_statement_flushes_what_it_can_reach))
