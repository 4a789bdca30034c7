#include "http/described.h"

#include "http/rows.h"

static void describe(struct job *job, struct backends *backends)
{
    struct request *request = CONTAINER_OF(job, struct request, describing);
    if (!backends_mysql_is_down(backends) && !backends_describe(backends, request->entity))
        return; /* the failure has been logged */
}

static void on_described(struct job *job)
{
    struct request *request = CONTAINER_OF(job, struct request, describing);
    if (request->entity->table)
        request->worker->handler(request);
    else
        rows_reply(request,
                   &(struct read_result){.kind = job->outcome == JOB_DONE ? READ_UNAVAILABLE
                                                                          : query_refusal(job)},
                   (struct paging){0});
}

bool described_or_later(struct request *request, struct entity *entity)
{
    if (entity->table)
        return true;
    request->entity = entity;
    request->describing = (struct job){WORK_OTHER, describe, on_described, .entity = entity};
    admission_submit(request->worker->admission, &request->describing);
    return false;
}
