/* Runs the real follower, for several nodes, over a fake feed and a fake store. */
#include "unit.h"

#include "../clock/offset.h"
#include "config_text.h"
#include "fakes/store.h"

#include "base/clock.h"
#include "feed/follow.h"
#include "query/change.h"

#include <sodium.h>
#include <stdio.h>

#define NODES 3
#define MOST_RECORDS 512
#define WHOLE FAKE_IDS /* as an id: a change that names none */

#define ENTITY(name, columns) "[entity " name "]\ntable = " name "\ncolumns = " columns "\n"
#define TWO_ENTITIES "[mysql]\ndatabase = shop\n" ENTITY("tea", "*") ENTITY("pot", "*")
#define THREE_ENTITIES TWO_ENTITIES ENTITY("cup", "*")

enum {
    TEA,
    POT,
    CUP
};

/* Each write gives its rows a new version, which is higher than all before it. */
struct row_versions {
    uint64_t of[FAKE_ENTITIES][FAKE_IDS];
};

static struct world {
    struct row_versions rows;
    struct row_versions logged; /* without the writes that the log has missed */
    uint64_t last_version;
    struct record {
        int64_t nonce;
        size_t entity;
        size_t id;
    } log[MOST_RECORDS]; /* by position */
    int64_t head;
    bool is_log_slow;
    struct purge {
        int64_t at;
        struct row_versions rows;
    } purges[FAKE_ENTITIES];
    struct fake_data snapshots[FAKE_PRIMARIES];
    struct test_node {
        struct config *config;
        struct backends backends;
        struct feed *feed;
        struct follower *follower;
        struct row_versions owed; /* what it has followed */
        struct row_versions copies;
        struct row_versions copy_generations;
        bool is_in_pass;
    } nodes[NODES];
    uint64_t random;
} world;

static uint64_t draw(uint64_t below)
{
    return draw_from(&world.random, below);
}

/* A page has one record. */
static enum page_result read_log(struct feed *feed, struct page *page)
{
    int64_t from = page->from.number;
    bool is_in_log = from <= world.head && world.log[from].nonce == page->from.nonce;
    if (world.is_log_slow || feed->head.number > world.head ||
        world.log[feed->head.number].nonce != feed->head.nonce)
        return PAGE_LATER;
    if (is_in_log && from > feed->head.number)
        return PAGE_AHEAD;
    if (!is_in_log) {
        *page = (struct page){page->from, feed->head, .invalidations.cause = CAUSE_REPLACED};
        return PAGE_READ;
    }
    const struct record *record = &world.log[from + 1];
    struct invalidations *out = &page->invalidations;
    page->to = (struct position){from + 1, record->nonce};
    if (record->entity >= feed->entities->count)
        return PAGE_READ;
    if (record->id == WHOLE)
        change_flush(&feed->entities->items[record->entity], CAUSE_CASCADE, out);
    else
        invalidations_add_id(out, invalidations_of(out, record->entity),
                             (struct span){&"0123"[record->id], 1});
    return PAGE_READ;
}

static void do_nothing(UNUSED struct feed *feed)
{
}

static const struct feed_ops fake_feed = {FEED_BINLOG, .open = do_nothing, .close = do_nothing,
                                          .read = read_log};

static struct test_node *start(size_t index, const char *text)
{
    static struct node *shared[NODES]; /* too large to make for each run */
    struct test_node *node = &world.nodes[index];
    shared[index] = shared[index] ? shared[index] : node_new();
    *node = (struct test_node){config_of_text(text),
                               .backends = {shared[index], .health = health_new(true, SECOND)}};
    shared[index]->synced_at[node->backends.health->sync_slot] = 0;
    health_close(node->backends.health, 0, health_ticket(node->backends.health, 0));
    struct entities *entities = entities_new(node->config);
    node->feed = feed_new(&node->backends, entities);
    node->feed->primacy.server = 1;
    feed_switch(node->feed, &fake_feed);
    for (size_t i = 0; i < entities->count; i++) {
        assert_true(entity_adopt(&entities->items[i],
                                 SPAN("[{},[\"id\",\"int\",\"PRI\"],[\"name\",\"text\"]]"),
                                 &(struct error){0}));
        node->feed->examinations[i] = (struct examination){true, .is_readable = true};
    }
    node->follower = follow_new(node->feed);
    return node;
}

