#include "http/rows.h"

#include "base/etag.h"
#include "base/json.h"
#include "entity/number.h"
#include "entity/row.h"
#include "http/reply.h"
#include "shm/counters.h"
#include "worker/responses.h"

#define HIT(detail) "Cache-Status: shopcache; hit; detail=" detail "\r\n"
#define POSSIBLY_STALE(detail)                                                                     \
    "Cache-Status: shopcache; fwd=stale; fwd-status=503; detail=" detail "\r\n"

/* The Cache-Status header (RFC 9211) for a read's result. */
static struct span cache_status(const struct read_result *result)
{
    static const char *const headers[][2] = {
        [SOURCE_LOCAL] = {HIT("local"), POSSIBLY_STALE("local")},
        [SOURCE_REDIS] = {HIT("redis"), POSSIBLY_STALE("redis")},
        [SOURCE_EXPIRED] = {HIT("stale"), POSSIBLY_STALE("stale")},
        [SOURCE_LAST_COPY] = {NULL, POSSIBLY_STALE("stale")},
        [SOURCE_LOADED] = {"Cache-Status: shopcache; fwd=miss; detail=loaded\r\n",
                           "Cache-Status: shopcache; fwd=stale; detail=loaded\r\n"}};
    return span_of(headers[result->source][result->may_be_stale]);
}

/* nginx's module sends the same headers for a stored response, so keep the two in step. */
static void reply_row(struct request *request, const struct read_result *result,
                      struct paging paging)
{
    char lines[128] = "ETag: ";
    uint64_t hash =
        (result->hash ? result->hash : row_hash(result->row)) + paging.has_more + 2 * paging.total;
    struct span tag = etag_write(lines + strlen("ETag: "), hash);
    struct span status = cache_status(result);
    char *end =
        mempcpy(stpcpy(lines + strlen("ETag: ") + tag.length, "\r\n"), status.data, status.length);

    struct span headers = {lines, (size_t)(end - lines)};
    struct span body = reply_wrap(request, result->row, paging);
    responses_store(request, hash, body);
    reply_tagged(request, tag, headers, body);
}

static void reply_no_row(struct request *request, struct span headers)
{
    reply_failure(request, STATUS_NOT_FOUND, headers, request->entity->config->not_found);
}

void rows_reply(struct request *request, const struct read_result *result, struct paging paging)
{
    counter_time(COUNT_READ_TIME, request->arrived);
    switch (result->kind) {
    case READ_ROW:
        reply_row(request, result, paging);
        break;
    case READ_NO_ROW:
        reply_no_row(request, cache_status(result));
        break;
    case READ_TOO_LARGE:
        reply_refusal(request, STATUS_UNAVAILABLE,
                      config_has_pages(request->entity->config)
                          ? "the result is larger than %d MiB as JSON; lower its limit, or publish "
                            "fewer columns"
                          : "the row is larger than %d MiB as JSON; publish fewer columns",
                      ROW_MAX_BYTES >> 20);
        break;
    case READ_TOO_SLOW:
        reply_refusal(request, STATUS_UNAVAILABLE, "the query took too long");
        break;
    case READ_LOCKED:
        reply_refusal(request, STATUS_UNAVAILABLE, "the table is locked");
        break;
    case READ_OVERLOADED:
        reply_refusal(request, STATUS_UNAVAILABLE, "too many reads are waiting for the database");
        break;
    case READ_UNAVAILABLE:
        reply_refusal(request, STATUS_UNAVAILABLE,
                      health_is_open(request->worker->health, BREAKER_MYSQL)
                          ? "the database is unavailable, and the cache cannot stand in for it"
                      : request->entity->config->kind == KIND_QUERY
                          ? "the query has failed; see the log, or run \"shopcache check\""
                          : "the row could not be read; see the log, or run \"shopcache check\"");
        break;
    }
}

static void on_read(struct reader *reader, const struct read_result *result)
{
    struct request *request = CONTAINER_OF(reader, struct request, reader);
    if (result->kind <= READ_NO_ROW)
        responses_note_part(request, request->entity, result);
    rows_reply(request, result, (struct paging){0});
}

void rows_read(struct request *request)
{
    request->reader = (struct reader){.done = on_read};
    query_by_id(request->worker, request->entity, buf_text(&request->id), &request->reader);
}

static void reply_inserted(struct request *request)
{
    struct buf id = {0};
    if (table_is_numbered(request->entity->table) &&
        (!config_is_standard(request->entity->config) ||
         number_survives_javascript(buf_span(&request->id))))
        buf_add(&id, buf_span(&request->id));
    else
        json_quote(&id, buf_span(&request->id));
    reply_success(request, SPAN(""), buf_span(&id));
    buf_free(&id);
}

static void on_written(struct write *write)
{
    static const enum status statuses[] = {[WRITE_INVALID] = STATUS_BAD_REQUEST,
                                           [WRITE_CONFLICT] = STATUS_CONFLICT,
                                           [WRITE_OUTDATED] = STATUS_PRECONDITION_FAILED,
                                           [WRITE_UNAVAILABLE] = STATUS_UNAVAILABLE};
    struct request *request = CONTAINER_OF(write, struct request, write);
    counter_time(COUNT_WRITE_TIME, request->arrived);
    if (write->result == WRITE_DONE && write->kind == MODIFY_INSERT)
        reply_inserted(request);
    else if (write->result == WRITE_DONE)
        reply_success(request, SPAN(""), SPAN(""));
    else if (write->result == WRITE_NO_ROW)
        reply_no_row(request, SPAN(""));
    else
        reply_failure(request, statuses[write->result], SPAN(""), write->error.text);
}

void rows_write(struct request *request, enum modify_kind kind)
{
    request->write = (struct write){request->entity,   kind,
                                    &request->id,      buf_span(&request->body),
                                    request->if_match, request->if_none_match,
                                    .done = on_written};
    span_take(&request->write.body, SPAN("\uFEFF"));
    write_start(request->worker, &request->write);
}
