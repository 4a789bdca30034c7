#include "reads.h"

#include "cache/generation.h"
#include "entity/row.h"
#include "shm/counters.h"

#include <stdio.h>

#define PLAIN "cache:product:1"
#define LOCK "lock:product:1"

/* The trace of a miss that is loaded and stored. */
#define MISS "MGET SET MGET SELECT store"

static struct read *start(const char *id)
{
    return start_read(product, id);
}

static void write_newer(void)
{
    write_row(product, "1", NEWER);
}

static void expire_lock(void)
{
    map_delete(&fake_redis.keys, LOCK);
}

static void lock_as_another(void)
{
    map_put(&fake_redis.keys, LOCK, "another's", LOCK_TTL);
}

static void add_column(void)
{
    alter_product(true);
}

static void expect_one_sighting(enum sighting kind, const char *id)
{
    struct texts ids = {0};
    node_take_sightings(world.worker.node, product->index, kind, &ids, 10);
    assert_int_equal(ids.count, 1);
    assert_string_equal(ids.items[0], id);
    texts_free(&ids);
}

TEST(a_local_copy_serves_until_exactly_max_age)
{
    fake_mysql_set(product, "1", OLD);
    int64_t ends_at = clock_steady() + MAX_AGE;
    assert_read("loaded " OLD);
    assert_trace(MISS);

    pass_time(MAX_AGE - 1);
    struct read *read = start("1");
    assert_result(read, "local " OLD);
    assert_int_equal(read->result.lasts_until, ends_at);
    assert_trace("");

    pass_time(1);
    assert_read("redis " OLD);
    assert_trace("MGET");
}

TEST(a_moved_generation_invalidates_the_copy)
{
    set_plain(product, "1", OLD);
    assert_read("redis " OLD);
    write_row(product, "2", NEWER);
    assert_read("local " OLD);
    write_newer();
    assert_read("loaded " NEWER);
    node_move_all_generations(world.worker.node, world.worker.health, product->index);
    assert_read("redis " NEWER);
    alter_product(true);
    assert_read("loaded " NEWER);
}

TEST(while_the_feed_is_behind_a_copy_lasts_one_second)
{
    set_plain(product, "1", OLD);
    world.is_feed_stalled = true;
    pass_time(2 * SECOND);
    assert_read("redis " OLD);
    pass_time(SECOND - 1);
    assert_read("local " OLD);
    pass_time(1);
    assert_read("redis " OLD);
}

TEST(readers_of_one_id_share_a_flight)
{
    fake_mysql_set(product, "1", OLD);
    struct read *early = start("1");
    fake_redis_deliver(world.worker.redis);
    turn_loop();
    struct read *late = start("1");
    settle();
    assert_result(early, "loaded " OLD);
    assert_result(late, "loaded " OLD);
    assert_trace(MISS);
}

TEST(the_same_id_of_another_entity_has_its_own_flight_and_copy)
{
    set_plain(product, "1", OLD);
    set_plain(brand, "1", NEWER);
    start("1");
    assert_result(read_from(brand, "1"), "redis " NEWER);
    assert_read("local " OLD);
}

TEST(a_reader_does_not_join_a_flight_that_began_before_a_write)
{
    set_plain(product, "1", OLD);
    struct read *before = start("1");
    write_newer();
    struct read *after = start("1");
    struct read *later = start("1");
    assert_trace("MGET MGET");
    settle();
    assert_result(before, "redis " OLD);
    assert_result(after, "loaded " NEWER);
    assert_result(later, "loaded " NEWER);
}

TEST(a_copy_bears_the_generation_from_before_the_fetch)
{
    set_plain(product, "1", OLD);
    uint64_t generation = generation_of(world.worker.node, world.worker.health, product, "1", NULL);
    struct read *read = start("1");
    write_newer();
    settle();
    assert_result(read, "redis " OLD);
    assert_int_equal(read->result.generation, generation);
    assert_read("loaded " NEWER);
}

TEST(a_copys_age_counts_from_before_the_fetch)
{
    set_plain(product, "1", OLD);
    start("1");
    pass_time(100);
    settle();
    pass_time(MAX_AGE - 100);
    assert_read("redis " OLD);
}

TEST(a_hot_entry_decides_over_a_plain_one)
{
    set_plain(product, "1", OLD);
    set_hot(product, "1", NEWER, SECOND);
    struct read *read = read_from(product, "1");
    assert_result(read, "redis " NEWER);
    assert_int_equal(read->result.lasts_until, clock_steady() + SECOND);
    assert_int_equal(fake_rebuilder.requests, 0);
}

