/* A request's path, taken apart. */
#pragma once

#include "entity/entity.h"

struct path {
    struct entity *entity; /* named by the first segment, or NULL */
    struct span rest;      /* what follows that segment and its slash */
    bool has_id;           /* `rest` is an id of the entity */
    int64_t id;
};

static inline struct path path_parse(struct entities *entities, struct span text)
{
    struct path path = {.rest = text};
    if (!span_take(&path.rest, SPAN("/")))
        return path;
    path.entity = entities_find(entities, span_cut(&path.rest, '/'));
    path.has_id = path.entity && span_to_id(path.rest, &path.id);
    return path;
}
