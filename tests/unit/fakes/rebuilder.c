/* Replaces worker/rebuild.c. */
#include "fakes.h"

#include "cache/load.h"

#include <stdio.h>

struct fake_rebuilder fake_rebuilder;

void rebuilder_request(UNUSED struct rebuilder *rebuilder, struct entity *entity, const char *id)
{
    fake_rebuilder.requests++;
    fake_rebuilder.entity = entity;
    snprintf(fake_rebuilder.id, sizeof fake_rebuilder.id, "%s", id);
}

void fake_rebuilder_run(struct backends *backends)
{
    struct load_batch batch = {fake_rebuilder.entity, .purpose = LOAD_FOR_REBUILD};
    load_add(&batch, &(const char *){fake_rebuilder.id}, 1);
    load_rows(backends, &batch);
    load_clear(&batch);
}