TEST(an_expired_hot_entry_is_served_at_once_and_rebuilt_in_the_background)
{
    fake_mysql_set(product, "1", NEWER);
    set_hot(product, "1", OLD, 0);
    struct read *read = read_from(product, "1");
    assert_result(read, "expired " OLD);
    assert_int_equal(read->result.lasts_until, 0);
    assert_trace("MGET");
    assert_int_equal(fake_rebuilder.requests, 1);

    fake_rebuilder_run(&world.backends);
    pass_time(MAX_AGE);
    assert_read("redis " NEWER);
}

TEST(the_copy_of_a_hot_entry_expires_with_that_entry)
{
    set_hot(product, "1", OLD, 100);
    assert_read("redis " OLD);
    pass_time(99);
    assert_read("local " OLD);
    pass_time(1);
    assert_read("expired " OLD);
    assert_trace("MGET");
    assert_int_equal(fake_rebuilder.requests, 1);
}

TEST(an_invalidated_hot_entry_waits_for_a_load)
{
    set_hot(product, "1", OLD, HOT_TTL);
    write_newer();
    set_plain(product, "1", OLD);
    assert_read("loaded " NEWER);
    assert_trace(MISS);
    assert_contains(redis_key("cache:product:hot:1")->value, NEWER);
}

TEST(a_row_that_has_just_been_loaded_is_never_served_as_expired)
{
    set_hot(product, "1", OLD, HOT_TTL);
    write_newer();
    fake_loaders.before_done = pass_hot_ttl;
    assert_read("loaded " NEWER);
    assert_int_equal(fake_rebuilder.requests, 0);
}

TEST(a_negative_entry_saves_the_next_select)
{
    assert_read("loaded no row");
    assert_read("local no row");
    pass_time(MAX_AGE);
    assert_read("redis no row");
    assert_int_equal(fake_mysql.selects, 1);
}

TEST(a_damaged_entry_is_a_miss)
{
    fake_mysql_set(product, "1", NEWER);
    map_put(&fake_redis.keys, PLAIN, OLD, TTL);
    assert_read("loaded " NEWER);
    assert_trace(MISS);
}

TEST(an_entry_under_a_checkpoint_that_is_behind_is_loaded_again)
{
    set_plain(product, "1", OLD);
    fake_mysql_set(product, "1", NEWER);
    sync_state_of(product)->position = 7;
    set_checkpoint(6);
    assert_read("loaded " NEWER);
    assert_trace(MISS);

    pass_time(MAX_AGE);
    set_checkpoint(7);
    assert_read("redis " NEWER);
}

TEST(an_entry_of_another_epoch_is_loaded_once_and_a_hot_one_stays_hot)
{
    set_hot(product, "1", OLD, HOT_TTL);
    fake_mysql_set(product, "1", NEWER);
    set_lease(product, product->table->output_hash, EPOCH + 1);
    assert_read("loaded " NEWER);
    pass_time(MAX_AGE);
    assert_read("redis " NEWER);
    assert_int_equal(fake_mysql.selects, 1);
    assert_null(redis_key(PLAIN));
}

TEST(an_entry_under_a_lease_that_lacks_a_purge_is_loaded_again)
{
    set_plain(product, "1", OLD);
    fake_mysql_set(product, "1", NEWER);
    sync_state_request_flush(sync_state_of(product));
    assert_read("loaded " NEWER);
}

TEST(a_local_copy_ends_with_its_entry)
{
    set_plain(product, "1", OLD);
    redis_key(PLAIN)->ttl = SECOND;
    assert_read("redis " OLD);
    pass_time(SECOND - 1);
    assert_read("local " OLD);
    pass_time(1);
    assert_read("redis " OLD);

    world.config->entities[product->index].ttl = SECOND;
    write_row(product, "1", NEWER);
    assert_read("loaded " NEWER);
    pass_time(SECOND);
    assert_read("redis " NEWER);
}

TEST(a_lease_of_another_schema_version_leaves_redis_out)
{
    set_plain(product, "1", OLD);
    fake_mysql_set(product, "1", NEWER);
    set_lease(product, product->table->output_hash + 1, EPOCH);
    assert_read("loaded " NEWER);
    assert_trace("MGET SELECT");
}

TEST(when_redis_fails_the_row_comes_from_mysql)
{
    fake_mysql_set(product, "1", OLD);
    struct read *read = start("1");
    fake_redis_hang_up(world.worker.redis);
    settle();
    assert_result(read, "loaded " OLD);
    assert_trace("MGET SELECT");

    open_breaker(BREAKER_REDIS);
    assert_read("local " OLD);
    pass_time(MAX_AGE);
    assert_read("loaded " OLD);
    assert_trace("SELECT");
}

