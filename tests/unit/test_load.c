#include "core.h"

#include "cache/policy.h"
#include "entity/row.h"
#include "shm/counters.h"

#define OLD "{\"id\":1,\"name\":\"old\"}"
#define NEWER "{\"id\":1,\"name\":\"new\"}"

#define PLAIN "cache:product:1"
#define HOT "cache:product:hot:1"
#define LOCK "lock:product:1"

static struct load_batch batch;
static struct load *const first = &batch.loads[0];

/* Makes a batch of `count` products, with the ids from `id` on. */
static void prepare(enum load_purpose purpose, size_t id, size_t count)
{
    load_clear(&batch);
    batch = (struct load_batch){product, .purpose = purpose};
    for (size_t i = 0; i < count; i++)
        load_add(&batch, &(const char *){id_of(id + i)}, 1);
}

static bool run(void)
{
    return load_rows(&world.backends, &batch);
}

/* Loads product 1, with no backend failing. */
static enum load_result load(enum load_purpose purpose)
{
    prepare(purpose, 1, 1);
    assert_true(run());
    return first->result;
}

/* Loads product 1, with a backend failing on the way. */
static enum load_result load_failing(enum load_purpose purpose)
{
    prepare(purpose, 1, 1);
    assert_false(run());
    return first->result;
}

static size_t count_results(enum load_result result)
{
    size_t count = 0;
    for (size_t i = 0; i < batch.count; i++)
        count += batch.loads[i].result == result;
    return count;
}

static void forget_product(void)
{
    map_delete(&fake_redis.keys, PLAIN);
    map_delete(&fake_redis.keys, HOT);
    map_delete(&fake_redis.keys, LOCK);
    trace_take();
}

static void lock_as_another(void)
{
    map_put(&fake_redis.keys, LOCK, "another's", LOCK_TTL);
}

static void write_newer(void)
{
    write_row(product, "1", NEWER);
}

static void add_column(void)
{
    alter_product(true);
}

static void demote_server(void)
{
    world.worker.health->server_bypass = BYPASS_READ_ONLY;
}

#define assert_row(expected) assert_string_equal(buf_text(&first->entry.row), expected)

TEST(a_load_locks_then_selects_then_stores)
{
    fake_mysql_set(product, "1", OLD);
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_STORED);
    assert_trace("SET MGET SELECT store");
    assert_row(OLD);
    assert_false(first->entry.is_hot || first->entry.expires_at);
    assert_contains(redis_key(PLAIN)->value, OLD);
    assert_null(redis_key(LOCK));
}

TEST(each_attempt_locks_for_lock_ttl_with_a_new_token)
{
    char token[sizeof batch.token] = "";
    for (int attempt = 0; attempt < 2; attempt++) {
        prepare(LOAD_FOR_PIN, 1, 1);
        assert_true(load_lock(&world.backends, &batch));
        assert_int_equal(redis_key(LOCK)->ttl, LOCK_TTL);
        assert_string_equal(redis_key(LOCK)->value, batch.token);
        assert_string_not_equal(batch.token, token);
        memcpy(token, batch.token, sizeof token);
        assert_true(load_select(&world.backends, &batch));
        assert_true(load_store(&world.backends, &batch));
        assert_null(redis_key(LOCK));
    }
}

TEST(a_write_between_the_select_and_the_store_refuses_the_stale_set)
{
    fake_mysql_set(product, "1", OLD);
    fake_mysql.during_select = write_newer;
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_REFUSED);
    assert_row(OLD);
    assert_null(redis_key(PLAIN));

    assert_int_equal(load(LOAD_FOR_MISS), LOAD_STORED);
    assert_row(NEWER);
}

TEST(another_loaders_lock_is_respected)
{
    lock_as_another();
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_LOCKED);
    assert_int_equal(load(LOAD_FOR_REBUILD), LOAD_LOCKED);
    assert_int_equal(load(LOAD_FOR_PIN), LOAD_LOCKED);
    assert_trace("SET MGET SET MGET SET MGET");
    assert_string_equal(redis_key(LOCK)->value, "another's");
}

