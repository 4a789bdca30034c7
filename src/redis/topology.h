/* Where the primaries are, as a sentinel or a cluster tells it, and which of them has a key. */
#pragma once

#include "config/config.h"

#include <hiredis.h>

#define TOPOLOGY_SLOTS 16384
#define TOPOLOGY_MAX_PRIMARIES 255

struct topology {
    struct address *primaries; /* in the order of their text */
    size_t count;
    uint8_t *owners; /* of each slot; NULL outside a cluster */
};

/* Each fills a topology that is all zeros. Free it whatever the result. */
void topology_of_one(struct topology *topology, const struct address *address);
MUST_CHECK bool topology_from_sentinel(struct topology *topology, const redisReply *reply,
                                       struct error *error);

/* Reads CLUSTER NODES. CLUSTER SLOTS would leave out a primary that is importing its first slot. */
MUST_CHECK bool topology_from_cluster(struct topology *topology, const redisReply *reply,
                                      const struct address *asked, struct error *error);

void topology_free(struct topology *topology);

bool topology_has_same_primaries(const struct topology *a, const struct topology *b);

size_t topology_slot(const char *key);

/* The index of the primary at "host:port", or `count`. An empty host means that of `asked`. */
size_t topology_find(const struct topology *topology, struct span endpoint,
                     const struct address *asked);
