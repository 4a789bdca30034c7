#include "http/admin.h"

#include "base/clock.h"
#include "base/json.h"
#include "feed/purge.h"
#include "hmdp/config/dialect.h"
#include "hot/hot.h"
#include "hot/pin.h"
#include "http/inspect.h"
#include "http/reply.h"

struct errand {
    struct job job;
    struct request *request;
    enum admin_action action;
    const char *id;
    bool is_done;
    struct buf data;
    struct error error;
};

static bool cool(struct errand *errand, struct backends *backends, const struct entity *entity)
{
    const char *reason = hot_is_configured(entity, errand->id)  ? HOT_BY_SETTING
                         : config_is_always_hot(entity->config) ? HOT_BY_LAYOUT
                                                                : NULL;
    if (reason) {
        json_open(&errand->data, JSON_UNNAMED, "{");
        json_add_string(&errand->data, JSON_NAME("stillHot"), span_of(reason));
        json_close(&errand->data, "}");
    }
    return hot_cool(backends, entity, &errand->id, 1);
}

static bool perform(struct errand *errand, struct backends *backends)
{
    const struct worker *worker = errand->request->worker;
    struct entity *entity = errand->request->entity;
    switch (errand->action) {
    case ADMIN_LIST_HOT:
        return inspect_hot_ids(backends, worker->entities, &errand->data);
    case ADMIN_PIN:
        return pin_ids(backends, entity, &errand->id, 1, 0, SECOND, &(struct pinned){0}) ==
               PIN_DONE;
    case ADMIN_COOL:
        return cool(errand, backends, entity);
    case ADMIN_PURGE:
        return purge_ids(backends, entity, &errand->id, 1, NULL, &(bool){true});
    case ADMIN_LOOK_UP:
        break;
    }
    inspect_id(backends, worker, entity, errand->id, &errand->data);
    return true;
}

static void run_errand(struct job *job, struct backends *backends)
{
    struct errand *errand = CONTAINER_OF(job, struct errand, job);
    errand->is_done = perform(errand, backends);
    errand->error = backends->error;
}

static void finish_errand(struct job *job)
{
    struct errand *errand = CONTAINER_OF(job, struct errand, job);
    if (errand->is_done)
        reply_success(errand->request, REPLY_PRIVATE, buf_span(&errand->data));
    else
        reply_refusal(errand->request, STATUS_UNAVAILABLE, "%s",
                      job->has_run ? errand->error.text : "too much is waiting for the database");
    buf_free(&errand->data);
    free(errand);
}

void admin_act(struct request *request, enum admin_action action)
{
    struct errand *errand = NEW(struct errand, 1);
    *errand = (struct errand){{LANE_WRITE, run_errand, .done = finish_errand},
                              request,
                              action,
                              .id = buf_text(&request->id)};
    loaders_submit(request->worker->loaders, &errand->job);
}

void admin_list_hot(struct request *request)
{
    admin_act(request, ADMIN_LIST_HOT);
}
