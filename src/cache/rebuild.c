#include "cache/rebuild.h"

#include "base/clock.h"
#include "base/counters.h"
#include "cache/load.h"

#include <pthread.h>

/* Every read of an expired entry asks for a rebuild, so without a rest they would never pause. */
#define REST_AFTER_LOSING 50
#define REST_AFTER_FAILING SECOND

struct task {
    struct entity *entity;
    int64_t id;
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
    pthread_mutex_t mutex; /* guards what follows; never held across I/O or with another lock */
    pthread_cond_t changed;
    struct task tasks[REBUILD_QUEUE_SIZE]; /* oldest first */
    size_t count;
    bool is_stopping;
    bool has_stopped;
};

static struct task *find_task(struct rebuilder *rebuilder, const struct entity *entity, int64_t id)
{
    for (struct task *task = rebuilder->tasks; task < rebuilder->tasks + rebuilder->count; task++)
        if (task->id == id && task->entity == entity)
            return task;
    return NULL;
}

static void drop_rested(struct rebuilder *rebuilder, int64_t now)
{
    size_t kept = 0;
    for (size_t i = 0; i < rebuilder->count; i++)
        if (rebuilder->tasks[i].state != RESTING || now < rebuilder->tasks[i].rests_until)
            rebuilder->tasks[kept++] = rebuilder->tasks[i];
    rebuilder->count = kept;
}

void rebuilder_request(struct rebuilder *rebuilder, struct entity *entity, int64_t id,
                       enum rebuild_reason reason)
{
    pthread_mutex_lock(&rebuilder->mutex);
    drop_rested(rebuilder, clock_steady());
    struct task *task = find_task(rebuilder, entity, id);
    if (!task && rebuilder->count == REBUILD_QUEUE_SIZE) {
        counter_add(COUNT_REBUILDS_DROPPED, 1);
    } else if (!task || reason == REBUILD_WRITTEN) {
        task = task ? task : &rebuilder->tasks[rebuilder->count++];
        *task = (struct task){entity, id, .state = QUEUED};
        pthread_cond_broadcast(&rebuilder->changed);
    }
    pthread_mutex_unlock(&rebuilder->mutex);
}

size_t rebuilder_depth(struct rebuilder *rebuilder)
{
    size_t depth = 0;
    pthread_mutex_lock(&rebuilder->mutex);
    for (size_t i = 0; i < rebuilder->count; i++)
        depth += rebuilder->tasks[i].state == QUEUED;
    pthread_mutex_unlock(&rebuilder->mutex);
    return depth;
}

/* Takes the oldest queued task, and the others of its entity. Returns 0 when it is time to stop. */
static size_t take_batch(struct rebuilder *rebuilder, struct entity **entity, struct load *loads)
{
    size_t count = 0;
    pthread_mutex_lock(&rebuilder->mutex);
    while (!rebuilder->is_stopping) {
        for (size_t i = 0; i < rebuilder->count && count < LOAD_MAX_IDS; i++) {
            struct task *task = &rebuilder->tasks[i];
            if (task->state != QUEUED || (count && task->entity != *entity))
                continue;
            task->state = RUNNING;
            *entity = task->entity;
            loads[count++] = (struct load){.id = task->id};
        }
        if (count)
            break;
        pthread_cond_wait(&rebuilder->changed, &rebuilder->mutex);
    }
    pthread_mutex_unlock(&rebuilder->mutex);
    return count;
}

/* Returns how long the id should be left alone. */
static int64_t conclude(struct node *node, const struct entity *entity, const struct load *load)
{
    switch (load->result) {
    case LOAD_STORED:
    case LOAD_FOUND:
        node_move_generation(node, entity, load->id);
        return 0;
    case LOAD_REFUSED:
    case LOAD_LOCKED:
        return REST_AFTER_LOSING;
    default:
        return REST_AFTER_FAILING;
    }
}

static void finish_batch(struct rebuilder *rebuilder, const struct entity *entity,
                         const struct load *loads, size_t count)
{
    int64_t now = clock_steady();
    pthread_mutex_lock(&rebuilder->mutex);
    for (size_t i = 0; i < count; i++) {
        struct task *task = find_task(rebuilder, entity, loads[i].id);
        task->rests_until = now + conclude(rebuilder->node, entity, &loads[i]);
        if (task->state == RUNNING)
            task->state = RESTING;
    }
    pthread_mutex_unlock(&rebuilder->mutex);
}

static void *rebuild_thread(void *argument)
{
    struct rebuilder *rebuilder = argument;
    struct stores stores;
    struct load loads[LOAD_MAX_IDS];
    struct entity *entity = NULL;
    stores_open(&stores, rebuilder->config, rebuilder->node, STORES_WORKER);
    for (size_t count; (count = take_batch(rebuilder, &entity, loads));) {
        /* The lock is taken here, not by the reader, so that it does not run down in the queue. */
        load_rows(&stores, entity, (struct load_plan){.purpose = LOAD_REBUILD}, loads, count);
        finish_batch(rebuilder, entity, loads, count);
        for (size_t i = 0; i < count; i++)
            buf_free(&loads[i].entry.row);
    }
    stores_close(&stores);

    pthread_mutex_lock(&rebuilder->mutex);
    rebuilder->has_stopped = true;
    pthread_cond_broadcast(&rebuilder->changed);
    pthread_mutex_unlock(&rebuilder->mutex);
    return NULL;
}

struct rebuilder *rebuilder_start(const struct config *config, struct node *node)
{
    struct rebuilder *rebuilder = NEW(struct rebuilder, 1);
    rebuilder->config = config;
    rebuilder->node = node;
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
    free(rebuilder);
}
