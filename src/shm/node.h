/*
 * What the processes of one node know in common. It lies in shared memory, holds no lock, and lasts
 * as long as the master, so that the workers of an old and a new crew agree.
 */
#pragma once

#include "base/texts.h"
#include "shm/health.h"
#include "shm/sketch.h"

#define NODE_GENERATIONS RESPONSE_CACHE_GENERATIONS
#define NODE_NEGATIVE_ENTRIES 5000

/*
 * Reloads are numbered as they are asked for, by HUP or through a worker. The master takes all that
 * have been asked for as one, and alone writes the other fields.
 */
struct reloads {
    _Atomic uint64_t asked;
    _Atomic uint64_t ended; /* it was refused, or the workers of the old file have left */
    atomic_bool is_refused; /* the last one that ended or took effect */
    struct error reason;    /* written before `is_refused` and `ended` */
};

struct node {
    struct reloads reloads;

    /*
     * If the last master was killed, nginx may send responses from that master's file until this
     * time, and this node cannot invalidate them. Writes and syncs wait for it; reads do not.
     */
    int64_t old_responses_end_at;

    /* See feed/sync.h. A reload has two keepers, each with a slot. An unused one has INT64_MAX. */
    _Atomic int64_t sync_wanted;
    _Atomic int64_t synced_at[2];

    _Atomic uint64_t negative_entries[HEALTH_MAX_ENTITIES]; /* the period, above 16 bits of count */
    _Atomic uint32_t generations[NODE_GENERATIONS];
    _Atomic int64_t written_at[NODE_GENERATIONS];
    _Atomic uint64_t epoch;                      /* moves whenever any generation does */
    struct local *sighted;                       /* the text of recent ids that are not numbers */
    struct sketch sketches[HEALTH_MAX_ENTITIES]; /* one that is not used takes no memory */
};

struct node *node_new(void);
void node_free(struct node *node);

/* Every keeper of the node has applied the changes that had committed by this time. */
static inline int64_t node_synced_at(const struct node *node)
{
    int64_t first = node->synced_at[0];
    int64_t second = node->synced_at[1];
    return MIN(first, second);
}

/* Counts a null marker of the entity. False once NODE_NEGATIVE_ENTRIES have been taken in `period`.
 */
bool node_take_negative_entry(struct node *node, size_t entity_index, uint64_t period);

/*
 * An id's generation moves whenever this node learns that its row may have changed. Whatever was
 * fetched under an earlier generation is not handed to a later reader. Ids share generations, so
 * one may also move for no reason. `space` is the entity's. A move also voids the crew's shelf.
 */
uint64_t node_generation(const struct node *node, uint64_t space, const char *id);
void node_move_generation(struct node *node, const struct health *health, uint64_t space,
                          const char *id);

/* Moves a generation that is part of each of the entity's ids'. */
void node_move_all_generations(struct node *node, struct health *health, size_t entity);

/* When this node last revoked the id for a write of its own. Ids share these as they do above. */
int64_t node_written_at(const struct node *node, uint64_t space, const char *id);
void node_note_write(struct node *node, uint64_t space, const char *id);

/* These four work on the sketch of the entity with that index, as shm/sketch.h says. */
void node_count_read(struct node *node, size_t entity, const char *id, int64_t hot_rate,
                     int64_t now);
int64_t node_rate(const struct node *node, size_t entity, const char *id, int64_t now);
void node_sight(struct node *node, size_t entity, enum sighting kind, const char *id);
void node_take_sightings(struct node *node, size_t entity, enum sighting kind, struct texts *ids,
                         size_t most);

/* An id as a part of an answer on the shelf, and a read of such a part by nginx. */
struct response_part node_response_part(struct node *node, size_t entity, uint64_t space,
                                        const char *id, bool is_counted);
void node_count_hit(struct node *node, size_t entity, uint64_t number, int64_t hot_rate,
                    int64_t now);
