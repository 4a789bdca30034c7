/* A large compound response is read in slices, and written in turns. */
#include "reads.h"
#include "requests.h"

#include "http/compound.h"

/* Gives a list of `stock` rows whose `field` counts up from `first`. */
static void fill_with(const char *id, const char *field, size_t first, size_t count)
{
    struct buf rows = {0};
    for (size_t i = 0; i < count; i++)
        buf_printf(&rows, "{\"%s\":%zu}\n", field, first + i);
    fake_mysql_set(stock, id, buf_text(&rows));
    buf_free(&rows);
}

/* The query of a batch of the ids from 1 on. It lasts until the next call. */
static const char *batch_of(size_t count)
{
    static char query[1024];
    char *end = query;
    for (size_t id = 1; id <= count; id++)
        end = stpcpy(stpcpy(end, id > 1 ? "&id=" : "id="), id_of(id));
    return query;
}

static size_t flights_of(const struct entity *entity)
{
    return world.worker.demand[entity->index].flights;
}

TEST(a_response_with_too_many_rows_stops_near_the_limit)
{
    for (size_t id = 1; id <= 100; id++)
        fill_stock(id_of(id), 1000);
    expect_failure(get(stock, NULL, batch_of(100)), 400, "too many rows");
    assert_int_equal(fake_mysql.selected_ids, 10); /* the least slice */
}

TEST(lists_that_turn_out_short_are_all_read)
{
    for (size_t id = 1; id <= 100; id++)
        fill_stock(id_of(id), 50);
    get(stock, NULL, batch_of(100));
    assert_int_equal(fake_fastcgi.status, 200);
    assert_int_equal(fake_mysql.selected_ids, 100);
}

TEST(each_request_takes_half_of_the_flights_that_are_left_and_a_single_read_finds_room)
{
    enum {
        REQUESTS = 12
    };
    for (size_t id = 1; id <= REQUESTS; id++) {
        fill_with(id_of(id), "brandId", 1000 * id, 600);
        get(stock, id_of(id), "");
        for (size_t i = 0; i < 600; i++)
            fake_mysql_set(brand, id_of(1000 * id + i), "{}");
    }
    open_breaker(BREAKER_REDIS);
    size_t expected = 0;
    for (size_t id = 1; id <= REQUESTS; id++) {
        start_request(stock, id_of(id), "include=brand");
        turn_loop();
        expected += MAX((size_t)256 >> (id - 1), 1);
        assert_in_range(flights_of(brand), expected - 1, expected);
        expected = flights_of(brand);
    }
    struct read *read = start_read(brand, "1");
    settle();
    assert_result(read, "loaded no row");
    assert_int_equal(fake_fastcgi.responses, REQUESTS);
    assert_int_equal(fake_mysql.selected_ids, REQUESTS * 601 + 1);
}

TEST(large_rows_are_read_a_few_at_a_time)
{
    for (size_t id = 1; id <= 50; id++)
        set_plain(product, id_of(id), OLD);
    load_note_size(world.worker.health, product, SELECT_MAX_BYTES / 2);
    start_request(product, NULL, batch_of(50));
    assert_int_equal(flights_of(product), 4);
    finish_request();
}

TEST(a_failed_slice_is_the_last)
{
    fake_mysql.fault = DB_OTHER;
    expect_failure(get(stock, NULL, batch_of(100)), 503, "could not be read");
    assert_int_equal(fake_mysql.selected_ids, 10);
}

TEST(a_large_batch_is_copied_and_written_in_turns_and_is_right)
{
    enum {
        ROWS = 40,
        BYTES = TURN_BYTES / 4
    };
    struct buf expected = {0};
    struct buf query = {0};
    open_response_cache();
    for (size_t id = 1; id <= ROWS; id++) {
        struct buf row = {0};
        buf_printf(&row, "{\"brandId\":%zu,\"name\":\"%0*zu\"}", id, BYTES, id);
        fake_mysql_set(product, id_of(id), buf_text(&row));
        buf_printf(&expected, "%s%.*s,\"brand\":{\"id\":%zu}}",
                   id > 1 ? "," : "{\"success\":true,\"data\":[", (int)row.length - 1, row.data,
                   id);
        buf_clear(&row);
        buf_printf(&row, "{\"id\":%zu}", id);
        fake_mysql_set(brand, id_of(id), buf_text(&row));
        buf_free(&row);
    }
    buf_add(&expected, SPAN("]}"));
    buf_printf(&query, "%s&include=brand", batch_of(ROWS));
    assert_string_equal(get(product, NULL, buf_text(&query)), buf_text(&expected));

    trace_take();
    start_request(product, NULL, buf_text(&query));
    size_t turns = 1;
    for (; !fake_fastcgi.responses && turns < 100; turns++)
        turn_loop_once();
    /* Four rows fill a turn, once as they are read and once as they are written. */
    assert_in_range(turns, 2 * ROWS / 4, 2 * ROWS / 4 + 1);
    assert_string_equal(buf_text(&fake_fastcgi.body), buf_text(&expected));
    assert_trace("");
    buf_free(&expected);
    buf_free(&query);
}

TEST(no_slice_starts_after_three_times_the_timeout)
{
    for (int late = 0; late <= 1; late++) {
        struct request *request = new_request(stock, NULL, batch_of(11));
        node_move_all_generations(world.worker.node, world.worker.health, stock->index);
        compound_respond(request, false);
        pass_time(3 * MYSQL_TIMEOUT + late);
        finish_request();
        assert_int_equal(fake_fastcgi.status, late ? 503 : 200);
    }
    assert_contains(buf_text(&fake_fastcgi.body), "take too long to read");
}

TEST(one_large_list_is_written_in_turns_too)
{
    struct buf rows = {0};
    for (size_t i = 0; i < 60; i++)
        buf_add(&rows, SPAN("{\"brandId\":7}\n"));
    fake_mysql_set(stock, "1", buf_text(&rows));
    buf_free(&rows);
    fake_mysql_set(brand, "7", row_of_size(TURN_BYTES / 4));
    open_response_cache();
    get(stock, "1", "include=brand");
    start_request(stock, "1", "include=brand");
    size_t most = 0;
    for (size_t held = 0; !fake_fastcgi.responses; turn_loop_once())
        most = held = MAX(held, world.worker.turns.held);
    /* Between two turns, the request should have held the rows and a part of the body. */
    assert_true(most > fake_fastcgi.body.length * 3 / 2);
}

TEST(short_lists_near_the_row_limit_still_share_selects)
{
    for (size_t list = 0; list < 5; list++)
        fill_stock(id_of(list + 1), 900);
    for (size_t id = 6; id <= 100; id++)
        fill_stock(id_of(id), 1);
    get(stock, NULL, batch_of(100));
    assert_int_equal(fake_fastcgi.status, 200);
    assert_in_range(fake_mysql.selects, 1, 25);
}

GROUP(slices, STORY(a_response_with_too_many_rows_stops_near_the_limit),
      STORY(lists_that_turn_out_short_are_all_read),
      STORY(each_request_takes_half_of_the_flights_that_are_left_and_a_single_read_finds_room),
      STORY(large_rows_are_read_a_few_at_a_time), STORY(a_failed_slice_is_the_last),
      STORY(a_large_batch_is_copied_and_written_in_turns_and_is_right),
      STORY(no_slice_starts_after_three_times_the_timeout),
      STORY(one_large_list_is_written_in_turns_too),
      STORY(short_lists_near_the_row_limit_still_share_selects))
