#include "server/trial.h"

#include "base/log.h"
#include "cache/backends.h"
#include "cache/layout.h"
#include "cache/lease.h"
#include "db/primacy.h"
#include "db/schema.h"
#include "db/select.h"
#include "db/stream.h"
#include "feed/feed.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool is_same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

struct config *trial_load(const char *path, const struct server_config *running)
{
    struct error error;
    struct config *config = config_load(path, true, &error);
    if (config && is_same_text(config->server.listen.text, running->listen.text) &&
        is_same_text(config->server.user, running->user) &&
        config->server.socket_mode == running->socket_mode)
        return config;
    log_error(TRIAL_REFUSED,
              config ? "listen, socket_mode and user change only with a restart" : error.text);
    config_free(config);
    return NULL;
}

static bool try_memory(size_t size, struct error *error)
{
    return !size ||
           mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) !=
               MAP_FAILED ||
           failure(error, "[local] size: %s", strerror(errno));
}

static bool try_redis(struct backends *backends, const struct config *config,
                      const struct config *running, const struct health *health)
{
    bool works = true;
    for (size_t i = 0; works && i < config->source_count; i++)
        works = backends_try_redis(backends, &config->entities[i]);
    return (works || health_lacks_redis(health)) &&
           layout_check(config, &backends->error) != LAYOUT_CLASHES &&
           lease_check(config, 0, running->mysql.database, &backends->error);
}

static bool try_table(struct db *db, struct entity *entity, struct error *error)
{
    if (!select_try(db, entity))
        return failure(error, "MySQL: %s", db_error(db));
    const struct table *table = entity->table;
    return !table->missing ||
           failure(error, "table %s has no column \"%s\"", table->sql_name, table->missing);
}

/* A node that has the same trouble already loses nothing by the reload. */
static bool try_binlog(struct db *db, const struct health *health, struct error *error)
{
    unsigned faults = 0;
    if (health->standings[0].trouble == TROUBLE_BINLOG || !binlog_find_faults(db, false, &faults))
        return true;
    if (faults & BINLOG_UNUSABLE)
        failure(error, "%s", binlog_explain((enum binlog_fault)__builtin_ctz(faults)));
    else if (stream_try(db, error) == STREAM_OPEN)
        return true;
    return failure(error, "feed = binlog: %s; run \"shopcache check\"", error->text);
}

static bool try_mysql(struct backends *backends, struct entities *entities,
                      const struct config *running, const struct health *health)
{
    for (size_t i = 0; i < entities->named_count; i++)
        if (!try_table(backends->db, &entities->items[i], &backends->error))
            return db_fault(backends->db) == DB_AWAY && health_is_open(health, BREAKER_MYSQL);
    for (size_t i = 0; i < entities->named_count; i++)
        if (!entities_check(entities, &entities->items[i], &backends->error))
            return failure(&backends->error, "%s: %s", entities->items[i].config->name,
                           backends->error.text);
    struct primacy primacy = {0};
    if (primacy_read(backends->db, &primacy) && primacy.trouble == TROUBLE_REPLICA &&
        !health->server_trouble)
        return failure(&backends->error, "%s", standing_explain(TROUBLE_REPLICA));
    if (config_has_binlog(db_config(backends->db)))
        return try_binlog(backends->db, health, &backends->error);
    int64_t format = 0;
    if (!schema_read_format(backends->db, &format))
        return true;
    if (format == SCHEMA_NO_TABLE && config_has_binlog(&running->mysql))
        return failure(&backends->error,
                       "feed = triggers would see no changes; first run \"shopcache migrate\", and "
                       "give this account its rights on the change table");
    return format <= SCHEMA_FORMAT || failure(&backends->error, FEED_LATER);
}

pid_t trial_start(const struct config *config, const struct config *running,
                  const struct health *health)
{
    pid_t pid = fork();
    if (pid < 0)
        log_error(TRIAL_REFUSED, strerror(errno));
    if (pid != 0)
        return pid;

    /* The process ends here, and frees nothing. */
    struct backends backends;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    db_library_start();
    backends_open(&backends, config, node_new(), health_new(false, 0));
    if (try_memory((size_t)config->local.size, &backends.error) &&
        try_redis(&backends, config, running, health) &&
        try_mysql(&backends, entities_new(config), running, health))
        _exit(EXIT_SUCCESS);
    log_error(TRIAL_REFUSED, backends.error.text);
    _exit(EXIT_FAILURE);
}
