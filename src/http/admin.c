#include "http/admin.h"

#include "base/clock.h"
#include "base/json.h"
#include "db/example.h"
#include "feed/purge.h"
#include "hmdp/config/dialect.h"
#include "hot/hot.h"
#include "hot/pin.h"
#include "http/inspect.h"
#include "http/reply.h"
#include "shm/events.h"

struct admin_job {
    struct job job;
    struct request *request;
    enum admin_action action;
    const char *id;
    bool is_done;
    struct buf data;
    struct error error;
};

static bool cool(struct admin_job *admin_job, struct backends *backends, struct entity *entity)
{
    const char *reason = hot_is_configured(entity, admin_job->id) ? HOT_BY_SETTING
                         : config_is_always_hot(entity->config)   ? HOT_BY_LAYOUT
                                                                  : NULL;
    struct error traffic;
    int64_t hot_rate = entity->config->hot_rate;
    int64_t rate =
        hot_rate ? node_rate(backends->node, entity->index, admin_job->id, clock_steady()) : 0;
    if (!reason && hot_rate && rate >= hot_rate) {
        failure(&traffic,
                "it is read %" PRId64 " times a second and hot_rate is %" PRId64
                ", so it is promoted again at once",
                rate, hot_rate);
        reason = traffic.text;
    }
    if (reason) {
        json_open(&admin_job->data, JSON_UNNAMED, "{");
        json_add_string(&admin_job->data, JSON_NAME("stillHot"), span_of(reason));
        json_close(&admin_job->data, "}");
    }
    return hot_cool(backends, entity, &admin_job->id, 1) && purge_announce(backends, entity);
}

static bool purge(struct backends *backends, struct entity *entity, const char *id)
{
    if (!purge_ids(backends, entity, &id, 1, NULL, &(bool){true}))
        return false;
    events_add(EVENT_PURGE, events_name(entity->config->name), id, "it was purged through /admin");
    return true;
}

static bool find_example(struct backends *backends, struct entity *entity, struct buf *out)
{
    if (!backends_need_mysql(backends) || !backends_describe(backends, entity))
        return false;
    const struct table *table = entity->table;
    struct buf id = {0};
    struct buf url = {0};
    bool done = !table->id.count || example_find(backends->db, entity, &id) ||
                backends_mysql_failed(backends);
    buf_printf(&url, "/%s%s%s", entity->config->name, id.length ? "/" : "", buf_text(&id));
    if (id.length || !table->id.count)
        json_add_string(out, JSON_UNNAMED, buf_span(&url));
    buf_free(&id);
    buf_free(&url);
    return done;
}

static bool perform(struct admin_job *admin_job, struct backends *backends)
{
    const struct worker *worker = admin_job->request->worker;
    struct entity *entity = admin_job->request->entity;
    switch (admin_job->action) {
    case ADMIN_LIST_HOT:
        return inspect_hot_ids(backends, worker->entities, &admin_job->data);
    case ADMIN_PIN:
        return pin_ids(backends, entity, &admin_job->id, 1, 0, SECOND, &(struct pinned){0}) ==
                   PIN_DONE &&
               purge_announce(backends, entity);
    case ADMIN_COOL:
        return cool(admin_job, backends, entity);
    case ADMIN_PURGE:
        return purge(backends, entity, admin_job->id);
    case ADMIN_FIND_EXAMPLE:
        return find_example(backends, entity, &admin_job->data);
    case ADMIN_LOOK_UP:
        break;
    }
    inspect_id(backends, worker, entity, admin_job->id, &admin_job->data);
    return true;
}

static void run_admin_job(struct job *job, struct backends *backends)
{
    struct admin_job *admin_job = CONTAINER_OF(job, struct admin_job, job);
    admin_job->is_done = perform(admin_job, backends);
    admin_job->error = backends->error;
}

static void finish_admin_job(struct job *job)
{
    struct admin_job *admin_job = CONTAINER_OF(job, struct admin_job, job);
    if (admin_job->is_done)
        reply_success(admin_job->request, REPLY_PRIVATE, buf_span(&admin_job->data));
    else
        reply_refusal(admin_job->request, STATUS_UNAVAILABLE, "%s",
                      job->outcome == JOB_DONE ? admin_job->error.text
                                               : "too much is waiting for the database");
    buf_free(&admin_job->data);
    free(admin_job);
}

void admin_act(struct request *request, enum admin_action action)
{
    struct admin_job *admin_job = NEW(struct admin_job, 1);
    *admin_job = (struct admin_job){{WORK_OTHER, run_admin_job, .done = finish_admin_job},
                                    request,
                                    action,
                                    .id = buf_text(&request->id)};
    admission_submit(request->worker->admission, &admin_job->job);
}

void admin_find_example(struct request *request)
{
    struct span name = request->query;
    request->entity =
        span_take(&name, SPAN("name=")) ? entities_find(request->worker->entities, name) : NULL;
    if (request->entity && request->entity->config->route)
        admin_act(request, ADMIN_FIND_EXAMPLE);
    else
        reply_refusal(request, STATUS_NOT_FOUND, "?name= has to be the name of a route");
}

void admin_list_hot(struct request *request)
{
    admin_act(request, ADMIN_LIST_HOT);
}
