/*
 * What the processes of one node know in common. It lies in shared memory, holds no lock, and lasts
 * as long as the master, so that workers of an old and a new configuration agree.
 */
#pragma once

#include "cache/health.h"
#include "entity/entity.h"
#include "local/local.h"
#include "local/sketch.h"

struct node;

struct node *node_new(void);
void node_free(struct node *node);

struct health *node_health(struct node *node);
struct sketch *node_sketch(struct node *node, const struct entity *entity);

/*
 * May one more null marker be stored? A node stores NODE_NULL_MARKERS for an entity in each period
 * as long as a marker's longest life, so at most twice as many of its markers exist.
 */
#define NODE_NULL_MARKERS 5000
bool node_take_null_marker(struct node *node, const struct entity *entity, int64_t now);

/*
 * An id's generation moves whenever this node learns that its row may have changed. Whatever was
 * fetched under an earlier generation is not handed to a later reader. Ids share generations, so
 * one may also move for no reason.
 */
uint64_t node_generation(const struct node *node, const struct entity *entity, int64_t id);
void node_move_generation(struct node *node, const struct entity *entity, int64_t id);

/* Moves whenever any generation does. */
uint64_t node_epoch(const struct node *node);

/* The keeper passes on each table's description, so that no worker waits for MySQL to get it. */
void node_share_description(struct node *node, const struct entity *entity);
void node_adopt_description(struct node *node, struct entity *entity, uint64_t *last_adopted);
