/*
 * The names of shopcache's Redis keys. Each key starts with `[redis] prefix`. The examples are for
 * an entity named tea. Nothing here does I/O.
 */
#pragma once

#include "entity/entity.h"
#include "entity/id.h"
#include "entity/version.h"
#include "redis/topology.h"

#define KEY_SIZE 224
#define KEY_SIZE_WITH_ID (KEY_SIZE + ID_MAX_BYTES)

struct key {
    char text[KEY_SIZE];
};

struct keys {
    char plain[KEY_SIZE_WITH_ID]; /* cache:tea:17 */
    char hot[KEY_SIZE_WITH_ID];   /* cache:tea:hot:17; if always hot, the same as `plain` */
    char lock[KEY_SIZE_WITH_ID];  /* lock:tea:17 */
};

/*
 * Fills in the keys of one id, which must be at most ID_MAX_BYTES long. In a cluster the id is in
 * braces, so that all three keys are in one slot.
 */
void keys_for(struct keys *keys, const struct entity_config *entity, const char *id);

/* Returns the key of a version, which is the plain key of the version's id. */
struct key keys_for_version(const struct entity_config *entity, uint64_t name);

/*
 * Returns shopcache:{tea}:NAME, a key for the entity as a whole. The braces keep all such keys in
 * one cluster slot. Here and in the next two functions, `name` must be at most 40 bytes long, which
 * is not checked.
 */
struct key keys_for_entity(const struct entity_config *entity, const char *name);

/*
 * Returns the key of a schedule, shopcache:{tea}:NAME. Unlike other keys, it never includes the
 * hash of the entity's definition, so pins survive a change of the definition.
 */
struct key keys_for_schedule(const struct entity_config *entity, const char *name);

/*
 * Returns a key for the entity's data on one primary. In a cluster it is shopcache:{TAG}:tea:NAME,
 * where `tag` is the primary's tag in the topology. Otherwise it is the key of keys_for_entity.
 */
struct key keys_for_primary(const struct entity_config *entity, uint32_t tag, const char *name);

/*
 * Returns a key for all entities' data on one primary: shopcache:NAME, or in a cluster
 * shopcache:{TAG}:NAME.
 */
struct key keys_for_all(const struct redis_config *redis, const struct topology *topology,
                        size_t primary, const char *name);

enum key_kind {
    KEY_OTHER,
    KEY_PLAIN,
    KEY_HOT
};

/*
 * Returns a SCAN pattern that matches the entries of the entity's source and all its
 * lists, or with `of_any_entity`, for every entity. It matches other keys too, so check each with
 * keys_read.
 */
struct key keys_pattern(const struct entity_config *entity, bool of_any_entity);

/*
 * Returns the part of a key that names an [entity], such as "tea" in cache:tea:17. For a list's
 * key, that is the list's source. `key` is one that keys_pattern matched, and the result points
 * into it.
 */
struct span keys_entity_name(const struct redis_config *redis, const char *key);

/*
 * Returns which of the entity's keys `key` is, and points `id` into `key`. Returns KEY_OTHER for
 * any other key, including one with an invalid id, such as cache:tea:types. Until the entity is
 * described, only a non-negative integer is a valid id.
 */
enum key_kind keys_read(const struct entity *entity, const char *key, struct span *id);

/*
 * Is this a hot key that was stored for the entity under another definition, such as an earlier
 * `where`? Always false for an always hot entity.
 */
bool keys_is_outdated(const struct entity_config *entity, const char *key);
