/* One HTTP request, from when nginx has passed it on until it is answered. */
#pragma once

#include "worker/query.h"
#include "worker/write.h"

struct request {
    struct worker *worker;
    /* Headers that were not sent are empty. */
    struct span method;
    struct span path; /* decoded */
    struct span query;
    struct span authorization;
    struct span if_none_match;
    struct buf body;
    bool is_body_too_large;
    int64_t arrived; /* by clock_micros() */

    /* The handler's. */
    struct entity *entity;
    union {
        struct reader reader;
        struct write write;
        SLIST_ENTRY(request) sharers; /* of a listing */
    };
};
