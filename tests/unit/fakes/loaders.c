/* Replaces worker/loaders.c. */
#include "fakes.h"

struct fake_loaders fake_loaders;

void loaders_submit(UNUSED struct loaders *loaders, struct job *job)
{
    assert(fake_loaders.count < COUNT_OF(fake_loaders.jobs));
    fake_loaders.jobs[fake_loaders.count++] = job;
}

void fake_loaders_run(size_t place)
{
    assert(place < fake_loaders.count);
    struct job *job = fake_loaders.jobs[place];
    for (fake_loaders.count--; place < fake_loaders.count; place++)
        fake_loaders.jobs[place] = fake_loaders.jobs[place + 1];
    job->run(job, fake_loaders.backends);
    job->has_run = true;
    if (fake_loaders.before_done)
        fake_loaders.before_done();
    job->done(job);
}
