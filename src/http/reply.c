#include "http/reply.h"

#include "base/json.h"

#include <stdarg.h>
#include <stdio.h>

/* nginx wants the reason phrase, and takes no status for 200. */
static struct span status_line(enum status status)
{
    switch (status) {
    case STATUS_OK:
        break;
    case STATUS_NOT_MODIFIED:
        return SPAN("Status: 304 Not Modified\r\n");
    case STATUS_BAD_REQUEST:
        return SPAN("Status: 400 Bad Request\r\n");
    case STATUS_UNAUTHORIZED:
        return SPAN("Status: 401 Unauthorized\r\n");
    case STATUS_NOT_FOUND:
        return SPAN("Status: 404 Not Found\r\n");
    case STATUS_METHOD_NOT_ALLOWED:
        return SPAN("Status: 405 Method Not Allowed\r\n");
    case STATUS_CONFLICT:
        return SPAN("Status: 409 Conflict\r\n");
    case STATUS_TOO_LARGE:
        return SPAN("Status: 413 Content Too Large\r\n");
    case STATUS_UNAVAILABLE:
        return SPAN("Status: 503 Service Unavailable\r\n");
    }
    return SPAN("");
}

/* A load balancer reads only the status of /readyz, so that is kept whatever `errors` says. */
static void add_status(const struct request *request, enum status status)
{
    if (status < STATUS_BAD_REQUEST || request->cache->config->server.errors == ERRORS_STATUS ||
        span_equals(request->path, SPAN("/readyz")))
        buf_add(request->response, status_line(status));
    if (status == STATUS_UNAUTHORIZED)
        buf_add(request->response, SPAN("WWW-Authenticate: Bearer\r\n"));
    else if (status == STATUS_UNAVAILABLE)
        buf_add(request->response, SPAN("Retry-After: 1\r\nCache-Control: no-store\r\n"));
}

static void send_parts(struct request *request, enum status status, struct span headers,
                       struct span type, const struct span *parts, size_t count)
{
    struct buf *response = request->response;
    buf_clear(response);
    add_status(request, status);
    buf_add(response, headers);
    if (status != STATUS_NOT_MODIFIED) {
        size_t length = 0;
        for (size_t i = 0; i < count; i++)
            length += parts[i].length;
        buf_add(response, SPAN("Content-Type: "));
        buf_add(response, type);
        buf_add(response, SPAN("\r\nContent-Length: "));
        buf_add_integer(response, (int64_t)length);
        buf_add(response, SPAN("\r\n"));
    }
    buf_add(response, SPAN("\r\n"));
    /* nginx closes a kept connection that sends a body in reply to HEAD. */
    if (!span_equals(request->method, SPAN("HEAD")))
        for (size_t i = 0; i < count; i++)
            buf_add(response, parts[i]);
    request->finish(request);
}

void reply(struct request *request, enum status status, struct span headers, struct span type,
           struct span body)
{
    send_parts(request, status, headers, type, &body, 1);
}

void reply_success(struct request *request, struct span headers, struct span data)
{
    struct span parts[] = {data.length ? SPAN("{\"success\":true,\"data\":")
                                       : SPAN("{\"success\":true"),
                           data, SPAN("}")};
    send_parts(request, STATUS_OK, headers, REPLY_JSON, parts, COUNT_OF(parts));
}

void reply_failure(struct request *request, enum status status, struct span headers,
                   const char *message)
{
    struct buf quoted = {0};
    json_add(&quoted, json_text(span_of(message)));
    struct span parts[] = {SPAN("{\"success\":false,\"errorMsg\":"), buf_span(&quoted), SPAN("}")};
    send_parts(request, status, headers, REPLY_JSON, parts, COUNT_OF(parts));
    buf_free(&quoted);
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
