#include "cache/description.h"

#include <xxhash.h>

/* The key names the table too: after a reload the entity's name may stand for another one. */
static struct local_key key_of(const struct entity *entity)
{
    const char *table = entity->config->table;
    return (struct local_key){XXH3_64bits_withSeed(table, strlen(table), entity->space), 0};
}

void description_share(struct node *node, const struct entity *entity)
{
    const struct table *table = entity->table;
    local_put(node->descriptions, key_of(entity), &(struct local_stamp){0},
              span_of(table->description));
}

void description_adopt(struct node *node, struct entity *entity, uint64_t *last_adopted)
{
    struct buf scratch = {0};
    struct span text;
    if (local_get(node->descriptions, key_of(entity), &scratch, &(struct local_stamp){0}, &text)) {
        uint64_t hash = XXH3_64bits(text.data, text.length);
        if (hash != *last_adopted && entity_adopt(entity, text, &(struct error){0}))
            *last_adopted = hash;
    }
    buf_free(&scratch);
}
