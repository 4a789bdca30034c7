#include "requests.h"

#include "entity/row.h"
#include "http/compound.h"
#include "worker/misses.h"

/* Rows, without their closing brace, so that a test can go on with the relations. */
#define TEA "{\"id\":1,\"brandId\":7"
#define POT "{\"id\":2,\"brandId\":7"
#define CUP "{\"id\":3"

#define ACME "{\"id\":7}"
#define SKU11 "{\"id\":11}"
#define SKU12 "{\"id\":12}"
#define SKU13 "{\"id\":13}"
#define SKU14 "{\"id\":14}"
#define SKU15 "{\"id\":15}"
#define SKU21 "{\"id\":21}"

/* The trace of a list's miss, which takes the lock and then creates its version. */
#define LIST_MISS "MGET SET SET PEXPIRE MGET SELECT store"

#define DATA_AND_MORE(data) "{\"success\":true,\"data\":" data ",\"more\":true}"

/* Tea has five skus, which is two past the list's limit. The pot has one, and the cup has none. */
static void fill_shop(void)
{
    fake_mysql_set(product, "1", TEA "}");
    fake_mysql_set(product, "2", POT "}");
    fake_mysql_set(product, "3", CUP "}");
    fake_mysql_set(brand, "7", ACME);
    fake_mysql_set(skus, "1", SKU11 "\n" SKU12 "\n" SKU13 "\n" SKU14 "\n" SKU15);
    fake_mysql_set(skus, "2", SKU21);
}

static int status_of(UNUSED const char *body)
{
    return fake_fastcgi.status;
}

static bool is_in_response_cache(const char *query)
{
    struct response_url url = {SPAN("/"), span_of(query), SPAN("/")};
    return response_cache_get(world.worker.health->response_cache, &url, clock_steady(), local_room,
                              &world.worker.stored_response, &(struct cached_response){0});
}

#define assert_cache_status(expected)                                                              \
    assert_contains(buf_text(&fake_fastcgi.head), "Cache-Status: shopcache; " expected "\r\n")

TEST(a_list_is_an_array_that_says_whether_more_rows_follow)
{
    fill_shop();
    assert_string_equal(get(skus, "1", ""), DATA_AND_MORE("[" SKU11 "," SKU12 "," SKU13 "]"));
    assert_string_equal(get(skus, "2", ""), DATA("[" SKU21 "]"));
    assert_string_equal(get(skus, "3", ""), DATA("[]"));
    assert_int_equal(fake_mysql.selects, 3);
}

TEST(a_lookup_is_one_row_or_not_found)
{
    fake_mysql_set(barcode, "500", SKU11);
    fake_mysql_set(barcode, "501", SKU12 "\n" SKU13);
    assert_string_equal(get(barcode, "500", ""), DATA(SKU11));
    assert_string_equal(get(barcode, NULL, "id=501&id=502"), DATA("[" SKU12 ",null]"));
    expect_failure(get(barcode, "502", ""), 404, "not found");
    expect_failure(get(product, "9", "include=brand"), 404, "not found");
}

TEST(a_batch_keeps_its_order_and_has_null_for_an_absent_id)
{
    fill_shop();
    assert_string_equal(get(product, NULL, "id=3&id=9&id=1"), DATA("[" CUP "},null," TEA "}]"));
    assert_int_equal(fake_mysql.selects, 1);
    assert_string_equal(get(product, NULL, "id=9"), DATA("[null]"));
}

TEST(a_batch_of_lists_says_whether_any_has_more)
{
    fill_shop();
    assert_string_equal(get(skus, NULL, "id=2&id=3"), DATA("[[" SKU21 "],[]]"));
    assert_string_equal(get(skus, NULL, "id=1&id=3"),
                        DATA_AND_MORE("[[" SKU11 "," SKU12 "," SKU13 "],[]]"));
}

