/* What a URL says beyond its route: the id in its path, and the parameters of a read. */
#pragma once

#include "entity/arguments.h"

#define URL_MAX_IDS 200

/*
 * Does a percent-encoded segment of the path hide . or .. between slashes? nginx resolves those, so
 * a key such as "../review/7" would lead to another row or route. Refuse such a request.
 */
bool url_hides_dots(struct span raw_uri);

/*
 * Sets `id` to the normalized id in `rest`, the part of the path after the entity's name. nginx has
 * decoded `rest`, so `raw_uri` is used to tell an encoded comma or slash inside a key from a
 * separator. `action` is a last segment that both end in, such as "/pin", or is empty. Returns
 * false with `error` if the key is not valid for the table, and `id` may then hold part of it.
 */
MUST_CHECK bool url_read_id(struct buf *id, const struct table *table, struct span rest,
                            struct span raw_uri, struct span action, struct error *error);

/* An empty value counts as absent, but for `include` and required text. All zeros means none. */
struct parameters {
    struct texts ids; /* of a batch, in the order asked */
    bool has_include;
    struct buf include; /* decoded; several are joined by commas */
    struct arguments arguments;
    uint32_t given; /* a bit for each of a query's parameters that the URL has */
};

/*
 * Parses a read's query string into `parameters`, which must start as zeros. `id` is a known
 * parameter only if `takes_ids`, and `current`, `size` and `sort` only where the table has
 * those. A query's own parameters are decoded, but not checked. Returns false with a message for
 * the client in `error` if a value is invalid, or, in the standard dialect, if a name is unknown
 * and does not start with _ or utm_. More than URL_MAX_IDS ids are refused too. Call url_free
 * whatever the result.
 */
MUST_CHECK bool url_read_query(struct parameters *parameters, const struct table *table,
                               struct span query, bool takes_ids, struct error *error);
void url_free(struct parameters *parameters);

/*
 * Checks the query string of a write, which takes no parameters. Every name is unknown, and is
 * refused or ignored as in url_read_query.
 */
MUST_CHECK bool url_check_no_query(const struct entity_config *config, struct span query,
                                   struct error *error);
