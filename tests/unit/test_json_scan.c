#include "unit.h"

#include "base/json.h"
#include "base/json_scan.h"

TEST(members_are_found_as_they_are_written)
{
    struct json_scan scan = json_scan_object(
        SPAN(" { \"a\" : [1, {\"b\": \"}\"}] ,\"n\":18446744073709551616.10}\n"), 3);
    assert_true(json_scan_next(&scan) && span_equals(scan.name, SPAN("\"a\"")));
    assert_true(span_equals(scan.value, SPAN("[1, {\"b\": \"}\"}]")));
    assert_true(json_scan_next(&scan) && span_equals(scan.value, SPAN("18446744073709551616.10")));
    assert_false(json_scan_next(&scan));
    assert_null(scan.problem);
}

TEST(only_strict_json_passes)
{
    const char *const good[] = {
        "-0", "1E+2", "[]", "{}", "\"\\ud83c\\udf5c\"", "\"\xf4\x8f\xbf\xbf\""};
    const char *const bad[] = {"",
                               "01",
                               "1.",
                               ".5",
                               "+1",
                               "1e",
                               "NaN",
                               "tru",
                               "[1,]",
                               "{\"a\"}",
                               "{,}",
                               "[[[]]]",
                               "\"\\x\"",
                               "\"\\udf5c\"",
                               "\"\\u12\"",
                               "\"\t\"",
                               "\"\xc0\x80\"",
                               "\"\xed\xa0\x80\"",
                               "\"\xf4\x90\x80\x80\"",
                               "\"\xe4\xb8\"",
                               "1 1"};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        assert_true(json_scan_is_value(span_of(good[i]), 2));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(json_scan_is_value(span_of(bad[i]), 2));
}

TEST(a_message_that_is_not_utf8_still_makes_valid_json)
{
    struct buf out = {0};
    json_quote(&out, SPAN("a\xe4\xb8/\n"));
    assert_string_equal(buf_text(&out), "\"a\uFFFD\uFFFD/\\n\"");
    buf_free(&out);
}

GROUP(json_scan, cmocka_unit_test(members_are_found_as_they_are_written),
      cmocka_unit_test(only_strict_json_passes),
      cmocka_unit_test(a_message_that_is_not_utf8_still_makes_valid_json))
