#include "cache/checkpoint.h"

#include <stdio.h>
#include <xxhash.h>

/* A scope's lowest bits are its feed. */
#define FEED_BITS UINT64_C(3)

static uint64_t hash_entity(const struct entity_config *config)
{
    uint64_t hash = hash_text(hash_text(0, config->stored_name), config->table);
    for (size_t i = 0; i < config->key.count; i++)
        hash = hash_text(hash, config->key.items[i]);
    for (size_t i = 0; i < config->columns.count; i++)
        hash = hash_text(hash + 1, config->columns.items[i]);
    int64_t choices[] = {config->dialect, config->names, config->layout};
    return XXH3_64bits_withSeed(choices, sizeof choices, hash);
}

/*
 * The scope also has all else that can make two nodes see one table differently, such as the user
 * and the release. So two schema versions within a scope are a passing state.
 */
uint64_t checkpoint_scope(const struct entities *entities, uint64_t server, enum feed_kind feed)
{
    const struct mysql_config *mysql = entities->items[0].config->mysql;
    uint64_t hash =
        hash_text(hash_text(hash_text(server, mysql->database), mysql->user), PACKAGE_VERSION);
    for (size_t i = 0; i < entities->count; i++)
        hash += hash_entity(entities->items[i].config);
    return (hash | (FEED_BITS + 1)) - (hash & FEED_BITS) + feed;
}

bool checkpoint_shares_feed(uint64_t scope, uint64_t other)
{
    return !((scope ^ other) & FEED_BITS);
}

struct key checkpoint_key(const struct redis_config *config, const struct topology *topology,
                          size_t primary, uint64_t scope)
{
    char name[32];
    snprintf(name, sizeof name, "checkpoint:%" PRIx64, scope);
    return keys_for_all(config, topology, primary, name);
}

/* Parses the three numbers at the start of a checkpoint, and leaves the slots in `text`. */
static bool take_numbers(struct span *text, uint64_t *lineage, struct position *position)
{
    return span_to_unsigned(span_cut(text, ' '), UINT64_MAX, lineage) && *lineage &&
           span_to_id(span_cut(text, ' '), &position->number) &&
           span_to_id(span_cut(text, ' '), &position->nonce) && position->number < INT64_MAX / 2;
}

bool checkpoint_read(struct checkpoint *checkpoint, struct span text)
{
    if (!take_numbers(&text, &checkpoint->lineage, &checkpoint->position))
        return false;
    slots_read(&checkpoint->slots, text);
    return true;
}

void checkpoint_write(const struct checkpoint *checkpoint, struct buf *out)
{
    buf_printf(out, "%" PRIu64 " %" PRId64 " %" PRId64 " ", checkpoint->lineage,
               checkpoint->position.number, checkpoint->position.nonce);
    slots_write(&checkpoint->slots, out);
}

bool checkpoint_confirms(struct span text, uint64_t lineage, int64_t position, size_t slot)
{
    uint64_t found = 0;
    struct position reached;
    return take_numbers(&text, &found, &reached) && found == lineage &&
           reached.number >= position && slots_text_has(text, slot);
}