TEST(relations_nest_in_the_order_asked)
{
    fill_shop();
    fake_mysql_set(skus, "2", "{\"id\":21,\"productId\":1}\n{\"id\":22,\"productId\":3}");
    assert_string_equal(get(product, "2", "include=skus.product.brand,brand"),
                        DATA(POT ",\"skus\":["
                                 "{\"id\":21,\"productId\":1,\"product\":" TEA ",\"brand\":" ACME
                                 "}},"
                                 "{\"id\":22,\"productId\":3,\"product\":" CUP ",\"brand\":null}}"
                                 "],\"brand\":" ACME "}"));
}

TEST(a_null_column_is_not_looked_up)
{
    fill_shop();
    assert_string_equal(get(product, "3", "include=brand"), DATA(CUP ",\"brand\":null}"));
    assert_int_equal(fake_mysql.selects, 1);
}

TEST(a_part_that_is_asked_for_twice_is_read_once)
{
    fill_shop();
    assert_string_equal(get(product, NULL, "id=1&id=2&id=1&include=brand"),
                        DATA("[" TEA ",\"brand\":" ACME "}," POT ",\"brand\":" ACME "}," TEA
                             ",\"brand\":" ACME "}]"));
    assert_trace("MGET MGET SET MGET SET MGET SELECT store store MGET SET MGET SELECT store");
}

TEST(an_included_list_that_is_cut_short_has_a_more_field_beside_it)
{
    fill_shop();
    assert_string_equal(get(product, NULL, "id=1&id=2&id=3&include=skus"),
                        DATA("[" TEA ",\"skus\":[" SKU11 "," SKU12 "," SKU13
                             "],\"skusMore\":true}," POT ",\"skus\":[" SKU21 "]}," CUP
                             ",\"skus\":[]}]"));
}

TEST(pages_within_the_limit_come_from_the_cached_list)
{
    fill_shop();
    assert_string_equal(get(skus, "1", "size=2"), DATA_AND_MORE("[" SKU11 "," SKU12 "]"));
    assert_string_equal(get(skus, "1", "size=1&current=2"), DATA_AND_MORE("[" SKU12 "]"));
    assert_string_equal(get(skus, "1", "size=1&current=3"), DATA_AND_MORE("[" SKU13 "]"));
    assert_int_equal(fake_mysql.selects, 1);
}

TEST(a_list_that_is_cached_whole_serves_every_page)
{
    fake_mysql_set(skus, "1", SKU11 "\n" SKU12 "\n" SKU13);
    assert_string_equal(get(skus, "1", "size=1&current=2"), DATA_AND_MORE("[" SKU12 "]"));
    assert_string_equal(get(skus, "1", "size=1&current=3"), DATA("[" SKU13 "]"));
    assert_string_equal(get(skus, "1", "size=2&current=2"), DATA("[" SKU13 "]"));
    assert_string_equal(get(skus, "1", "size=2&current=9"), DATA("[]"));
    assert_int_equal(fake_mysql.selects, 1);
}

TEST(a_page_past_the_limit_is_an_entry_of_its_own)
{
    fill_shop();
    assert_string_equal(get(skus, "1", "size=2&current=2"), DATA_AND_MORE("[" SKU13 "," SKU14 "]"));
    assert_trace(LIST_MISS " " LIST_MISS);
    pass_time(MAX_AGE);
    assert_string_equal(get(skus, "1", "size=2&current=2"), DATA_AND_MORE("[" SKU13 "," SKU14 "]"));
    assert_trace("MGET MGET");

    start_request(skus, "1", "size=2&current=3&include=brand");
    fake_redis_deliver(world.worker.redis);
    turn_loop();
    assert_int_equal(fake_loaders.count, 1);
    assert_contains(CONTAINER_OF(fake_loaders.runs[0].job, struct miss, job)->id, ";current=3");
    assert_string_equal(finish_request(), DATA("[{\"id\":15,\"brand\":null}]"));
    assert_cache_status("fwd=miss; detail=loaded");
    assert_trace(LIST_MISS);
}

