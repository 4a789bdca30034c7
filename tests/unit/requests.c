#include "requests.h"

#include "http/compound.h"

void fill_stock(const char *id, size_t count)
{
    struct buf rows = {0};
    for (size_t i = 0; i < count; i++)
        buf_add(&rows, SPAN("{}\n"));
    fake_mysql_set(stock, id, buf_text(&rows));
    buf_free(&rows);
}

struct request *new_request(struct entity *entity, const char *id, const char *query)
{
    struct request *request = NEW(struct request, 1);
    request->worker = &world.worker;
    request->method = SPAN("GET");
    request->path = request->raw_uri = SPAN("/");
    request->query = span_of(query);
    request->authorization = request->if_match = request->if_none_match = SPAN("");
    request->arrived = clock_micros();
    request->entity = entity;
    buf_add(&request->id, span_of(id ? id : ""));
    fake_fastcgi.responses = 0;
    return request;
}

void start_request(struct entity *entity, const char *id, const char *query)
{
    compound_respond(new_request(entity, id, query), id != NULL);
}

const char *finish_request(void)
{
    settle();
    assert_int_equal(fake_fastcgi.responses, 1);
    return buf_text(&fake_fastcgi.body);
}

const char *get(struct entity *entity, const char *id, const char *query)
{
    start_request(entity, id, query);
    return finish_request();
}

void expect_failure(const char *body, int status, const char *message)
{
    assert_contains(body, message);
    assert_int_equal(fake_fastcgi.status, status);
}