static void stop(struct test_node *node)
{
    if (!node->config)
        return;
    struct entities *entities = node->feed->entities;
    follow_free(node->follower);
    feed_free(node->feed);
    entities_free(entities);
    health_free(node->backends.health);
    config_free(node->config);
    *node = (struct test_node){0};
}

static int set_up(UNUSED void **state)
{
    world = (struct world){.log[0].nonce = 1, .last_version = 1};
    fake_store = (struct fake_store){.serials = {1, 1}, .owners = {0, 0, 1, 1}};
    for (size_t i = 0; i < FAKE_ENTITIES * FAKE_IDS; i++)
        world.rows.of[i / FAKE_IDS][i % FAKE_IDS] = 1;
    return 0;
}

static int tear_down(UNUSED void **state)
{
    for (size_t i = 0; i < NODES; i++)
        stop(&world.nodes[i]);
    return 0;
}

static void pass_time(int64_t duration)
{
    clock_offsets->steady += duration * 1000;
    clock_offsets->wall += duration * 1000;
}

static struct sync_state *sync_state_of(const struct test_node *node, size_t entity)
{
    return &node->backends.health->sync_states[entity];
}

static void owe(struct test_node *node, size_t entity, const struct row_versions *versions)
{
    for (size_t id = 0; id < FAKE_IDS; id++)
        node->owed.of[entity][id] = MAX(node->owed.of[entity][id], versions->of[entity][id]);
}

static void follow(struct test_node *node)
{
    struct feed *feed = node->feed;
    struct row_versions logged = world.logged;
    pass_time(1);
    int64_t now = clock_steady();
    feed->has_head = true;
    feed->head = (struct position){world.head, world.log[world.head].nonce};
    for (size_t i = 0; i < feed->entities->count; i++)
        feed->coverage[i].complete_at = feed->coverage[i].verified_at = now;
    node->is_in_pass = true;
    follow_pass(node->follower);
    node->is_in_pass = false;
    for (size_t i = 0; i < feed->entities->count; i++) {
        if (sync_state_of(node, i)->followed_at == now)
            owe(node, i, &logged);
        if (sync_state_of(node, i)->purged_at >= world.purges[i].at)
            owe(node, i, &world.purges[i].rows);
    }
}

static void write_row(size_t entity, size_t id)
{
    world.last_version++;
    for (size_t i = 0; i < FAKE_IDS; i++)
        if (id == WHOLE || id == i)
            world.logged.of[entity][i] = world.rows.of[entity][i] = world.last_version;
    assert(world.head + 1 < MOST_RECORDS);
    world.log[++world.head] = (struct record){(int64_t)world.last_version, entity, id};
}

/* Writes the rows behind the log's back, and does what `purge --all` does. */
static void purge(size_t entity)
{
    pass_time(1);
    world.last_version++;
    for (size_t id = 0; id < FAKE_IDS; id++)
        world.rows.of[entity][id] = world.last_version;
    world.purges[entity] = (struct purge){clock_wall(), world.rows};
    for (struct fake_data *data = fake_store.primaries;
         data < fake_store.primaries + FAKE_PRIMARIES; data++) {
        data->leases[entity].epoch.number = data->token = world.last_version << 32;
        data->leases[entity].purged_at = clock_wall();
    }
}

static void restore_redis(size_t primary)
{
    fake_store.primaries[primary] = world.snapshots[primary];
    fake_store.serials[primary]++;
}

/* The rows of the records that are undone change once more. */
static void restore_mysql(int64_t position)
{
    for (world.last_version++; world.head > position; world.head--) {
        struct record undone = world.log[world.head];
        for (size_t id = 0; id < FAKE_IDS; id++)
            if (undone.id == WHOLE || undone.id == id)
                world.rows.of[undone.entity][id] = world.last_version;
    }
}

static void move_slot(size_t id)
{
    struct fake_data *from = &fake_store.primaries[fake_store.owners[id]];
    fake_store.owners[id] = !fake_store.owners[id];
    for (size_t entity = 0; entity < FAKE_ENTITIES; entity++) {
        fake_store.primaries[fake_store.owners[id]].entries[entity][id] = from->entries[entity][id];
        from->entries[entity][id].version = 0;
    }
}

