/*
 * HTTP responses, in hm-dianping's envelope. Call these functions on the event loop. Each but
 * reply_wrap and reply_adopt sends the response and ends the request, which must not be used
 * afterwards.
 */
#pragma once

#include "worker/fastcgi.h"

enum status {
    STATUS_OK = 200,
    STATUS_NOT_MODIFIED = 304,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_NOT_FOUND = 404,
    STATUS_METHOD_NOT_ALLOWED = 405,
    STATUS_CONFLICT = 409,
    STATUS_PRECONDITION_FAILED = 412,
    STATUS_TOO_LARGE = 413,
    STATUS_UNAVAILABLE = 503,
};

/*
 * Sends any response, adding Cache-Control, Content-Type and Content-Length as needed. `headers` is
 * zero or more whole lines ending in CRLF. They are not escaped, so none may come from the client.
 * Pass exactly REPLY_PRIVATE to forbid all caching. HEAD gets no body. With [server] errors = 200,
 * a failure is sent with status 200, except on /readyz.
 */
void reply(struct request *request, enum status status, struct span headers, struct span type,
           struct span body);

/*
 * Sends 412 if the request has an If-Match that does not name `tag`, 304 if If-None-Match names it,
 * and otherwise 200 with the JSON `body`. `headers` must contain the ETag line already.
 */
void reply_tagged(struct request *request, struct span tag, struct span headers, struct span body);

/* Sends 200 with {"success":true,"data":…}, or {"success":true} if the JSON `data` is empty. */
void reply_success(struct request *request, struct span headers, struct span data);

/* What stands beside a page's data. All zeros adds nothing. */
struct paging {
    bool has_more;
    bool has_total;
    size_t total;
};

/*
 * Builds the body that reply_success would send, with "total" and "more" after the data, and sends
 * nothing. The result is in the worker's buffer, and is valid until the worker builds another
 * envelope, for any request.
 */
struct span reply_wrap(struct request *request, struct span data, struct paging paging);

/*
 * Makes `body`, which holds RESPONSES_DATA_HEAD and the data, the worker's buffer, and empties it.
 * Returns the data, which reply_wrap then need not copy.
 */
struct span reply_adopt(struct request *request, struct buf *body);

/* Sends `status` with {"success":false,"errorMsg":"…"}. The message is escaped. */
void reply_failure(struct request *request, enum status status, struct span headers,
                   const char *message);

/* reply_failure with no headers and a formatted message, which is cut at 511 bytes. */
void reply_refusal(struct request *request, enum status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

#define REPLY_JSON SPAN("application/json")
#define REPLY_PRIVATE SPAN("Cache-Control: no-store\r\n")
