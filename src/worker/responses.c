#include "worker/responses.h"

#include "base/clock.h"
#include "cache/generation.h"
#include "shm/counters.h"

static void add_part(struct request *request, const struct entity *entity,
                     struct response_part part)
{
    ((struct response_label *)request->label.data)->generation +=
        response_cache_generation(request->worker->health->response_cache, &part) +
        entity->table->output_hash;
    buf_add(&request->label, (struct span){(char *)&part, sizeof part});
}

/*
 * nginx serves a stored response while the response cache's generations of its parts add up to the
 * sum in its label. So the label must never record a generation from after an invalidation that the
 * row predates. The two sides use opposite orders:
 *
 *   Invalidation                            This function
 *   A. moves the node's generation          1. reads the response cache's generation
 *   B. moves the response cache's           2. checks the row against the node's generation
 *
 * If A comes before 2, the check fails and the response is not stored. Otherwise B comes after 1,
 * so the label has the old generation, and B invalidates the stored response.
 */
void responses_note_part(struct request *request, const struct entity *entity,
                         const struct read_result *result)
{
    const struct worker *worker = request->worker;
    const struct response_cache *response_cache = worker->health->response_cache;
    if (!response_cache || request->is_private)
        return;
    if (!request->label.length)
        buf_add(&request->label, (struct span){(char *)&(struct response_label){0, INT64_MAX, 0},
                                               sizeof(struct response_label)});
    if (!((struct response_label *)request->label.data)->lasts_until)
        return;
    bool is_counted = result->row.length && (entity->config->hot_rate || entity_is_query(entity));
    add_part(
        request, entity,
        node_response_part(worker->node, entity->index, entity->space, result->id, is_counted));
    for (size_t i = 0; result->versions && i < result->versions->count; i++)
        add_part(request, entity,
                 node_response_version(entity->index, entity->space,
                                       version_id(result->versions->names[i]).text));
    bool may_keep = result->generation == generation_of(worker->node, worker->health, entity,
                                                        result->id, result->versions) &&
                    !health_doubts_server(worker->health);
    struct response_label *label = (void *)request->label.data;
    label->lasts_until = may_keep ? MIN(label->lasts_until, result->lasts_until) : 0;
}

void responses_store(struct request *request, uint64_t tag, struct span body)
{
    if (!request->label.length)
        return;
    const struct response_cache *response_cache = request->worker->health->response_cache;
    struct response_label *label = (void *)request->label.data;
    size_t part_count = (request->label.length - sizeof *label) / sizeof *label->parts;
    struct response_url url = {request->path, request->query, request->raw_uri};
    int64_t now = clock_steady();
    label->tag = tag;
    /*
     * The response may be stored already: several readers missed together, or nginx has no module
     * and passes every request on.
     */
    if (!response_cache_get(response_cache, &url, now, local_room,
                            &request->worker->stored_response, &(struct cached_response){0}))
        response_cache_put(response_cache, &url, &(struct cached_response){label, part_count, body},
                           now);
}

struct counting {
    struct worker *worker;
    int64_t now;
};

static void count_hit(void *context, size_t entity, uint64_t number)
{
    const struct counting *counting = context;
    const struct config *config = counting->worker->config;
    if (entity >= config->entity_count)
        return;
    if (config->entities[entity].kind != KIND_ENTITY)
        counting->worker->health->usage[entity].hits++;
    if (config->entities[entity].hot_rate)
        node_count_hit(counting->worker->node, entity, number, config->entities[entity].hot_rate,
                       counting->now);
}

void responses_count_hits(struct worker *worker)
{
    struct health *health = worker->health;
    if (health->response_cache)
        counter_add(COUNT_READS_NGINX,
                    response_cache_take_hits(health->response_cache, &health->hits_taken, count_hit,
                                             &(struct counting){worker, clock_steady()}));
}
