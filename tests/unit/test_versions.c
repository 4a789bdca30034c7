/* The read path for results that have versions. */
#include "reads.h"

#include "cache/versions.h"

/* The inputs of `offers`. */
enum {
    SKUS,
    BRANDS
};

static uint64_t version_of(const struct entity *entity, const char *id, size_t input)
{
    struct versions versions;
    assert_true(
        versions_name(&world.backends, entity->table, &id, &(struct versions *){&versions}, 1));
    return versions.names[input];
}

/* Changes a result's rows through one of its inputs, as a write through this node does. */
static void write_input(struct entity *entity, const char *id, size_t input, const char *rows)
{
    fake_mysql_set(entity, id, rows);
    invalidate(entity, version_id(version_of(entity, id, input)).text);
}

static void write_newer_offers(void)
{
    write_input(offers, "1", SKUS, NEWER);
}

static void write_newer_tea(void)
{
    write_input(named, "tea", 0, NEWER);
}

static void pin_offers(void)
{
    static struct load_batch batch;
    batch = (struct load_batch){offers, .purpose = LOAD_FOR_PIN};
    load_add(&batch, &(const char *){"1"}, 1);
    assert_true(load_rows(&world.backends, &batch));
    load_clear(&batch);
}

static bool is_stored(const struct entity *entity, const char *id)
{
    struct keys keys;
    keys_for(&keys, entity->config, id);
    return redis_key(keys.plain);
}

#define assert_offers(id, expected) assert_result(read_from(offers, id), expected)

TEST(a_change_of_either_input_invalidates_every_page_and_no_other_result)
{
    fake_mysql_set(offers, "1", OLD);
    assert_offers("1", "loaded " ONLY(OLD));
    assert_offers("1;size=2", "loaded " ONLY(OLD));
    assert_offers("2", "loaded " NO_ROWS);

    write_newer_offers();
    assert_offers("1", "loaded " ONLY(NEWER));
    assert_offers("1;size=2", "loaded " ONLY(NEWER));
    assert_offers("2", "local " NO_ROWS);
    pass_time(MAX_AGE);
    assert_offers("1", "redis " ONLY(NEWER));
    assert_offers("2", "redis " NO_ROWS);

    write_input(offers, "1", BRANDS, OLD);
    assert_offers("1", "loaded " ONLY(OLD));
    assert_offers("2", "loaded " NO_ROWS);
}

TEST(a_result_that_missed_a_change_is_stored_but_never_served_again)
{
    fake_mysql_set(offers, "1", OLD);
    fake_mysql.during_select = write_newer_offers;
    assert_offers("1", "loaded " ONLY(OLD));
    assert_true(is_stored(offers, "1"));
    assert_offers("1", "loaded " ONLY(NEWER));
}

TEST(an_evicted_version_is_a_miss_even_once_it_has_been_created_again)
{
    struct key version = keys_for_version(offers->config, version_of(offers, "1", BRANDS));
    assert_offers("1", "loaded " NO_ROWS);
    assert_offers("2", "loaded " NO_ROWS);
    assert_true(redis_key(version.text)->ttl > TTL);
    map_delete(&fake_redis.keys, version.text);
    pass_time(MAX_AGE);
    assert_offers("1", "loaded " NO_ROWS);
    assert_non_null(redis_key(version.text));
    assert_offers("2", "loaded " NO_ROWS);
}

TEST(readers_share_a_flight_only_while_its_versions_stand)
{
    fake_mysql_set(offers, "1", OLD);
    read_from(offers, "1");
    pass_time(MAX_AGE);
    trace_take();

    start_read(offers, "1");
    write_input(offers, "2", SKUS, NEWER);
    struct read *before = start_read(offers, "1");
    assert_trace("MGET");
    write_newer_offers();
    struct read *after = start_read(offers, "1");
    assert_trace("MGET");
    settle();
    assert_result(before, "redis " ONLY(OLD));
    assert_result(after, "loaded " ONLY(NEWER));
}

