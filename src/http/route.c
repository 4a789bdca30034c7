#include "http/route.h"

#include "entity/body.h"
#include "http/admin.h"
#include "http/auth.h"
#include "http/monitor.h"
#include "http/reply.h"
#include "http/rows.h"
#include "http/shops/lists.h"

#define NO_ROUTE "there is no such route"
#define ALLOW_READS SPAN("Allow: GET, HEAD\r\n")

static bool is_method(const struct request *request, const char *method)
{
    return span_equals(request->method, span_of(method));
}

static bool is_read(const struct request *request)
{
    return is_method(request, "GET") || is_method(request, "HEAD");
}

static void refuse_method(struct request *request, struct span allow)
{
    reply_failure(request, STATUS_METHOD_NOT_ALLOWED, allow,
                  "this route does not take that method; see the Allow header");
}

static void refuse_id(struct request *request)
{
    reply_refusal(request, STATUS_BAD_REQUEST,
                  "the id must be a whole number from 0 to %" PRId64 ", as in /%s/1", INT64_MAX,
                  request->entity->config->name);
}

/* True if the request may write. If not, it has been answered. */
static bool admits_write(struct request *request, struct span allow_if_read_only)
{
    if (!request->entity->config->writable)
        reply_failure(request, STATUS_METHOD_NOT_ALLOWED, allow_if_read_only,
                      "this entity is read-only: it does not have writable = on");
    else if (auth_admits(request)) {
        if (!request->is_body_too_large)
            return true;
        reply_refusal(request, STATUS_TOO_LARGE, "the body is larger than %d MiB",
                      BODY_MAX_BYTES >> 20);
    }
    return false;
}

/* /shop */
static void route_collection(struct request *request)
{
    if (is_read(request) || is_method(request, "DELETE"))
        refuse_id(request);
    else if (!is_method(request, "PUT") && !is_method(request, "POST"))
        refuse_method(request, SPAN("Allow: PUT, POST\r\n"));
    else if (admits_write(request, SPAN("Allow: \r\n")))
        rows_write(request, is_method(request, "PUT") ? MODIFY_UPDATE : MODIFY_INSERT, 0);
}

/* /shop/{id} */
static void route_row(struct request *request, int64_t id)
{
    if (is_read(request))
        rows_read(request, id);
    else if (!is_method(request, "DELETE"))
        refuse_method(request, request->entity->config->writable
                                   ? SPAN("Allow: GET, HEAD, DELETE\r\n")
                                   : ALLOW_READS);
    else if (admits_write(request, ALLOW_READS))
        rows_write(request, MODIFY_DELETE, id);
}

/* /admin/api/shop/{id} and /admin/api/shop/{id}/pin */
static void route_admin_id(struct request *request, struct span rest)
{
    static const char *const actions[] = {
        [ADMIN_LOOK_UP] = "", [ADMIN_PIN] = "pin", [ADMIN_COOL] = "cool", [ADMIN_PURGE] = "purge"};
    int64_t id = 0;
    request->entity = entities_find(request->worker->entities, span_cut(&rest, '/'));
    bool has_id = span_to_id(span_cut(&rest, '/'), &id);
    enum admin_action action = 0;
    while (action < COUNT_OF(actions) && !span_equals(rest, span_of(actions[action])))
        action++;

    if (!request->entity || action == COUNT_OF(actions))
        reply_refusal(request, STATUS_NOT_FOUND, NO_ROUTE);
    else if (!has_id)
        refuse_id(request);
    else if (action == ADMIN_LOOK_UP && !is_read(request))
        refuse_method(request, ALLOW_READS);
    else if (action != ADMIN_LOOK_UP && !is_method(request, "POST"))
        refuse_method(request, SPAN("Allow: POST\r\n"));
    else
        admin_act(request, action, id);
}

/* Handles the routes that have no id or entity in them. False if the path is none of these. */
static bool route_fixed(struct request *request)
{
    static const struct {
        const char *path;
        void (*handler)(struct request *request);
    } routes[] = {
        {"/healthz", monitor_health},
        {"/readyz", monitor_readiness},
        {"/metrics", monitor_metrics},
        {"/admin/api/status", monitor_status},
        {"/admin/api/hot", admin_list_hot},
        /* Only for "shopcache status", which may have no token. A rewrite can make such a path. */
        {"status", monitor_status},
        {"hot", admin_list_hot},
    };
    void (*handler)(struct request * request) =
        lists_has_route(request->path) ? lists_answer : NULL;
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (span_equals(request->path, span_of(routes[i].path)) &&
            (routes[i].path[0] == '/' || request->is_from_command))
            handler = routes[i].handler;
    if (handler && is_read(request))
        handler(request);
    else if (handler)
        refuse_method(request, ALLOW_READS);
    return handler;
}

void route_request(struct request *request)
{
    struct span rest = request->path;
    int64_t id = 0;
    request->entity = span_take(&rest, SPAN("/"))
                          ? entities_find(request->worker->entities, span_cut(&rest, '/'))
                          : NULL;
    if (request->entity && span_to_id(rest, &id)) {
        route_row(request, id);
        return;
    }
    struct span admin_rest = request->path;
    bool is_admin = span_take(&admin_rest, SPAN("/admin/api/"));
    if ((is_admin && !auth_admits(request)) || route_fixed(request))
        return;

    if (is_admin)
        route_admin_id(request, admin_rest);
    else if (!request->entity)
        reply_refusal(request, STATUS_NOT_FOUND, NO_ROUTE);
    else if (rest.length)
        refuse_id(request);
    else
        route_collection(request);
}
