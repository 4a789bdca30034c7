#include "worker/rebuild.h"

#include "base/clock.h"
#include "cache/load.h"
#include "shm/counters.h"

#include <pthread.h>
#include <unistd.h>

/*
 * Every read of an expired entry requests a rebuild. Without a backoff, a rebuild that loses the
 * lock or fails would be retried continuously.
 */
#define BACKOFF_AFTER_LOST_LOCK 50
#define BACKOFF_AFTER_FAILURE SECOND

struct rebuild {
    struct entity *entity;
    const char *id; /* owned by the queue */
    enum {
        QUEUED,
        RUNNING,
        BACKING_OFF
    } state;
    int64_t backoff_until;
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

static void drop_finished(struct rebuilder *rebuilder, int64_t now)
{
    size_t kept = 0;
    for (size_t i = 0; i < rebuilder->count; i++)
        if (rebuilder->rebuilds[i].state != BACKING_OFF ||
            now < rebuilder->rebuilds[i].backoff_until)
            rebuilder->rebuilds[kept++] = rebuilder->rebuilds[i];
        else
            free((char *)rebuilder->rebuilds[i].id);
    rebuilder->count = kept;
}

void rebuilder_request(struct rebuilder *rebuilder, struct entity *entity, const char *id)
{
    pthread_mutex_lock(&rebuilder->mutex);
    drop_finished(rebuilder, clock_steady());
    struct rebuild *rebuild = find(rebuilder, entity, id);
    if (!rebuild && rebuilder->count == REBUILD_QUEUE_SIZE) {
        counter_add(COUNT_REBUILDS_DROPPED, 1);
    } else if (!rebuild) {
        rebuilder->rebuilds[rebuilder->count++] =
            (struct rebuild){entity, span_copy(span_of(id)), .state = QUEUED};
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

/*
 * Waits until an id is queued. Then takes the oldest, and the other queued ids of the same entity.
 * Returns false when the rebuilder is stopping.
 */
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

/* Returns the id's backoff. If the entry has been rebuilt, this also invalidates its local copies.
 */
static int64_t conclude(const struct rebuilder *rebuilder, const struct rebuild *rebuild,
                        const struct load *load)
{
    switch (load->result) {
    case LOAD_STORED:
    case LOAD_FOUND:
        node_move_generation(rebuilder->node, rebuilder->health, rebuild->entity->space, load->id);
        return 0;
    case LOAD_REFUSED:
    case LOAD_LOCKED:
        return BACKOFF_AFTER_LOST_LOCK;
    default:
        return BACKOFF_AFTER_FAILURE;
    }
}

static void finish_batch(struct rebuilder *rebuilder, const struct load_batch *batch)
{
    int64_t now = clock_steady();
    pthread_mutex_lock(&rebuilder->mutex);
    for (const struct load *load = batch->loads; load < batch->loads + batch->count; load++) {
        struct rebuild *rebuild = find(rebuilder, batch->entity, load->id);
        rebuild->backoff_until = now + conclude(rebuilder, rebuild, load);
        rebuild->state = BACKING_OFF;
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
        /*
         * The Redis lock is taken here, not by the reader, so that its TTL does not run in the
         * queue.
         */
        load_rows(&backends, &batch);
        finish_batch(rebuilder, &batch);
        load_clear(&batch);
    }
    backends_close(&backends);

    pthread_mutex_lock(&rebuilder->mutex);
    rebuilder->has_stopped = true;
    pthread_cond_broadcast(&rebuilder->changed);
    pthread_mutex_unlock(&rebuilder->mutex);
    /* Never return: OpenSSL's thread destructors would race with its cleanup in exit(). */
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
