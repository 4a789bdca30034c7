/* What a URL says beyond its route: the id in its path, and the parameters of a read. */
#pragma once

#include "entity/id.h"

#define URL_MAX_IDS 200

/*
 * Does an encoded segment of the path hide . or .. between slashes? nginx resolves those, so that
 * a key such as "../review/7" would lead to another row, or another route.
 */
bool url_hides_dots(struct span raw_uri);

/*
 * Reads an id from `rest`, the part of the path after the entity's name, which nginx has decoded. A
 * comma or a slash in a key is told from one between parts by `raw_uri`. `action` is a further
 * segment, such as "/pin", that both end in, or nothing.
 */
MUST_CHECK bool url_read_id(struct buf *id, const struct table *table, struct span rest,
                            struct span raw_uri, struct span action, struct error *error);

/* A known parameter that is empty counts as absent. All zeros is no parameters. */
struct parameters {
    struct texts ids;   /* of a batch, in the order asked */
    struct buf include; /* decoded; several are joined by commas */
    size_t current;     /* the page of a list, from 1; 0 if it is not given */
    size_t size;        /* the same */
};

/* Reads a query string, with its ids only if `takes_ids`. Call url_free whatever the result. */
MUST_CHECK bool url_read_query(struct parameters *parameters, const struct table *table,
                               struct span query, bool takes_ids, struct error *error);
void url_free(struct parameters *parameters);

/* Checks the query string of a write, which takes no parameters. */
MUST_CHECK bool url_check_no_query(const struct entity_config *config, struct span query,
                                   struct error *error);