TEST(an_entry_that_was_stored_while_the_miss_waited_is_served)
{
    struct read *read = start("1");
    set_plain(product, "1", OLD);
    settle();
    assert_result(read, "redis " OLD);
    assert_read("local " OLD);
    assert_trace("MGET SET MGET unlock");
}

TEST(a_reader_that_lost_the_lock_looks_again_until_the_entry_is_there)
{
    lock_as_another();
    struct read *read = read_from(product, "1");
    assert_trace("MGET SET MGET");
    wait_for(1);
    assert_trace("");
    wait_for(1);
    assert_trace("MGET SET MGET");
    assert_result(read, "waiting");

    set_plain(product, "1", OLD);
    wait_for(2);
    assert_result(read, "redis " OLD);
    assert_trace("MGET");
}

TEST(after_lock_wait_the_readers_share_a_select_that_is_not_stored)
{
    fake_mysql_set(product, "1", OLD);
    lock_as_another();
    struct read *early = read_from(product, "1");
    wait_for(LOCK_WAIT - 1);
    struct read *late = read_from(product, "1");
    assert_result(early, "waiting");
    wait_for(1);
    assert_result(early, "loaded " OLD);
    assert_result(late, "loaded " OLD);
    assert_int_equal(fake_mysql.selects, 1);
    assert_null(redis_key(PLAIN));
}

TEST(a_retry_takes_the_generation_anew)
{
    lock_as_another();
    struct read *read = read_from(product, "1");
    write_newer();
    wait_for(2);
    assert_result(read, "loaded " NEWER);
    assert_read("local " NEWER);
}

TEST(waiting_readers_move_to_a_newer_flight_and_keep_their_deadline)
{
    lock_as_another();
    struct read *early = read_from(product, "1");
    wait_for(LOCK_WAIT / 2);
    write_newer();
    lock_as_another();
    struct read *late = read_from(product, "1");
    wait_for(LOCK_WAIT / 2);
    assert_result(early, "loaded " NEWER);
    assert_result(late, "loaded " NEWER);
    assert_int_equal(fake_mysql.selects, 1);
}

/* No generation moves here, as with a write through another node whose notice is still to come. */
TEST(a_refused_store_serves_its_readers_but_is_not_kept_locally)
{
    fake_mysql_set(product, "1", OLD);
    fake_mysql.during_select = expire_lock;
    struct read *read = read_from(product, "1");
    assert_result(read, "loaded " OLD);
    assert_int_equal(read->result.lasts_until, 0);
    fake_mysql_set(product, "1", NEWER);
    assert_read("loaded " NEWER);
}

TEST(a_row_that_was_read_during_an_alter_does_not_return_when_that_is_undone)
{
    fake_mysql_set(product, "1", NEWER);
    fake_mysql.during_select = add_column;
    assert_read("loaded " NEWER);
    alter_product(false);
    fake_mysql_set(product, "1", OLD);
    assert_read("loaded " OLD);
}

TEST(a_list_that_waits_for_its_triggers_is_not_cached_at_all)
{
    sync_state_of(skus)->bypass = BYPASS_LIST_TRIGGERS;
    read_from(skus, "1");
    read_from(skus, "1");
    assert_trace("SELECT SELECT");
}

TEST(that_a_row_is_too_large_is_remembered_until_a_write)
{
    fake_mysql_set(product, "1", row_of_size(ROW_MAX_BYTES + 1));
    assert_read("too large");
    assert_read("too large");
    assert_int_equal(fake_mysql.selects, 1);
    write_newer();
    assert_read("loaded " NEWER);
}

TEST(past_max_lag_reads_go_to_mysql)
{
    set_plain(product, "1", OLD);
    fake_mysql_set(product, "1", NEWER);
    world.is_feed_stalled = true;
    pass_time(MAX_LAG);
    assert_read("redis " OLD);
    pass_time(1);
    assert_read("loaded " NEWER);
    assert_read("local " NEWER);
    assert_trace("MGET SELECT");
}

TEST(past_max_lag_with_mysql_down_an_entry_is_served_as_possibly_stale)
{
    set_plain(product, "1", OLD);
    world.is_feed_stalled = true;
    open_breaker(BREAKER_MYSQL);
    pass_time(MAX_LAG);
    assert_read("redis " OLD);
    pass_time(1);
    assert_read("stale local " OLD);
    pass_time(SECOND);
    assert_read("stale redis " OLD);
    assert_result(read_from(product, "2"), "unavailable");
}

