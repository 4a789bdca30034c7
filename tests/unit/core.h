/*
 * tests/unit/core runs the real read path over fakes of its edges, on one thread and with stopped
 * clocks. Each test gets a new world: one worker of a healthy node, with empty backends.
 */
#pragma once

#include "unit.h"

#include "fakes/fakes.h"

#include "base/clock.h"
#include "cache/load.h"

/* The settings of core.c's configuration that tests count on. */
#define MAX_AGE (10 * SECOND)
#define MAX_LAG (5 * SECOND)
#define MYSQL_TIMEOUT (3 * SECOND)
#define TTL (30 * MINUTE)
#define NULL_TTL (2 * MINUTE)
#define HOT_TTL (20 * SECOND)
#define LOCK_TTL (10 * SECOND)
#define LOCK_WAIT 500

#define BREAKER_REDIS 0
#define EPOCH 77 /* of each lease at first, and of the entries that a test sets */

extern struct world {
    struct config *config; /* a test may change it */
    struct worker worker;
    struct backends backends;        /* of whichever thread the test is playing */
    struct response_cache responses; /* after open_response_cache */
    bool is_feed_stalled;
} world;

/*
 * A product has a brand, a list of skus and a cost, which needs a token. A sku has a product and a
 * brand. `skus` has a limit of 3, and `stock` is the same list with a limit of 1000. `named` lists
 * skus by a text. The query `offers` reads one product's skus and all brands, with a quota of 64
 * KiB.
 */
extern struct entity *product, *brand, *cost, *sku, *skus, *stock, *barcode, *named, *offers;

int world_open(void **state);

/* Fails the test if it has left a read, a job or a compound response's memory behind. */
int world_close(void **state);

#define STORY(name) cmocka_unit_test_setup_teardown(name, world_open, world_close)

/* Runs the worker's loop until it has nothing to do now. No reply arrives, and no job runs. */
void turn_loop(void);

/* The same, but only as far as the loop's next look at its sockets. */
void turn_loop_once(void);

/* Gives the worker this many loader threads. No job may be outstanding. */
void set_threads(size_t count);

/* Gives the node a [local] file. pass_time keeps it enabled and confirmed. */
void open_response_cache(void);

/* Delivers replies, runs jobs and turns the loop, until only time could change anything. */
void settle(void);

/* Moves the clocks. The feed keeps up, unless it is stalled. */
void pass_time(int64_t duration);

void open_breaker(size_t breaker);
struct sync_state *sync_state_of(const struct entity *entity);

/* Invalidates the id of a row or of a version, in Redis and on this node. */
void invalidate(const struct entity *entity, const char *id);

/* Commits a row and invalidates it, as a write through this node does. */
void write_row(struct entity *entity, const char *id, const char *row);

/* Has the worker learn that the product's table has gained a TEXT column, or lost it again. */
void alter_product(bool has_column);

/* Each sets a key in Redis. An empty `row` makes a negative entry. */
void set_plain(const struct entity *entity, const char *id, const char *row);
void set_hot(const struct entity *entity, const char *id, const char *row, int64_t expires_in);
void set_checkpoint(int64_t position);
void set_lease(const struct entity *entity, uint64_t output_hash, uint64_t epoch);

/* The key in Redis, or NULL. */
struct item *redis_key(const char *key);

/* A decimal id, or a row of exactly `bytes` bytes. Each lasts until the test ends. */
const char *id_of(size_t number);
const char *row_of_size(size_t bytes);

/* What the backends were asked since the last such check. */
#define assert_trace(expected) assert_string_equal(trace_take(), expected)

int run_admission(void);
int run_bridge(void);
int run_compound(void);
int run_copies(void);
int run_elections(void);
int run_load(void);
int run_query(void);
int run_slices(void);
int run_turns(void);
int run_versions(void);
