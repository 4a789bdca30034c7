#include "redis/servers.h"

#include <stdarg.h>
#include <xxhash.h>

struct servers {
    const struct redis_config *config;
    struct servers_owner owner;
    struct link *link;
    size_t unanswered;
    uint64_t identity;
};

struct question {
    struct link_call call;
    struct servers *servers;
    /* NULL if any reply but an error will do. */
    bool (*check)(struct servers *servers, const redisReply *reply, struct error *error);
};

static void on_link_failed(void *argument, struct link *link, const char *reason)
{
    struct servers *servers = argument;
    struct error error;
    failure(&error, "%s: %s", link_address(link)->text, reason);
    servers->owner.failed(servers->owner.argument, error.text);
}

static void on_message(void *argument, struct span text)
{
    struct servers *servers = argument;
    if (servers->owner.message)
        servers->owner.message(servers->owner.argument, text);
}

static void on_answer(struct link_call *call, struct link *link, redisReply *reply)
{
    struct question *question = CONTAINER_OF(call, struct question, call);
    struct servers *servers = question->servers;
    struct error error;
    if (reply && reply->type == REDIS_REPLY_ERROR)
        on_link_failed(servers, link, reply->str);
    else if (reply && question->check && !question->check(servers, reply, &error))
        on_link_failed(servers, link, error.text);
    else if (reply && --servers->unanswered == 0)
        servers->owner.ready(servers->owner.argument);
    freeReplyObject(reply);
    redisFreeCommand((char *)call->command.data);
    free(question);
}

static void ask(struct servers *servers, struct link *link,
                bool (*check)(struct servers *, const redisReply *, struct error *),
                const char *format, ...)
{
    char *command = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = redisvFormatCommand(&command, format, arguments);
    va_end(arguments);
    struct question *question = NEW(struct question, 1);
    question->call.command = (struct span){must_have(command), (size_t)length};
    question->call.done = on_answer;
    question->servers = servers;
    question->check = check;
    servers->unanswered++;
    link_send(link, &question->call);
}

static uint64_t hash_line(const char *info, const char *start)
{
    const char *line = strstr(info, start);
    return line ? XXH3_64bits(line, strcspn(line, "\r")) : 0;
}

/* A replica, or a primary that has been demoted, would go on serving what has been revoked. */
static bool check_info(struct servers *servers, const redisReply *reply, struct error *error)
{
    if (reply->type != REDIS_REPLY_STRING || strstr(reply->str, "\nrole:slave"))
        return failure(error, "it is a replica, not the primary");
    if (strstr(reply->str, "\nloading:1"))
        return failure(error, "it is still loading its data");
    /* The second also changes when a server that has been a replica is promoted. */
    servers->identity +=
        hash_line(reply->str, "\nrun_id:") + hash_line(reply->str, "\nmaster_replid:");
    return true;
}

static void greet(struct servers *servers, struct link *link)
{
    const struct redis_config *config = servers->config;
    if (config->user)
        ask(servers, link, NULL, "AUTH %s %s", config->user,
            config->password ? config->password : "");
    else if (config->password)
        ask(servers, link, NULL, "AUTH %s", config->password);
    if (config->database)
        ask(servers, link, NULL, "SELECT %d", (int)config->database);
    ask(servers, link, check_info, "INFO");
}

struct servers *servers_new(struct event_base *loop, const struct redis_config *config,
                            struct servers_owner owner)
{
    struct servers *servers = NEW(struct servers, 1);
    servers->config = config;
    servers->owner = owner;
    servers->link = link_new(loop, config, &config->address,
                             (struct link_owner){on_link_failed, on_message, servers});
    greet(servers, servers->link);
    return servers;
}

void servers_close(struct servers *servers)
{
    link_close(servers->link);
    free(servers);
}

void servers_recheck(struct servers *servers)
{
    servers->identity = 0;
    ask(servers, servers->link, check_info, "INFO");
}

uint64_t servers_identity(const struct servers *servers)
{
    return servers->identity | 1;
}

struct link *servers_link_for(const struct servers *servers, const char *key)
{
    (void)key;
    return servers->link;
}