TEST(a_read_that_left_redis_out_goes_back_to_it_when_mysql_fails)
{
    set_plain(product, "1", OLD);
    world.is_feed_stalled = true;
    pass_time(MAX_LAG + 1);
    fake_mysql.fault = DB_DOWN;
    assert_read("stale redis " OLD);
    assert_trace("SELECT MGET");
}

TEST(even_a_loaded_row_is_possibly_stale_on_a_replica_that_is_behind)
{
    fake_mysql_set(product, "1", OLD);
    world.worker.health->replica = REPLICA_BEHIND;
    assert_read("stale loaded " OLD);
}

TEST(a_failed_select_is_not_cached)
{
    fake_mysql_set(product, "1", OLD);
    fake_mysql.fault = DB_OTHER;
    assert_read("unavailable");
    fake_mysql.fault = DB_FINE;
    assert_read("loaded " OLD);
}

TEST(with_both_backends_down_the_last_copy_serves_unless_it_was_invalidated)
{
    fake_mysql_set(product, "1", OLD);
    assert_read("loaded " OLD);
    pass_time(HOUR);
    open_breaker(BREAKER_REDIS);
    open_breaker(BREAKER_MYSQL);
    assert_read("stale last copy " OLD);
    write_newer();
    assert_read("unavailable");
}

TEST(an_old_not_found_is_no_last_copy_but_an_empty_list_is)
{
    fake_mysql_set(skus, "2", row_of_size(ROW_MAX_BYTES));
    assert_read("loaded no row");
    assert_result(read_from(skus, "1"), "loaded " NO_ROWS);
    assert_result(read_from(skus, "2"), "too large");
    pass_time(HOUR);
    open_breaker(BREAKER_REDIS);
    open_breaker(BREAKER_MYSQL);
    assert_read("unavailable");
    assert_result(read_from(skus, "1"), "stale last copy " NO_ROWS);
    assert_result(read_from(skus, "2"), "unavailable");
}

TEST(there_is_a_last_copy_only_while_mysql_is_down)
{
    struct health *health = world.worker.health;
    set_plain(product, "1", OLD);
    assert_read("redis " OLD);
    pass_time(HOUR);
    map_delete(&fake_redis.keys, PLAIN);
    open_breaker(BREAKER_MYSQL);
    assert_read("stale last copy " OLD);

    health_close(health, BREAKER_MYSQL, health_ticket(health, BREAKER_MYSQL));
    open_breaker(BREAKER_REDIS);
    fake_mysql.fault = DB_OTHER;
    assert_read("unavailable");
}

TEST(a_full_queue_of_misses_refuses_a_read_of_that_entity_only)
{
    open_breaker(BREAKER_REDIS);
    for (size_t id = 1; id < ADMISSION_MAX_LOADS; id++)
        start(id_of(id));
    struct read *last = start("2001");
    assert_result(start("2002"), "overloaded");
    struct read *other = start_read(brand, "2003");
    assert_result(last, "waiting");
    assert_result(other, "waiting");

    pass_time(MYSQL_TIMEOUT);
    settle();
    assert_result(last, "overloaded");
    assert_result(other, "overloaded");
    assert_trace("");
}

TEST(large_rows_take_turns_on_their_way_from_redis)
{
    const char *large = row_of_size(SELECT_MAX_BYTES / 2 + 1);
    set_plain(product, "1", large);
    read_from(product, "1");
    assert_trace("MGET");

    struct read *last = NULL;
    for (size_t id = 2; id <= 7; id++) {
        set_plain(product, id_of(id), "");
        last = start(id_of(id));
    }
    assert_trace("MGET MGET MGET MGET");
    set_plain(brand, "1", OLD);
    start_read(brand, "1");
    assert_trace("MGET");

    fake_redis_deliver(world.worker.redis);
    assert_trace("MGET MGET");
    assert_result(last, "waiting");
    fake_redis_deliver(world.worker.redis);
    assert_result(last, "redis no row");
}

TEST(renew_on_read_renews_only_a_plain_row)
{
    world.config->entities[product->index].renew_on_read = true;
    set_plain(product, "1", OLD);
    redis_key(PLAIN)->ttl = TTL / 2 - 1;
    assert_read("redis " OLD);
    assert_trace("MGET renew");
    assert_int_equal(redis_key(PLAIN)->ttl, TTL);

    set_plain(product, "2", "");
    set_hot(product, "3", OLD, HOT_TTL);
    read_from(product, "2");
    read_from(product, "3");
    assert_trace("MGET MGET");
}

TEST(only_reads_that_find_a_row_count_towards_promotion)
{
    world.config->entities[product->index].hot_rate = 10;
    set_plain(product, "1", OLD);
    for (int i = 0; i < 10; i++) {
        read_from(product, "1");
        read_from(product, "2");
    }
    expect_one_sighting(SIGHTING_HOT, "1");
}

