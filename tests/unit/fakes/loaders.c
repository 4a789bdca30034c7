/* Replaces worker/loaders.c. */
#include "fakes.h"

struct fake_loaders fake_loaders;

static struct loaders {
    size_t thread_count;
    loaders_callback *on_free;
    void *argument;
} pool;

struct loaders *loaders_start(const struct config *config, UNUSED struct node *node,
                              UNUSED struct health *health, UNUSED struct event_base *loop,
                              loaders_callback *on_free, void *argument)
{
    pool = (struct loaders){config_loader_threads(config), on_free, argument};
    return &pool;
}

void loaders_stop(UNUSED struct loaders *loaders)
{
}

void loaders_run(struct loaders *loaders, size_t thread, struct job *job)
{
    assert(thread < loaders->thread_count && fake_loaders.count < COUNT_OF(fake_loaders.runs));
    for (size_t i = 0; i < fake_loaders.count; i++)
        assert(fake_loaders.runs[i].thread != thread);
    fake_loaders.runs[fake_loaders.count++] = (struct fake_run){job, thread};
}

void fake_loaders_run(size_t place)
{
    assert(place < fake_loaders.count);
    struct fake_run run = fake_loaders.runs[place];
    for (fake_loaders.count--; place < fake_loaders.count; place++)
        fake_loaders.runs[place] = fake_loaders.runs[place + 1];
    fake_mysql.is_express = run.thread == LOADERS_EXPRESS;
    if (run.job->avoids_locks && fake_mysql.is_locked)
        for (struct job *job = run.job; job; job = TAILQ_NEXT(job, queue))
            job->outcome = JOB_TURNED_AWAY;
    else
        run.job->run(run.job, fake_loaders.backends);
    fake_mysql.is_express = false;
    if (fake_loaders.before_done)
        fake_loaders.before_done();
    pool.on_free(pool.argument, run.thread, fake_mysql.fault == DB_CROWDED);
}
