/* How long a local copy lasts, and where it is kept. */
#include "reads.h"

#include "entity/row.h"

#define PLAIN "cache:product:1"
#define URL (&(struct response_url){SPAN("/product/1"), SPAN(""), SPAN("/product/1")})

static bool is_in_local_cache(void)
{
    return local_get(world.worker.local, (struct ring_key){product->space, SPAN("1")},
                     &world.worker.copy, &(struct local_stamp){0}, &(struct span){0});
}

/* What nginx's module would send for product 1, or "". */
static const char *response(void)
{
    static char text[128];
    struct cached_response found;
    bool is_found = response_cache_get(&world.responses, URL, clock_steady(), local_room,
                                       &world.worker.stored_response, &found);
    *(char *)mempcpy(text, is_found ? found.body.data : "", is_found ? found.body.length : 0) =
        '\0';
    return text;
}

/* Product 1's copy serves for exactly this much longer. Redis then has the row. */
static void expect_copy_to_last(int64_t duration)
{
    pass_time(duration - 1);
    assert_read("local " OLD);
    pass_time(1);
    assert_read("redis " OLD);
}

static void load_old(void)
{
    fake_mysql_set(product, "1", OLD);
    assert_read("loaded " OLD);
}

TEST(by_default_a_copy_lasts_as_long_as_its_entry)
{
    world.config->local.max_age = 0;
    load_old();
    redis_key(PLAIN)->ttl = MINUTE;
    expect_copy_to_last(TTL);
    expect_copy_to_last(MINUTE);

    assert_result(read_from(product, "2"), "loaded no row");
    pass_time(NULL_TTL - 1);
    assert_result(read_from(product, "2"), "local no row");
    pass_time(1);
    assert_result(read_from(product, "2"), "redis no row");
}

TEST(by_default_a_copy_ends_a_second_after_the_feed_stops)
{
    world.config->local.max_age = 0;
    load_old();
    pass_time(MINUTE);
    world.is_feed_stalled = true;
    expect_copy_to_last(SECOND);
}

TEST(by_default_the_copy_of_a_hot_entry_lasts_until_its_expiry_or_a_second)
{
    world.config->local.max_age = 0;
    set_hot(product, "1", OLD, HOT_TTL);
    assert_read("redis " OLD);
    set_hot(product, "1", OLD, HOT_TTL + 1);
    expect_copy_to_last(HOT_TTL);
    set_hot(product, "1", NEWER, HOT_TTL);
    pass_time(SECOND - 1);
    assert_read("expired " OLD);
    pass_time(1);
    assert_read("redis " NEWER);
}

TEST(without_a_feed_a_copy_lasts_a_second_unless_max_age_is_set)
{
    sync_state_of(product)->is_ttl_only = true;
    load_old();
    world.config->local.max_age = 0;
    expect_copy_to_last(MAX_AGE);
    expect_copy_to_last(SECOND);
}

TEST(with_renew_on_read_a_copy_ends_in_time_to_renew_its_entry)
{
    world.config->local.max_age = 0;
    world.config->entities[product->index].renew_on_read = true;
    load_old();
    redis_key(PLAIN)->ttl = TTL / 2;
    expect_copy_to_last(TTL / 2);
    redis_key(PLAIN)->ttl = TTL / 2 - SECOND;
    expect_copy_to_last(SECOND);
    assert_int_equal(redis_key(PLAIN)->ttl, TTL);
}

TEST(a_row_that_nginx_can_send_is_held_only_as_its_response)
{
    open_response_cache();
    load_old();
    assert_false(is_in_local_cache());
    assert_string_equal(response(), "{\"success\":true,\"data\":" OLD "}");
    assert_int_equal(read_from(product, "1")->result.hash, row_hash(SPAN(OLD)));
    expect_copy_to_last(MAX_AGE);

    write_row(product, "1", NEWER);
    assert_string_equal(response(), "");
    assert_read("loaded " NEWER);
    alter_product(true);
    assert_read("loaded " NEWER);
}

TEST(what_nginx_cannot_send_is_held_in_the_local_cache)
{
    open_response_cache();
    assert_read("loaded no row");
    assert_true(is_in_local_cache());

    invalidate(product, "1");
    set_hot(product, "1", OLD, HOT_TTL);
    assert_read("redis " OLD);
    assert_true(is_in_local_cache());
    assert_string_equal(response(), "");

    uint64_t head = *world.responses.ring.head;
    fake_mysql_set(cost, "1", OLD);
    fake_mysql_set(skus, "1", OLD);
    read_from(cost, "1");
    read_from(skus, "1");
    world.responses.header->enabled_until = 0;
    fake_mysql_set(brand, "1", OLD);
    read_from(brand, "1");
    assert_int_equal(*world.responses.ring.head, head);
    assert_result(read_from(cost, "1"), "local " OLD);
    assert_result(read_from(skus, "1"), "local " ONLY(OLD));
    assert_result(read_from(brand, "1"), "local " OLD);
}

