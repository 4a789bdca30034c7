#include "cache/node.h"

#include "cache/policy.h"

#include <xxhash.h>

#define GENERATIONS (1 << 17)
#define NOTES_SIZE (4 << 20)

enum note {
    NOTE_DESCRIPTION
};

struct node {
    struct local *notes;
    struct health health;
    _Atomic uint64_t null_markers[CONFIG_MAX_ENTITIES]; /* the period, above 16 bits of count */
    _Atomic uint32_t generations[GENERATIONS];
    _Atomic uint64_t epoch;
    struct sketch sketches[CONFIG_MAX_ENTITIES]; /* one that is not used takes no memory */
};

struct node *node_new(void)
{
    struct node *node = shared_new(sizeof *node);
    node->notes = local_new(NOTES_SIZE);
    return node;
}

void node_free(struct node *node)
{
    local_free(node->notes);
    shared_free(node, sizeof *node);
}

struct health *node_health(struct node *node)
{
    return &node->health;
}

struct sketch *node_sketch(struct node *node, const struct entity *entity)
{
    return &node->sketches[entity->index];
}

bool node_take_null_marker(struct node *node, const struct entity *entity, int64_t now)
{
    const struct entity_config *config = entity->config;
    uint64_t period = (uint64_t)(now / policy_jitter(config->null_ttl, config->jitter, UINT32_MAX));
    uint64_t state = node->null_markers[entity->index];
    for (;;) {
        uint64_t used = state >> 16 == period ? state & 0xFFFF : 0;
        if (used == NODE_NULL_MARKERS)
            return false;
        if (atomic_compare_exchange_weak(&node->null_markers[entity->index], &state,
                                         period << 16 | (used + 1)))
            return true;
    }
}

/* Neighbouring ids get different generations, so a small table has no sharing at all. */
static size_t generation_index(const struct entity *entity, int64_t id)
{
    uint64_t bits = (uint64_t)id;
    return (entity->space + bits + (bits / GENERATIONS * UINT64_C(0x9E3779B97F4A7C15) >> 40)) %
           GENERATIONS;
}

uint64_t node_generation(const struct node *node, const struct entity *entity, int64_t id)
{
    return node->generations[generation_index(entity, id)];
}

void node_move_generation(struct node *node, const struct entity *entity, int64_t id)
{
    node->generations[generation_index(entity, id)]++;
    node->epoch++;
}

uint64_t node_epoch(const struct node *node)
{
    return node->epoch;
}

/* By table too: after a reload the entity's name may stand for another one. */
static struct local_key description_key(const struct entity *entity)
{
    const char *table = entity->config->table;
    return (struct local_key){XXH3_64bits_withSeed(table, strlen(table), entity->space),
                              NOTE_DESCRIPTION};
}

void node_share_description(struct node *node, const struct entity *entity)
{
    const struct table *table = entity->table;
    struct span text = span_of(table->description);
    struct local_stamp stamp = {.generation = XXH3_64bits(text.data, text.length)};
    local_put(node->notes, description_key(entity), &stamp, text);
}

void node_adopt_description(struct node *node, struct entity *entity, uint64_t *last_adopted)
{
    struct buf scratch = {0};
    struct local_stamp stamp;
    struct span text;
    struct error error;
    if (local_get(node->notes, description_key(entity), &scratch, &stamp, &text) &&
        stamp.generation != *last_adopted && entity_adopt(entity, text, &error))
        *last_adopted = stamp.generation;
    buf_free(&scratch);
}
