#include "unit.h"

#include "cache/checkpoint.h"
#include "cache/lease.h"

#define SAMPLE "9 7 5 0-63,65-65,200-16383,"

TEST(a_checkpoint_reads_back_as_it_was_written)
{
    struct checkpoint checkpoint;
    struct buf text = {0};
    assert_true(checkpoint_read(&checkpoint, SPAN(SAMPLE)));
    for (size_t slot = 0; slot < TOPOLOGY_SLOTS; slot++)
        assert_int_equal(slots_has(&checkpoint.slots, slot),
                         slot < 64 || slot == 65 || slot >= 200);
    checkpoint_write(&checkpoint, &text);
    assert_string_equal(buf_text(&text), SAMPLE);
    buf_free(&text);
}

TEST(a_checkpoint_confirms_only_its_lineage_its_slots_and_up_to_its_position)
{
    assert_true(checkpoint_confirms(SPAN(SAMPLE), 9, 7, 65));
    assert_true(checkpoint_confirms(SPAN(SAMPLE), 9, 6, 0));
    assert_false(checkpoint_confirms(SPAN(SAMPLE), 9, 8, 65));
    assert_false(checkpoint_confirms(SPAN(SAMPLE), 9, 7, 64));
    assert_false(checkpoint_confirms(SPAN(SAMPLE), 9, 7, 199));
    assert_false(checkpoint_confirms(SPAN(SAMPLE), 8, 7, 65));
    assert_false(checkpoint_confirms(SPAN("0 7 5 0-0,"), 0, 0, 0));
    assert_false(checkpoint_confirms(SPAN(""), 0, 0, 0));
}

TEST(a_lease_reads_back_as_it_was_written_and_nothing_else_is_one)
{
    struct lease lease;
    struct buf text = {0};
    assert_true(lease_read(&lease, SPAN("18446744073709551615 1 3 4 5 6")));
    lease_write(&lease, &text);
    assert_string_equal(buf_text(&text), "18446744073709551615 1 3 4 5 6");
    assert_false(lease_read(&lease, SPAN("11 22|33 shop")));
    assert_false(lease_read(&lease, SPAN("1 1 3 4 5 6 7")));
    assert_int_equal(lease.epoch.number, 0);
    buf_free(&text);
}

#define NODE(port, slots) "id 10.0.0.1:" port "@1 master - 0 0 1 connected" slots "\n"

static void read_cluster(struct topology *topology, char *nodes)
{
    redisReply reply = {.type = REDIS_REPLY_STRING, .str = nodes};
    assert_true(topology_from_cluster(topology, &reply, &(struct address){0}, &(struct error){0}));
}

TEST(a_primary_keeps_its_index_and_its_tag_while_others_come_and_go)
{
    static struct topology topology;
    read_cluster(&topology, NODE("5", " 0-8000") NODE("6", " 8001-16383"));
    uint32_t tag = topology.primaries[1].tag;
    read_cluster(&topology, NODE("1", "") NODE("6", " 8001-16383") NODE("2", " 0-8000"));
    assert_int_equal(topology.count, 3);
    assert_int_equal(topology.primaries[1].address.port, 6);
    assert_int_equal(topology.primaries[1].tag, tag);
    assert_false(topology.primaries[0].has_slots);
    assert_int_equal(topology_owner(&topology, "{foo}:in slot 12182"), 1);
    assert_int_equal(topology_owner(&topology, "{bar}:in slot 5061"), 2);
}

GROUP(checkpoint, cmocka_unit_test(a_checkpoint_reads_back_as_it_was_written),
      cmocka_unit_test(a_checkpoint_confirms_only_its_lineage_its_slots_and_up_to_its_position),
      cmocka_unit_test(a_lease_reads_back_as_it_was_written_and_nothing_else_is_one),
      cmocka_unit_test(a_primary_keeps_its_index_and_its_tag_while_others_come_and_go))
