#include "cache/generation.h"

/*
 * The output hash is part of the sum because a worker learns of a new table description a moment
 * after the keeper does. A copy that it makes in between must stop being current when it catches
 * up.
 */
uint64_t generation_of(const struct node *node, const struct health *health,
                       const struct entity *entity, const char *id, const struct versions *versions)
{
    const struct table *table = entity->table;
    uint64_t sum = node_generation(node, entity->space, id) +
                   health->sync_states[entity->index].generation + (table ? table->output_hash : 0);
    if (versions && !versions->output_hash)
        return sum + node->epoch;
    for (size_t i = 0; versions && i < versions->count; i++)
        sum += node_generation(node, entity->space, version_id(versions->names[i]).text);
    return sum;
}
