#include "unit.h"

#include "cache/checkpoint.h"

#define SAMPLE "11 22 7 5 9 0-63,65-65,200-16383, 64-64,"

TEST(a_checkpoint_reads_back_as_it_was_written)
{
    struct checkpoint checkpoint;
    struct buf text = {0};
    assert_true(checkpoint_read(&checkpoint, SPAN(SAMPLE)));
    for (size_t slot = 0; slot < TOPOLOGY_SLOTS; slot++)
        assert_int_equal(slots_has(&checkpoint.covered, slot),
                         slot < 64 || slot == 65 || slot >= 200);
    checkpoint_write(&checkpoint, &text);
    assert_string_equal(buf_text(&text), SAMPLE);
    buf_free(&text);
}

TEST(a_checkpoint_confirms_only_its_schema_version_its_slots_and_up_to_its_position)
{
    struct schema_version version = {11, 22};
    assert_int_equal(checkpoint_judge(SPAN(SAMPLE), version, 7, 65), VERDICT_CURRENT);
    assert_int_equal(checkpoint_judge(SPAN(SAMPLE), (struct schema_version){11, 0}, 6, 0),
                     VERDICT_CURRENT);
    assert_int_equal(checkpoint_judge(SPAN(SAMPLE), version, 8, 65), VERDICT_POSSIBLY_STALE);
    assert_int_equal(checkpoint_judge(SPAN(SAMPLE), version, 7, 64), VERDICT_POSSIBLY_STALE);
    assert_int_equal(checkpoint_judge(SPAN(SAMPLE), version, 7, 199), VERDICT_POSSIBLY_STALE);
    assert_int_equal(checkpoint_judge(SPAN(""), version, 0, 0), VERDICT_POSSIBLY_STALE);
    assert_int_equal(checkpoint_judge(SPAN(SAMPLE), (struct schema_version){12, 22}, 7, 0),
                     VERDICT_FOREIGN);
    assert_int_equal(checkpoint_judge(SPAN(SAMPLE), (struct schema_version){11, 23}, 7, 0),
                     VERDICT_FOREIGN);
    assert_int_equal(checkpoint_judge(SPAN(SAMPLE), (struct schema_version){11, 1ULL << 32}, 7, 0),
                     VERDICT_FOREIGN);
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
      cmocka_unit_test(
          a_checkpoint_confirms_only_its_schema_version_its_slots_and_up_to_its_position),
      cmocka_unit_test(a_primary_keeps_its_index_and_its_tag_while_others_come_and_go))