TEST(the_relations_of_a_page_past_the_limit_come_from_the_cache)
{
    fake_mysql_set(skus, "1", "{}\n{}\n{}\n{\"brandId\":7}");
    set_plain(brand, "7", ACME);
    assert_string_equal(get(skus, "1", "current=2&include=brand"),
                        DATA("[{\"brandId\":7,\"brand\":" ACME "}]"));
}

TEST(a_list_that_is_not_cached_is_read_only_as_far_as_the_page)
{
    fill_shop();
    sync_state_of(skus)->bypass = BYPASS_LIST_TRIGGERS;
    start_request(skus, "1", "size=1&current=3");
    turn_loop();
    assert_int_equal(fake_loaders.count, 1);
    assert_contains(CONTAINER_OF(fake_loaders.runs[0].job, struct miss, job)->id, ";current=3");
    assert_string_equal(finish_request(), DATA_AND_MORE("[" SKU13 "]"));
    assert_trace("SELECT");
}

TEST(a_small_page_of_a_list_that_is_too_large_is_still_served)
{
    struct buf rows = {0};
    buf_add(&rows, SPAN(SKU11 "\n"));
    buf_add(&rows, span_of(row_of_size(ROW_MAX_BYTES)));
    fake_mysql_set(skus, "1", buf_text(&rows));
    buf_free(&rows);
    expect_failure(get(skus, "1", ""), 503, "the result is larger than 4 MiB");
    assert_int_equal(fake_mysql.selects, 1);
    assert_string_equal(get(skus, "1", "size=1"), DATA_AND_MORE("[" SKU11 "]"));
    expect_failure(get(skus, "1", "size=2"), 503, "the result is larger than 4 MiB");
}

TEST(a_page_for_a_built_in_route_does_not_say_whether_more_follow)
{
    fill_shop();
    compound_respond_rows(new_request(skus, NULL, ""),
                          &(struct arguments){{SPAN("1")}, .current = 2, .size = 1});
    assert_string_equal(finish_request(), DATA("[" SKU12 "]"));
}

TEST(parts_may_arrive_in_any_order)
{
    fill_shop();
    get(product, "3", "");
    set_plain(product, "2", POT "}");
    assert_string_equal(get(product, NULL, "id=1&id=2&id=3"), DATA("[" TEA "}," POT "}," CUP "}]"));

    start_request(product, "2", "include=brand,skus");
    fake_redis_deliver(world.worker.redis);
    turn_loop();
    assert_int_equal(fake_loaders.count, 2);
    fake_loaders_run(1);
    turn_loop();
    assert_int_equal(fake_fastcgi.responses, 0);
    assert_string_equal(finish_request(), DATA(POT ",\"brand\":" ACME ",\"skus\":[" SKU21 "]}"));
}

TEST(local_copies_of_all_parts_respond_at_once)
{
    fill_shop();
    get(product, "1", "include=brand,skus");
    start_request(product, "1", "include=brand,skus");
    assert_int_equal(fake_fastcgi.responses, 1);
    assert_cache_status("hit; detail=local");
}

TEST(cache_status_names_the_worst_source_of_any_part)
{
    fill_shop();
    set_plain(brand, "7", ACME);
    get(product, "1", "include=brand");
    assert_cache_status("fwd=miss; detail=loaded");

    set_plain(product, "2", POT "}");
    get(product, "2", "include=brand");
    assert_cache_status("hit; detail=redis");

    set_hot(product, "3", TEA "}", 0);
    get(product, "3", "include=brand");
    assert_cache_status("hit; detail=stale");
}

TEST(one_possibly_stale_part_makes_the_response_possibly_stale)
{
    set_plain(product, "1", TEA "}");
    set_plain(brand, "7", ACME);
    open_breaker(BREAKER_MYSQL);
    sync_state_of(product)->followed_at -= MAX_LAG + 1;
    get(product, "1", "include=brand");
    assert_cache_status("fwd=stale; fwd-status=503; detail=redis");
}

