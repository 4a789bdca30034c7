/* The copy that a write leaves of a hot row. The steps are those of worker/write.c. */
#include "reads.h"

#include "worker/bridge.h"

#define NEWEST "{\"id\":1,\"name\":\"newest\"}"

static void make_hot(void)
{
    set_hot(product, "1", OLD, HOT_TTL);
    assert_read("redis " OLD);
}

static struct buf *begin(struct bridge *bridge)
{
    return bridge_begin(bridge, &world.worker, product, product->table, "1");
}

static struct bridge commit(const char *row)
{
    struct bridge bridge = {0};
    buf_add(must_have(begin(&bridge)), span_of(row));
    fake_mysql_set(product, "1", row);
    return bridge;
}

static void keep(struct bridge *bridge)
{
    bridge_keep(bridge, &world.worker, product, "1");
    buf_free(&bridge->row);
}

static void write_with_bridge(const char *row)
{
    struct bridge bridge = commit(row);
    invalidate(product, "1");
    keep(&bridge);
}

TEST(a_write_leaves_its_row_until_the_feed_comes)
{
    open_response_cache();
    make_hot();
    trace_take();
    write_with_bridge(NEWER);
    assert_read("local " NEWER);
    write_with_bridge(NEWEST);
    assert_read("local " NEWEST);
    assert_trace("");
    assert_int_equal(fake_rebuilder.requests, 0);
    invalidate(product, "1");
    assert_read("loaded " NEWEST);
}

TEST(if_the_feed_never_comes_the_copy_ends_a_second_after_its_read)
{
    make_hot();
    struct bridge bridge = commit(NEWER);
    pass_time(100);
    invalidate(product, "1");
    keep(&bridge);
    pass_time(SECOND - 101);
    assert_read("local " NEWER);
    pass_time(1);
    assert_read("loaded " NEWER);
}

TEST(any_other_move_of_the_generation_makes_the_copy_unusable)
{
    make_hot();
    for (int round = 0; round < 6; round++) {
        struct bridge bridge = commit(NEWER);
        for (int step = 0; step < 3; step++) {
            if (step == round % 3) {
                fake_mysql_set(product, "1", NEWEST);
                if (round < 3)
                    invalidate(product, "1");
                else
                    node_move_all_generations(world.worker.node, world.worker.health,
                                              product->index);
            }
            if (step == 0)
                invalidate(product, "1");
            else if (step == 1)
                keep(&bridge);
        }
        assert_read("loaded " NEWEST);
    }
}

TEST(of_two_writers_the_earlier_cannot_leave_its_row_last)
{
    make_hot();
    struct bridge first = commit(NEWER);
    struct bridge second = commit(NEWEST);
    invalidate(product, "1");
    keep(&second);
    assert_read("local " NEWEST);
    invalidate(product, "1");
    keep(&first);
    assert_read("loaded " NEWEST);
}

TEST(a_row_that_was_read_before_an_alter_is_not_kept)
{
    make_hot();
    struct bridge bridge = commit(NEWER);
    invalidate(product, "1");
    alter_product(true);
    keep(&bridge);
    alter_product(false);
    assert_read("loaded " NEWER);
}

TEST(only_a_hot_row_of_an_entity_without_where_gets_a_bridge)
{
    struct entity_config *config = &world.config->entities[product->index];
    struct bridge bridge = {0};
    config->hot_rate = 10;
    set_plain(product, "1", OLD);
    assert_read("redis " OLD);
    assert_null(begin(&bridge));
    for (int i = 0; i < 100; i++)
        assert_read("local " OLD);
    buf_add(must_have(begin(&bridge)), SPAN(NEWEST));

    /* A second attempt must not leave the row of the first. */
    config->where.sql = span_copy(SPAN("1"));
    assert_null(begin(&bridge));
    write_row(product, "1", NEWER);
    keep(&bridge);
    assert_read("loaded " NEWER);
}

GROUP(bridge, STORY(a_write_leaves_its_row_until_the_feed_comes),
      STORY(if_the_feed_never_comes_the_copy_ends_a_second_after_its_read),
      STORY(any_other_move_of_the_generation_makes_the_copy_unusable),
      STORY(of_two_writers_the_earlier_cannot_leave_its_row_last),
      STORY(a_row_that_was_read_before_an_alter_is_not_kept),
      STORY(only_a_hot_row_of_an_entity_without_where_gets_a_bridge))
