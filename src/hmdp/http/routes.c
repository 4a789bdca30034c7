#include "hmdp/http/routes.h"

#include "entity/row.h"
#include "hmdp/config/dialect.h"
#include "hmdp/http/find.h"
#include "http/auth.h"
#include "http/compound.h"
#include "http/described.h"
#include "http/reply.h"
#include "http/rows.h"

static const char *const routes[] = {[SEARCH_TYPES] = "/shop-type/list",
                                     [SEARCH_BY_TYPE] = "/shop/of/type",
                                     [SEARCH_BY_NAME] = "/shop/of/name"};

static enum search_kind kind_of(struct span path)
{
    enum search_kind kind = 0;
    while (kind < COUNT_OF(routes) && !span_equals(path, span_of(routes[kind])))
        kind++;
    return kind;
}

bool routes_know(struct span path)
{
    return kind_of(path) < COUNT_OF(routes);
}

bool routes_serve(const struct request *request)
{
    const struct config *config = request->worker->config;
    enum search_kind kind = kind_of(request->path);
    if (kind == SEARCH_TYPES)
        return entities_find(request->worker->entities, SPAN(DIALECT_TYPES));
    const struct entity_config *shop = kind < COUNT_OF(routes) ? dialect_find_shop(config) : NULL;
    return shop && shop->route;
}

static void on_found(struct reader *reader, const struct read_result *found)
{
    struct read_result result = *found;
    struct buf data = {0};
    if (result.kind <= READ_NO_ROW) {
        buf_printf(&data, "[%.*s]", SPAN_FORMAT(row_read_list(result.row, 0).text));
        result.kind = READ_ROW;
        result.row = buf_span(&data);
    }
    struct request *request = CONTAINER_OF(reader, struct request, reader);
    if (result.kind == READ_OVERLOADED)
        reply_refusal(request, STATUS_UNAVAILABLE, "too many lists are waiting for the database");
    else
        rows_reply(request, &result, false);
    buf_free(&data);
}

/* The built-in list that serves the search, or NULL if the search is not cached. */
static struct entity *list_for(const struct worker *worker, const struct search *search)
{
    static const char *const by_order[] = {[ORDER_NATURAL] = DIALECT_BY_TYPE,
                                           [ORDER_COMMENTS] = DIALECT_BY_COMMENTS,
                                           [ORDER_SCORE] = DIALECT_BY_SCORE};
    if (search->kind == SEARCH_BY_NAME || search->is_near)
        return NULL;
    return entities_find(
        worker->entities,
        span_of(search->kind == SEARCH_TYPES ? DIALECT_TYPES : by_order[search->order]));
}

static void respond_from_list(struct request *request, struct entity *list,
                              const struct search *search)
{
    size_t size =
        (size_t)(search->kind == SEARCH_TYPES ? list->config->limit : list->config->page_size);
    if (!described_or_later(request, list))
        return;
    request->entity = list;
    buf_clear(&request->id);
    if (search->kind == SEARCH_TYPES)
        buf_add(&request->id, SPAN(ID_OF_ALL));
    else
        buf_add_integer(&request->id, search->type);
    compound_respond_rows(request, (size_t)(search->page - 1) * size, size);
}

void routes_respond(struct request *request)
{
    struct worker *worker = request->worker;
    struct entity *shop = entities_find(worker->entities, SPAN(DIALECT_SHOP));
    struct search search;
    struct error error;
    if (!search_parse(&search, kind_of(request->path), request->query, &error)) {
        reply_failure(request, STATUS_BAD_REQUEST, SPAN(""), error.text);
        return;
    }
    struct entity *list = list_for(worker, &search);
    if (!auth_admits_reader(request, list ? list : shop) || !described_or_later(request, shop))
        return;

    /* Searching by an unpublished column would leak its values, bit by bit. */
    const char *lacking = find_unpublished_column(shop->table, &search);
    if (lacking) {
        reply_refusal(request, STATUS_NOT_FOUND,
                      "this list needs the column %s, which is not published", lacking);
    } else if (list) {
        respond_from_list(request, list, &search);
    } else {
        request->entity = shop;
        request->reader = (struct reader){.done = on_found};
        direct_ask(
            worker,
            &(struct direct){LANE_SEARCH, shop, find_shops, {(const char *)&search, sizeof search}},
            &request->reader);
    }
}
