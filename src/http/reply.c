#include "http/reply.h"

#include "base/etag.h"
#include "base/json.h"
#include "worker/responses.h"

#include <stdarg.h>
#include <stdio.h>

/* nginx wants the reason phrase with a status. */
static const char *const phrases[] = {[STATUS_NOT_MODIFIED] = "Not Modified",
                                      [STATUS_BAD_REQUEST] = "Bad Request",
                                      [STATUS_UNAUTHORIZED] = "Unauthorized",
                                      [STATUS_NOT_FOUND] = "Not Found",
                                      [STATUS_METHOD_NOT_ALLOWED] = "Method Not Allowed",
                                      [STATUS_CONFLICT] = "Conflict",
                                      [STATUS_PRECONDITION_FAILED] = "Precondition Failed",
                                      [STATUS_TOO_LARGE] = "Content Too Large",
                                      [STATUS_UNAVAILABLE] = "Service Unavailable"};

/* A browser or a CDN has to ask again each time, and gets 304 if nothing has changed. */
#define NO_CACHE "Cache-Control: no-cache\r\n"

/*
 * Keeps NO_CACHE from turning off nginx's own FastCGI cache, where that is on. nginx does not pass
 * this header to the client.
 *
 * With this header nginx stores a response of any status, so a 304 must not have it: other clients
 * would get the empty response. Nor may the response to a request with If-Match: nginx would
 * evaluate the condition again, and refuse the weak ETag that its own gzip has produced.
 */
#define MICROCACHE "X-Accel-Expires: 1\r\n"

/*
 * With `errors` = 200, a failure has no Status line. /readyz always has one, because a load
 * balancer reads only the status.
 */
static void add_status(struct buf *head, const struct request *request, enum status status)
{
    if (status < STATUS_BAD_REQUEST || request->worker->config->server.errors == ERRORS_STATUS ||
        span_equals(request->path, SPAN("/readyz")))
        buf_printf(head, "Status: %d %s\r\n", status, phrases[status]);
    if (status == STATUS_UNAUTHORIZED)
        buf_add(head, SPAN("WWW-Authenticate: Bearer\r\n"));
    else if (status == STATUS_UNAVAILABLE)
        buf_add(head, SPAN("Retry-After: 1\r\nCache-Control: no-store\r\n"));
}

void reply(struct request *request, enum status status, struct span headers, struct span type,
           struct span body)
{
    struct buf *head = &request->worker->reply_head;
    head->length = 0;
    if (status != STATUS_OK)
        add_status(head, request, status);
    const bool is_reusable =
        (status == STATUS_OK || status == STATUS_NOT_FOUND) && !request->if_match.length;
    if (status != STATUS_UNAVAILABLE && !span_equals(headers, REPLY_PRIVATE))
        buf_add(head, request->is_private ? SPAN("Cache-Control: private, no-cache\r\n")
                      : is_reusable       ? SPAN(MICROCACHE NO_CACHE)
                                          : SPAN(NO_CACHE));
    buf_add(head, headers);
    if (status != STATUS_NOT_MODIFIED) {
        buf_add(head, SPAN("Content-Type: "));
        buf_add(head, type);
        buf_add(head, SPAN("\r\nContent-Length: "));
        buf_add_integer(head, (int64_t)body.length);
        buf_add(head, SPAN("\r\n"));
    }
    buf_add(head, SPAN("\r\n"));
    /* nginx closes a keep-alive connection that sends a body in response to HEAD. */
    fastcgi_finish(request, buf_span(head),
                   span_equals(request->method, SPAN("HEAD")) ? SPAN("") : body);
}

void reply_tagged(struct request *request, struct span tag, struct span headers, struct span body)
{
    if (request->if_match.length && !etag_is_named(tag, request->if_match))
        reply_refusal(request, STATUS_PRECONDITION_FAILED,
                      "the response does not have the ETag in If-Match");
    else if (etag_is_named(tag, request->if_none_match))
        reply(request, STATUS_NOT_MODIFIED, headers, REPLY_JSON, SPAN(""));
    else
        reply(request, STATUS_OK, headers, REPLY_JSON, body);
}

struct span reply_adopt(struct request *request, struct buf *body)
{
    struct buf *own = &request->worker->reply_body;
    buf_free(own);
    *own = *body;
    *body = (struct buf){0};
    struct span data = buf_span(own);
    span_take_front(&data, strlen(RESPONSES_DATA_HEAD));
    return data;
}

struct span reply_wrap(struct request *request, struct span data, struct paging paging)
{
    struct buf *body = &request->worker->reply_body;
    if (!body->length || data.data != body->data + strlen(RESPONSES_DATA_HEAD)) {
        buf_clear(body);
        buf_add(body, data.length ? SPAN(RESPONSES_DATA_HEAD) : SPAN("{\"success\":true"));
        buf_add(body, data);
    }
    if (paging.has_total)
        json_add_integer(body, JSON_NAME("total"), (int64_t)paging.total);
    if (paging.has_more)
        json_add_boolean(body, JSON_NAME("more"), true);
    json_close(body, "}");
    return buf_span(body);
}

void reply_success(struct request *request, struct span headers, struct span data)
{
    reply(request, STATUS_OK, headers, REPLY_JSON, reply_wrap(request, data, (struct paging){0}));
}

void reply_failure(struct request *request, enum status status, struct span headers,
                   const char *message)
{
    struct buf *body = &request->worker->reply_body;
    buf_clear(body);
    json_open(body, JSON_UNNAMED, "{");
    json_add_boolean(body, JSON_NAME("success"), false);
    json_add_string(body, JSON_NAME("errorMsg"), span_of(message));
    json_close(body, "}");
    reply(request, status, headers, REPLY_JSON, buf_span(body));
}

void reply_refusal(struct request *request, enum status status, const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    reply_failure(request, status, SPAN(""), message);
}
