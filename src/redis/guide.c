#include "redis/guide.h"

void guide_dismiss(struct guide *guide)
{
    if (guide->link)
        link_close(guide->link);
    guide->link = NULL;
    guide->turn++;
}

static void on_failed(void *argument, struct link *link, const char *reason)
{
    struct guide *guide = argument;
    if (!guide->has_objected)
        failure(&guide->error, "%s: %s", link_address(link)->text, reason);
    guide->is_waiting = false;
    guide_dismiss(guide);
}

static void on_refused(struct guide *guide, struct link *link, const char *reason)
{
    on_failed(guide, link, reason);
    guide->has_objected = true;
}

static void object_to_login(struct guide *guide, struct link *link, const char *reply)
{
    struct error error;
    failure(&error, "it refused the login (%s). Set %s in [redis]", reply,
            guide->setup->config->mode == MODE_SENTINEL ? "sentinel_user and sentinel_password"
                                                        : "user and password");
    on_refused(guide, link, error.text);
}

static bool has_sentinel_account(const struct redis_config *config)
{
    return config->sentinel_user || config->sentinel_password;
}

/*
 * Without a sentinel account, a sentinel is sent Redis's credentials, although it may need none. So
 * a refused login is reported only if the query that follows fails with NOAUTH.
 */
static void on_login(void *argument, struct link *link, const redisReply *reply)
{
    struct guide *guide = argument;
    if (reply->type != REDIS_REPLY_ERROR)
        return;
    failure(&guide->login_error, "%.*s", SPAN_FORMAT(link_login_error(reply)));
    if (has_sentinel_account(guide->setup->config))
        object_to_login(guide, link, guide->login_error.text);
}

static void on_reply(void *argument, struct link *link, const redisReply *reply)
{
    struct guide *guide = argument;
    struct error error;
    if (reply->type == REDIS_REPLY_ERROR && strstr(reply->str, "NOAUTH") == reply->str) {
        object_to_login(guide, link,
                        *guide->login_error.text ? guide->login_error.text : reply->str);
        return;
    }
    if (reply->type == REDIS_REPLY_ERROR)
        failure(&error, "%s", reply->str);
    else if (guide->setup->config->mode == MODE_SENTINEL)
        guide->has_replied = topology_from_sentinel(guide->topology, reply, &error);
    else
        guide->has_replied =
            topology_from_cluster(guide->topology, reply, link_address(link), &error);
    guide->is_waiting = false;
    if (!guide->has_replied)
        on_refused(guide, link, error.text);
}

static void on_slots(void *argument, UNUSED struct link *link, const redisReply *reply)
{
    struct guide *guide = argument;
    guide->topology->endpoint_type = topology_endpoint_type(reply);
}

static void ask_one(struct guide *guide, const struct address *address)
{
    const struct redis_config *config = guide->setup->config;
    if (!guide->link) {
        guide->link = link_new(guide->setup, address, on_failed, guide);
        guide->login_error.text[0] = '\0';
        if (has_sentinel_account(config))
            link_log_in(guide->link, config->sentinel_user, config->sentinel_password, on_login,
                        guide);
        else
            link_log_in(guide->link, config->user, config->password, on_login, guide);
        if (config->mode == MODE_CLUSTER)
            link_ask(guide->link, on_slots, guide, "CLUSTER SLOTS");
    }
    if (config->mode == MODE_SENTINEL)
        link_ask(guide->link, on_reply, guide, "SENTINEL GET-MASTER-ADDR-BY-NAME %s",
                 config->primary_name);
    else
        link_ask(guide->link, on_reply, guide, "CLUSTER NODES");
    for (guide->is_waiting = true; guide->is_waiting;)
        event_base_loop(guide->setup->loop, EVLOOP_ONCE);
}

bool guide_ask(struct guide *guide, struct topology *topology)
{
    const struct addresses *configured = &guide->setup->config->address;
    /* A cluster's known primaries are guides too, since the configured ones may all have died. */
    size_t count = configured->count + (topology->is_cluster ? topology->count : 0);
    guide->topology = topology;
    guide->has_replied = guide->has_objected = false;
    for (size_t tries = 0; tries < count && !guide->has_replied; tries++) {
        size_t index = guide->turn % count;
        const struct address *address =
            index < configured->count ? &configured->items[index]
                                      : &topology->primaries[index - configured->count].address;
        if (guide->link || *address->text)
            ask_one(guide, address);
        else
            guide->turn++;
    }
    return guide->has_replied;
}