TEST(a_failed_part_fails_the_response_once_the_other_parts_have_arrived)
{
    set_plain(product, "1", TEA "}");
    fake_mysql.fault = DB_OTHER;
    expect_failure(get(product, NULL, "id=2&id=1&include=brand"), 503, "the row could not be read");
    assert_trace("MGET MGET SET MGET SELECT unlock");

    open_breaker(BREAKER_MYSQL);
    sync_state_of(brand)->bypass = BYPASS_TRIGGERS;
    start_request(product, "1", "include=skus,brand");
    turn_loop();
    assert_int_equal(fake_fastcgi.responses, 0);
    expect_failure(finish_request(), 503, "the database is unavailable");
    assert_trace("MGET");

    /* A part that would come after the failure is not read. */
    expect_failure(get(product, "1", "include=brand,skus"), 503, "the database is unavailable");
    assert_trace("");
}

TEST(a_part_that_is_too_large_is_named_by_its_own_kind)
{
    fill_shop();
    fake_mysql_set(skus, "1", row_of_size(ROW_MAX_BYTES));
    expect_failure(get(product, "1", "include=skus"), 503, "the result is larger");
}

TEST(a_bad_request_reaches_no_backend)
{
    expect_failure(get(product, NULL, ""), 400, "the id is missing");
    expect_failure(get(product, NULL, "id=1&id=x"), 400, "id number 2");
    expect_failure(get(product, "1", "include=maker"), 400, "has no relation");
    expect_failure(get(skus, NULL, "id=1&size=2"), 400, "not for a batch");
    expect_failure(get(skus, NULL, "id=1&current=2"), 400, "not for a batch");
    assert_trace("");
}

TEST(a_relation_that_needs_a_token_makes_the_response_private)
{
    fill_shop();
    expect_failure(get(product, "1", "include=cost"), 401, "the token is missing");
    assert_trace("");

    struct request *request = new_request(product, "1", "include=cost");
    request->authorization = SPAN("Bearer a-token-for-readers");
    compound_respond(request, true);
    assert_string_equal(finish_request(), DATA(TEA ",\"cost\":null}"));
    assert_contains(buf_text(&fake_fastcgi.head), "Cache-Control: private");
}

TEST(a_level_may_have_more_misses_than_single_reads_may)
{
    for (size_t id = 0; id < ADMISSION_MAX_LOADS + 2; id++)
        fake_mysql_set(brand, id_of(id), ACME);
    for (size_t list = 0; list < 2; list++) {
        struct buf rows = {0};
        for (size_t i = 0; i <= ADMISSION_MAX_LOADS / 2; i++)
            buf_printf(&rows, "{\"brandId\":%zu}\n", 2 * i + list);
        fake_mysql_set(stock, id_of(list), buf_text(&rows));
        buf_free(&rows);
    }
    open_breaker(BREAKER_REDIS);
    assert_int_equal(status_of(get(stock, NULL, "id=0&id=1&include=brand")), 200);
}

TEST(a_write_to_any_part_invalidates_the_response_that_nginx_has)
{
    open_response_cache();
    fill_shop();
    get(product, "1", "include=brand");
    assert_true(is_in_response_cache("include=brand"));
    write_row(brand, "7", ACME);
    assert_false(is_in_response_cache("include=brand"));
}

TEST(a_list_can_be_paged_up_to_its_row_10000)
{
    assert_string_equal(get(skus, "1", "size=1&current=10000"), DATA("[]"));
    expect_failure(get(skus, "1", "size=1&current=10001"), 400, "current is too high");
}

TEST(a_response_can_have_5000_rows)
{
    fill_stock("1", 1000);
    fill_stock("2", 1);
    assert_int_equal(status_of(get(stock, NULL, "id=1&id=1&id=1&id=1&id=1")), 200);
    expect_failure(get(stock, NULL, "id=1&id=1&id=1&id=1&id=1&id=2"), 400,
                   "the response has too many rows");
}

