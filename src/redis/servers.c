/*
 * Getting ready has two steps. First a guide, which is any configured sentinel or cluster node that
 * answers, says where the primaries are. Then each primary is logged in to and asked who it is.
 */
#include "redis/servers.h"

#include "redis/topology.h"

#include <xxhash.h>

struct servers {
    const struct link_setup *setup;
    const struct redis_config *config;
    struct servers_owner owner;
    struct link *guide;
    size_t first_guide;
    size_t guides_tried; /* 0 unless an answer is awaited */
    struct topology topology;
    struct link **links; /* one for each primary; NULL until the guide has answered */
    size_t unanswered;
    uint64_t identity;
};

/* The guide to ask first, so that one that is down costs a process only one timeout. */
static _Atomic size_t preferred_guide;

static void ask_guide(struct servers *servers);

static void on_link_failed(void *argument, struct link *link, const char *reason)
{
    struct servers *servers = argument;
    struct error error;
    failure(&error, "%s: %s", link_address(link)->text, reason);
    servers->owner.failed(servers->owner.argument, error.text);
}

/* Fails the servers. The guide that named this primary may be wrong, so the next is asked first. */
static void on_primary_failed(void *argument, struct link *link, const char *reason)
{
    preferred_guide = ((struct servers *)argument)->first_guide + 1;
    on_link_failed(argument, link, reason);
}

static void on_reply(void *argument, struct link *link, const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_ERROR)
        on_link_failed(argument, link, reply->str);
}

static void log_in(struct servers *servers, struct link *link, link_answer *answer)
{
    const struct redis_config *config = servers->config;
    if (config->user)
        link_ask(link, answer, servers, "AUTH %s %s", config->user,
                 config->password ? config->password : "");
    else if (config->password)
        link_ask(link, answer, servers, "AUTH %s", config->password);
}

static uint64_t hash_line(const char *info, const char *start)
{
    const char *line = strstr(info, start);
    return line ? XXH3_64bits(line, strcspn(line, "\r")) : 0;
}

/* Says why a server must not be used, or NULL. A replica would serve what has been revoked. */
static const char *find_fault(const struct servers *servers, const redisReply *info)
{
    if (!info->str)
        return "it does not answer like Redis";
    if (info->type == REDIS_REPLY_ERROR)
        return info->str;
    if (strstr(info->str, "_mode:sentinel"))
        return "it is a sentinel; set mode = sentinel";
    if (servers->config->mode != MODE_CLUSTER && strstr(info->str, "\ncluster_enabled:1"))
        return "it is part of a cluster; set mode = cluster";
    if (strstr(info->str, "\nrole:slave"))
        return "it is a replica, not the primary";
    return strstr(info->str, "\nloading:1") ? "it is still loading its data" : NULL;
}

static void on_info(void *argument, struct link *link, const redisReply *reply)
{
    struct servers *servers = argument;
    const char *fault = find_fault(servers, reply);
    if (fault) {
        on_primary_failed(servers, link, fault);
        return;
    }
    /* master_replid also changes when a server that has been a replica becomes the primary. */
    servers->identity +=
        hash_line(reply->str, "\nrun_id:") + hash_line(reply->str, "\nmaster_replid:");
    if (--servers->unanswered == 0)
        servers->owner.ready(servers->owner.argument);
}

static void open_links(struct servers *servers)
{
    const struct redis_config *config = servers->config;
    servers->links = NEW(struct link *, servers->topology.count);
    for (size_t i = 0; i < servers->topology.count; i++) {
        servers->links[i] =
            link_new(servers->setup, &servers->topology.primaries[i], on_primary_failed, servers);
        log_in(servers, servers->links[i], on_reply);
        if (config->database)
            link_ask(servers->links[i], on_reply, servers, "SELECT %d", (int)config->database);
    }
}

static void check_primaries(struct servers *servers)
{
    /* The database and the prefix are part of the identity: a reload can change them. */
    const char *prefix = servers->config->prefix ? servers->config->prefix : "";
    servers->identity =
        XXH3_64bits_withSeed(prefix, strlen(prefix), (uint64_t)servers->config->database);
    if (!servers->links)
        open_links(servers);
    servers->unanswered = servers->topology.count;
    for (size_t i = 0; i < servers->topology.count; i++)
        link_ask(servers->links[i], on_info, servers, "INFO");
}

