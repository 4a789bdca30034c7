#include "worker/admission.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache/load.h"
#include "shm/counters.h"

/* A thread that MySQL refused for too many connections leaves the work to others for this long. */
#define CROWDED_REST (5 * SECOND)

/*
 * The least pause before a locked table is tried again. With many of them it grows, so that the
 * tries take half of one thread at most.
 */
#define LOCKED_PAUSE 25

/*
 * Loads that can share a SELECT wait this long for their queue's running one, before they take a
 * second thread. A few large batches cost much less than many small ones.
 */
#define SECOND_THREAD_DELAY 2

struct queue {
    struct jobs waiting; /* the oldest first */
    size_t count;
    size_t threads; /* how many it holds */
    /*
     * Of the queues that may take a thread, the one with the earliest turn does. A run puts the
     * turn off by its duration for each queue that is waiting, so quick work goes ahead of slow.
     */
    int64_t turn;
    TAILQ_ENTRY(queue) active; /* while `count` is not 0 */
};

struct thread {
    struct queue *queue; /* NULL while it has no jobs */
    struct jobs jobs;
    int64_t began;
    int64_t rests_until;
};

struct admission {
    const struct config *config;
    const struct health *health;
    struct loaders *loaders;
    struct event *dispatcher;
    struct thread *threads;
    size_t thread_count;
    struct queue (*queues)[WORK_KINDS]; /* by the entity's index; the last is for no entity */
    TAILQ_HEAD(, queue) active;
    size_t active_count;
};

static struct queue *queue_of(const struct admission *admission, const struct job *job)
{
    return &admission->queues[job->entity ? job->entity->index : admission->config->entity_count]
                             [job->work];
}

static void enqueue(struct admission *admission, struct job *job, bool is_back)
{
    struct queue *queue = queue_of(admission, job);
    if (!queue->count++) {
        TAILQ_INIT(&queue->waiting);
        TAILQ_INSERT_TAIL(&admission->active, queue, active);
        admission->active_count++;
    }
    struct job *later = is_back ? TAILQ_FIRST(&queue->waiting) : NULL;
    while (later && later->deadline < job->deadline)
        later = TAILQ_NEXT(later, queue);
    if (later)
        TAILQ_INSERT_BEFORE(later, job, queue);
    else
        TAILQ_INSERT_TAIL(&queue->waiting, job, queue);
    job->is_waiting = true;
}

static void move_out(struct admission *admission, struct job *job, struct jobs *to)
{
    struct queue *queue = queue_of(admission, job);
    TAILQ_REMOVE(&queue->waiting, job, queue);
    TAILQ_INSERT_TAIL(to, job, queue);
    job->is_waiting = false;
    if (!--queue->count) {
        TAILQ_REMOVE(&admission->active, queue, active);
        admission->active_count--;
    }
}

/* Call it when no list is being walked, because a callback may submit another job. */
static void finish(struct jobs *jobs)
{
    for (struct job *job; (job = TAILQ_FIRST(jobs));) {
        TAILQ_REMOVE(jobs, job, queue);
        job->done(job);
    }
}

static bool waits_for_row(const struct admission *admission, const struct job *job)
{
    for (size_t i = 0; job->row && i < admission->thread_count; i++)
        if (admission->threads[i].queue == queue_of(admission, job) &&
            TAILQ_FIRST(&admission->threads[i].jobs)->row == job->row)
            return true;
    return false;
}

/* Writes that wait behind a write to another row do not count, so a locked row fills no queue. */
static bool has_room(const struct admission *admission, const struct job *job)
{
    const struct queue *queue = queue_of(admission, job);
    if (job->work != WORK_OTHER)
        return queue->count < ADMISSION_MAX_LOADS;
    size_t count = queue->count;
    if (count < ADMISSION_MAX_OTHERS)
        return true;
    const struct job *other = NULL;
    TAILQ_FOREACH(other, &queue->waiting, queue)
        count -= other->row != job->row && waits_for_row(admission, other);
    return count < ADMISSION_MAX_OTHERS;
}