static bool has_lease(const struct test_node *node, size_t entity, const struct lease *lease)
{
    return entity < node->feed->entities->count &&
           lease->version.table_hash == sync_state_of(node, entity)->table_hash && lease->scope &&
           lease->version.output_hash == node->feed->entities->items[entity].table->output_hash;
}

/* Returns the version that the node would serve from Redis, as cache/fetch.c decides, or 0. */
static uint64_t cached(const struct test_node *node, size_t entity, size_t id)
{
    const struct health *health = node->backends.health;
    const struct sync_state *state = sync_state_of(node, entity);
    size_t primary = fake_store.owners[id];
    const struct lease *lease = &fake_store.primaries[primary].leases[entity];
    struct fake_entry entry = fake_store.primaries[primary].entries[entity][id];
    return health->scope && !state->bypass && has_lease(node, entity, lease) &&
                   entry.epoch == lease->epoch.number && lease->purged_at >= state->purged_at &&
                   checkpoint_confirms(
                       span_of(fake_store_scope(primary, health->scope)->checkpoint),
                       health->lineages[primary], state->position, id)
               ? entry.version
               : 0;
}

static void load_row(const struct test_node *node, size_t entity, size_t id)
{
    struct fake_data *data = &fake_store.primaries[fake_store.owners[id]];
    if (has_lease(node, entity, &data->leases[entity]))
        data->entries[entity][id] =
            (struct fake_entry){world.rows.of[entity][id], data->leases[entity].epoch.number};
}

static void load_all(const struct test_node *node)
{
    for (size_t i = 0; i < FAKE_ENTITIES * FAKE_IDS; i++)
        load_row(node, i / FAKE_IDS, i % FAKE_IDS);
}

/* One character for each id, entity by entity: + is served from Redis, and - is not. */
static const char *picture(const struct test_node *node)
{
    static char text[FAKE_ENTITIES * (FAKE_IDS + 1)];
    char *at = text;
    for (size_t entity = 0; entity < node->feed->entities->count; entity++, *at++ = ' ')
        for (size_t id = 0; id < FAKE_IDS; id++)
            *at++ = cached(node, entity, id) ? '+' : '-';
    at[-1] = '\0';
    return text;
}

static struct test_node *start_warm(const char *text)
{
    struct test_node *node = start(0, text);
    follow(node);
    load_all(node);
    return node;
}

TEST(a_change_costs_its_id_and_a_flush_its_entity)
{
    struct test_node *node = start_warm(THREE_ENTITIES);
    write_row(TEA, 2);
    write_row(CUP, WHOLE);
    follow(node);
    assert_string_equal(picture(node), "++-+ ++++ ----");
    load_all(node);
    assert_string_equal(picture(node), "++++ ++++ ++++");
}

TEST(an_idle_pass_makes_one_call_to_each_primary_and_reads_no_lease)
{
    struct test_node *node = start_warm(THREE_ENTITIES);
    fake_store.calls = fake_store.lease_reads = 0;
    follow(node);
    assert_int_equal(fake_store.calls, FAKE_PRIMARIES);
    assert_int_equal(fake_store.lease_reads, 0);
}

TEST(a_restored_primary_costs_only_what_it_has_lost)
{
    struct test_node *node = start_warm(THREE_ENTITIES);
    world.snapshots[0] = fake_store.primaries[0];
    write_row(TEA, 0);
    follow(node);
    restore_redis(0);
    assert_string_equal(picture(node), "--++ ++++ ++++");
    follow(node);
    assert_string_equal(picture(node), "-+++ ++++ ++++");
}

TEST(a_purge_that_a_snapshot_undoes_is_made_again)
{
    struct test_node *node = start_warm(THREE_ENTITIES);
    world.snapshots[1] = fake_store.primaries[1];
    purge(POT);
    follow(node);
    restore_redis(1);
    assert_string_equal(picture(node), "++++ ---- ++++");
    follow(node);
    assert_string_equal(picture(node), "++++ ---- ++++");
    load_all(node);
    assert_string_equal(picture(node), "++++ ++++ ++++");
}

TEST(a_later_purge_of_one_id_does_not_hide_a_lost_one)
{
    struct test_node *node = start_warm(THREE_ENTITIES);
    world.snapshots[1] = fake_store.primaries[1];
    purge(POT);
    follow(node);
    restore_redis(1);
    fake_store.primaries[1].leases[POT].purged_at = clock_wall() + 1;
    follow(node);
    assert_string_equal(picture(node), "++++ ---- ++++");
}

