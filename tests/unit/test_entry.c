#include "unit.h"

#include "entity/entry.h"
#include "hmdp/entity/java_entry.h"

#include <time.h>

static void expect(const char *value, bool is_hot, enum entry_state state, int64_t expires_at,
                   const char *row)
{
    const char *published[] = {"店名", "create_time", "data"};
    struct entity_config config = {
        .table = "t", .dialect = DIALECT_HMDP, .columns = {published, COUNT_OF(published)}};
    struct error error;
    struct table *table = table_new(&config,
                                    SPAN("[{},[\"id\",\"bigint\",\"PRI\"],[\"店名\",\"text\"],"
                                         "[\"secret\",\"text\"],[\"create_time\",\"timestamp\"],"
                                         "[\"data\",\"json\"]]"),
                                    &error);
    struct entry entry = {0};
    setenv("TZ", "CST-8", true);
    tzset();
    entry_read(&entry, table, "7", span_of(value), is_hot, (struct epoch){0});
    assert_int_equal(entry.state, state);
    if (entry_is_hit(&entry))
        assert_int_equal(entry.expires_at, expires_at);
    if (row)
        assert_string_equal(buf_text(&entry.row), row);
    buf_free(&entry.row);
    table_free(table);
}

TEST(a_row_is_put_in_order_and_cut_to_the_published_columns)
{
    expect("{ \"createTime\": 1640167839000, \"secret\": \"s\", \"\\u5e97名\": \"a\", \"id\": 7,"
           "\"other\": 1 }",
           false, ENTRY_ROW, 0, "{\"id\":7,\"店名\":\"a\",\"createTime\":\"2021-12-22T18:10:39\"}");
    expect("{\"id\":7,\"店名\":null}", false, ENTRY_ROW, 0, "{\"id\":7}");
}

TEST(a_row_with_a_column_named_data_is_not_a_wrapper)
{
    const char *row = "{\"id\":7,\"data\":{\"id\":7,\"n\":123456789012345678901234567890}}";
    expect(row, false, ENTRY_ROW, 0, row);
}

TEST(every_encoding_of_the_expiry_is_read)
{
    static const char *const values[] = {
        "{\"expireTime\":1640167839000}",
        "{\"expire_time\":1640167839}",
        "{\"expireTime\":\"2021-12-22T18:10:39\"}",
        "{\"expireTime\":\"2021-12-22 18:10:39.000123\"}",
        "{\"expireTime\":\"2021-12-22T10:10:39Z\",\"data\":null}",
        "{\"expireTime\":\"2021-12-22T04:40:39-05:30\"}",
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        expect(values[i], true, ENTRY_NO_ROW, 1640167839000, NULL);
    expect("{\"data\":{\"id\":7},\"expireTime\":0}", false, ENTRY_ROW, 1, "{\"id\":7}");
    expect("{\"expireTime\":\"2021-02-30T00:00:00\"}", true, ENTRY_DAMAGED, 0, NULL);
}

TEST(negative_entries_and_invalidated_flags_are_told_apart)
{
    expect("", false, ENTRY_NO_ROW, 0, NULL);
    expect("{\"revoked\":true}", true, ENTRY_INVALIDATED, 0, NULL);
    expect("{\"revoked\":true,\"id\":7}", true, ENTRY_INVALIDATED, 0, NULL);
    expect("{\"revoked\":true,\"id\":7}", false, ENTRY_ROW, 0, "{\"id\":7}");
    expect("{\"expireTime\":5,\"data\":{\"id\":7},\"revoked\":true}", true, ENTRY_INVALIDATED, 0,
           NULL);
}

/* Stores a row in epoch 5, or as Java would, and reads it in `epoch`. */
static enum entry_state read_in(int64_t dialect, bool is_javas, struct epoch epoch)
{
    struct entity_config config = {.table = "t", .dialect = dialect};
    struct table *table =
        table_new(&config, SPAN("[{},[\"id\",\"int\",\"PRI\"]]"), &(struct error){0});
    struct entry entry = {0};
    struct buf value = {0};
    buf_add(&entry.row, SPAN("{\"id\":7}"));
    entry_write(&value, table, "7", &entry, 5);
    if (dialect == DIALECT_HMDP && !is_javas)
        buf_add(&value, span_of(java_entry_trailer(5).text));
    entry_read(&entry, table, "7", buf_span(&value), false, epoch);
    assert_int_equal(entry.lacks_epoch, is_javas);
    buf_free(&value);
    buf_free(&entry.row);
    table_free(table);
    return entry.state;
}

TEST(an_entry_counts_only_in_its_epoch_and_javas_only_after_the_scan)
{
    for (int64_t dialect = DIALECT_STANDARD; dialect <= DIALECT_HMDP; dialect++) {
        assert_int_equal(read_in(dialect, false, (struct epoch){5, true}), ENTRY_ROW);
        assert_int_equal(read_in(dialect, false, (struct epoch){6, false}), ENTRY_INVALIDATED);
    }
    assert_int_equal(read_in(DIALECT_HMDP, true, (struct epoch){6, true}), ENTRY_INVALIDATED);
    assert_int_equal(read_in(DIALECT_HMDP, true, (struct epoch){6, false}), ENTRY_ROW);
}

GROUP(entry, cmocka_unit_test(an_entry_counts_only_in_its_epoch_and_javas_only_after_the_scan),
      cmocka_unit_test(a_row_is_put_in_order_and_cut_to_the_published_columns),
      cmocka_unit_test(a_row_with_a_column_named_data_is_not_a_wrapper),
      cmocka_unit_test(every_encoding_of_the_expiry_is_read),
      cmocka_unit_test(negative_entries_and_invalidated_flags_are_told_apart))
