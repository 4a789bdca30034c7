#include "worker/loaders.h"

#include "base/clock.h"
#include "shm/counters.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A thread that MySQL had no room for leaves the work to the others for this long. */
#define CROWDED_REST (5 * SECOND)

TAILQ_HEAD(jobs, job);

struct loaders {
    const struct config *config;
    struct node *node;
    pthread_t *threads;
    size_t thread_count;
    int bell; /* an eventfd that wakes the loop */
    struct event *bell_event;

    pthread_mutex_t mutex; /* guards what follows; never held across I/O or with another lock */
    pthread_cond_t has_work;
    struct {
        struct jobs waiting;
        size_t waiting_count;
        size_t running_count;
    } lanes[LANE_COUNT];
    struct jobs finished;
    size_t resting_count;
    bool is_stopping;
};

static bool may_start(const struct loaders *loaders, enum lane lane)
{
    size_t threads = loaders->thread_count - loaders->resting_count;
    size_t lists = loaders->lanes[LANE_LIST].running_count;
    if (lane == LANE_LIST && lists >= MAX(threads / 2, 1))
        return false;
    return lane == LANE_LOAD ||
           lists + loaders->lanes[LANE_WRITE].running_count < MAX(threads - 1, 1);
}

static struct job *take_job(struct loaders *loaders)
{
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct job *job = TAILQ_FIRST(&loaders->lanes[lane].waiting);
        if (job && may_start(loaders, lane)) {
            TAILQ_REMOVE(&loaders->lanes[lane].waiting, job, queue);
            loaders->lanes[lane].waiting_count--;
            loaders->lanes[lane].running_count++;
            return job;
        }
    }
    return NULL;
}

/* Takes this thread off work for CROWDED_REST, unless it is the last. The caller has the mutex. */
static void rest(struct loaders *loaders)
{
    if (loaders->resting_count + 1 == loaders->thread_count)
        return;
    loaders->resting_count++;
    for (int64_t left = CROWDED_REST; left > 0 && !loaders->is_stopping; left -= 100) {
        pthread_mutex_unlock(&loaders->mutex);
        clock_sleep(100);
        pthread_mutex_lock(&loaders->mutex);
    }
    loaders->resting_count--;
}

static void *loader_thread(void *argument)
{
    struct loaders *loaders = argument;
    struct backends backends;
    backends_open(&backends, loaders->config, loaders->node, true);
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
        loaders->lanes[job->lane].running_count--;
        TAILQ_INSERT_TAIL(&loaders->finished, job, queue);
        /* This thread may take a load next, and leave a job that was waiting for its lane. */
        if (job->lane != LANE_LOAD)
            pthread_cond_signal(&loaders->has_work);
        eventfd_write(loaders->bell, 1);
        if (db_fault(backends.db) == DB_CROWDED)
            rest(loaders);
    }
    pthread_mutex_unlock(&loaders->mutex);
    backends_close(&backends);
    return NULL;
}

static void on_bell(evutil_socket_t bell, UNUSED short what, void *argument)
{
    struct loaders *loaders = argument;
    struct jobs finished = TAILQ_HEAD_INITIALIZER(finished);
    eventfd_read(bell, &(eventfd_t){0});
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
    bool has_room =
        job->lane == LANE_LOAD || loaders->lanes[job->lane].waiting_count < LOADERS_QUEUE_SIZE;
    if (has_room) {
        TAILQ_INSERT_TAIL(&loaders->lanes[job->lane].waiting, job, queue);
        loaders->lanes[job->lane].waiting_count++;
        pthread_cond_signal(&loaders->has_work);
    }
    pthread_mutex_unlock(&loaders->mutex);
    if (!has_room)
        job->done(job);
}

void loaders_tick(struct loaders *loaders, int64_t now)
{
    size_t depth = 0;
    pthread_mutex_lock(&loaders->mutex);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct jobs *waiting = &loaders->lanes[lane].waiting;
        for (struct job *job = TAILQ_FIRST(waiting), *next; job; job = next) {
            next = TAILQ_NEXT(job, queue);
            if (now < job->deadline)
                continue;
            TAILQ_REMOVE(waiting, job, queue);
            loaders->lanes[lane].waiting_count--;
            TAILQ_INSERT_TAIL(&loaders->finished, job, queue);
            eventfd_write(loaders->bell, 1);
        }
        depth += loaders->lanes[lane].waiting_count;
    }
    pthread_mutex_unlock(&loaders->mutex);
    counter_set(COUNT_QUEUE_JOBS, depth);
}

struct loaders *loaders_start(const struct config *config, struct node *node,
                              struct event_base *loop)
{
    struct loaders *loaders = NEW(struct loaders, 1);
    loaders->config = config;
    loaders->node = node;
    loaders->bell = eventfd(0, EFD_NONBLOCK);
    loaders->bell_event =
        must_have(event_new(loop, loaders->bell, EV_READ | EV_PERSIST, on_bell, loaders));
    if (event_add(loaders->bell_event, NULL))
        abort();
    pthread_mutex_init(&loaders->mutex, NULL);
    pthread_cond_init(&loaders->has_work, NULL);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&loaders->lanes[lane].waiting);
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
    event_free(loaders->bell_event);
    close(loaders->bell);
    free(loaders->threads);
    free(loaders);
}