TEST(a_new_configuration_inherits_the_cache_and_does_not_disturb_the_old)
{
    struct test_node *old = start_warm(TWO_ENTITIES);
    write_row(TEA, 1);
    struct test_node *new = start(1, THREE_ENTITIES);
    follow(new);
    assert_string_equal(picture(new), "+-++ ++++ ----");
    load_all(new);
    write_row(CUP, 3);
    follow(old);
    follow(new);
    assert_string_equal(picture(old), "+-++ ++++");
    assert_string_equal(picture(new), "+-++ ++++ +++-");
}

TEST(the_newest_columns_win_until_their_node_stops)
{
    struct test_node *old = start_warm(TWO_ENTITIES);
    struct test_node *new =
        start(1, "[mysql]\ndatabase = shop\n" ENTITY("tea", "id") ENTITY("pot", "*"));
    for (int seconds = 0; seconds < 10; seconds++, pass_time(SECOND)) {
        follow(new);
        follow(old);
    }
    assert_int_equal(sync_state_of(old, TEA)->bypass, BYPASS_OTHER_SCHEMA);
    assert_string_equal(picture(old), "---- ++++");
    pass_time(LEASE_TTL);
    follow(old);
    load_all(old);
    assert_string_equal(picture(old), "++++ ++++");
}

TEST(a_lease_is_not_taken_without_a_heartbeat_although_the_log_comes_late)
{
    struct test_node *old = start_warm(TWO_ENTITIES);
    struct test_node *new =
        start(1, "[mysql]\ndatabase = shop\n" ENTITY("tea", "id") ENTITY("pot", "*"));
    pass_time(SECOND);
    follow_pass(new->follower); /* the feed has no head yet */
    follow(new);
    follow(old);
    assert_int_equal(sync_state_of(old, TEA)->bypass, BYPASS_OTHER_SCHEMA);
}

TEST(another_databases_keys_are_left_alone)
{
    struct test_node *first = start_warm(TWO_ENTITIES);
    struct test_node *second = start(1, "[mysql]\ndatabase = other\n" ENTITY("tea", "*"));
    follow(second);
    write_row(TEA, WHOLE);
    write_row(TEA, 1);
    follow(second);
    assert_int_equal(sync_state_of(second, TEA)->bypass, BYPASS_OTHER_DATABASE);
    assert_string_equal(picture(first), "++++ ++++");
}

TEST(a_keeper_that_has_not_seen_an_alter_flushes_what_it_cannot_map)
{
    struct test_node *behind = start_warm(TWO_ENTITIES);
    struct test_node *ahead = start(1, TWO_ENTITIES);
    ahead->feed->examinations[TEA].fingerprint.hash = 2;
    follow(ahead);
    load_all(ahead);
    write_row(TEA, 0);
    follow(behind);
    follow(ahead);
    assert_string_equal(picture(ahead), "---- ++++");
}

TEST(a_requested_flush_waits_for_a_primary_that_is_down)
{
    struct test_node *node = start_warm(TWO_ENTITIES);
    health_open(node->backends.health, 1, "the test says so");
    sync_state_request_flush(sync_state_of(node, TEA));
    assert_string_equal(picture(node), "---- ++++");
    follow(node);
    health_close(node->backends.health, 1, health_ticket(node->backends.health, 1));
    follow(node);
    assert_string_equal(picture(node), "---- ++++");
    load_all(node);
    assert_string_equal(picture(node), "++++ ++++");
}

TEST(a_requested_flush_is_made_although_a_later_purge_has_come_between)
{
    struct test_node *node = start_warm(TWO_ENTITIES);
    sync_state_request_flush(sync_state_of(node, TEA));
    fake_store.primaries[0].leases[TEA].purged_at = clock_wall() + SECOND;
    fake_store.primaries[0].token++;
    follow(node);
    follow(node);
    assert_string_equal(picture(node), "---- ++++");
}

TEST(a_bypass_lasts_until_the_feed_has_reached_the_last_sync)
{
    struct test_node *node = start_warm(TWO_ENTITIES);
    node->feed->examinations[TEA].is_readable = false;
    follow(node);
    write_row(TEA, 0);
    pass_time(1);
    node->backends.node->synced_at[node->backends.health->sync_slot] = clock_steady();
    node->feed->examinations[TEA].is_readable = true;
    follow_pass(node->follower); /* the feed does not have the write yet */
    assert_string_equal(picture(node), "---- ++++");
    follow(node);
    assert_string_equal(picture(node), "-+++ ++++");
}

