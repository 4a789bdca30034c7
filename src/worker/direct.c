#include "worker/direct.h"

#include "shm/counters.h"

/* One uncached SELECT, with all the readers that wait for its result. */
struct question {
    struct job job;
    struct worker *worker;
    struct direct direct;
    uint64_t epoch;
    atomic_bool has_begun;
    TAILQ_HEAD(, reader) readers;
    LIST_ENTRY(question) all;
    enum read_outcome result;
    struct buf list;
    max_align_t bytes[];
};

static void run_direct_read(struct job *job, struct backends *backends)
{
    static const enum read_outcome results[] = {[SELECTED_NONE] = READ_NO_ROW,
                                                [SELECTED_ROW] = READ_ROW,
                                                [SELECTED_TOO_LARGE] = READ_TOO_LARGE};
    struct question *question = CONTAINER_OF(job, struct question, job);
    const struct direct *direct = &question->direct;
    struct db *db = backends->db;
    struct selected list = {.row = &question->list};
    question->has_begun = true;
    question->result = READ_UNAVAILABLE;
    if (backends_mysql_is_down(backends))
        return;
    counter_add(COUNT_LISTS, 1);
    if (direct->run(db, direct->entity->table, direct->question, &list) ||
        (db_fault(db) == DB_ALTERED && describe_table(db, direct->entity) &&
         direct->run(db, direct->entity->table, direct->question, &list)))
        question->result = results[list.found];
    else if (!backends_mysql_failed(backends) && db_fault(db) == DB_BUSY)
        question->result = READ_TOO_SLOW;
}

static void finish_direct_read(struct job *job)
{
    struct question *question = CONTAINER_OF(job, struct question, job);
    struct read_result result = {question->result, SOURCE_LOADED,
                                 question->result == READ_ROW ? buf_span(&question->list)
                                                              : SPAN(""),
                                 .may_be_stale = health_doubts_server(question->worker->health)};
    LIST_REMOVE(question, all);
    for (struct reader *reader; (reader = TAILQ_FIRST(&question->readers));) {
        TAILQ_REMOVE(&question->readers, reader, queue);
        reader->done(reader, &result);
    }
    buf_free(&question->list);
    free(question);
}

/*
 * May a new reader share this SELECT? The node's epoch moves with every invalidation. A SELECT that
 * was queued under an older epoch and has begun may have missed a write, so it is not shared. A
 * SELECT that is still queued will see the write, so it is shared: writes do not add to the queue.
 */
static bool may_share(const struct question *question, const struct direct *direct, uint64_t epoch)
{
    return (question->epoch == epoch || !question->has_begun) &&
           question->direct.entity == direct->entity && question->direct.run == direct->run &&
           span_equals(question->direct.question, direct->question);
}

void direct_ask(struct worker *worker, const struct direct *direct, struct reader *reader)
{
    uint64_t epoch = worker->node->epoch;
    struct question *question = NULL;
    LIST_FOREACH(question, &worker->questions, all) {
        if (may_share(question, direct, epoch)) {
            TAILQ_INSERT_TAIL(&question->readers, reader, queue);
            return;
        }
    }
    question = must_have(malloc(sizeof *question + direct->question.length));
    *question = (struct question){
        {direct->lane, run_direct_read, finish_direct_read, .entity = direct->entity},
        worker,
        *direct,
        epoch,
        .result = READ_OVERLOADED};
    question->direct.question.data =
        memcpy(question->bytes, direct->question.data, direct->question.length);
    TAILQ_INIT(&question->readers);
    TAILQ_INSERT_TAIL(&question->readers, reader, queue);
    LIST_INSERT_HEAD(&worker->questions, question, all);
    loaders_submit(worker->loaders, &question->job);
}
