/* Answers, in hm-dianping's envelope. Each function but reply_wrap ends its request. */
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

/* Sends any answer. `headers` is any number of whole lines, none of them from the client. */
void reply(struct request *request, enum status status, struct span headers, struct span type,
           struct span body);

/* Sends JSON whose ETag, which `headers` has, is `tag`; or 412 or 304, as the request asks. */
void reply_tagged(struct request *request, struct span tag, struct span headers, struct span body);

/* {"success":true,"data":…}. Without `data`, {"success":true}. */
void reply_success(struct request *request, struct span headers, struct span data);

/* Returns that body, with "more":true after the data if `has_more`. It lasts until the next one. */
struct span reply_wrap(struct request *request, struct span data, bool has_more);

/* {"success":false,"errorMsg":"…"} */
void reply_failure(struct request *request, enum status status, struct span headers,
                   const char *message);

/* reply_failure with no headers and a formatted message. */
void reply_refusal(struct request *request, enum status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

#define REPLY_JSON SPAN("application/json")
#define REPLY_PRIVATE SPAN("Cache-Control: no-store\r\n")