TEST(an_inherited_checkpoint_does_not_cover_what_its_scope_lacks)
{
    start_warm(THREE_ENTITIES);
    struct test_node *smaller = start(1, TWO_ENTITIES);
    write_row(CUP, 0);
    follow(smaller);
    struct test_node *next = start(2, "[mysql]\ndatabase = shop\nuser = another\n" ENTITY(
                                          "tea", "*") ENTITY("pot", "*") ENTITY("cup", "*"));
    follow(next);
    assert_string_equal(picture(next), "++++ ++++ ----");
}

TEST(a_checkpoint_of_another_feed_is_not_inherited)
{
    static const struct feed_ops other_feed = {FEED_TRIGGERS, .open = do_nothing,
                                               .close = do_nothing, .read = read_log};
    struct test_node *node = start_warm(TWO_ENTITIES);
    feed_switch(node->feed, &other_feed);
    follow(node);
    assert_string_equal(picture(node), "---- ----");
}

TEST(a_slot_that_comes_back_flushes_its_primary)
{
    struct test_node *node = start_warm(TWO_ENTITIES);
    move_slot(0);
    health_open(node->backends.health, 1, "the test says so");
    write_row(TEA, 0);
    follow(node);
    move_slot(0);
    assert_string_equal(picture(node), "-+-- -+--");
    follow(node);
    assert_string_equal(picture(node), "---- ----");
}

static bool move_slot_before_the_invalidation(void)
{
    if (fake_store.calls == 2)
        move_slot(0);
    return true;
}

static bool move_slot_back(void)
{
    if (fake_store.owners[0])
        move_slot(0);
    return true;
}

TEST(an_invalidation_that_is_redirected_flushes_its_entity)
{
    struct test_node *node = start_warm(TWO_ENTITIES);
    write_row(TEA, 0);
    fake_store.calls = 0;
    fake_store.before_call = move_slot_before_the_invalidation;
    fake_store.after_commit = move_slot_back;
    follow(node);
    assert_string_equal(picture(node), "--++ ++++");
}

static uint64_t generation_of(const struct test_node *node, size_t entity, size_t id)
{
    return sync_state_of(node, entity)->generation +
           node_generation(node->backends.node, node->feed->entities->items[entity].space,
                           (char[]){(char)('0' + id), '\0'});
}

/* Takes a local copy of each row, from Redis if that may be used. */
static void copy_all(struct test_node *node)
{
    for (size_t entity = 0; entity < node->feed->entities->count; entity++) {
        for (size_t id = 0; id < FAKE_IDS; id++) {
            uint64_t version = cached(node, entity, id);
            node->copies.of[entity][id] = version ? version : world.rows.of[entity][id];
            node->copy_generations.of[entity][id] = generation_of(node, entity, id);
        }
    }
}

static void check_that_nothing_is_stale(void)
{
    for (const struct test_node *node = world.nodes; node < world.nodes + NODES; node++) {
        for (size_t i = 0; i < node->feed->entities->count * FAKE_IDS; i++) {
            size_t entity = i / FAKE_IDS;
            size_t id = i % FAKE_IDS;
            uint64_t owed = node->owed.of[entity][id];
            uint64_t version = cached(node, entity, id);
            uint64_t copy = node->copies.of[entity][id];
            assert_true(!version || version >= owed);
            assert_true(!copy || copy >= owed ||
                        node->copy_generations.of[entity][id] != generation_of(node, entity, id));
        }
    }
}

static void lose_key(struct fake_data *data)
{
    if (draw(2))
        data->leases[draw(FAKE_ENTITIES)] = (struct lease){0};
    else
        data->scopes[draw(2)].checkpoint[0] = '\0';
}

