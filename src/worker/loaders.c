#include "worker/loaders.h"

#include "base/clock.h"
#include "shm/counters.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A thread that MySQL refused for too many connections leaves the work to others for this long. */
#define CROWDED_BACKOFF (5 * SECOND)

TAILQ_HEAD(jobs, job);

struct loaders {
    const struct config *config;
    struct node *node;
    struct health *health;
    pthread_t *threads;
    size_t thread_count;
    int wakeup; /* an eventfd that tells the event loop of finished jobs */
    struct event *wakeup_event;

    pthread_mutex_t mutex; /* guards what follows; never held across I/O or with another lock */
    pthread_cond_t has_work;
    struct jobs waiting[LANE_COUNT];
    struct jobs running;
    struct jobs finished;
    size_t backoff_count;
    bool is_stopping;
};

static bool is_same_row(const struct job *a, const struct job *b)
{
    return a->row && a->row == b->row && a->entity == b->entity;
}

static bool is_same_table(const struct job *a, const struct job *b)
{
    return a->entity && b->entity ? a->entity->source == b->entity->source : a->entity == b->entity;
}

/* How many threads possibly slow jobs may occupy: max(threads - 1, 1). */
static size_t all_but_one(size_t threads)
{
    return MAX(threads, 2) - 1;
}

/* Applies the limits described above enum lane. The caller holds the mutex. */
static bool may_start(const struct loaders *loaders, const struct job *job)
{
    size_t in_lane = 0;
    /* running jobs in any lane but LANE_LOAD */
    size_t slow = 0;
    size_t own = 0; /* running jobs on this job's table */
    size_t own_slow = 0;
    const struct job *other = NULL;
    TAILQ_FOREACH(other, &loaders->running, queue) {
        if (is_same_row(job, other))
            return false;
        in_lane += other->lane == job->lane;
        slow += other->lane != LANE_LOAD;
        own += is_same_table(job, other);
        own_slow += is_same_table(job, other) && other->lane != LANE_LOAD;
    }
    size_t threads = loaders->thread_count - loaders->backoff_count;
    size_t own_threads = loaders->config->source_count > 1 ? all_but_one(threads) : threads;
    if (own >= own_threads || (job->lane >= LANE_PAGE && in_lane >= MAX(own_threads / 2, 1)))
        return false;
    return job->lane == LANE_LOAD ||
           (slow < all_but_one(threads) && own_slow < all_but_one(own_threads));
}

static struct job *take_job(struct loaders *loaders)
{
    struct job *job = NULL;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        TAILQ_FOREACH(job, &loaders->waiting[lane], queue) {
            if (may_start(loaders, job)) {
                TAILQ_REMOVE(&loaders->waiting[lane], job, queue);
                TAILQ_INSERT_TAIL(&loaders->running, job, queue);
                return job;
            }
        }
    }
    return NULL;
}

/* Whether a job waits for its row, behind a write that is running, and not just for a thread. */
static bool waits_for_row(const struct loaders *loaders, const struct job *job)
{
    const struct job *other = NULL;
    TAILQ_FOREACH(other, &loaders->running, queue)
        if (is_same_row(job, other))
            return true;
    return false;
}

/*
 * May the job be queued? Only waiting jobs of the same lane and table count towards the limit, and
 * of those not the ones stuck behind a write to another row. So a locked row or table fills only
 * its own queue.
 */
static bool has_room(const struct loaders *loaders, const struct job *job)
{
    size_t count = 0;
    const struct job *other = NULL;
    TAILQ_FOREACH(other, &loaders->waiting[job->lane], queue)
        count += is_same_table(job, other) &&
                 (is_same_row(job, other) || !waits_for_row(loaders, other));
    return job->lane == LANE_LOAD || count < LOADERS_QUEUE_SIZE;
}

/*
 * Pauses this thread for CROWDED_BACKOFF, unless it is the last one working. The caller holds the
 * mutex, which is released during the pause.
 */
static void back_off(struct loaders *loaders)
{
    if (loaders->backoff_count + 1 == loaders->thread_count)
        return;
    loaders->backoff_count++;
    for (int64_t left = CROWDED_BACKOFF; left > 0 && !loaders->is_stopping; left -= 100) {
        pthread_mutex_unlock(&loaders->mutex);
        clock_sleep(100);
        pthread_mutex_lock(&loaders->mutex);
    }
    loaders->backoff_count--;
}