TEST(a_lock_that_has_passed_to_another_loader_is_not_released)
{
    fake_mysql.during_select = lock_as_another;
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_REFUSED);
    assert_string_equal(redis_key(LOCK)->value, "another's");

    forget_product();
    prepare(LOAD_FOR_MISS, 1, 1);
    assert_true(load_lock(&world.backends, &batch));
    lock_as_another();
    fake_mysql.fault = DB_OTHER;
    assert_false(load_select(&world.backends, &batch));
    assert_true(load_store(&world.backends, &batch));
    assert_trace("SET MGET SELECT unlock");
    assert_string_equal(redis_key(LOCK)->value, "another's");
}

TEST(an_entry_found_on_the_second_look_saves_the_select)
{
    set_plain(product, "1", OLD);
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_FOUND);
    assert_row(OLD);
    assert_trace("SET MGET unlock");
    assert_null(redis_key(LOCK));

    lock_as_another();
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_FOUND);
}

TEST(each_purpose_has_its_rule)
{
    enum {
        ABSENT,
        ORDINARY,
        FRESH,
        NEARLY_EXPIRED,
        EXPIRED,
        INVALIDATED,
        STATES
    };
    /* For each of those states: Stored, Found or Needless. */
    static const char *const rules[] = {
        [LOAD_FOR_MISS] = "SFFFFS",    [LOAD_FOR_REBUILD] = "SFFFSS",
        [LOAD_FOR_REFRESH] = "NNFSSS", [LOAD_FOR_KEEPING_PIN] = "SSFSSS",
        [LOAD_FOR_AUDIT] = "NSSSSN",   [LOAD_FOR_PIN] = "SSSSSS"};
    static const char letters[LOAD_REFUSED + 1] = {
        [LOAD_STORED] = 'S', [LOAD_FOUND] = 'F', [LOAD_NEEDLESS] = 'N'};
    for (enum load_purpose purpose = 0; purpose < COUNT_OF(rules); purpose++) {
        char results[STATES + 1] = "";
        for (int at = 0; at < STATES; at++) {
            forget_product();
            if (at == ORDINARY)
                set_plain(product, "1", OLD);
            else if (at != ABSENT)
                set_hot(product, "1", OLD, at == EXPIRED ? 0 : at == NEARLY_EXPIRED ? 1 : HOT_TTL);
            if (at == INVALIDATED)
                write_newer();
            results[at] = letters[load(purpose)];
            assert_trace(results[at] == 'S' ? "SET MGET SELECT store" : "SET MGET unlock");
            assert_null(redis_key(LOCK));
        }
        assert_string_equal(results, rules[purpose]);
    }
}

TEST(without_refresh_ahead_a_hot_entry_is_left_to_expire)
{
    world.config->entities[product->index].refresh_ahead = false;
    set_hot(product, "1", OLD, 1);
    assert_int_equal(load(LOAD_FOR_REFRESH), LOAD_FOUND);
}

TEST(only_a_pin_makes_an_id_hot)
{
    fake_mysql_set(product, "1", OLD);
    for (enum load_purpose purpose = 0; purpose <= LOAD_FOR_PIN; purpose++) {
        bool pins = purpose == LOAD_FOR_PIN || purpose == LOAD_FOR_KEEPING_PIN;
        forget_product();
        load(purpose);
        assert_int_equal(redis_key(HOT) != NULL, pins);
        assert_int_equal(first->entry.is_hot, pins);
    }
}