TEST(a_hot_result_is_not_served_once_a_version_has_gone)
{
    fake_mysql_set(offers, "1", OLD);
    pin_offers();
    pass_hot_ttl();
    assert_offers("1", "expired " ONLY(OLD));
    write_newer_offers();
    assert_offers("1", "loaded " ONLY(NEWER));
    assert_false(is_stored(offers, "1"));
}

TEST(a_result_ends_when_its_clock_moves_but_a_hot_one_only_expires)
{
    fake_mysql.until = clock_wall() + SECOND;
    pin_offers();
    assert_offers("1", "redis " NO_ROWS);
    assert_offers("2", "loaded " NO_ROWS);
    pass_time(SECOND - 1);
    assert_offers("1", "local " NO_ROWS);
    assert_offers("2", "local " NO_ROWS);
    pass_time(1);
    assert_offers("1", "expired " NO_ROWS);
    assert_offers("2", "loaded " NO_ROWS);
}

TEST(a_change_invalidates_every_spelling_of_a_text)
{
    read_from(named, "TEA");
    read_from(named, "pot");
    write_newer_tea();
    assert_result(read_from(named, "TEA"), "loaded " NO_ROWS);
    assert_result(read_from(named, "pot"), "local " NO_ROWS);
}

TEST(the_versions_of_a_text_are_known_from_its_entry_or_its_copy)
{
    read_from(named, "tea");
    assert_trace("MGET WEIGHT_STRING SET SET PEXPIRE MGET SELECT store");
    pass_time(MAX_AGE);
    assert_result(read_from(named, "tea"), "redis " NO_ROWS);
    assert_trace("MGET");

    local_free(world.worker.local);
    world.worker.local = local_new((size_t)world.config->local.size);
    assert_result(read_from(named, "tea"), "redis " NO_ROWS);
    assert_trace("MGET MGET");
    write_newer_tea();
    assert_result(read_from(named, "tea"), "loaded " ONLY(NEWER));
}

TEST(a_write_counts_although_the_flight_has_yet_to_learn_its_versions)
{
    fake_mysql_set(named, "tea", OLD);
    fake_mysql.during_select = write_newer_tea;
    assert_result(read_from(named, "tea"), "loaded " ONLY(OLD));
    assert_result(read_from(named, "tea"), "loaded " ONLY(NEWER));

    trace_take();
    start_read(named, "TEA");
    start_read(named, "TEA");
    assert_trace("MGET");
    write_newer_tea();
    trace_take();
    start_read(named, "TEA");
    assert_trace("MGET");
    wait_for(LOCK_WAIT);
}

TEST(past_its_quota_a_query_serves_new_results_without_storing_them)
{
    fake_mysql_set(offers, "1", row_of_size(64 << 10));
    read_from(offers, "1");
    trace_take();
    assert_offers("2", "loaded " NO_ROWS);
    assert_offers("2", "local " NO_ROWS);
    assert_trace("MGET SELECT");
    write_input(offers, "2", SKUS, NEWER);
    assert_offers("2", "loaded " ONLY(NEWER));

    write_newer_offers();
    assert_offers("1", "loaded " ONLY(NEWER));
    pass_time(MAX_AGE);
    assert_offers("1", "redis " ONLY(NEWER));

    pass_time(TTL / 10);
    read_from(offers, "2");
    assert_true(is_stored(offers, "2"));
}

GROUP(versions, STORY(a_change_of_either_input_invalidates_every_page_and_no_other_result),
      STORY(a_result_that_missed_a_change_is_stored_but_never_served_again),
      STORY(an_evicted_version_is_a_miss_even_once_it_has_been_created_again),
      STORY(readers_share_a_flight_only_while_its_versions_stand),
      STORY(a_hot_result_is_not_served_once_a_version_has_gone),
      STORY(a_result_ends_when_its_clock_moves_but_a_hot_one_only_expires),
      STORY(a_change_invalidates_every_spelling_of_a_text),
      STORY(the_versions_of_a_text_are_known_from_its_entry_or_its_copy),
      STORY(a_write_counts_although_the_flight_has_yet_to_learn_its_versions),
      STORY(past_its_quota_a_query_serves_new_results_without_storing_them))
