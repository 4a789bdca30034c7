#include "core.h"

#include "../clock/offset.h"
#include "config_text.h"

#include "cache/checkpoint.h"

#include <sodium.h>
#include <stdio.h>

static const char configuration[] =
    "[server]\nworkers = 1\nread_token = a-token-for-readers\n"
    "[mysql]\nconnections = 7\nmax_lag = 5s\ntimeout = 3s\n"
    "[local]\nsize = 1M\nmax_age = 10s\n"
    "[entity product]\ntable = product\ncolumns = *\n"
    "ttl = 30m\nnull_ttl = 2m\nhot_ttl = 20s\njitter = 0%\nlock_ttl = 10s\nlock_wait = 500ms\n"
    "relations = brand(brand_id), skus(id), cost(id)\n"
    "[entity brand]\ntable = brand\ncolumns = *\n"
    "[entity cost]\ntable = cost\ncolumns = *\nreaders = token\n"
    "[entity sku]\ntable = sku\ncolumns = *\nrelations = product(product_id), brand(brand_id)\n"
    "[list skus]\nentity = sku\nby = product_id\nlimit = 3\n"
    "[list stock]\nentity = sku\nby = product_id\nlimit = 1000\n"
    "[lookup barcode]\nentity = sku\nby = code\n"
    "[list named]\nentity = sku\nby = name\n"
    "[query offers]\nparams = product: int\nfrom = sku(product_id = :product), brand\n"
    "sql = SELECT sku.id FROM sku JOIN brand ON brand.id = brand_id\n"
    "quota = 64K\nttl = 30m\nhot_ttl = 20s\njitter = 0%\n";

/* All tables have the same columns. */
#define COLUMNS                                                                                    \
    "[\"id\",\"int\",\"PRI\"],[\"name\",\"varchar(99)\",\"\",\"\",\"utf8mb4_general_ci\"],"        \
    "[\"brand_id\",\"int\"],[\"product_id\",\"int\"],[\"code\",\"int\",\"UNI\"]"

struct world world;
struct entity *product, *brand, *cost, *sku, *skus, *stock, *barcode, *named, *offers;

static struct texts kept;

/* The environment could make libevent read another clock than the one that fakes/clock.c moves. */
static struct event_base *new_loop(void)
{
    struct event_config *config = must_have(event_config_new());
    event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV);
    struct event_base *loop = must_have(event_base_new_with_config(config));
    event_config_free(config);
    return loop;
}

/* Does for an entity what the keeper would have done. */
static struct entity *serve(const char *name)
{
    struct entity *entity = must_have(entities_find(world.worker.entities, span_of(name)));
    adopt(entity, COLUMNS);
    set_lease(entity, entity->table->output_hash, EPOCH);
    return entity;
}

int world_open(UNUSED void **state)
{
    clock_offsets->steady = clock_offsets->wall = 0;
    fake_redis = (struct fake_redis){0};
    fake_mysql = (struct fake_mysql){0};
    fake_loaders = (struct fake_loaders){.backends = &world.backends};
    fake_rebuilder = (struct fake_rebuilder){0};
    fake_fastcgi = (struct fake_fastcgi){0};
    trace_take();

    struct config *config = config_of_text(configuration);
    struct worker *worker = &world.worker;
    world = (struct world){.config = config};
    worker->config = config;
    worker->node = node_new();
    worker->health = health_new(true, config->mysql.max_lag);
    worker->local = local_new((size_t)config->local.size);
    worker->entities = entities_new(config);
    worker->loop = new_loop();
    worker->redis = redis_new(&config->redis, worker->loop, worker->health);
    worker->admission = admission_new(config, worker->node, worker->health, worker->loop);
    turns_open(&worker->turns, worker->loop);
    TAILQ_INIT(&worker->held_back);
    backends_open(&world.backends, config, worker->node, worker->health);

    worker->health->scope = worker->health->lineages[0] = 1;
    set_checkpoint(0);
    product = serve("product");
    brand = serve("brand");
    cost = serve("cost");
    sku = serve("sku");
    skus = serve("skus");
    stock = serve("stock");
    barcode = serve("barcode");
    named = serve("named");
    offers = serve("offers");
    health_close(worker->health, BREAKER_REDIS, health_ticket(worker->health, BREAKER_REDIS));
    pass_time(0);
    return 0;
}

int world_close(UNUSED void **state)
{
    struct worker *worker = &world.worker;
    bool is_idle = !fake_loaders.count && !worker->large_share && !worker->turns.held &&
                   !worker->turns.leader && TAILQ_EMPTY(&worker->turns.ready) &&
                   TAILQ_EMPTY(&worker->turns.parked);
    for (size_t i = 0; i < world.config->entity_count; i++)
        is_idle &= !worker->demand[i].flights;
    for (size_t i = 0; i < FLIGHT_BUCKETS; i++)
        is_idle &= LIST_EMPTY(&worker->flights[i]);

    backends_close(&world.backends);
    turns_close(&worker->turns);
    admission_free(worker->admission);
    if (world.responses.header)
        shared_free(world.responses.header, world.responses.size);
    redis_free(worker->redis);
    event_base_free(worker->loop);
    entities_free(worker->entities);
    local_free(worker->local);
    health_free(worker->health);
    node_free(worker->node);
    config_free(world.config);
    buf_free(&worker->copy);
    buf_free(&worker->entry.row);
    buf_free(&worker->stored_response);
    buf_free(&worker->reply_head);
    buf_free(&worker->reply_body);
    buf_free(&fake_fastcgi.head);
    buf_free(&fake_fastcgi.body);
    map_clear(&fake_redis.keys);
    map_clear(&fake_mysql.rows);
    texts_free(&kept);
    assert_true(is_idle);
    return 0;
}