TEST(a_hot_entry_expires_after_hot_ttl_or_the_batchs_own_ttl)
{
    fake_mysql_set(product, "1", NEWER);
    set_hot(product, "1", OLD, 0);
    assert_int_equal(load(LOAD_FOR_REBUILD), LOAD_STORED);
    assert_int_equal(first->entry.expires_at, clock_wall() + HOT_TTL);
    assert_contains(redis_key(HOT)->value, NEWER);

    prepare(LOAD_FOR_PIN, 1, 1);
    batch.ttl = HOUR;
    assert_true(run());
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_FOUND);
    assert_int_equal(first->entry.expires_at, clock_wall() + HOUR);
}

TEST(a_row_gets_ttl_and_a_negative_entry_gets_null_ttl)
{
    fake_mysql_set(product, "1", OLD);
    prepare(LOAD_FOR_MISS, 1, 2);
    assert_true(run());
    assert_int_equal(redis_key(PLAIN)->ttl, TTL);
    assert_int_equal(redis_key("cache:product:2")->ttl, NULL_TTL);
    assert_int_equal(batch.loads[1].entry.state, ENTRY_NO_ROW);
}

TEST(entries_that_are_stored_together_do_not_expire_together)
{
    world.config->entities[product->index].jitter = 10;
    prepare(LOAD_FOR_MISS, 1, 9);
    assert_true(run());
    bool differ = false;
    for (char key[] = PLAIN, *id = strchr(key, '1'); *id <= '9'; ++*id) {
        assert_in_range(redis_key(key)->ttl, NULL_TTL, NULL_TTL + NULL_TTL / 10);
        differ |= redis_key(key)->ttl != redis_key(PLAIN)->ttl;
    }
    assert_true(differ);
}

TEST(hot_entries_that_are_stored_together_do_not_expire_together)
{
    world.config->entities[product->index].jitter = 10;
    prepare(LOAD_FOR_PIN, 1, 9);
    assert_true(run());
    bool differ = false;
    for (size_t i = 0; i < batch.count; i++) {
        int64_t expires_at = batch.loads[i].entry.expires_at;
        assert_in_range(expires_at - clock_wall(), HOT_TTL, HOT_TTL + HOT_TTL / 10);
        differ |= expires_at != first->entry.expires_at;
    }
    assert_true(differ);
}

TEST(a_promoted_entry_outlasts_three_rebuilds_and_its_cooling)
{
    world.config->entities[product->index].cool_after = HOUR;
    load(LOAD_FOR_REBUILD);
    assert_int_equal(fake_redis.promoted_ttl, 3 * HOT_TTL + HOUR);
}

TEST(misses_store_only_so_many_negative_entries_in_their_longest_ttl)
{
    const int64_t longest = NULL_TTL + NULL_TTL / 10;
    world.config->entities[product->index].jitter = 10;
    node_spend(world.worker.node, product->index,
               (struct allowance){POLICY_NEGATIVE_ENTRIES, longest}, POLICY_NEGATIVE_ENTRIES - 1,
               clock_steady());
    fake_mysql_set(product, "3", OLD);
    prepare(LOAD_FOR_MISS, 1, 3);
    assert_true(run());
    assert_non_null(redis_key(PLAIN));
    assert_null(redis_key("cache:product:2"));
    assert_null(redis_key("lock:product:2"));
    assert_non_null(redis_key("cache:product:3"));

    forget_product();
    load(LOAD_FOR_REBUILD);
    assert_non_null(redis_key(PLAIN));

    forget_product();
    load(LOAD_FOR_MISS);
    assert_null(redis_key(PLAIN));

    pass_time(longest / POLICY_NEGATIVE_ENTRIES);
    prepare(LOAD_FOR_MISS, 1, 2);
    assert_true(run());
    assert_non_null(redis_key(PLAIN));
    assert_null(redis_key("cache:product:2"));
}

TEST(under_a_checkpoint_that_is_behind_an_entry_is_replaced_and_nobody_waits)
{
    set_plain(product, "1", OLD);
    fake_mysql_set(product, "1", NEWER);
    sync_state_of(product)->position = 1;
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_STORED);
    assert_contains(redis_key(PLAIN)->value, NEWER);

    lock_as_another();
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_UNSTORED);
    assert_row(NEWER);
}

