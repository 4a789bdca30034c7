#include "shm/node.h"

#include "base/clock.h"

#include <sys/mman.h>
#include <xxhash.h>

#define SIGHTED_SIZE (8 << 20)
#define HASHED (UINT64_C(1) << 63)

/*
 * The struct is mostly sketches that are never used. With MAP_NORESERVE, a small machine does not
 * need memory for all of it.
 */
struct node *node_new(void)
{
    void *memory = mmap(NULL, sizeof(struct node), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    struct node *node = must_have(memory == MAP_FAILED ? NULL : memory);
    node->sighted = local_new(SIGHTED_SIZE);
    node->synced_at[0] = node->synced_at[1] = INT64_MAX;
    return node;
}

void node_free(struct node *node)
{
    local_free(node->sighted);
    shared_free(node, sizeof *node);
}

bool node_may_spend(const struct node *node, size_t entity, struct allowance allowance, int64_t now)
{
    return node->spent_until[entity] < (now + allowance.period) * 1000;
}

void node_spend(struct node *node, size_t entity, struct allowance allowance, size_t amount,
                int64_t now)
{
    shared_raise(&node->spent_until[entity], now * 1000);
    node->spent_until[entity] +=
        1 + (int64_t)((double)amount * 1000 * (double)allowance.period / (double)allowance.quota);
}

/*
 * Maps an id to a 64-bit number. A decimal id below 2^63 with no leading zero maps to its value.
 * Any other id maps to a hash with the HASHED bit set. The result is never all ones, because the
 * sketch stores it plus one.
 */
static uint64_t number_of(const char *id)
{
    struct span text = span_of(id);
    uint64_t number = 0;
    if (span_to_unsigned(text, HASHED - 1, &number) && (id[0] != '0' || !id[1]))
        return number;
    return HASHED | XXH3_64bits(text.data, text.length) >> 2;
}

/* Consecutive ids get different counters, so no two ids of a small table share a generation. */
static size_t generation_index(uint64_t space, const char *id)
{
    uint64_t bits = number_of(id);
    return (space + bits + (bits / NODE_GENERATIONS * UINT64_C(0x9E3779B97F4A7C15) >> 40)) %
           NODE_GENERATIONS;
}

uint64_t node_generation(const struct node *node, uint64_t space, const char *id)
{
    return node->generations[generation_index(space, id)];
}

void node_move_generation(struct node *node, const struct health *health, uint64_t space,
                          const char *id)
{
    size_t index = generation_index(space, id);
    node->generations[index]++;
    node->epoch++;
    response_cache_invalidate_id(health->response_cache, index);
}

void node_move_all_generations(struct node *node, struct health *health, size_t entity)
{
    health->sync_states[entity].generation++;
    node->epoch++;
    response_cache_invalidate_entity(health->response_cache, entity);
}

int64_t node_written_at(const struct node *node, uint64_t space, const char *id)
{
    return node->written_at[generation_index(space, id)];
}

void node_note_write(struct node *node, uint64_t space, const char *id)
{
    shared_raise(&node->written_at[generation_index(space, id)], clock_steady());
}

static struct ring_key key_of(const uint64_t *number)
{
    return (struct ring_key){0, {(const char *)number, sizeof *number}};
}

/*
 * Returns the id's number. If that is a hash, also saves the id's text, so that node_take_sightings
 * can turn the number back into the id.
 */
static uint64_t register_id(struct node *node, const char *id)
{
    uint64_t number = number_of(id);
    if (number & HASHED)
        local_put(node->sighted, key_of(&number), &(struct local_stamp){0}, span_of(id));
    return number;
}

static void sight(struct node *node, size_t entity, enum sighting kind, uint64_t number)
{
    sketch_sight(&node->sketches[entity], kind, number);
    atomic_store_explicit(&node->has_sightings[entity][kind], true, memory_order_release);
}

void node_sight(struct node *node, size_t entity, enum sighting kind, const char *id)
{
    sight(node, entity, kind, register_id(node, id));
}

struct response_part node_response_part(struct node *node, size_t entity, uint64_t space,
                                        const char *id, bool is_counted)
{
    return (struct response_part){is_counted ? register_id(node, id) : 0,
                                  (uint32_t)generation_index(space, id), (uint16_t)entity,
                                  is_counted ? PART_COUNTED : PART_UNCOUNTED};
}

struct response_part node_response_version(size_t entity, uint64_t space, const char *id)
{
    return (struct response_part){0, (uint32_t)generation_index(space, id), (uint16_t)entity,
                                  PART_VERSION};
}

void node_count_hit(struct node *node, size_t entity, uint64_t number, int64_t hot_rate,
                    int64_t now)
{
    enum sighting kind = sketch_count(&node->sketches[entity], number, hot_rate, now);
    if (kind != SIGHTING_KINDS)
        sight(node, entity, kind, number);
}

void node_count_read(struct node *node, size_t entity, const char *id, int64_t hot_rate,
                     int64_t now)
{
    enum sighting kind = sketch_count(&node->sketches[entity], number_of(id), hot_rate, now);
    if (kind != SIGHTING_KINDS)
        node_sight(node, entity, kind, id);
}

int64_t node_rate(const struct node *node, size_t entity, const char *id, int64_t now)
{
    return sketch_rate(&node->sketches[entity], number_of(id), now);
}

void node_take_sightings(struct node *node, size_t entity, enum sighting kind, struct texts *ids,
                         size_t most)
{
    uint64_t numbers[SKETCH_SIGHTINGS];
    struct buf text = {0};
    struct span id;
    atomic_bool *has_sightings = &node->has_sightings[entity][kind];
    if (!*has_sightings || !atomic_exchange(has_sightings, false))
        return;
    size_t count = sketch_take(&node->sketches[entity], kind, numbers, most);
    if (count == most)
        *has_sightings = true;
    for (size_t i = 0; i < count; i++) {
        if (!(numbers[i] & HASHED)) {
            buf_clear(&text);
            buf_add_integer(&text, (int64_t)numbers[i]);
            texts_add(ids, buf_span(&text));
        } else if (local_get(node->sighted, key_of(&numbers[i]), &text, &(struct local_stamp){0},
                             &id)) {
            texts_add(ids, id);
        }
    }
    buf_free(&text);
}