static size_t width_of(const struct admission *admission, const struct job *job)
{
    return job->work == WORK_OTHER ? 1 : load_width(admission->health, job->entity);
}

static bool is_free(const struct admission *admission, size_t index, int64_t now)
{
    return index < admission->thread_count && !admission->threads[index].queue &&
           now >= admission->threads[index].rests_until;
}

/* Returns the number of free threads, and sets `*next` to one: the express thread only last. */
static size_t count_free(const struct admission *admission, int64_t now, size_t *next)
{
    size_t count = 0;
    for (size_t i = 0; i < admission->thread_count; i++)
        if (is_free(admission, i, now) && (!count++ || *next == LOADERS_EXPRESS))
            *next = i;
    return count;
}

/* Returns the job for `thread`, or NULL. Lowers `*wakes_at` to when a job's pause ends. */
static struct job *choose(const struct admission *admission, size_t thread, size_t free_count,
                          int64_t now, int64_t *wakes_at)
{
    struct job *chosen = NULL;
    const struct queue *queue = NULL;
    TAILQ_FOREACH(queue, &admission->active, active) {
        if (queue->threads >= free_count ||
            (chosen && queue->turn >= queue_of(admission, chosen)->turn))
            continue;
        struct job *job = TAILQ_FIRST(&queue->waiting);
        while (job && waits_for_row(admission, job))
            job = TAILQ_NEXT(job, queue);
        if (!job || (thread == LOADERS_EXPRESS && (job->work == WORK_OTHER || job->is_slow)))
            continue;
        int64_t starts_at =
            job->starts_at +
            (queue->threads && width_of(admission, job) > 1 ? SECOND_THREAD_DELAY : 0);
        if (now >= starts_at || (job->outcome != JOB_TURNED_AWAY && queue->count >= LOAD_MAX_IDS))
            chosen = job;
        else
            *wakes_at = MIN(*wakes_at, starts_at);
    }
    return chosen;
}

/* Gives the thread `first`, with as many of the jobs behind it as can share its run. */
static void start(struct admission *admission, size_t index, struct job *first, int64_t now)
{
    struct thread *thread = &admission->threads[index];
    thread->queue = queue_of(admission, first);
    thread->queue->threads++;
    thread->began = now;
    struct job *next = first;
    for (size_t room = width_of(admission, first); next && room; room--) {
        struct job *job = next;
        next = TAILQ_NEXT(job, queue);
        job->outcome = JOB_DONE;
        move_out(admission, job, &thread->jobs);
    }
    loaders_run(admission->loaders, index, first);
}

static void drop_overdue(struct admission *admission, int64_t now)
{
    struct jobs overdue = TAILQ_HEAD_INITIALIZER(overdue);
    for (struct queue *queue = TAILQ_FIRST(&admission->active), *next; queue; queue = next) {
        next = TAILQ_NEXT(queue, active);
        for (struct job *job; (job = TAILQ_FIRST(&queue->waiting)) && now >= job->deadline;) {
            if (job->outcome == JOB_TURNED_AWAY)
                log_seldom("MySQL: Lock wait timeout exceeded, for a table of %s",
                           job->entity->config->name);
            move_out(admission, job, &overdue);
        }
    }
    finish(&overdue);
}

/* Runs at the end of a turn of the loop, so that the misses of that turn share a SELECT. */
static void dispatch(UNUSED evutil_socket_t none, UNUSED short what, void *argument)
{
    struct admission *admission = argument;
    int64_t now = clock_steady();
    int64_t wakes_at = INT64_MAX;
    drop_overdue(admission, now);
    for (size_t thread = 0, free_count; (free_count = count_free(admission, now, &thread));) {
        struct job *job = choose(admission, thread, free_count, now, &wakes_at);
        if (!job)
            break;
        /* The last thread but the express one must stay free for the tables that are not locked. */
        job->avoids_locks =
            thread != LOADERS_EXPRESS && free_count - is_free(admission, LOADERS_EXPRESS, now) == 1;
        start(admission, thread, job, now);
    }
    if (wakes_at != INT64_MAX)
        event_add(admission->dispatcher, CLOCK_TIMEVAL(wakes_at - now));
}

