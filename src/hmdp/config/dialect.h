/*
 * Which entities have the hm-dianping dialect, and the lists that no section defines but that the
 * app's routes need.
 */
#pragma once

#include "config/config.h"

/* The entity that has the app's list routes. */
#define DIALECT_SHOP "shop"

/* The built-in lists. A section's name cannot contain a dot, so these cannot clash with one. */
#define DIALECT_BY_TYPE "shop.by-type"
#define DIALECT_BY_COMMENTS "shop.by-comments"
#define DIALECT_BY_SCORE "shop.by-score"
#define DIALECT_BY_NAME "shop.by-name"
#define DIALECT_NEARBY "shop.nearby"
#define DIALECT_TYPES "shop.types"

/* Why `cool` leaves an id hot in an entity that is always hot. */
#define HOT_BY_LAYOUT "with layout = logical every entry is hot, so only its pin and its plan end"

/* The dialect of an entity whose section sets neither `dialect` nor `layout`. */
int64_t dialect_by_name(const char *name);

/*
 * Sets the entity's dialect if its section does not: hm-dianping if the section sets `layout`, and
 * otherwise dialect_by_name. Also points `config->time_zone` at the entity's `time_zone`, if it has
 * one. Fails if the logical layout is combined with the standard dialect or with `where`, or if two
 * entities have different time zones.
 */
MUST_CHECK bool dialect_settle(struct config *config, struct entity_config *entity,
                               bool sets_dialect, bool sets_layout, struct error *error);

/*
 * Appends the built-in lists to `config->entities`, if dialect_find_shop finds an entity.
 * DIALECT_TYPES is added only if an entity with a route has the shop's table name plus "_type".
 * Call it once, after link_sections.
 */
void dialect_add_lists(struct config *config);

/* The [entity shop] if it has the hm-dianping dialect, and otherwise NULL. */
const struct entity_config *dialect_find_shop(const struct config *config);