TEST(the_keeper_hears_of_hits_and_of_new_plain_entries)
{
    set_plain(product, "1", OLD);
    set_hot(product, "3", OLD, HOT_TTL);
    write_row(product, "3", NEWER);
    for (size_t id = 1; id <= 3; id++)
        read_from(product, id_of(id));
    expect_one_sighting(SIGHTING_FETCHED, "1");
    expect_one_sighting(SIGHTING_LOADED, "2");
}

TEST(each_read_is_counted_by_its_source)
{
    static const enum counter counters[] = {COUNT_READS_LOADED, COUNT_READS_LOCAL,
                                            COUNT_READS_REDIS, COUNT_READS_STALE,
                                            COUNT_READS_FAILED};
    const char *ids[] = {"1", "1", "2", "3", "4"};
    set_plain(product, "2", OLD);
    set_hot(product, "3", OLD, 0);
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        uint64_t before = counter_total(counters[i]);
        read_from(product, ids[i]);
        assert_int_equal(counter_total(counters[i]), before + 1);
        open_breaker(BREAKER_MYSQL);
    }
}

GROUP(query, STORY(a_local_copy_serves_until_exactly_max_age),
      STORY(a_moved_generation_invalidates_the_copy),
      STORY(while_the_feed_is_behind_a_copy_lasts_one_second),
      STORY(readers_of_one_id_share_a_flight),
      STORY(the_same_id_of_another_entity_has_its_own_flight_and_copy),
      STORY(a_reader_does_not_join_a_flight_that_began_before_a_write),
      STORY(a_copy_bears_the_generation_from_before_the_fetch),
      STORY(a_copys_age_counts_from_before_the_fetch), STORY(a_hot_entry_decides_over_a_plain_one),
      STORY(an_expired_hot_entry_is_served_at_once_and_rebuilt_in_the_background),
      STORY(the_copy_of_a_hot_entry_expires_with_that_entry),
      STORY(an_invalidated_hot_entry_waits_for_a_load),
      STORY(a_row_that_has_just_been_loaded_is_never_served_as_expired),
      STORY(a_negative_entry_saves_the_next_select), STORY(a_damaged_entry_is_a_miss),
      STORY(an_entry_under_a_checkpoint_that_is_behind_is_loaded_again),
      STORY(an_entry_of_another_epoch_is_loaded_once_and_a_hot_one_stays_hot),
      STORY(an_entry_under_a_lease_that_lacks_a_purge_is_loaded_again),
      STORY(a_local_copy_ends_with_its_entry),
      STORY(a_lease_of_another_schema_version_leaves_redis_out),
      STORY(when_redis_fails_the_row_comes_from_mysql),
      STORY(an_entry_that_was_stored_while_the_miss_waited_is_served),
      STORY(a_reader_that_lost_the_lock_looks_again_until_the_entry_is_there),
      STORY(after_lock_wait_the_readers_share_a_select_that_is_not_stored),
      STORY(a_retry_takes_the_generation_anew),
      STORY(waiting_readers_move_to_a_newer_flight_and_keep_their_deadline),
      STORY(a_refused_store_serves_its_readers_but_is_not_kept_locally),
      STORY(a_row_that_was_read_during_an_alter_does_not_return_when_that_is_undone),
      STORY(a_list_that_waits_for_its_triggers_is_not_cached_at_all),
      STORY(that_a_row_is_too_large_is_remembered_until_a_write),
      STORY(past_max_lag_reads_go_to_mysql),
      STORY(past_max_lag_with_mysql_down_an_entry_is_served_as_possibly_stale),
      STORY(a_read_that_left_redis_out_goes_back_to_it_when_mysql_fails),
      STORY(even_a_loaded_row_is_possibly_stale_on_a_replica_that_is_behind),
      STORY(a_failed_select_is_not_cached),
      STORY(with_both_backends_down_the_last_copy_serves_unless_it_was_invalidated),
      STORY(an_old_not_found_is_no_last_copy_but_an_empty_list_is),
      STORY(there_is_a_last_copy_only_while_mysql_is_down),
      STORY(a_full_queue_of_misses_refuses_a_read_of_that_entity_only),
      STORY(large_rows_take_turns_on_their_way_from_redis),
      STORY(renew_on_read_renews_only_a_plain_row),
      STORY(only_reads_that_find_a_row_count_towards_promotion),
      STORY(the_keeper_hears_of_hits_and_of_new_plain_entries),
      STORY(each_read_is_counted_by_its_source))
