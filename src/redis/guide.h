/*
 * Discovers where the primaries are. A guide is the server that is asked: any sentinel or cluster
 * node that replies.
 */
#pragma once

#include "redis/link.h"
#include "redis/topology.h"

/* Set `setup`, whose loop only this thread runs, and leave the rest zero. */
struct guide {
    const struct link_setup *setup;
    struct link *link; /* kept open for the next query */
    size_t turn;       /* selects the server to ask */
    bool is_waiting;
    bool has_replied;
    /* `error` is from a reply, so a later connection failure must not replace it. */
    bool has_objected;
    struct topology *topology;
    struct error login_error; /* why the login on `link` was refused, or "" */
    struct error error;
};

/*
 * Updates `topology` from the first guide that gives a usable reply. It blocks while it tries the
 * configured addresses and, in a cluster, the known primaries. If all fail, it returns false with
 * the reason in `guide->error`, and the primaries and slots in `topology` stay as they were.
 */
MUST_CHECK bool guide_ask(struct guide *guide, struct topology *topology);

/*
 * Closes the link, if there is one, and makes the next guide_ask start with the next server. A
 * guide needs no other cleanup.
 */
void guide_dismiss(struct guide *guide);
