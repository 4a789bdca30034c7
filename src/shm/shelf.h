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

#define SHELF_NAME "shopcache shelf"

/* It changes with the layout, and with the headers that an answer is sent with. */
#define SHELF_VERSION 1

#define SHELF_ENTITIES 1028
#define SHELF_GENERATIONS (1 << 17)
#define SHELF_HITS (1 << 16)

/* The longest that nginx goes on answering after the master has died, in milliseconds. */
#define SHELF_LEASE 250

#define SHELF_MAX_KEY 4096
/* Of an answer with its key and parts. nginx holds that much for a client that reads slowly. */
#define SHELF_MAX_BYTES (256 << 10)

/* The start of the file. A ring of answers takes the rest. */
struct shelf_front {
    struct shelf_mark {
        char name[sizeof SHELF_NAME];
        uint64_t version;
        uint64_t size; /* of the file */
    } mark;
    _Atomic int64_t leased_until;
    _Alignas(64) struct shelf_entity {
        _Atomic uint64_t generation;
        _Atomic uint64_t shape;
        _Atomic int64_t vouched_until;
    } entities[SHELF_ENTITIES];
    _Alignas(64) _Atomic uint32_t generations[SHELF_GENERATIONS];
    _Alignas(64) _Atomic uint64_t hit_count;
    _Alignas(64) struct shelf_hit {
        _Atomic uint64_t number;
        _Atomic uint64_t seal; /* the entity, under a hash of the number and the hit's place */
    } hits[SHELF_HITS];
};

/* A process's own view of the memory. */
struct shelf {
    struct shelf_front *front;
    size_t size;
    struct ring ring;
};

/* One row or list in an answer. */
struct shelf_part {
    uint64_t number; /* the id, as the sketch knows it */
    uint32_t generation_index;
    uint16_t entity;
    uint16_t is_counted; /* towards hot_rate */
};

struct shelf_label {
    uint64_t generation; /* the sum of shelf_generation and the shape, over all parts */
    int64_t lasts_until;
    uint64_t tag; /* the hash in the ETag */
    struct shelf_part parts[];
};

struct shelf_answer {
    const struct shelf_label *label;
    size_t part_count;
    struct span body;
};

/* All that a worker routes a read by. */
struct shelf_url {
    struct span path; /* decoded and rewritten */
    struct span query;
    struct span raw_uri; /* as the client sent it */
};

#define SHELF_LEAST_SIZE (sizeof(struct shelf_front) + RING_LEAST_SIZE)

/* `memory` is aligned to 64 bytes, and has SHELF_LEAST_SIZE or more. */
struct shelf shelf_over(void *memory, size_t size);

/* Makes memory that is all zeros an empty shelf with no lease. */
void shelf_format(const struct shelf *shelf);

/* Does it have this version's mark, for its size? */
bool shelf_is_marked(const struct shelf *shelf);
bool shelf_is_leased(const struct shelf *shelf, int64_t now);

/*
 * These three end the answers that hold an id, an entity, or anything. Call each after the change
 * that it stands for shows in the node's own memory. They and shelf_vouch take a NULL shelf.
 */
void shelf_void_id(const struct shelf *shelf, size_t generation_index);
void shelf_void_entity(const struct shelf *shelf, size_t entity);
void shelf_void_all(const struct shelf *shelf);

/* Lets answers that hold rows of the entity, in that shape, be sent until that time. */
void shelf_vouch(const struct shelf *shelf, size_t entity, uint64_t shape, int64_t until);

/* It grows whenever the part is voided. */
uint64_t shelf_generation(const struct shelf *shelf, const struct shelf_part *part);

/* Keeps the answer, unless it is too large or is not good now. */
void shelf_put(const struct shelf *shelf, const struct shelf_url *url,
               const struct shelf_answer *answer, int64_t now);

/* Copies the answer for `url` to `room`. False if there is none that is good now. */
MUST_CHECK bool shelf_get(const struct shelf *shelf, const struct shelf_url *url, int64_t now,
                          ring_room *room, void *context, struct shelf_answer *answer);

/* Records that nginx has sent an answer from shelf_get: a hit for each part. */
void shelf_add_hits(const struct shelf *shelf, const struct shelf_answer *answer);

/*
 * Takes the hits after `*taken`, which all takers share, and returns how many there were. It calls
 * `count` for those of the last SHELF_HITS that count towards hot_rate. `entity` is not checked.
 */
uint64_t shelf_take_hits(const struct shelf *shelf, _Atomic uint64_t *taken,
                         void (*count)(void *context, size_t entity, uint64_t number),
                         void *context);