static void close_guide(struct servers *servers)
{
    if (servers->guide)
        link_close(servers->guide);
    servers->guide = NULL;
}

static void on_guide_failed(void *argument, struct link *link, const char *reason)
{
    struct servers *servers = argument;
    close_guide(servers);
    if (!servers->guides_tried) /* it was idle */
        return;
    preferred_guide = servers->first_guide + servers->guides_tried;
    if (servers->guides_tried < servers->config->address.count)
        ask_guide(servers);
    else
        on_link_failed(servers, link, reason);
}

static bool read_topology(const struct servers *servers, const redisReply *reply,
                          struct topology *topology, struct error *error)
{
    if (reply->type == REDIS_REPLY_ERROR)
        return failure(error, "%s", reply->str);
    if (servers->config->mode == MODE_SENTINEL)
        return topology_from_sentinel(topology, reply, error);
    return topology_from_cluster(topology, reply, link_address(servers->guide), error);
}

static void on_guidance(void *argument, struct link *link, const redisReply *reply)
{
    struct servers *servers = argument;
    struct topology topology = {0};
    struct error error;
    if (!read_topology(servers, reply, &topology, &error)) {
        topology_free(&topology);
        on_guide_failed(servers, link, error.text);
        return;
    }
    bool has_changed =
        servers->links && !topology_has_same_primaries(&servers->topology, &topology);
    if (has_changed) {
        topology_free(&topology);
        servers->owner.failed(servers->owner.argument, "it has another primary now");
        return;
    }
    /* The guide's link closes after its first answer. The keeper's rechecks keep theirs open. */
    if (!servers->links)
        close_guide(servers);
    servers->guides_tried = 0;
    topology_free(&servers->topology);
    servers->topology = topology;
    check_primaries(servers);
}

static void ask_guide(struct servers *servers)
{
    const struct redis_config *config = servers->config;
    if (!servers->guides_tried++)
        servers->first_guide = preferred_guide;
    if (!servers->guide) {
        size_t index = (servers->first_guide + servers->guides_tried - 1) % config->address.count;
        servers->guide =
            link_new(servers->setup, &config->address.items[index], on_guide_failed, servers);
        /* A sentinel may have no password. If one is needed and wrong, the question fails. */
        log_in(servers, servers->guide, NULL);
    }
    if (config->mode == MODE_SENTINEL)
        link_ask(servers->guide, on_guidance, servers, "SENTINEL GET-MASTER-ADDR-BY-NAME %s",
                 config->primary_name);
    else
        link_ask(servers->guide, on_guidance, servers, "CLUSTER NODES");
}

void servers_recheck(struct servers *servers)
{
    if (servers->config->mode == MODE_STANDALONE)
        check_primaries(servers);
    else
        ask_guide(servers);
}

struct servers *servers_new(const struct link_setup *setup, struct servers_owner owner)
{
    struct servers *servers = NEW(struct servers, 1);
    *servers = (struct servers){setup, setup->config, .owner = owner};
    if (setup->config->mode == MODE_STANDALONE)
        topology_of_one(&servers->topology, &setup->config->address.items[0]);
    servers_recheck(servers);
    return servers;
}

void servers_close(struct servers *servers)
{
    close_guide(servers);
    for (size_t i = 0; servers->links && i < servers->topology.count; i++)
        link_close(servers->links[i]);
    free(servers->links);
    topology_free(&servers->topology);
    free(servers);
}

uint64_t servers_identity(const struct servers *servers)
{
    return servers->identity | 1;
}

size_t servers_count(const struct servers *servers)
{
    return servers->topology.count;
}

size_t servers_index_for(const struct servers *servers, const char *key)
{
    return servers->topology.owners ? servers->topology.owners[topology_slot(key)] : 0;
}

struct link *servers_link(const struct servers *servers, size_t index)
{
    return servers->links[index % servers->topology.count];
}

struct link *servers_follow(struct servers *servers, struct link *from, struct span redirection,
                            bool has_moved)
{
    uint64_t slot = 0;
    if (!servers->topology.owners ||
        !span_to_unsigned(span_cut(&redirection, ' '), TOPOLOGY_SLOTS - 1, &slot))
        return NULL;
    size_t index = topology_find(&servers->topology, redirection, link_address(from));
    if (index == servers->topology.count)
        return NULL;
    if (has_moved)
        servers->topology.owners[slot] = (uint8_t)index;
    return servers->links[index];
}
