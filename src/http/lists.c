#include "http/lists.h"

#include "base/counters.h"
#include "db/select.h"
#include "http/reply.h"
#include "http/shops.h"

/* One search in flight, and the requests that share it. */
struct listing {
    struct job job;
    struct entity *shop;
    struct search search;
    uint64_t epoch;
    SLIST_HEAD(, request) requests;
    LIST_ENTRY(listing) all;

    enum status status;
    struct buf data;
    struct error error;
};

static void run_listing(struct job *job, struct stores *stores)
{
    struct listing *listing = CONTAINER_OF(job, struct listing, job);
    struct entity *shop = listing->shop;
    failure(&listing->error, "the database is unavailable");
    if (stores_must_spare(stores, FAULT_MYSQL) || !stores_describe(stores, shop))
        return;

    /* Searching by a column would tell its values, bit by bit. */
    const char *lacking = shops_lacking(shop->table, &listing->search);
    if (lacking) {
        listing->status = STATUS_NOT_FOUND;
        failure(&listing->error, "this list needs the column %s, which is not published", lacking);
        return;
    }
    counter_add(COUNT_LISTS, 1);
    if (shops_find(stores->db, shop, &listing->search, &listing->data) ||
        (db_fault(stores->db) == DB_ALTERED && select_description(stores->db, shop) &&
         shops_find(stores->db, shop, &listing->search, &listing->data))) {
        listing->status = STATUS_OK;
        return;
    }
    stores_mysql_failed(stores);
    if (db_fault(stores->db) == DB_BUSY)
        failure(&listing->error, "the search took too long");
    else if (db_fault(stores->db) != DB_AWAY)
        failure(&listing->error, "the list could not be read; see the log");
}

static void finish_listing(struct job *job)
{
    struct listing *listing = CONTAINER_OF(job, struct listing, job);
    LIST_REMOVE(listing, all);
    for (struct request *request; (request = SLIST_FIRST(&listing->requests));) {
        SLIST_REMOVE_HEAD(&listing->requests, sharers);
        if (listing->status == STATUS_OK)
            reply_success(request, SPAN(""), buf_span(&listing->data));
        else
            reply_failure(request, listing->status, SPAN(""),
                          job->has_run ? listing->error.text
                                       : "too many lists are waiting for the database");
    }
    buf_free(&listing->data);
    free(listing);
}

static void list(struct request *request, enum search_kind kind)
{
    struct cache *cache = request->cache;
    struct entity *shop = entities_find(cache->entities, SPAN("shop"));
    struct search search;
    struct error error;
    if (!shop) {
        reply_refusal(request, STATUS_NOT_FOUND, "this route needs an [entity shop]");
        return;
    }
    if (!search_parse(&search, kind, request->query, &error)) {
        reply_failure(request, STATUS_BAD_REQUEST, SPAN(""), error.text);
        return;
    }

    /* One that began before a write may not have seen it. */
    uint64_t epoch = node_epoch(cache->node);
    struct listing *listing = NULL;
    LIST_FOREACH(listing, &cache->listings, all) {
        if (listing->epoch == epoch && search_equals(&listing->search, &search)) {
            SLIST_INSERT_HEAD(&listing->requests, request, sharers);
            return;
        }
    }
    listing = NEW(struct listing, 1);
    *listing = (struct listing){{LANE_LIST, run_listing, .done = finish_listing},
                                shop,
                                search,
                                epoch,
                                .status = STATUS_UNAVAILABLE};
    SLIST_INSERT_HEAD(&listing->requests, request, sharers);
    LIST_INSERT_HEAD(&cache->listings, listing, all);
    if (!loaders_submit(cache->loaders, &listing->job))
        finish_listing(&listing->job);
}

void lists_of_types(struct request *request)
{
    list(request, SEARCH_TYPES);
}

void lists_by_type(struct request *request)
{
    list(request, SEARCH_BY_TYPE);
}

void lists_by_name(struct request *request)
{
    list(request, SEARCH_BY_NAME);
}
