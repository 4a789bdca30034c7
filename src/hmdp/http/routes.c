#include "hmdp/http/routes.h"

#include "hmdp/config/dialect.h"
#include "hmdp/http/search.h"
#include "http/auth.h"
#include "http/compound.h"
#include "http/described.h"
#include "http/reply.h"

#include <stdio.h>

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

static struct entity *list_for(const struct worker *worker, const struct search *search)
{
    static const char *const by_type[] = {
        DIALECT_BY_TYPE, [ORDER_COMMENTS] = DIALECT_BY_COMMENTS, [ORDER_SCORE] = DIALECT_BY_SCORE};
    return entities_find(worker->entities,
                         span_of(search->kind == SEARCH_TYPES     ? DIALECT_TYPES
                                 : search->kind == SEARCH_BY_NAME ? DIALECT_BY_NAME
                                 : search->is_near                ? DIALECT_NEARBY
                                                                  : by_type[search->order]));
}

static void respond_from_list(struct request *request, struct entity *list,
                              const struct search *search)
{
    char texts[3][32];
    snprintf(texts[0], sizeof *texts, "%" PRId64, search->type);
    snprintf(texts[1], sizeof *texts, "%.15f", search->x);
    snprintf(texts[2], sizeof *texts, "%.15f", search->y);
    struct arguments arguments = {
        {span_of(search->kind == SEARCH_BY_NAME ? search->name : texts[0])},
        list->config->is_search ? search->order : 0,
        (size_t)search->page,
        .size = (size_t)(search->kind == SEARCH_BY_TYPE ? list->config->page_size
                                                        : list->config->limit)};
    for (size_t i = 1; i < COUNT_OF(texts); i++) /* which would be -0 for a tiny negative number */
        arguments.values[i] = texts[i][strspn(texts[i], "-0.")] ? span_of(texts[i]) : SPAN("0");
    request->entity = list;
    compound_respond_rows(request, &arguments);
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
    if (!auth_admits_reader(request, list) || !described_or_later(request, shop))
        return;

    /* Searching by an unpublished column would leak its values, bit by bit. */
    const char *lacking = search_find_unpublished(shop->table, &search);
    if (lacking)
        reply_refusal(request, STATUS_NOT_FOUND,
                      "this list needs the column %s, which is not published", lacking);
    else if (described_or_later(request, list))
        respond_from_list(request, list, &search);
}
