#include "worker/loaders.h"

#include "db/locks.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The loop owns `job` until it posts `has_job`, and again once it has taken `has_finished`. */
struct loader {
    struct loaders *loaders;
    pthread_t thread;
    sem_t has_job;
    struct job *job; /* NULL tells the thread to end */
    bool is_crowded;
    atomic_bool has_finished;
};

struct loaders {
    const struct config *config;
    struct node *node;
    struct health *health;
    loaders_callback *on_free;
    void *argument;
    struct loader *threads;
    size_t count;
    int wakeup; /* an eventfd that tells the event loop of finished jobs */
    struct event *wakeup_event;
};

static struct job *await_job(struct loader *loader)
{
    while (sem_wait(&loader->has_job))
        ;
    return loader->job;
}

static void turn_away(struct job *first)
{
    for (struct job *job = first; job; job = TAILQ_NEXT(job, queue))
        job->outcome = JOB_TURNED_AWAY;
}

static void *loader_thread(void *argument)
{
    struct loader *loader = argument;
    const struct loaders *loaders = loader->loaders;
    struct backends backends;
    backends_open(&backends, loaders->config, loaders->node, loaders->health);
    if (loader - loaders->threads == LOADERS_EXPRESS) {
        db_never_wait_for_tables(backends.db);
        db_limit_statements(backends.db, loaders->config->mysql.timeout / LOADERS_EXPRESS_SHARE);
    }
    for (struct job *job; (job = await_job(loader));) {
        db_forget_fault(backends.db);
        if (job->avoids_locks && job->entity && !backends_mysql_is_down(&backends) &&
            locks_are_in_the_way(backends.db, job->entity, job->work == WORK_OTHER))
            turn_away(job);
        else
            job->run(job, &backends);
        loader->is_crowded = db_fault(backends.db) == DB_CROWDED;
        loader->has_finished = true;
        eventfd_write(loaders->wakeup, 1);
    }
    backends_close(&backends);
    return NULL;
}

static void on_wakeup(evutil_socket_t wakeup, UNUSED short what, void *argument)
{
    const struct loaders *loaders = argument;
    eventfd_read(wakeup, &(eventfd_t){0});
    for (size_t i = 0; i < loaders->count; i++)
        if (atomic_exchange(&loaders->threads[i].has_finished, false))
            loaders->on_free(loaders->argument, i, loaders->threads[i].is_crowded);
}

void loaders_run(struct loaders *loaders, size_t thread, struct job *job)
{
    loaders->threads[thread].job = job;
    sem_post(&loaders->threads[thread].has_job);
}

struct loaders *loaders_start(const struct config *config, struct node *node, struct health *health,
                              struct event_base *loop, loaders_callback *on_free, void *argument)
{
    size_t count = config_loader_threads(config);
    struct loaders *loaders = NEW(struct loaders, 1);
    *loaders = (struct loaders){config,   node,
                                health,   on_free,
                                argument, NEW(struct loader, count),
                                count,    .wakeup = eventfd(0, EFD_NONBLOCK)};
    loaders->wakeup_event =
        must_have(event_new(loop, loaders->wakeup, EV_READ | EV_PERSIST, on_wakeup, loaders));
    if (event_add(loaders->wakeup_event, NULL))
        abort();
    for (struct loader *loader = loaders->threads; loader < loaders->threads + count; loader++) {
        loader->loaders = loaders;
        if (sem_init(&loader->has_job, false, 0) ||
            pthread_create(&loader->thread, NULL, loader_thread, loader))
            abort();
    }
    return loaders;
}

void loaders_stop(struct loaders *loaders)
{
    for (size_t i = 0; i < loaders->count; i++)
        loaders_run(loaders, i, NULL);
    for (size_t i = 0; i < loaders->count; i++) {
        pthread_join(loaders->threads[i].thread, NULL);
        sem_destroy(&loaders->threads[i].has_job);
    }
    event_free(loaders->wakeup_event);
    close(loaders->wakeup);
    free(loaders->threads);
    free(loaders);
}
