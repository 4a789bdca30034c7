/* What a request for one of hm-dianping's lists asks for. */
#pragma once

#include "entity/table.h"

#define SEARCH_MAX_NAME 128

struct search {
    enum search_kind {
        SEARCH_TYPES,
        SEARCH_BY_TYPE,
        SEARCH_BY_NAME
    } kind;
    enum search_order {
        ORDER_NATURAL,
        ORDER_COMMENTS,
        ORDER_SCORE
    } order;
    int64_t page; /* from 1 */
    int64_t type;
    bool is_near;                       /* both x and y were given */
    double x;                           /* longitude, in degrees */
    double y;                           /* latitude */
    char name[4 * SEARCH_MAX_NAME + 1]; /* by name_fold; may be empty */
};

/*
 * Fills `search` from a query string. Empty and unknown parameters are ignored. Fails, with a
 * message for the client, if a parameter is invalid or a required one is missing.
 */
MUST_CHECK bool search_parse(struct search *search, enum search_kind kind, struct span query,
                             struct error *error);

/* A column that the search would use and `table` does not publish, or NULL. */
const char *search_find_unpublished(const struct table *table, const struct search *search);
