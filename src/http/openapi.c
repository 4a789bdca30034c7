#include "http/openapi.h"

#include "base/clock.h"
#include "base/etag.h"
#include "entity/row.h"
#include "hmdp/http/spec.h"
#include "http/fragment.h"
#include "http/paths.h"
#include "http/reply.h"
#include "http/schemas.h"

#include <stdio.h>
#include <xxhash.h>

#define DOCUMENT_MAX_BYTES (32 << 20)

/* A table that cannot be described is not tried again for each request. */
#define DESCRIBE_PAUSE (10 * SECOND)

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

/* A description is never changed or freed, so a hash of the addresses shows whether any is new. */
static uint64_t hash_tables(const struct entities *entities)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < entities->count; i++)
        hash = XXH3_64bits_withSeed(&(uintptr_t){(uintptr_t)entities->items[i].table},
                                    sizeof(uintptr_t), hash);
    return hash;
}

/* Returns the worker's document for this access, which it builds only when a table has changed. */
static const struct document *find_document(struct worker *worker, enum access access)
{
    static_assert(COUNT_OF(worker->documents) == ACCESS_OWNER + 1, "one for each access");
    struct document *document = &worker->documents[access];
    uint64_t tables = hash_tables(worker->entities);
    if (document->tables == tables)
        return document;
    struct catalog *catalog = catalog_new(worker, access);
    buf_free(&document->text);
    add_document(&document->text, catalog);
    catalog_free(catalog);
    document->tables = tables;
    document->hash = row_hash(buf_span(&document->text));
    if (document->text.length > DOCUMENT_MAX_BYTES)
        buf_free(&document->text);
    return document;
}

static void reply_document(struct request *request)
{
    enum access access = auth_access(request);
    const struct document *document = find_document(request->worker, access);
    char text[ETAG_SIZE];
    char headers[64];
    struct span tag = etag_write(text, document->hash);
    snprintf(headers, sizeof headers, "Vary: Authorization\r\nETag: %s\r\n", text);
    request->is_private = access != ACCESS_ANYONE;
    if (!document->text.length)
        reply_refusal(request, STATUS_UNAVAILABLE,
                      "the document is larger than %d MiB; publish fewer columns",
                      DOCUMENT_MAX_BYTES >> 20);
    else
        reply_tagged(request, tag, span_of(headers), buf_span(&document->text));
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
         entity && clock_steady() < deadline && !backends_mysql_is_down(backends);
         entity = find_undescribed(request, entity->index + 1))
        if (!backends_describe(backends, entity))
            continue; /* the failure has been logged */
}

static void on_described(struct job *job)
{
    struct request *request = CONTAINER_OF(job, struct request, describing);
    request->worker->documents[auth_access(request)].describes_at = clock_steady() + DESCRIBE_PAUSE;
    reply_document(request);
}

void openapi_respond(struct request *request)
{
    /* A worker takes requests before the keeper has passed on the descriptions. */
    if (clock_steady() >= request->worker->documents[auth_access(request)].describes_at &&
        find_undescribed(request, 0)) {
        request->describing = (struct job){WORK_OTHER, describe, .done = on_described};
        admission_submit(request->worker->admission, &request->describing);
    } else {
        reply_document(request);
    }
}