static void *loader_thread(void *argument)
{
    struct loaders *loaders = argument;
    struct backends backends;
    backends_open(&backends, loaders->config, loaders->node, loaders->health);
    pthread_mutex_lock(&loaders->mutex);
    while (!loaders->is_stopping) {
        struct job *job = take_job(loaders);
        if (!job) {
            pthread_cond_wait(&loaders->has_work, &loaders->mutex);
            continue;
        }
        pthread_mutex_unlock(&loaders->mutex);
        db_forget_fault(backends.db);
        job->has_run = clock_steady() < job->deadline;
        if (job->has_run)
            job->run(job, &backends);
        pthread_mutex_lock(&loaders->mutex);
        TAILQ_REMOVE(&loaders->running, job, queue);
        TAILQ_INSERT_TAIL(&loaders->finished, job, queue);
        /*
         * The finished job may have held back a waiting job, and this thread may pick a different
         * one next. So wake another thread.
         */
        if (job->lane != LANE_LOAD || loaders->config->source_count > 1)
            pthread_cond_signal(&loaders->has_work);
        eventfd_write(loaders->wakeup, 1);
        if (db_fault(backends.db) == DB_CROWDED)
            back_off(loaders);
    }
    pthread_mutex_unlock(&loaders->mutex);
    backends_close(&backends);
    return NULL;
}

static void on_wakeup(evutil_socket_t wakeup, UNUSED short what, void *argument)
{
    struct loaders *loaders = argument;
    struct jobs finished = TAILQ_HEAD_INITIALIZER(finished);
    eventfd_read(wakeup, &(eventfd_t){0});
    pthread_mutex_lock(&loaders->mutex);
    TAILQ_CONCAT(&finished, &loaders->finished, queue);
    pthread_mutex_unlock(&loaders->mutex);
    for (struct job *job; (job = TAILQ_FIRST(&finished));) {
        TAILQ_REMOVE(&finished, job, queue);
        job->done(job);
    }
}

void loaders_submit(struct loaders *loaders, struct job *job)
{
    if (!job->deadline)
        job->deadline = clock_steady() + loaders->config->mysql.timeout;
    pthread_mutex_lock(&loaders->mutex);
    bool is_queued = has_room(loaders, job);
    if (is_queued) {
        TAILQ_INSERT_TAIL(&loaders->waiting[job->lane], job, queue);
        pthread_cond_signal(&loaders->has_work);
    }
    pthread_mutex_unlock(&loaders->mutex);
    if (!is_queued)
        job->done(job);
}

void loaders_tick(struct loaders *loaders, int64_t now)
{
    size_t depth = 0;
    pthread_mutex_lock(&loaders->mutex);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct jobs *waiting = &loaders->waiting[lane];
        for (struct job *job = TAILQ_FIRST(waiting), *next; job; job = next) {
            next = TAILQ_NEXT(job, queue);
            depth += now < job->deadline;
            if (now < job->deadline)
                continue;
            TAILQ_REMOVE(waiting, job, queue);
            TAILQ_INSERT_TAIL(&loaders->finished, job, queue);
            eventfd_write(loaders->wakeup, 1);
        }
    }
    pthread_mutex_unlock(&loaders->mutex);
    counter_set(COUNT_QUEUE_JOBS, depth);
}

struct loaders *loaders_start(const struct config *config, struct node *node, struct health *health,
                              struct event_base *loop)
{
    struct loaders *loaders = NEW(struct loaders, 1);
    loaders->config = config;
    loaders->node = node;
    loaders->health = health;
    loaders->wakeup = eventfd(0, EFD_NONBLOCK);
    loaders->wakeup_event =
        must_have(event_new(loop, loaders->wakeup, EV_READ | EV_PERSIST, on_wakeup, loaders));
    if (event_add(loaders->wakeup_event, NULL))
        abort();
    pthread_mutex_init(&loaders->mutex, NULL);
    pthread_cond_init(&loaders->has_work, NULL);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&loaders->waiting[lane]);
    TAILQ_INIT(&loaders->running);
    TAILQ_INIT(&loaders->finished);
    loaders->thread_count = config_loader_threads(config);
    loaders->threads = NEW(pthread_t, loaders->thread_count);
    for (size_t i = 0; i < loaders->thread_count; i++)
        if (pthread_create(&loaders->threads[i], NULL, loader_thread, loaders))
            abort();
    return loaders;
}

void loaders_stop(struct loaders *loaders)
{
    pthread_mutex_lock(&loaders->mutex);
    loaders->is_stopping = true;
    pthread_cond_broadcast(&loaders->has_work);
    pthread_mutex_unlock(&loaders->mutex);
    for (size_t i = 0; i < loaders->thread_count; i++)
        pthread_join(loaders->threads[i], NULL);
    pthread_cond_destroy(&loaders->has_work);
    pthread_mutex_destroy(&loaders->mutex);
    event_free(loaders->wakeup_event);
    close(loaders->wakeup);
    free(loaders->threads);
    free(loaders);
}