void turn_loop(void)
{
    event_base_loop(world.worker.loop, EVLOOP_NONBLOCK);
}

void turn_loop_once(void)
{
    event_base_loop(world.worker.loop, EVLOOP_NONBLOCK | EVLOOP_ONCE);
}

void set_threads(size_t count)
{
    struct worker *worker = &world.worker;
    admission_free(worker->admission);
    world.config->mysql.connections = config_keeper_connections(world.config) + (int64_t)count + 1;
    assert_int_equal(config_loader_threads(world.config), count);
    worker->admission = admission_new(world.config, worker->node, worker->health, worker->loop);
}

void open_response_cache(void)
{
    const size_t size = RESPONSE_CACHE_LEAST_SIZE + (1 << 20);
    world.responses = response_cache_over(shared_new(size), size);
    response_cache_format(&world.responses);
    world.worker.health->response_cache = &world.responses;
    pass_time(0);
}

void settle(void)
{
    for (int steps = 0; steps < 100000; steps++) {
        turn_loop();
        if (fake_redis_deliver(world.worker.redis))
            continue;
        if (!fake_loaders.count)
            return;
        fake_loaders_run(0);
    }
    fail_msg("the worker does not come to rest");
}

void pass_time(int64_t duration)
{
    clock_offsets->steady += duration * 1000;
    clock_offsets->wall += duration * 1000;
    for (size_t i = 0; i < world.config->entity_count && !world.is_feed_stalled; i++) {
        struct sync_state *sync_state = &world.worker.health->sync_states[i];
        sync_state->followed_at = sync_state->recorded_at = clock_steady();
        const struct entity *entity = &world.worker.entities->items[i];
        if (entity->table)
            response_cache_confirm(world.worker.health->response_cache, i,
                                   entity->table->output_hash,
                                   clock_steady() + SYNC_UNCONFIRMED_TTL);
    }
    if (world.responses.header)
        world.responses.header->enabled_until = clock_steady() + RESPONSE_CACHE_ENABLE_TIME;
}

void open_breaker(size_t breaker)
{
    health_open(world.worker.health, breaker, "the test says so");
}

struct sync_state *sync_state_of(const struct entity *entity)
{
    return &world.worker.health->sync_states[entity->index];
}

void invalidate(const struct entity *entity, const char *id)
{
    struct keys keys;
    keys_for(&keys, entity->config, id);
    fake_redis_invalidate(&keys);
    node_move_generation(world.worker.node, world.worker.health, entity->space, id);
}

void write_row(struct entity *entity, const char *id, const char *row)
{
    fake_mysql_set(entity, id, row);
    invalidate(entity, id);
}

void alter_product(bool has_column)
{
    adopt(product, has_column ? COLUMNS ",[\"added\",\"text\"]" : COLUMNS);
}

static void write_entry(struct buf *out, const struct entity *entity, const char *id,
                        const char *row)
{
    struct entry entry = {0};
    buf_add(&entry.row, span_of(row));
    entry_write(out, entity->table, id, &entry, EPOCH);
    buf_free(&entry.row);
}

void set_plain(const struct entity *entity, const char *id, const char *row)
{
    struct keys keys;
    struct buf value = {0};
    keys_for(&keys, entity->config, id);
    write_entry(&value, entity, id, row);
    map_put(&fake_redis.keys, keys.plain, buf_text(&value), TTL);
    buf_free(&value);
}

void set_hot(const struct entity *entity, const char *id, const char *row, int64_t expires_in)
{
    struct keys keys;
    struct buf value = {0};
    keys_for(&keys, entity->config, id);
    write_entry(&value, entity, id, row);
    fake_redis_set_hot(&keys, buf_text(&value), clock_wall() + expires_in);
    buf_free(&value);
}

void set_checkpoint(int64_t position)
{
    struct key key = checkpoint_key(&world.config->redis, redis_topology(world.worker.redis), 0, 1);
    struct buf text = {0};
    /* Outside a cluster there is only slot 0. */
    checkpoint_write(&(struct checkpoint){1, {position, 0}, {{1}}}, &text);
    map_put(&fake_redis.keys, key.text, buf_text(&text), 0);
    buf_free(&text);
}

void set_lease(const struct entity *entity, uint64_t output_hash, uint64_t epoch)
{
    struct key key = lease_key(entity->config, redis_topology(world.worker.redis), 0);
    struct buf text = {0};
    lease_write(&(struct lease){{epoch, false}, 0, {output_hash, 0}, 1}, &text);
    map_put(&fake_redis.keys, key.text, buf_text(&text), 0);
    buf_free(&text);
}

struct item *redis_key(const char *key)
{
    return map_find(&fake_redis.keys, key);
}

const char *id_of(size_t number)
{
    char id[24];
    snprintf(id, sizeof id, "%zu", number);
    return texts_add(&kept, span_of(id));
}

const char *row_of_size(size_t bytes)
{
    struct buf row = {0};
    size_t padding = bytes - strlen("{\"name\":\"\"}");
    buf_add(&row, SPAN("{\"name\":\""));
    memset(buf_reserve(&row, bytes), 'x', padding);
    row.length += padding;
    buf_add(&row, SPAN("\"}"));
    const char *text = texts_add(&kept, buf_span(&row));
    buf_free(&row);
    return text;
}

int main(void)
{
    return sodium_init() < 0 || run_load() + run_query() + run_versions() + run_compound() +
                                        run_slices() + run_admission() + run_turns() +
                                        run_elections() + run_copies() + run_bridge() !=
                                    0;
}
