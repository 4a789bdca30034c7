/*
 * Where the Redis primaries are, as a sentinel or a cluster reports it, and which primary owns a
 * key. Nothing here does I/O.
 */
#pragma once

#include "config/config.h"

#include <hiredis.h>

#define TOPOLOGY_SLOTS 16384
#define TOPOLOGY_MAX_PRIMARIES 255
#define TOPOLOGY_NOWHERE TOPOLOGY_MAX_PRIMARIES

/* Follows the sign that what a cluster calls one primary is a proxy. */
#define TOPOLOGY_HIDDEN_SHARDS                                                                     \
    "So the address may hide several shards, and one of them could lose an invalidation "          \
    "unnoticed. Set mode = standalone and prefix = {name}: in [redis], which keeps all keys on "   \
    "one shard"

/* How a cluster wants its nodes to be reached: its cluster-preferred-endpoint-type. */
enum endpoint_type {
    ENDPOINT_IP,
    ENDPOINT_HOSTNAME,
    ENDPOINT_UNKNOWN, /* at the host that was asked, each on its own port */
};

/*
 * The struct holds no pointers, so the keeper can share it as bytes. All zeros is an empty
 * topology. Outside a cluster, every key is in slot 0.
 */
struct topology {
    bool is_cluster;
    enum endpoint_type endpoint_type; /* set it before topology_from_cluster */
    size_t count;
    uint8_t owners[TOPOLOGY_SLOTS]; /* an index, or TOPOLOGY_NOWHERE */
    /*
     * A primary keeps its index across updates. The index of a primary that has left has an empty
     * address until it is reused.
     */
    struct topology_primary {
        struct address address;
        char alias[256]; /* a cluster's other name for that host, or "" */
        bool has_slots;
        uint32_t tag; /* if `has_slots`, a key with this hash tag is on this primary */
    } primaries[TOPOLOGY_MAX_PRIMARIES];
};

/* Returns how many bytes at the start of the struct are in use, and need to be copied. */
size_t topology_size(const struct topology *topology);

/* Makes `address` the only primary of a topology that is not a cluster's. */
void topology_of_one(struct topology *topology, const struct address *address);

/*
 * Takes the only primary from a reply to SENTINEL GET-MASTER-ADDR-BY-NAME. On failure, `topology`
 * is unchanged.
 */
MUST_CHECK bool topology_from_sentinel(struct topology *topology, const redisReply *reply,
                                       struct error *error);

/*
 * Infers the endpoint type from a reply to CLUSTER SLOTS. ENDPOINT_IP if the command was refused.
 */
enum endpoint_type topology_endpoint_type(const redisReply *reply);

/*
 * Replaces `topology` from a reply to CLUSTER NODES by the server `asked`. On failure, `topology`
 * is unchanged. CLUSTER SLOTS is not used for this, because it leaves out a primary that is
 * importing its first slot. Two primaries with slots at one address are a failure.
 */
MUST_CHECK bool topology_from_cluster(struct topology *topology, const redisReply *reply,
                                      const struct address *asked, struct error *error);

/* Hashes of what a node says about itself. They are only for comparing. */
struct topology_self {
    uint64_t id;
    uint64_t slots; /* with those that are moving */
};

/* Reads the line marked "myself" in a reply to CLUSTER NODES. Returns zeros if there is none. */
struct topology_self topology_self(struct span lines);

/* Returns the key's cluster slot, honouring a hash tag, or 0 outside a cluster. */
size_t topology_slot(const struct topology *topology, const char *key);

/* Returns the index of the primary that owns this key, or TOPOLOGY_NOWHERE. */
size_t topology_owner(const struct topology *topology, const char *key);

/*
 * Returns the index of the primary that a redirection leads to, or TOPOLOGY_NOWHERE if the text is
 * malformed or the primary is unknown. `redirection` is the "slot host:port" of a MOVED or ASK
 * reply from `asked`. With `has_moved`, a known primary also becomes the slot's owner in
 * `topology`.
 */
size_t topology_follow(struct topology *topology, struct span redirection,
                       const struct address *asked, bool has_moved);