/* Is there another thread that works, and that takes any job? */
static bool may_rest(const struct admission *admission, size_t index, int64_t now)
{
    for (size_t i = 0; i < admission->thread_count; i++)
        if (i != index && i != LOADERS_EXPRESS && now >= admission->threads[i].rests_until)
            return true;
    return false;
}

/* Returns the duration of the thread's run for each waiting queue, but well short of a deadline. */
static int64_t delay_after(const struct admission *admission, size_t thread, int64_t now)
{
    return MIN((now - admission->threads[thread].began) * (int64_t)(admission->active_count + 1),
               admission->config->mysql.timeout / 4);
}

/*
 * The express thread cannot tell a locked table from a slow statement, so its job is tried on
 * another thread at once. A job that is turned away there has met a lock.
 */
static void put_back(struct admission *admission, struct job *job, size_t thread, int64_t now)
{
    job->is_slow |= job->outcome == JOB_TURNED_AWAY;
    if (job->outcome == JOB_TURNED_AWAY && thread != LOADERS_EXPRESS)
        job->starts_at = now + MAX(LOCKED_PAUSE, 2 * delay_after(admission, thread, now));
    else
        job->outcome = JOB_NOT_RUN;
    enqueue(admission, job, true);
}

static void on_free(void *argument, size_t index, bool is_crowded)
{
    struct admission *admission = argument;
    struct thread *thread = &admission->threads[index];
    int64_t now = clock_steady();
    if (is_crowded && may_rest(admission, index, now))
        thread->rests_until = now + CROWDED_REST;
    thread->queue->turn = now + delay_after(admission, index, now);
    thread->queue->threads--;
    thread->queue = NULL;
    for (struct job *job = TAILQ_LAST(&thread->jobs, jobs), *before; job; job = before) {
        before = TAILQ_PREV(job, jobs, queue);
        if (job->outcome == JOB_DONE)
            continue;
        TAILQ_REMOVE(&thread->jobs, job, queue);
        put_back(admission, job, index, now);
    }
    finish(&thread->jobs);
    event_active(admission->dispatcher, EV_TIMEOUT, 0);
}

void admission_submit(struct admission *admission, struct job *job)
{
    if (!has_room(admission, job)) {
        job->done(job);
        return;
    }
    job->deadline = clock_steady() + admission->config->mysql.timeout;
    enqueue(admission, job, false);
    event_active(admission->dispatcher, EV_TIMEOUT, 0);
}

void admission_tick(struct admission *admission)
{
    size_t loads = 0;
    size_t others = 0;
    dispatch(-1, 0, admission);
    const struct queue *queue = NULL;
    TAILQ_FOREACH(queue, &admission->active, active)
        *(TAILQ_FIRST(&queue->waiting)->work == WORK_OTHER ? &others : &loads) += queue->count;
    counter_set(COUNT_QUEUE_MISSES, loads);
    counter_set(COUNT_QUEUE_JOBS, others);
}

struct admission *admission_new(const struct config *config, struct node *node,
                                struct health *health, struct event_base *loop)
{
    struct admission *admission = NEW(struct admission, 1);
    admission->config = config;
    admission->health = health;
    admission->dispatcher = must_have(evtimer_new(loop, dispatch, admission));
    admission->thread_count = config_loader_threads(config);
    admission->threads = NEW(struct thread, admission->thread_count);
    for (size_t i = 0; i < admission->thread_count; i++)
        TAILQ_INIT(&admission->threads[i].jobs);
    admission->queues = must_have(calloc(config->entity_count + 1, sizeof *admission->queues));
    TAILQ_INIT(&admission->active);
    admission->loaders = loaders_start(config, node, health, loop, on_free, admission);
    return admission;
}

void admission_free(struct admission *admission)
{
    loaders_stop(admission->loaders);
    event_free(admission->dispatcher);
    free(admission->queues);
    free(admission->threads);
    free(admission);
}
