#include "unit.h"

#include "entity/datetime.h"
#include "entity/document.h"
#include "entity/number.h"

TEST(equal_numbers_get_one_encoding)
{
    static const char *const cases[][2] = {{"1.50e2", "150"},
                                           {"-0.0", "0"},
                                           {"1e-7", "0.0000001"},
                                           {"0e999999999999", "0"},
                                           {"-12.340", "-12.34"},
                                           {"0.001E+3", "1"},
                                           {"1e21", "1000000000000000000000"},
                                           {"1e401", NULL},
                                           {"1e-99999999999", NULL},
                                           {"01", NULL},
                                           {"", NULL}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf plain = {0};
        assert_int_equal(number_add_plain(&plain, span_of(cases[i][0])), cases[i][1] != NULL);
        assert_string_equal(buf_text(&plain), cases[i][1] ? cases[i][1] : "");
        buf_free(&plain);
    }
}

TEST(whether_javascript_keeps_a_number_goes_by_its_value)
{
    static const char *const kept[] = {"19.99",
                                       "12.500000000000000000",
                                       "9007199254740992",
                                       "-9007199254740994",
                                       "1790000000000000000",
                                       "0.30000000000000004"};
    static const char *const changed[] = {"9007199254740993", "1790000000000000123",
                                          "9223372036854775808", "0.10000000000000001",
                                          "999999999999999.99"};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        assert_true(number_survives_javascript(span_of(kept[i])));
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        assert_false(number_survives_javascript(span_of(changed[i])));
}

TEST(a_real_takes_any_encoding_of_a_value_that_it_holds)
{
    static const char *const doubles[] = {"0.1", "0.10000000000000001", "5e-324",
                                          "5.684341886080802e-14", "1e23"};
    for (size_t i = 0; i < COUNT_OF(doubles); i++)
        assert_true(number_fits_real(span_of(doubles[i]), false));
    assert_true(number_fits_real(SPAN("0.30000001192092896"), true));
    assert_false(number_fits_real(SPAN("0.30000002"), true));
    assert_false(number_fits_real(SPAN("9007199254740993"), false));
    assert_false(number_fits_real(SPAN("1e-400"), false));
}

TEST(a_timestamp_gets_the_offset_that_its_zone_had)
{
    static const char *const cases[][2] = {
        {"2021-12-22 18:10:39.50@1640167839.50", "2021-12-22T18:10:39.50+08:00"},
        {"2021-12-22 06:40:39@1640167839", "2021-12-22T06:40:39-03:30"},
        {"1969-12-31 19:00:01@1", "1969-12-31T19:00:01-05:00"},
        {"1970-12-31 23:15:30@31536000", "1971-01-01T00:00:00+00:00"},
        {"0000-00-00 00:00:00.0@0", "0000-00-00T00:00:00.0"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf text = {0};
        assert_true(datetime_add_zoned(&text, span_of(cases[i][0])));
        assert_string_equal(buf_text(&text), cases[i][1]);
        buf_free(&text);
    }
    int64_t micros = 0;
    assert_true(datetime_parse_instant(SPAN("2021-12-22T18:10:39.000001+08:00"), &micros));
    assert_int_equal(micros, 1640167839000001);
    assert_false(datetime_parse_instant(SPAN("2021-12-22T18:10:39"), &micros));
}

TEST(a_document_is_unchanged_only_if_every_value_is)
{
    const struct span stored =
        SPAN("{\"b\": [1.0, 1790000000000000123], \"\\u0061\": \"\\u00e9\"}");
    static const char *const cases[][2] = {
        {"{\"a\":\"é\",\"b\":[1,\"1790000000000000123\"]}", NULL},
        {"{\"a\":\"é\",\"b\":[1,1790000000000000123]}", NULL},
        {"{\"a\":\"é\",\"b\":[1,1790000000000000000]}",
         "{\"a\":\"\\u00e9\",\"b\":[1.0,1790000000000000000]}"},
        {"{\"b\":[\"1790000000000000123\",\"1\"]}", "{\"b\":[1790000000000000123,\"1\"]}"},
        {"{\"a\":\"é\",\"b\":[1]}", "{\"a\":\"\\u00e9\",\"b\":[1.0]}"},
        {"{\"1790000000000000123\":[{\"c\":\"1790000000000000123\"},[]]}",
         "{\"1790000000000000123\":[{\"c\":1790000000000000123},[]]}"},
        {"[]", "[]"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf out = {0};
        assert_int_equal(document_reconcile(&out, span_of(cases[i][0]), stored, true),
                         !cases[i][1]);
        if (cases[i][1])
            assert_string_equal(buf_text(&out), cases[i][1]);
        buf_free(&out);
    }
}

TEST(only_the_numbers_of_a_document_get_quotes)
{
    struct buf out = {0};
    document_quote_numbers(&out, SPAN("{\"9007199254740993\\\\\": [true, \"\\\"9007199254740993\", "
                                      "1.50, -9007199254740993,1e999]}"));
    assert_string_equal(buf_text(&out),
                        "{\"9007199254740993\\\\\": [true, \"\\\"9007199254740993\", 1.50, "
                        "\"-9007199254740993\",\"1e999\"]}");
    buf_free(&out);
}

GROUP(values, cmocka_unit_test(only_the_numbers_of_a_document_get_quotes),
      cmocka_unit_test(equal_numbers_get_one_encoding),
      cmocka_unit_test(whether_javascript_keeps_a_number_goes_by_its_value),
      cmocka_unit_test(a_real_takes_any_encoding_of_a_value_that_it_holds),
      cmocka_unit_test(a_timestamp_gets_the_offset_that_its_zone_had),
      cmocka_unit_test(a_document_is_unchanged_only_if_every_value_is))
