#include "worker/shelve.h"

#include "base/clock.h"
#include "shm/counters.h"

/*
 * The shelf's generation is read first, and the node's own memory checked afterwards. Whoever voids
 * goes the other way round, so a part either fails the check here or is voided on the shelf.
 */
void shelve_note_part(struct request *request, const struct entity *entity, const char *id,
                      const struct answer *answer)
{
    const struct worker *worker = request->worker;
    const struct shelf *shelf = worker->health->shelf;
    if (!shelf || request->is_private)
        return;
    if (!request->label.length)
        buf_add(&request->label, (struct span){(char *)&(struct shelf_label){0, INT64_MAX, 0},
                                               sizeof(struct shelf_label)});
    struct shelf_label *label = (void *)request->label.data;
    if (!label->lasts_until)
        return;
    struct shelf_part part = node_shelf_part(worker->node, entity->index, entity->space, id,
                                             answer->row.length && entity->config->hot_rate);
    label->generation += shelf_generation(shelf, &part) + entity->table->shape;
    bool may_keep = answer->generation == query_generation(worker, entity, id) &&
                    !health_doubts_server(worker->health);
    label->lasts_until = may_keep ? MIN(label->lasts_until, answer->lasts_until) : 0;
    buf_add(&request->label, (struct span){(char *)&part, sizeof part});
}

void shelve_answer(struct request *request, uint64_t tag, struct span body)
{
    if (!request->label.length)
        return;
    const struct shelf *shelf = request->worker->health->shelf;
    struct shelf_label *label = (void *)request->label.data;
    size_t part_count = (request->label.length - sizeof *label) / sizeof *label->parts;
    struct shelf_url url = {request->path, request->query, request->raw_uri};
    int64_t now = clock_steady();
    label->tag = tag;
    /* It is there already for readers who missed together, and where nginx lacks the module. */
    if (!shelf_get(shelf, &url, now, local_room, &request->worker->shelved,
                   &(struct shelf_answer){0}))
        shelf_put(shelf, &url, &(struct shelf_answer){label, part_count, body}, now);
}

struct counting {
    struct worker *worker;
    int64_t now;
};

static void count_hit(void *context, size_t entity, uint64_t number)
{
    const struct counting *counting = context;
    const struct config *config = counting->worker->config;
    if (entity < config->entity_count && config->entities[entity].hot_rate)
        node_count_hit(counting->worker->node, entity, number, config->entities[entity].hot_rate,
                       counting->now);
}

void shelve_count_hits(struct worker *worker)
{
    struct health *health = worker->health;
    if (health->shelf)
        counter_add(COUNT_READS_NGINX,
                    shelf_take_hits(health->shelf, &health->hits_taken, count_hit,
                                    &(struct counting){worker, clock_steady()}));
}
