#include "http/openapi.h"

#include "base/clock.h"
#include "http/fragment.h"
#include "http/paths.h"
#include "http/reply.h"
#include "http/schemas.h"
#include "http/shops/spec.h"

#define DOCUMENT_MAX_BYTES (32 << 20)

/* Stops early once the document is too large. */
static void add_items(struct buf *out, const struct catalog *catalog,
                      void (*add)(struct buf *, const struct catalog *, const struct item *))
{
    for (size_t i = 0; i < catalog->count && out->length <= DOCUMENT_MAX_BYTES; i++)
        if (catalog->items[i].table)
            add(out, catalog, &catalog->items[i]);
}

static void add_document(struct buf *out, const struct catalog *catalog)
{
    json_open(out, JSON_UNNAMED, "{");
    fragment_add(out, "'openapi':'3.0.3','info':{'title':'shopcache','version':'1'},"
                      "'servers':[{'url':'.'}]");
    /* A public row may include one that is not, so a client should send any token that it has. */
    fragment_add(out, "'security':[%s]",
                 catalog->access == ACCESS_ANYONE ? "" : "{'bearer':[]},{}");
    json_open(out, JSON_NAME("paths"), "{");
    add_items(out, catalog, paths_add_item);
    spec_add_paths(out, catalog);
    json_close(out, "}");
    json_open(out, JSON_NAME("components"), "{");
    paths_add_components(out, catalog);
    json_open(out, JSON_NAME("schemas"), "{");
    schemas_add_shared(out, catalog);
    add_items(out, catalog, schemas_add_item);
    spec_add_schemas(out, catalog);
    json_close(out, "}}}");
}

static void reply_document(struct request *request)
{
    struct catalog *catalog = catalog_new(request->worker, auth_access(request));
    struct buf out = {0};
    add_document(&out, catalog);
    request->is_private = catalog->access != ACCESS_ANYONE;
    if (out.length > DOCUMENT_MAX_BYTES)
        reply_refusal(request, STATUS_UNAVAILABLE,
                      "the document is larger than %d MiB; publish fewer columns",
                      DOCUMENT_MAX_BYTES >> 20);
    else
        reply(request, STATUS_OK, SPAN("Vary: Authorization\r\n"), REPLY_JSON, buf_span(&out));
    buf_free(&out);
    catalog_free(catalog);
}

/* The first entity from `index` on that the request may read and that has no table, or NULL. */
static struct entity *find_undescribed(const struct request *request, size_t index)
{
    const struct entities *entities = request->worker->entities;
    enum access access = auth_access(request);
    for (; index < entities->named_count; index++)
        if (!entities->items[index].table &&
            catalog_may_read(access, entities->items[index].config))
            return &entities->items[index];
    return NULL;
}

static void describe(struct job *job, struct backends *backends)
{
    const struct request *request = CONTAINER_OF(job, struct request, describing);
    int64_t deadline = clock_steady() + request->worker->config->mysql.timeout;
    for (struct entity *entity = find_undescribed(request, 0);
         entity && clock_steady() < deadline && !backends_mysql_is_away(backends);
         entity = find_undescribed(request, entity->index + 1))
        if (!backends_describe(backends, entity))
            continue; /* it is in the log */
}

static void on_described(struct job *job)
{
    reply_document(CONTAINER_OF(job, struct request, describing));
}

void openapi_answer(struct request *request)
{
    /* A worker takes requests before the keeper has passed on the descriptions. */
    if (find_undescribed(request, 0)) {
        request->describing = (struct job){LANE_SEARCH, describe, .done = on_described};
        loaders_submit(request->worker->loaders, &request->describing);
    } else {
        reply_document(request);
    }
}
