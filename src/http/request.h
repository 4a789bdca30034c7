/* One HTTP request, from when nginx has passed it on until it is answered. */
#pragma once

#include "cache/query.h"
#include "cache/write.h"

struct request {
    struct cache *cache;
    /* Headers that were not sent are empty. */
    struct span method;
    struct span path; /* decoded */
    struct span query;
    struct span authorization;
    struct span if_none_match;
    struct buf body;
    bool is_body_too_large;
    int64_t arrived; /* by clock_micros() */

    struct buf *response; /* where the answer is put together; the worker has only one */
    /* Sends `response`. The request is gone when this returns. */
    void (*finish)(struct request *request);

    /* The handler's. */
    struct entity *entity;
    union {
        struct reader reader;
        struct write write;
        SLIST_ENTRY(request) sharers; /* of a listing */
    };
};
