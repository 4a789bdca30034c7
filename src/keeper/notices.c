#include "keeper/notices.h"

#include "base/clock.h"
#include "redis/keys.h"
#include "redis/redis.h"

#define RENEW_PERIOD 250

struct notices {
    struct entities *entities;
    struct node *node;
    struct health *health;
    struct redis *redis;
    struct event *timer;
    bool is_renewing;
    bool have_begun;
};

static void on_message(void *argument, struct span text)
{
    struct notices *notices = argument;
    const struct entity *entity = entities_find(notices->entities, span_cut(&text, ':'));
    if (entity && span_equals(text, SPAN("*"))) {
        node_move_all_generations(notices->node, notices->health, entity->index);
    } else if (entity) {
        char *id = span_copy(text);
        node_move_generation(notices->node, notices->health, entity->space, id);
        free(id);
    }
}

static void on_renewed(UNUSED const redisReply *reply, void *argument)
{
    struct notices *notices = argument;
    notices->is_renewing = false;
    notices->have_begun = true;
}

/* Subscribing again changes nothing on a good link, exposes a hung one, and reopens a lost one. */
static void renew(UNUSED evutil_socket_t none, UNUSED short what, void *argument)
{
    struct notices *notices = argument;
    if (notices->is_renewing)
        return;
    notices->is_renewing = true;
    redis_send(notices->redis, on_renewed, notices, KEYS_CHANNEL, "SUBSCRIBE %s", KEYS_CHANNEL);
}

struct notices *notices_new(const struct config *config, struct entities *entities,
                            struct node *node, struct health *health, struct event_base *loop)
{
    struct notices *notices = NEW(struct notices, 1);
    notices->entities = entities;
    notices->node = node;
    notices->health = health;
    notices->redis = redis_new(&config->redis, loop, health);
    redis_on_message(notices->redis, on_message, notices);
    notices->timer = must_have(event_new(loop, -1, EV_PERSIST, renew, notices));
    event_add(notices->timer, CLOCK_TIMEVAL(RENEW_PERIOD));
    renew(-1, 0, notices);
    return notices;
}

void notices_free(struct notices *notices)
{
    event_free(notices->timer);
    redis_free(notices->redis);
    free(notices);
}

bool notices_have_begun(const struct notices *notices)
{
    return notices->have_begun;
}
