#include "worker/misses.h"

#include "base/clock.h"

static struct miss *miss_of(struct job *job)
{
    return CONTAINER_OF(job, struct miss, job);
}

static void run_misses(struct job *first, struct backends *backends)
{
    struct load_batch batch; /* It is large, and load_add sets each load that is used. */
    memset(&batch, 0, offsetof(struct load_batch, loads));
    batch.entity = miss_of(first)->entity;
    batch.purpose = LOAD_FOR_MISS;
    for (struct job *job = first; job; job = TAILQ_NEXT(job, queue)) {
        load_add(&batch, &miss_of(job)->id, 1);
        batch.loads[batch.count - 1].bypasses_redis = miss_of(job)->bypasses_redis;
    }
    load_rows(backends, &batch);
    struct load *load = batch.loads;
    for (struct job *job = first; job; job = TAILQ_NEXT(job, queue), load++) {
        if (load->result == LOAD_LEFT_OUT)
            job->outcome = JOB_NOT_RUN;
        else if ((load->result == LOAD_FAILED || load->result == LOAD_TOO_SLOW) &&
                 db_gave_up(backends->db))
            job->outcome = JOB_TURNED_AWAY;
        if (job->outcome == JOB_DONE)
            miss_of(job)->load = *load;
        else
            buf_free(&load->entry.row);
    }
}

static void finish_miss(struct job *job)
{
    struct miss *miss = miss_of(job);
    /* `done` may free the miss. */
    struct load load = job->outcome == JOB_DONE ? miss->load : (struct load){.result = LOAD_FAILED};
    if (load.entry.state == ENTRY_NO_ROW && !entity_is_query(miss->entity))
        policy_count_absent(&miss->worker->demand[miss->entity->index].flood, 1, clock_steady());
    miss->done(miss, &load);
    buf_free(&load.entry.row);
}

/* During a flood of ids that do not exist, misses are gathered, or each would cost a SELECT. */
void misses_add(struct miss *miss)
{
    struct worker *worker = miss->worker;
    int64_t now = clock_steady();
    miss->job = (struct job){
        WORK_LOAD, run_misses, finish_miss, miss->entity,
        .starts_at = now + policy_gather_time(&worker->demand[miss->entity->index].flood, now)};
    admission_submit(worker->admission, &miss->job);
}
