/*
 * The follower applies a feed's log to each Redis primary, and then to this node. It does no I/O of
 * its own: it reaches Redis through store.h, and the log through the feed's operations.
 */
#pragma once

#include "feed/advance.h"

struct follower {
    struct feed *feed;
    uint64_t server;
    enum feed_kind kind;
    uint64_t scope; /* of that server and feed */
    bool has_followed;
    struct position followed; /* how far this node's generations have been moved */
    struct claim *claims;     /* by the entity's index */
    struct advance *primaries[TOPOLOGY_MAX_PRIMARIES]; /* NULL until an index is first used */
};

/* The follower borrows `feed`, which must outlive it. */
struct follower *follow_new(struct feed *feed);
void follow_free(struct follower *follower);

/*
 * Makes one pass, and publishes in the health and in each sync state what may be read, and why not.
 * It works for one time slice, and returns true if more is waiting.
 */
bool follow_pass(struct follower *follower);