TEST(an_older_record_in_either_place_does_not_shadow_the_copy)
{
    open_response_cache();
    assert_read("loaded no row");
    write_row(product, "1", OLD);
    assert_read("loaded " OLD);
    assert_read("local " OLD);
    write_row(product, "1", "");
    assert_read("loaded no row");
    assert_read("local no row");
}

TEST(a_row_that_a_write_has_overtaken_does_not_become_a_response)
{
    open_response_cache();
    set_plain(product, "1", OLD);
    struct read *read = start_read(product, "1");
    write_row(product, "1", NEWER);
    settle();
    assert_result(read, "redis " OLD);
    assert_string_equal(response(), "");
    assert_read("loaded " NEWER);
}

TEST(a_file_that_is_put_back_does_not_revive_a_copy)
{
    open_response_cache();
    load_old();
    void *backup = memcpy(must_have(malloc(world.responses.size)), world.responses.header,
                          world.responses.size);
    write_row(product, "1", NEWER);
    memcpy(world.responses.header, backup, world.responses.size);
    free(backup);
    assert_read("loaded " NEWER);
}

/* A new node's generations start from zero again, so they may well equal the record's. */
TEST(the_record_of_an_earlier_worker_generation_is_no_copy)
{
    open_response_cache();
    load_old();
    world.worker.health->started_at++;
    set_plain(product, "1", NEWER);
    assert_read("redis " NEWER);
}

TEST(garbage_in_the_file_is_a_miss)
{
    open_response_cache();
    load_old();
    for (uint64_t seed = 1, round = 0; round < 5; round++) {
        unsigned char *ring = (unsigned char *)(world.responses.header + 1);
        unsigned char *end = (unsigned char *)world.responses.header + world.responses.size;
        /* Every other round spares the index, so that it leads into the garbage. */
        for (unsigned char *at = round % 2 ? ring : (unsigned char *)world.responses.ring.records;
             at < end; at++)
            *at = (unsigned char)draw_from(&seed, 256);
        assert_read("redis " OLD);
        assert_read("local " OLD);
    }
}

TEST(a_response_that_is_more_than_the_row_is_no_copy)
{
    enum {
        WORDS =
            (sizeof(struct response_label) + 2 * sizeof(struct response_part)) / sizeof(uint64_t)
    };
    const struct ring_key key = {0, SPAN("/product/1\0\0/1\0")};
    const size_t one_part = WORDS * sizeof(uint64_t) - sizeof(struct response_part);
    const struct {
        size_t label_length;
        struct span body;
        const char *result;
    } cases[] = {
        {one_part, SPAN("{\"success\":true,\"data\":" NEWER "}"), "local " NEWER},
        {WORDS * sizeof(uint64_t), SPAN("{\"success\":true,\"data\":" NEWER "}"), "redis " OLD},
        {sizeof(struct response_label), SPAN("{\"success\":true,\"data\":" NEWER "}"),
         "redis " OLD},
        {one_part, SPAN(NEWER), "redis " OLD},
        {1, SPAN(""), "redis " OLD}};
    uint64_t label[WORDS] = {0};
    struct ring_record record;
    open_response_cache();
    load_old();
    assert_true(ring_get(&world.responses.ring, key, local_room, &world.worker.copy, &record));
    memcpy(label, record.label.data, one_part);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ring_put(
            &world.responses.ring, key,
            &(struct ring_record){{(char *)label, cases[i].label_length}, .bytes = cases[i].body});
        assert_read(cases[i].result);
    }
}

TEST(a_response_is_the_last_copy_when_only_mysql_is_down)
{
    open_response_cache();
    load_old();
    pass_time(HOUR);
    map_delete(&fake_redis.keys, PLAIN);
    fake_mysql.fault = DB_DOWN;
    struct read *read = read_from(product, "1");
    assert_result(read, "stale last copy " OLD);
    assert_int_equal(read->result.lasts_until, 0);
    assert_read("stale last copy " OLD);
    invalidate(product, "1");
    assert_read("unavailable");
}

GROUP(copies, STORY(by_default_a_copy_lasts_as_long_as_its_entry),
      STORY(by_default_a_copy_ends_a_second_after_the_feed_stops),
      STORY(by_default_the_copy_of_a_hot_entry_lasts_until_its_expiry_or_a_second),
      STORY(without_a_feed_a_copy_lasts_a_second_unless_max_age_is_set),
      STORY(with_renew_on_read_a_copy_ends_in_time_to_renew_its_entry),
      STORY(a_row_that_nginx_can_send_is_held_only_as_its_response),
      STORY(what_nginx_cannot_send_is_held_in_the_local_cache),
      STORY(an_older_record_in_either_place_does_not_shadow_the_copy),
      STORY(a_row_that_a_write_has_overtaken_does_not_become_a_response),
      STORY(a_file_that_is_put_back_does_not_revive_a_copy),
      STORY(the_record_of_an_earlier_worker_generation_is_no_copy),
      STORY(garbage_in_the_file_is_a_miss), STORY(a_response_that_is_more_than_the_row_is_no_copy),
      STORY(a_response_is_the_last_copy_when_only_mysql_is_down))