TEST(under_another_schema_version_nothing_is_stored)
{
    set_lease(product, product->table->output_hash + 1, EPOCH);
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_UNSTORED);
    assert_trace("SET MGET SELECT unlock");
    assert_int_equal(load(LOAD_FOR_PIN), LOAD_FOREIGN);
    assert_trace("SET MGET unlock");
    assert_null(redis_key(LOCK));
}

TEST(a_row_of_a_table_that_was_altered_meanwhile_is_not_stored)
{
    fake_mysql.during_select = add_column;
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_UNSTORED);
    assert_trace("SET MGET SELECT unlock");
}

TEST(a_server_that_is_no_longer_the_primary_fills_no_entry)
{
    fake_mysql.during_select = demote_server;
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_UNSTORED);
    assert_trace("SET MGET SELECT unlock");
    assert_int_equal(load_failing(LOAD_FOR_REBUILD), LOAD_FAILED);
    assert_trace("");
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_UNSTORED);
}

TEST(a_miss_that_must_not_use_redis_only_selects)
{
    prepare(LOAD_FOR_MISS, 1, 1);
    first->bypasses_redis = true;
    assert_true(run());
    assert_int_equal(first->result, LOAD_UNSTORED);
    assert_trace("SELECT");

    open_breaker(BREAKER_REDIS);
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_UNSTORED);
    assert_trace("SELECT");
}

TEST(when_redis_fails_a_miss_still_gets_its_row_and_nothing_is_cached)
{
    static const struct {
        const char *failing;
        enum load_purpose purpose;
        enum load_result result;
        const char *trace;
    } cases[] = {
        {"SET", LOAD_FOR_MISS, LOAD_UNSTORED, "SET MGET SELECT"},
        {"MGET", LOAD_FOR_MISS, LOAD_UNSTORED, "SET MGET SELECT unlock"},
        {"MGET unlock", LOAD_FOR_MISS, LOAD_UNSTORED, "SET MGET SELECT unlock"},
        {"store", LOAD_FOR_MISS, LOAD_UNSTORED, "SET MGET SELECT store"},
        {"SET", LOAD_FOR_PIN, LOAD_FAILED, "SET MGET"},
        {"MGET", LOAD_FOR_PIN, LOAD_FAILED, "SET MGET unlock"},
        {"store", LOAD_FOR_PIN, LOAD_UNSTORED, "SET MGET SELECT store"},
    };
    fake_mysql_set(product, "1", OLD);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        forget_product();
        fake_redis.failing = cases[i].failing;
        assert_int_equal(load_failing(cases[i].purpose), cases[i].result);
        assert_trace(cases[i].trace);
        assert_row(cases[i].purpose == LOAD_FOR_MISS ? OLD : "");
        assert_false(redis_key(PLAIN) || redis_key(HOT) || first->entry.expires_at);
        assert_string_equal(world.backends.error.text, "Redis: it failed");
    }
}

TEST(when_mysql_fails_the_lock_is_released_and_the_old_entry_stays)
{
    fake_mysql.fault = DB_BUSY;
    assert_int_equal(load_failing(LOAD_FOR_MISS), LOAD_FAILED);
    assert_trace("SET MGET SELECT unlock");
    assert_false(redis_key(PLAIN) || redis_key(LOCK));
    assert_string_equal(world.backends.error.text, "MySQL: it failed");

    set_hot(product, "1", OLD, 0);
    assert_int_equal(load_failing(LOAD_FOR_REBUILD), LOAD_FAILED);
    assert_contains(redis_key(HOT)->value, OLD);
}

TEST(once_mysql_is_down_no_load_tries_either_backend)
{
    fake_mysql.fault = DB_DOWN;
    load_failing(LOAD_FOR_MISS);
    assert_trace("SET MGET SELECT unlock");
    assert_int_equal(load_failing(LOAD_FOR_MISS), LOAD_FAILED);
    assert_trace("");
}