static void do_anything(void)
{
    struct test_node *node = &world.nodes[draw(NODES)];
    size_t primary = draw(FAKE_PRIMARIES);
    size_t entity = draw(FAKE_ENTITIES);
    uint64_t choice = draw(100);
    if (choice < 30 && !node->is_in_pass)
        follow(node);
    else if (choice < 40)
        copy_all(node);
    else if (choice < 55)
        load_all(node);
    else if (choice < 72 && world.head + 1 < MOST_RECORDS)
        write_row(entity, draw(8) ? draw(FAKE_IDS) : WHOLE);
    else if (choice < 78)
        world.snapshots[primary] = fake_store.primaries[primary];
    else if (choice < 83)
        restore_redis(primary);
    else if (choice < 87)
        move_slot(draw(FAKE_IDS));
    else if (choice < 90)
        purge(entity);
    else if (choice < 92)
        lose_key(&fake_store.primaries[primary]);
    else if (choice < 96)
        pass_time((int64_t)draw(2 * SECOND));
    else
        world.is_log_slow = !draw(3);
    check_that_nothing_is_stale();
}

static bool interfere(void)
{
    if (!draw(4))
        do_anything();
    return draw(20);
}

static bool lose_reply(void)
{
    return draw(20);
}

TEST(no_fault_makes_a_node_serve_what_it_has_seen_replaced)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        tear_down(NULL);
        set_up(NULL);
        world.random = seed;
        for (size_t i = 0; i < NODES; i++)
            start(i, i ? THREE_ENTITIES : TWO_ENTITIES);
        fake_store.before_call = interfere;
        fake_store.after_commit = lose_reply;
        for (int event = 0; event < 200; event++)
            do_anything();

        fake_store.before_call = fake_store.after_commit = NULL;
        world.is_log_slow = false;
        pass_time(SECOND);
        for (size_t i = 0; i < 3 * NODES; i++)
            follow(&world.nodes[i % NODES]);
        load_all(&world.nodes[1]);
        check_that_nothing_is_stale();
        assert_string_equal(picture(&world.nodes[0]), "++++ ++++");
        assert_string_equal(picture(&world.nodes[2]), "++++ ++++ ++++");
    }
}

TEST(a_snapshot_from_before_a_restore_of_mysql_is_refused_although_its_position_is_later)
{
    struct test_node *node = start_warm(TWO_ENTITIES);
    for (size_t id = 0; id < 3; id++)
        write_row(TEA, id);
    follow(node);
    load_all(node);
    world.snapshots[0] = fake_store.primaries[0];
    restore_mysql(1);
    write_row(POT, 0);
    follow(node);
    restore_redis(0);
    assert_string_equal(picture(node), "---- ----");
    world.is_log_slow = true;
    follow(node);
    assert_string_equal(picture(node), "---- ----");
    world.is_log_slow = false;
    follow(node);
    assert_string_equal(picture(node), "---- ----");
    load_all(node);
    assert_string_equal(picture(node), "++++ ++++");
}

#define STORY(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(a_change_costs_its_id_and_a_flush_its_entity),
        STORY(an_idle_pass_makes_one_call_to_each_primary_and_reads_no_lease),
        STORY(a_restored_primary_costs_only_what_it_has_lost),
        STORY(a_purge_that_a_snapshot_undoes_is_made_again),
        STORY(a_later_purge_of_one_id_does_not_hide_a_lost_one),
        STORY(a_new_configuration_inherits_the_cache_and_does_not_disturb_the_old),
        STORY(the_newest_columns_win_until_their_node_stops),
        STORY(a_lease_is_not_taken_without_a_heartbeat_although_the_log_comes_late),
        STORY(another_databases_keys_are_left_alone),
        STORY(a_keeper_that_has_not_seen_an_alter_flushes_what_it_cannot_map),
        STORY(a_requested_flush_waits_for_a_primary_that_is_down),
        STORY(a_requested_flush_is_made_although_a_later_purge_has_come_between),
        STORY(a_bypass_lasts_until_the_feed_has_reached_the_last_sync),
        STORY(an_inherited_checkpoint_does_not_cover_what_its_scope_lacks),
        STORY(a_checkpoint_of_another_feed_is_not_inherited),
        STORY(an_invalidation_that_is_redirected_flushes_its_entity),
        STORY(a_slot_that_comes_back_flushes_its_primary),
        STORY(no_fault_makes_a_node_serve_what_it_has_seen_replaced),
        STORY(a_snapshot_from_before_a_restore_of_mysql_is_refused_although_its_position_is_later),
    };
    return sodium_init() < 0 || cmocka_run_group_tests_name("follower", tests, NULL, NULL);
}
