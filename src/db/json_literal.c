#include "db/json_literal.h"

#include "base/json.h"
#include "base/json_scan.h"
#include "entity/document.h"
#include "entity/number.h"

static bool is_64_bit_integer(struct span number)
{
    uint64_t most = span_take(&number, SPAN("-")) ? (uint64_t)INT64_MAX + 1 : UINT64_MAX;
    return span_to_unsigned(number, most, &(uint64_t){0});
}

static bool is_unfit(struct span number)
{
    return !is_64_bit_integer(number) && !number_fits_real(number, false);
}

struct span json_literal_find_unfit(struct span document)
{
    return document_find_number(document, is_unfit);
}

/*
 * MySQL's JSON parser does not round correctly: it reads 0.12088995980580641 as 0.1208899598058064,
 * and misreads about one such number in twelve. Its SQL parser is exact, so add_built writes such
 * numbers as SQL literals.
 */
static bool may_be_misread(struct span number)
{
    return !is_64_bit_integer(number) && !number_is_short(number);
}

static void add_built(struct buf *sql, struct span value)
{
    bool is_object = value.data[0] == '{';
    if (!document_find_number(value, may_be_misread).length) {
        buf_add(sql, SPAN("CAST("));
        match_add_text(sql, value);
        buf_add(sql, SPAN(" AS JSON)"));
    } else if (!is_object && value.data[0] != '[') {
        bool has_exponent = span_has(value, SPAN("e")) || span_has(value, SPAN("E"));
        buf_printf(sql, "CAST(%.*s%s AS JSON)", SPAN_FORMAT(value), has_exponent ? "" : "e0");
    } else {
        struct json_scan scan =
            (is_object ? json_scan_object : json_scan_array)(value, JSON_MAX_DEPTH);
        struct buf name = {0};
        buf_add(sql, is_object ? SPAN("JSON_OBJECT") : SPAN("JSON_ARRAY"));
        for (const char *before = "("; json_scan_next(&scan); before = ",") {
            buf_add(sql, span_of(before));
            if (is_object) {
                buf_clear(&name);
                json_unquote(&name, scan.name);
                match_add_text(sql, buf_span(&name));
                buf_add(sql, SPAN(","));
            }
            add_built(sql, scan.value);
        }
        buf_add(sql, SPAN(")"));
        buf_free(&name);
    }
}

void json_literal_add(struct match *match, struct span document, bool is_mariadb)
{
    if (!is_mariadb && document_find_number(document, may_be_misread).length) {
        add_built(&match->sql, document);
        return;
    }
    buf_add(&match->sql, SPAN("CONVERT(? USING utf8mb4)"));
    match_bind(match, (struct db_value){DB_TEXT, .text = document});
}