TEST(a_row_that_is_too_large_is_not_stored)
{
    fake_mysql_set(product, "1", row_of_size(ROW_MAX_BYTES + 1));
    assert_int_equal(load(LOAD_FOR_MISS), LOAD_TOO_LARGE);
    assert_trace("SET MGET SELECT unlock");
}

TEST(rebuilds_are_counted_by_their_result_and_misses_and_pins_are_not)
{
    uint64_t done = counter_total(COUNT_REBUILDS_DONE);
    uint64_t refused = counter_total(COUNT_REBUILDS_REFUSED);
    uint64_t failed = counter_total(COUNT_REBUILDS_FAILED);
    load(LOAD_FOR_MISS);
    load(LOAD_FOR_PIN);
    pass_time(HOT_TTL);
    fake_mysql.during_select = write_newer;
    assert_int_equal(load(LOAD_FOR_REBUILD), LOAD_REFUSED);
    assert_int_equal(load(LOAD_FOR_REBUILD), LOAD_STORED);
    open_breaker(BREAKER_MYSQL);
    load_failing(LOAD_FOR_REBUILD);
    assert_int_equal(counter_total(COUNT_REBUILDS_DONE), done + 1);
    assert_int_equal(counter_total(COUNT_REBUILDS_REFUSED), refused + 1);
    assert_int_equal(counter_total(COUNT_REBUILDS_FAILED), failed + 1);
}

TEST(a_batch_shares_one_select_and_each_id_has_its_own_result)
{
    set_plain(product, "2", OLD);
    map_put(&fake_redis.keys, "lock:product:3", "another's", LOCK_TTL);
    fake_mysql.during_select = write_newer;
    prepare(LOAD_FOR_MISS, 1, LOAD_MAX_IDS);
    assert_true(run());
    assert_int_equal(batch.loads[0].result, LOAD_REFUSED);
    assert_int_equal(batch.loads[1].result, LOAD_FOUND);
    assert_int_equal(batch.loads[2].result, LOAD_LOCKED);
    assert_int_equal(count_results(LOAD_STORED), LOAD_MAX_IDS - 3);
    assert_int_equal(fake_mysql.selects, 1);
    assert_int_equal(fake_mysql.selected_ids, LOAD_MAX_IDS - 2);
}

TEST(the_room_shrinks_at_once_for_a_large_row_and_grows_back_slowly)
{
    struct health *health = world.worker.health;
    assert_int_equal(load_room(health, product), LOAD_MAX_IDS);
    load_note_size(health, product, ROW_MAX_BYTES);
    assert_int_equal(load_room(health, product), 1);

    load_note_size(health, brand, SELECT_MAX_BYTES / 3);
    load_note_size(health, brand, 0);
    assert_int_equal(load_room(health, brand), 3);
    load_note_size(health, brand, 10);
    assert_int_equal(load_room(health, brand), 4);
    for (int i = 0; i < 20; i++)
        load_note_size(health, brand, 10);
    assert_int_equal(load_room(health, brand), LOAD_MAX_IDS);
}

TEST(a_table_with_long_columns_starts_with_room_for_one_row)
{
    add_column();
    assert_int_equal(load_room(world.worker.health, product), 1);
}

TEST(absent_rows_give_the_room_back_too)
{
    load_note_size(world.worker.health, product, SELECT_MAX_BYTES / 3);
    load(LOAD_FOR_MISS);
    assert_int_equal(load_room(world.worker.health, product), 4);
}

TEST(a_miss_beyond_the_room_is_left_out_but_a_pin_goes_on_in_rounds)
{
    const char *large = row_of_size(SELECT_MAX_BYTES / 2);
    for (size_t id = 1; id <= 3; id++)
        fake_mysql_set(product, id_of(id), large);
    prepare(LOAD_FOR_MISS, 1, 3);
    assert_true(run());
    assert_trace("SET MGET SET MGET SET MGET SELECT store store unlock");
    assert_int_equal(batch.loads[2].result, LOAD_LEFT_OUT);

    prepare(LOAD_FOR_PIN, 1, 3);
    assert_true(run());
    assert_trace("SET MGET SET MGET SELECT store store SET MGET SELECT store");
    assert_int_equal(count_results(LOAD_STORED), 3);
}

