#include "worker/rebuild.h"

#include "base/clock.h"
#include "cache/load.h"
#include "shm/counters.h"

#include <pthread.h>
#include <unistd.h>

/* Every read of an expired entry asks for a rebuild, so without a rest they would never pause. */
#define REST_AFTER_LOSING 50
#define REST_AFTER_FAILING SECOND

struct rebuild {
    struct entity *entity;
    const char *id; /* its own copy */
    enum rebuild_reason reason;
    enum {
        QUEUED,
        RUNNING,
        RESTING
    } state;
    int64_t rests_until;
};

struct rebuilder {
    const struct config *config;
    struct node *node;
    struct health *health;
    pthread_mutex_t mutex; /* guards what follows; never held across I/O or with another lock */
    pthread_cond_t changed;
    struct rebuild rebuilds[REBUILD_QUEUE_SIZE]; /* oldest first */
    size_t count;
    bool is_stopping;
    bool has_stopped;
};

static struct rebuild *find(struct rebuilder *rebuilder, const struct entity *entity,
                            const char *id)
{
    for (struct rebuild *rebuild = rebuilder->rebuilds;
         rebuild < rebuilder->rebuilds + rebuilder->count; rebuild++)
        if (rebuild->entity == entity && strcmp(rebuild->id, id) == 0)
            return rebuild;
    return NULL;
}

static void drop_rested(struct rebuilder *rebuilder, int64_t now)
{
    size_t kept = 0;
    for (size_t i = 0; i < rebuilder->count; i++)
        if (rebuilder->rebuilds[i].state != RESTING || now < rebuilder->rebuilds[i].rests_until)
            rebuilder->rebuilds[kept++] = rebuilder->rebuilds[i];
        else
            free((char *)rebuilder->rebuilds[i].id);
    rebuilder->count = kept;
}

void rebuilder_request(struct rebuilder *rebuilder, struct entity *entity, const char *id,
                       enum rebuild_reason reason)
{
    pthread_mutex_lock(&rebuilder->mutex);
    drop_rested(rebuilder, clock_steady());
    struct rebuild *rebuild = find(rebuilder, entity, id);
    if (!rebuild && rebuilder->count == REBUILD_QUEUE_SIZE) {
        counter_add(COUNT_REBUILDS_DROPPED, 1);
    } else if (!rebuild || reason == REBUILD_WRITTEN) {
        if (!rebuild) {
            rebuild = &rebuilder->rebuilds[rebuilder->count++];
            *rebuild = (struct rebuild){entity, .id = span_copy(span_of(id))};
        }
        rebuild->state = QUEUED;
        rebuild->reason = reason;
        pthread_cond_broadcast(&rebuilder->changed);
    }
    pthread_mutex_unlock(&rebuilder->mutex);
}

void rebuilder_tick(struct rebuilder *rebuilder)
{
    size_t depth = 0;
    pthread_mutex_lock(&rebuilder->mutex);
    for (size_t i = 0; i < rebuilder->count; i++)
        depth += rebuilder->rebuilds[i].state == QUEUED;
    pthread_mutex_unlock(&rebuilder->mutex);
    counter_set(COUNT_QUEUE_REBUILDS, depth);
}

/* Waits for the oldest queued id, and takes the others of its entity too. False when stopping. */
static bool take_batch(struct rebuilder *rebuilder, struct load_batch *batch)
{
    pthread_mutex_lock(&rebuilder->mutex);
    while (!rebuilder->is_stopping && !batch->count) {
        for (size_t i = 0; i < rebuilder->count && batch->count < LOAD_MAX_IDS; i++) {
            struct rebuild *rebuild = &rebuilder->rebuilds[i];
            if (rebuild->state != QUEUED || (batch->count && rebuild->entity != batch->entity))
                continue;
            rebuild->state = RUNNING;
            batch->entity = rebuild->entity;
            load_add(batch, &rebuild->id, 1);
        }
        if (!batch->count)
            pthread_cond_wait(&rebuilder->changed, &rebuilder->mutex);
    }
    pthread_mutex_unlock(&rebuilder->mutex);
    return batch->count;
}

/*
 * Ends the local copies of an expired entry that has been rebuilt. A write has ended its own.
 * Returns how long the id should be left alone.
 */
static int64_t conclude(const struct rebuilder *rebuilder, const struct rebuild *rebuild,
                        const struct load *load)
{
    switch (load->result) {
    case LOAD_STORED:
    case LOAD_FOUND:
        if (rebuild->reason == REBUILD_EXPIRED)
            node_move_generation(rebuilder->node, rebuilder->health, rebuild->entity->space,
                                 load->id);
        return 0;
    case LOAD_REFUSED:
    case LOAD_LOCKED:
        return REST_AFTER_LOSING;
    default:
        return REST_AFTER_FAILING;
    }
}

static void finish_batch(struct rebuilder *rebuilder, const struct load_batch *batch)
{
    int64_t now = clock_steady();
    pthread_mutex_lock(&rebuilder->mutex);
    for (const struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        struct rebuild *rebuild = find(rebuilder, batch->entity, load->id);
        rebuild->rests_until = now + conclude(rebuilder, rebuild, load);
        if (rebuild->state == RUNNING)
            rebuild->state = RESTING;
    }
    pthread_mutex_unlock(&rebuilder->mutex);
}

static void *rebuild_thread(void *argument)
{
    struct rebuilder *rebuilder = argument;
    struct backends backends;
    struct load_batch batch = {.purpose = LOAD_FOR_REBUILD};
    backends_open(&backends, rebuilder->config, rebuilder->node, rebuilder->health);
    while (take_batch(rebuilder, &batch)) {
        /* The lock is taken here, not by the reader, so that it does not run down in the queue. */
        load_rows(&backends, &batch);
        finish_batch(rebuilder, &batch);
        load_clear(&batch);
    }
    backends_close(&backends);

    pthread_mutex_lock(&rebuilder->mutex);
    rebuilder->has_stopped = true;
    pthread_cond_broadcast(&rebuilder->changed);
    pthread_mutex_unlock(&rebuilder->mutex);
    /* Ending would run OpenSSL's thread destructors while exit() takes that library down. */
    while (pause())
        ;
    return NULL;
}

struct rebuilder *rebuilder_start(const struct config *config, struct node *node,
                                  struct health *health)
{
    struct rebuilder *rebuilder = NEW(struct rebuilder, 1);
    rebuilder->config = config;
    rebuilder->node = node;
    rebuilder->health = health;
    pthread_mutex_init(&rebuilder->mutex, NULL);
    pthread_cond_init(&rebuilder->changed, NULL);
    pthread_t thread;
    if (pthread_create(&thread, NULL, rebuild_thread, rebuilder) || pthread_detach(thread))
        abort();
    return rebuilder;
}

void rebuilder_stop(struct rebuilder *rebuilder)
{
    pthread_mutex_lock(&rebuilder->mutex);
    rebuilder->is_stopping = true;
    pthread_cond_broadcast(&rebuilder->changed);
    while (!rebuilder->has_stopped)
        pthread_cond_wait(&rebuilder->changed, &rebuilder->mutex);
    pthread_mutex_unlock(&rebuilder->mutex);
    pthread_cond_destroy(&rebuilder->changed);
    pthread_mutex_destroy(&rebuilder->mutex);
    while (rebuilder->count)
        free((char *)rebuilder->rebuilds[--rebuilder->count].id);
    free(rebuilder);
}
