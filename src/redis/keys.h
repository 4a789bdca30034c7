/* The names that shopcache uses in Redis. */
#pragma once

#include "entity/entity.h"
#include "entity/id.h"

#define KEY_SIZE 224
#define KEY_SIZE_WITH_ID (KEY_SIZE + ID_MAX_BYTES)

/* Where a revoked or replaced entry is announced, as "tea:17", or "tea:*" for all. */
#define KEYS_CHANNEL "shopcache:revoked"

struct key {
    char text[KEY_SIZE];
};

struct keys {
    char plain[KEY_SIZE_WITH_ID];  /* cache:tea:17 */
    char hot[KEY_SIZE_WITH_ID];    /* cache:tea:hot:17; if always hot, the same as `plain` */
    char lock[KEY_SIZE_WITH_ID];   /* lock:tea:17 */
    char notice[KEY_SIZE_WITH_ID]; /* not a key: the message for KEYS_CHANNEL */
};

void keys_for(struct keys *keys, const struct entity_config *entity, const char *id);

/* shopcache:{tea}:NAME, for an entity as a whole. The braces keep these in one cluster slot. */
struct key keys_for_entity(const struct entity_config *entity, const char *name);

/* The same for an agenda. It has no hash of the definition, so that pins outlast a change of that.
 */
struct key keys_for_schedule(const struct entity_config *entity, const char *name);

/* The same for an entity's data on one primary. `tag` is the primary's, from its topology. */
struct key keys_for_primary(const struct entity_config *entity, uint32_t tag, const char *name);

enum key_kind {
    KEY_OTHER,
    KEY_LOCK,
    KEY_PLAIN,
    KEY_HOT
};

/* A SCAN pattern that finds those keys for the entity's source and all its lists, and more. */
struct key keys_pattern(const struct entity_config *entity, enum key_kind kind, bool of_any_entity);

/* The part of a key, which a pattern found, where the name of an entity, or of a list's, would be.
 */
struct span keys_entity_name(const struct redis_config *redis, const char *key);

/* The kind and the id of a key. KEY_OTHER for those that are not ours, such as cache:tea:types. */
enum key_kind keys_read(const struct entity *entity, const char *key, struct span *id);

/* Is this a hot key of the entity under another definition? */
bool keys_is_outdated(const struct entity_config *entity, const char *key);
