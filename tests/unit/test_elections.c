/* One SELECT of an id at a time on a node, and the result that its winner shares. */
#include "reads.h"

#define ELECTIONS (&world.worker.health->elections)
#define KEY UINT64_C(0xABCDEF0000000005)
#define RIVAL UINT64_C(0x1234560000000005) /* it has the same seat */
#define NOW 1000000
#define TERM 100

static uint64_t enter(uint64_t key, int64_t after)
{
    return elections_enter(ELECTIONS, key, NOW + after, TERM);
}

TEST(a_seat_has_one_holder_who_learns_whether_anyone_has_waited)
{
    uint64_t ticket = enter(KEY, 0);
    assert_true(ticket && enter(KEY + 1, 0));
    assert_false(elections_leave(ELECTIONS, KEY, ticket));
    ticket = enter(KEY, 0);
    assert_false(enter(KEY, 0) || enter(KEY, 1));
    assert_true(elections_leave(ELECTIONS, KEY, ticket));
    assert_false(elections_leave(ELECTIONS, KEY, enter(KEY, 2)));
}

TEST(a_term_ends_on_time_and_its_holder_cannot_unseat_the_next)
{
    uint64_t late = enter(KEY, 0);
    assert_false(enter(KEY, TERM - 1));
    uint64_t next = enter(KEY, TERM);
    assert_true(next);
    assert_true(elections_leave(ELECTIONS, KEY, late));
    assert_false(enter(KEY, TERM + 1));
    assert_true(elections_leave(ELECTIONS, KEY, next));
}

TEST(a_key_whose_seat_another_has_neither_waits_nor_disturbs)
{
    uint64_t ticket = enter(KEY, 0);
    uint64_t rival = enter(RIVAL, 0);
    assert_true(rival && enter(RIVAL, 0));
    assert_false(elections_leave(ELECTIONS, RIVAL, rival));
    assert_false(elections_leave(ELECTIONS, KEY, ticket));

    enter(KEY, 0);
    assert_false(elections_leave(ELECTIONS, RIVAL, enter(RIVAL, 0)));
    assert_false(enter(KEY, 0));
}

TEST(a_shared_result_is_found_by_its_key_and_id)
{
    struct buf scratch = {0};
    struct span row;
    elections_share(ELECTIONS, KEY, "1", 7, SPAN(OLD));
    elections_share(ELECTIONS, KEY, "1", 8, span_of(row_of_size(2 << 20)));
    assert_int_equal(elections_find(ELECTIONS, KEY, "2", &scratch, &row), 0);
    assert_int_equal(elections_find(ELECTIONS, RIVAL, "1", &scratch, &row), 0);
    assert_int_equal(elections_find(ELECTIONS, KEY, "1", &scratch, &row), 7);
    assert_true(span_equals(row, SPAN(OLD)));
    buf_free(&scratch);
}

/* Another worker's load of product 1. */
static struct load_batch other;
static struct read *late;

static void other_wins(void)
{
    other = (struct load_batch){product, .purpose = LOAD_FOR_MISS};
    load_add(&other, &(const char *){"1"}, 1);
    assert_true(load_lock(&world.backends, &other));
    assert_int_equal(other.loads->result, LOAD_PENDING);
}

static enum load_result other_selects(void (*during_select)(void))
{
    fake_mysql.during_select = during_select;
    load_select(&world.backends, &other);
    assert_true(load_store(&world.backends, &other));
    enum load_result result = other.loads->result;
    load_clear(&other);
    return result;
}

static void write_newer(void)
{
    write_row(product, "1", NEWER);
}

static void write_newer_and_read(void)
{
    write_newer();
    late = read_from(product, "1");
}

TEST(a_write_does_not_start_a_second_select_beside_the_first)
{
    fake_mysql_set(product, "1", OLD);
    other_wins();
    assert_int_equal(other_selects(write_newer_and_read), LOAD_REFUSED);
    assert_result(late, "waiting");
    assert_int_equal(fake_mysql.selects, 1);
    wait_for(2);
    assert_result(late, "loaded " NEWER);
}

