/*
 * The shelf: finished answers in `[local] file`, which workers put there and nginx's module sends.
 * An answer is good while the master's lease runs, the keeper vouches for each of its parts'
 * entities, and none of their generations has moved.
 *
 * The memory may hold anything. Both programs check every offset and length that they read from it,
 * and no worker answers from it. Nothing here locks or allocates.
 */
#pragma once

#include "shm/ring.h"

#define RESPONSE_CACHE_NAME "shopcache shelf"

/* It changes with the layout, and with the headers that an answer is sent with. */
#define RESPONSE_CACHE_VERSION 1

#define RESPONSE_CACHE_ENTITIES 1028
#define RESPONSE_CACHE_GENERATIONS (1 << 17)
#define RESPONSE_CACHE_HITS (1 << 16)

/* The longest that nginx goes on answering after the master has died, in milliseconds. */
#define RESPONSE_CACHE_ENABLE_TIME 250

#define RESPONSE_CACHE_MAX_KEY 4096
/* Of an answer with its key and parts. nginx holds that much for a client that reads slowly. */
#define RESPONSE_CACHE_MAX_BYTES (256 << 10)

/* The start of the file. A ring of answers takes the rest. */
struct response_cache_header {
    struct response_cache_signature {
        char name[sizeof RESPONSE_CACHE_NAME];
        uint64_t version;
        uint64_t size; /* of the file */
    } signature;
    _Atomic int64_t enabled_until;
    _Alignas(64) struct response_cache_entity {
        _Atomic uint64_t generation;
        _Atomic uint64_t output_hash;
        _Atomic int64_t confirmed_until;
    } entities[RESPONSE_CACHE_ENTITIES];
    _Alignas(64) _Atomic uint32_t generations[RESPONSE_CACHE_GENERATIONS];
    _Alignas(64) _Atomic uint64_t hit_count;
    _Alignas(64) struct response_cache_hit {
        _Atomic uint64_t number;
        _Atomic uint64_t seal; /* the entity, under a hash of the number and the hit's place */
    } hits[RESPONSE_CACHE_HITS];
};

/* A process's own view of the memory. */
struct response_cache {
    struct response_cache_header *header;
    size_t size;
    struct ring ring;
};

/* One row or list in an answer. */
struct response_part {
    uint64_t number; /* the id, as the sketch knows it */
    uint32_t generation_index;
    uint16_t entity;
    uint16_t is_counted; /* towards hot_rate */
};

struct response_label {
    uint64_t generation; /* the sum of response_cache_generation and the shape, over all parts */
    int64_t lasts_until;
    uint64_t tag; /* the hash in the ETag */
    struct response_part parts[];
};

struct cached_response {
    const struct response_label *label;
    size_t part_count;
    struct span body;
};

/* All that a worker routes a read by. */
struct response_url {
    struct span path; /* decoded and rewritten */
    struct span query;
    struct span raw_uri; /* as the client sent it */
};

#define RESPONSE_CACHE_LEAST_SIZE (sizeof(struct response_cache_header) + RING_LEAST_SIZE)

/* `memory` is aligned to 64 bytes, and has RESPONSE_CACHE_LEAST_SIZE or more. */
struct response_cache response_cache_over(void *memory, size_t size);

/* Makes memory that is all zeros an empty shelf with no lease. */
void response_cache_format(const struct response_cache *cache);

/* Does it have this version's mark, for its size? */
bool response_cache_has_signature(const struct response_cache *cache);
bool response_cache_is_enabled(const struct response_cache *cache, int64_t now);

/*
 * These three end the answers that hold an id, an entity, or anything. Call each after the change
 * that it stands for shows in the node's own memory. They and response_cache_confirm take a NULL
 * shelf.
 */
void response_cache_invalidate_id(const struct response_cache *cache, size_t generation_index);
void response_cache_invalidate_entity(const struct response_cache *cache, size_t entity);
void response_cache_invalidate_all(const struct response_cache *cache);

/* Lets answers that hold rows of the entity, in that shape, be sent until that time. */
void response_cache_confirm(const struct response_cache *cache, size_t entity, uint64_t output_hash,
                            int64_t until);

/* It grows whenever the part is voided. */
uint64_t response_cache_generation(const struct response_cache *cache,
                                   const struct response_part *part);

/* Keeps the answer, unless it is too large or is not good now. */
void response_cache_put(const struct response_cache *cache, const struct response_url *url,
                        const struct cached_response *response, int64_t now);

/* Copies the answer for `url` to `room`. False if there is none that is good now. */
MUST_CHECK bool response_cache_get(const struct response_cache *cache,
                                   const struct response_url *url, int64_t now, ring_room *room,
                                   void *context, struct cached_response *response);

/* Records that nginx has sent an answer from response_cache_get: a hit for each part. */
void response_cache_add_hits(const struct response_cache *cache,
                             const struct cached_response *response);

/*
 * Takes the hits after `*taken`, which all takers share, and returns how many there were. It calls
 * `count` for those of the last RESPONSE_CACHE_HITS that count towards hot_rate. `entity` is not
 * checked.
 */
uint64_t response_cache_take_hits(const struct response_cache *cache, _Atomic uint64_t *taken,
                                  void (*count)(void *context, size_t entity, uint64_t number),
                                  void *context);