TEST(a_level_can_have_5000_parts)
{
    fill_stock("1", 1000);
    fill_stock("2", 500);
    fill_stock("3", 501);
    assert_int_equal(status_of(get(stock, NULL, "id=1&id=1&id=2&include=product,brand")), 200);
    expect_failure(get(stock, NULL, "id=1&id=1&id=3&include=product,brand"), 400,
                   "include leads to too many rows");
}

TEST(a_response_can_have_8_mib_of_rows)
{
    fake_mysql_set(product, "1", row_of_size(COMPOUND_MAX_BYTES / 8 - 100));
    fake_mysql_set(product, "2", row_of_size(800));
    fake_mysql_set(product, "3", row_of_size(801));
#define EIGHT_TIMES "id=1&id=1&id=1&id=1&id=1&id=1&id=1&id=1"
    assert_int_equal(status_of(get(product, NULL, EIGHT_TIMES "&id=2")), 200);
    expect_failure(get(product, NULL, EIGHT_TIMES "&id=3"), 400, "larger than 8 MiB");
}

TEST(a_workers_unfinished_responses_share_128_mib)
{
    /* A row counts twice: as it was read, and in the body. */
    const size_t envelope = strlen(DATA("[]")) - strlen("}");
    const size_t fits = TURN_BYTES / 2 + 100;
    struct turns *turns = &world.worker.turns;
    struct turn others = {0};
    fake_mysql_set(product, "1", row_of_size(fits));
    fake_mysql_set(product, "2", row_of_size(fits + 1));
    fake_mysql_set(product, "3", row_of_size(100));
    assert_true(turns_hold(turns, &others, (128 << 20) - 2 * fits - envelope));
    assert_int_equal(status_of(get(product, NULL, "id=1")), 200);
    expect_failure(get(product, NULL, "id=2"), 503, "too many large responses");
    expect_failure(get(product, "1", "include=brand"), 503, "too many large responses");

    assert_true(turns_hold(turns, &others, 128 << 20));
    assert_int_equal(status_of(get(product, "3", "include=brand")), 200);
    turns_end(turns, &others);
}

GROUP(compound, STORY(a_list_is_an_array_that_says_whether_more_rows_follow),
      STORY(a_lookup_is_one_row_or_not_found),
      STORY(a_batch_keeps_its_order_and_has_null_for_an_absent_id),
      STORY(a_batch_of_lists_says_whether_any_has_more), STORY(relations_nest_in_the_order_asked),
      STORY(a_null_column_is_not_looked_up), STORY(a_part_that_is_asked_for_twice_is_read_once),
      STORY(an_included_list_that_is_cut_short_has_a_more_field_beside_it),
      STORY(pages_within_the_limit_come_from_the_cached_list),
      STORY(a_list_that_is_cached_whole_serves_every_page),
      STORY(a_page_past_the_limit_is_an_entry_of_its_own),
      STORY(the_relations_of_a_page_past_the_limit_come_from_the_cache),
      STORY(a_list_that_is_not_cached_is_read_only_as_far_as_the_page),
      STORY(a_small_page_of_a_list_that_is_too_large_is_still_served),
      STORY(a_page_for_a_built_in_route_does_not_say_whether_more_follow),
      STORY(parts_may_arrive_in_any_order), STORY(local_copies_of_all_parts_respond_at_once),
      STORY(cache_status_names_the_worst_source_of_any_part),
      STORY(one_possibly_stale_part_makes_the_response_possibly_stale),
      STORY(a_failed_part_fails_the_response_once_the_other_parts_have_arrived),
      STORY(a_part_that_is_too_large_is_named_by_its_own_kind),
      STORY(a_bad_request_reaches_no_backend),
      STORY(a_relation_that_needs_a_token_makes_the_response_private),
      STORY(a_level_may_have_more_misses_than_single_reads_may),
      STORY(a_write_to_any_part_invalidates_the_response_that_nginx_has),
      STORY(a_list_can_be_paged_up_to_its_row_10000), STORY(a_response_can_have_5000_rows),
      STORY(a_level_can_have_5000_parts), STORY(a_response_can_have_8_mib_of_rows),
      STORY(a_workers_unfinished_responses_share_128_mib))