TEST(a_reader_takes_a_shared_result_only_if_its_select_began_after_the_reader_arrived)
{
    fake_mysql_set(product, "1", OLD);
    other_wins();
    struct read *early = read_from(product, "1");
    assert_int_equal(other_selects(write_newer_and_read), LOAD_REFUSED);
    wait_for(2);
    assert_result(early, "loaded " OLD);
    assert_int_equal(early->result.lasts_until, 0);
    assert_result(late, "loaded " NEWER);
    assert_int_equal(fake_mysql.selects, 2);
}

TEST(a_shared_result_is_not_kept_and_may_say_that_there_is_no_row)
{
    other_wins();
    struct read *read = read_from(product, "1");
    other_selects(write_newer);
    wait_for(2);
    assert_result(read, "loaded no row");
    assert_int_equal(fake_mysql.selects, 1);
    assert_read("loaded " NEWER);
}

TEST(a_select_that_failed_frees_the_seat_and_shares_nothing)
{
    fake_mysql_set(product, "1", OLD);
    other_wins();
    struct read *read = read_from(product, "1");
    fake_mysql.fault = DB_OTHER;
    other_selects(NULL);
    fake_mysql.fault = DB_FINE;
    wait_for(2);
    assert_result(read, "loaded " OLD);
}

TEST(a_result_under_another_description_is_not_taken)
{
    fake_mysql_set(product, "1", OLD);
    other_wins();
    struct read *read = read_from(product, "1");
    other_selects(write_newer);
    alter_product(true);
    wait_for(2);
    assert_result(read, "loaded " NEWER);
}

TEST(a_winner_that_died_delays_readers_for_lock_wait_and_twice_the_last_select)
{
    world.worker.health->usage[product->index].slow_load_time = 200;
    other_wins();
    write_newer();
    struct read *read = read_from(product, "1");
    wait_for(LOCK_WAIT + 2 * 200 - 1);
    assert_result(read, "waiting");
    wait_for(25);
    assert_result(read, "loaded " NEWER);
}

TEST(a_reader_waits_for_its_own_node_for_twice_the_timeout)
{
    world.worker.health->usage[product->index].slow_load_time = MINUTE;
    other_wins();
    struct read *read = read_from(product, "1");
    wait_for(2 * MYSQL_TIMEOUT - 1);
    assert_result(read, "waiting");
    wait_for(1);
    assert_result(read, "overloaded");
    assert_int_equal(fake_mysql.selects, 0);
}

TEST(a_reader_is_not_refused_for_the_time_that_another_has_waited)
{
    world.worker.health->usage[product->index].slow_load_time = MYSQL_TIMEOUT;
    other_wins();
    read_from(product, "1");
    wait_for(2 * MYSQL_TIMEOUT - 1);
    struct read *read = read_from(product, "1");
    wait_for(1);
    other_selects(NULL);
    wait_for(25);
    assert_result(read, "loaded no row");
}

GROUP(elections, STORY(a_seat_has_one_holder_who_learns_whether_anyone_has_waited),
      STORY(a_term_ends_on_time_and_its_holder_cannot_unseat_the_next),
      STORY(a_key_whose_seat_another_has_neither_waits_nor_disturbs),
      STORY(a_shared_result_is_found_by_its_key_and_id),
      STORY(a_write_does_not_start_a_second_select_beside_the_first),
      STORY(a_reader_takes_a_shared_result_only_if_its_select_began_after_the_reader_arrived),
      STORY(a_shared_result_is_not_kept_and_may_say_that_there_is_no_row),
      STORY(a_select_that_failed_frees_the_seat_and_shares_nothing),
      STORY(a_result_under_another_description_is_not_taken),
      STORY(a_winner_that_died_delays_readers_for_lock_wait_and_twice_the_last_select),
      STORY(a_reader_waits_for_its_own_node_for_twice_the_timeout),
      STORY(a_reader_is_not_refused_for_the_time_that_another_has_waited))
