/* Asks a guide, which is any sentinel or cluster node that answers, where the primaries are. */
#pragma once

#include "redis/link.h"
#include "redis/topology.h"

/* Set `setup`, whose loop only this thread runs, and leave the rest zero. */
struct guide {
    const struct link_setup *setup;
    struct link *link; /* kept for the next question */
    size_t turn;
    bool is_waiting;
    bool has_replied;
    bool has_objected; /* `error` is a guide's answer, which says more than another's silence */
    struct topology *topology;
    struct error login_error; /* on that link, or "" */
    struct error error;
};

/* Brings `topology` up to date, or leaves it and has the reason in `guide->error`. It blocks. */
MUST_CHECK bool guide_ask(struct guide *guide, struct topology *topology);

/* Closes the link, and has the next question go to another guide. */
void guide_dismiss(struct guide *guide);