TEST(rows_found_in_redis_take_room_too)
{
    const char *large = row_of_size(SELECT_MAX_BYTES / 2);
    for (size_t id = 1; id <= 3; id++)
        set_plain(product, id_of(id), large);
    prepare(LOAD_FOR_MISS, 1, 3);
    assert_true(run());
    assert_int_equal(count_results(LOAD_FOUND), 2);
    assert_int_equal(batch.loads[2].result, LOAD_LEFT_OUT);
    assert_int_equal(batch.loads[2].entry.row.length, 0);
    assert_null(redis_key("lock:product:3"));
}

TEST(a_failed_select_ends_the_rounds_and_fails_the_rest)
{
    load_note_size(world.worker.health, product, SELECT_MAX_BYTES);
    fake_mysql.fault = DB_BUSY;
    prepare(LOAD_FOR_PIN, 1, 3);
    assert_false(run());
    assert_trace("SET MGET SELECT unlock");
    assert_int_equal(count_results(LOAD_FAILED), 3);
}

GROUP(load, STORY(a_load_locks_then_selects_then_stores),
      STORY(each_attempt_locks_for_lock_ttl_with_a_new_token),
      STORY(a_write_between_the_select_and_the_store_refuses_the_stale_set),
      STORY(another_loaders_lock_is_respected),
      STORY(a_lock_that_has_passed_to_another_loader_is_not_released),
      STORY(an_entry_found_on_the_second_look_saves_the_select), STORY(each_purpose_has_its_rule),
      STORY(without_refresh_ahead_a_hot_entry_is_left_to_expire), STORY(only_a_pin_makes_an_id_hot),
      STORY(a_hot_entry_expires_after_hot_ttl_or_the_batchs_own_ttl),
      STORY(a_row_gets_ttl_and_a_negative_entry_gets_null_ttl),
      STORY(entries_that_are_stored_together_do_not_expire_together),
      STORY(hot_entries_that_are_stored_together_do_not_expire_together),
      STORY(a_promoted_entry_outlasts_three_rebuilds_and_its_cooling),
      STORY(misses_store_only_so_many_negative_entries_in_their_longest_ttl),
      STORY(under_a_checkpoint_that_is_behind_an_entry_is_replaced_and_nobody_waits),
      STORY(under_another_schema_version_nothing_is_stored),
      STORY(a_row_of_a_table_that_was_altered_meanwhile_is_not_stored),
      STORY(a_server_that_is_no_longer_the_primary_fills_no_entry),
      STORY(a_miss_that_must_not_use_redis_only_selects),
      STORY(when_redis_fails_a_miss_still_gets_its_row_and_nothing_is_cached),
      STORY(when_mysql_fails_the_lock_is_released_and_the_old_entry_stays),
      STORY(once_mysql_is_down_no_load_tries_either_backend),
      STORY(a_row_that_is_too_large_is_not_stored),
      STORY(rebuilds_are_counted_by_their_result_and_misses_and_pins_are_not),
      STORY(a_batch_shares_one_select_and_each_id_has_its_own_result),
      STORY(the_room_shrinks_at_once_for_a_large_row_and_grows_back_slowly),
      STORY(a_table_with_long_columns_starts_with_room_for_one_row),
      STORY(absent_rows_give_the_room_back_too),
      STORY(a_miss_beyond_the_room_is_left_out_but_a_pin_goes_on_in_rounds),
      STORY(rows_found_in_redis_take_room_too),
      STORY(a_failed_select_ends_the_rounds_and_fails_the_rest))
