#include "server/trial.h"

#include "cache/backends.h"
#include "cache/lease.h"
#include "cache/rival.h"
#include "db/describe.h"
#include "db/primacy.h"
#include "db/select.h"
#include "entity/id.h"
#include "feed/choice.h"
#include "hmdp/cache/java_layout.h"

#include <errmsg.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool is_same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool is_same_list(const struct texts *a, const struct texts *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    return a->count == b->count;
}

static bool is_same_redis(const struct redis_config *a, const struct redis_config *b)
{
    return a->mode == b->mode && a->database == b->database &&
           is_same_text(a->address.text, b->address.text) &&
           is_same_text(a->primary_name, b->primary_name) && is_same_text(a->prefix, b->prefix) &&
           is_same_text(a->user, b->user) && is_same_text(a->password, b->password) &&
           is_same_text(a->sentinel_user, b->sentinel_user) &&
           is_same_text(a->sentinel_password, b->sentinel_password) &&
           is_same_text(a->tls_ca, b->tls_ca) && is_same_text(a->tls_name, b->tls_name) &&
           is_same_text(a->tls_cert, b->tls_cert) && is_same_text(a->tls_key, b->tls_key);
}

static bool is_same_mysql(const struct mysql_config *a, const struct mysql_config *b)
{
    return a->tls == b->tls && is_same_text(a->tls_ca, b->tls_ca) &&
           is_same_text(a->address.text, b->address.text) && is_same_text(a->user, b->user) &&
           is_same_text(a->password, b->password) && is_same_text(a->database, b->database);
}

/* Does the running file read the same columns of the same rows under this name? */
static bool is_unchanged(const struct entity_config *entity, const struct config *running)
{
    const struct entity_config *old = config_find(running, entity->name);
    for (size_t i = 0; i < entity->from.count; i++)
        if (!is_unchanged(entity->inputs[i].source, running))
            return false;
    return old && is_same_mysql(entity->mysql, old->mysql) &&
           is_same_text(entity->table, old->table) &&
           is_same_text(entity->stored_name, old->stored_name) &&
           is_same_list(&entity->key, &old->key) && is_same_list(&entity->columns, &old->columns) &&
           entity->names == old->names && entity->dialect == old->dialect;
}

/* Are the entity, its relations, and the entities that they lead to all unchanged? */
static bool has_unchanged_relations(const struct entities *entities,
                                    const struct entity_config *entity,
                                    const struct config *running)
{
    const struct calls *own = &entity->relations;
    bool is_same =
        is_unchanged(entity, running) &&
        calls_hash(own, 0) == calls_hash(&config_find(running, entity->name)->relations, 0);
    for (size_t i = 0; is_same && i < own->count; i++)
        is_same = is_unchanged(entities->items[own->items[i].target].config, running);
    return is_same;
}

struct config *trial_load(const char *path, const struct server_config *running,
                          struct error *error)
{
    struct config *config = config_load(path, true, error);
    if (!config || (is_same_text(config->server.listen.text, running->listen.text) &&
                    is_same_text(config->server.user, running->user) &&
                    config->server.socket_mode == running->socket_mode))
        return config;
    failure(error, "listen, socket_mode and user change only with a restart");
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

/*
 * Did Redis reject the credentials or the TLS setup? That refuses a reload even if the settings are
 * unchanged, because new workers have to log in again.
 */
static bool is_redis_refusal(const struct error *error)
{
    return strstr(error->text, "NOPERM") || strstr(error->text, "WRONGPASS") ||
           strstr(error->text, "NOAUTH") || strstr(error->text, "ACL") ||
           strstr(error->text, "tls_") || strstr(error->text, "certificate");
}

static bool try_redis(struct backends *backends, const struct config *config,
                      const struct config *running, const struct health *health)
{
    bool works = true;
    for (size_t i = 0; works && i < config->entity_count; i++)
        works = !config_owns_keys(&config->entities[i]) ||
                backends_try_redis(backends, &config->entities[i]);
    bool is_transient = !works && is_same_redis(&config->redis, &running->redis) &&
                        !is_redis_refusal(&backends->error);
    return (works || is_transient || health_lacks_redis(health)) &&
           java_layout_check(config, &backends->error) != LAYOUT_CLASHES &&
           rival_check(config, 0, running->mysql.database, &backends->error);
}

/* Is MySQL unreachable for a reason that is not the new file's fault? */
static bool is_mysql_down(const struct db *db, const struct config *running,
                          const struct health *health)
{
    unsigned code = db_error_code(db);
    bool is_silent =
        code >= CR_MIN_ERROR && code <= CR_MAX_ERROR && code != CR_SSL_CONNECTION_ERROR;
    bool is_down = db_fault(db) == DB_CROWDED || (db_fault(db) == DB_DOWN && is_silent);
    return (is_down && is_same_mysql(db_config(db), &running->mysql)) ||
           (db_fault(db) == DB_DOWN && health_is_open(health, BREAKER_MYSQL));
}

/*
 * Tests a new or changed entity with a SELECT. An unchanged entity is only described, for the
 * relations that lead to it.
 */
static bool try_table(struct db *db, struct entity *entity, const struct config *running,
                      struct error *error)
{
    bool is_new = !is_unchanged(entity->config, running);
    bool works = is_new ? select_try(db, entity) : describe_table(db, entity);
    if (!works && (db_is_unreachable(db_fault(db)) || (is_new && db_fault(db) != DB_BUSY)))
        return entity->config->kind == KIND_QUERY
                   ? failure(error, "[query %s]: %s", entity->config->name, db_error(db))
                   : failure(error, "MySQL: %s", db_error(db));
    const struct table *table = entity->table;
    return !is_new || !table || !table->missing ||
           failure(error, "table %s has no column \"%s\"", table->sql_name, table->missing);
}

/* A feed that the running node has, or lacks too, needs no trial: the reload loses nothing. */
static bool try_feed(struct db *db, enum feed_kind feed, const struct config *running,
                     const struct health *health, struct error *error)
{
    if (feed == health->feed &&
        (is_same_mysql(db_config(db), &running->mysql) || health->feed_bypass) &&
        health->feed_bypass != BYPASS_NEW_FORMAT)
        return true;
    return feed ? choice_ops(feed)->try_out(db, error)
                : failure(error, "%s", bypass_explain(BYPASS_NO_FEED));
}

static bool try_relations_and_pins(const struct entities *entities, const struct entity *entity,
                                   const struct config *running, struct error *error)
{
    const struct entity_config *config = entity->config;
    return !entity->table || entities_check(entities, entity, error) ||
           (has_unchanged_relations(entities, config, running) &&
            id_check_set(entity->table, &config->pin, &(struct error){0})) ||
           failure(error, "%s: %s", config->name, error->text);
}

static bool try_mysql(struct backends *backends, struct entities *entities,
                      const struct config *running, const struct health *health)
{
    for (size_t i = 0; i < entities->named_count; i++)
        if (!try_table(backends->db, &entities->items[i], running, &backends->error))
            return is_mysql_down(backends->db, running, health);
    for (size_t i = 0; i < entities->named_count; i++)
        if (!try_relations_and_pins(entities, &entities->items[i], running, &backends->error))
            return false;
    struct primacy primacy = {0};
    enum feed_kind feed = FEED_AUTO;
    if (!choice_read_server(backends->db, &feed, &primacy))
        return true;
    if (primacy.bypass == BYPASS_REPLICA && !health->server_bypass)
        return failure(&backends->error, "%s", bypass_explain(BYPASS_REPLICA));
    return try_feed(backends->db, feed, running, health, &backends->error);
}

pid_t trial_start(const struct config *config, const struct config *running,
                  const struct health *health, struct error *error)
{
    pid_t pid = fork();
    if (pid < 0)
        failure(error, "%s", strerror(errno));
    if (pid != 0)
        return pid;

    /* The process ends here, and frees nothing. */
    struct backends backends;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    db_library_start();
    backends_open(&backends, config, node_new(), health_new(false, 0));
    db_never_wait_for_tables(backends.db);
    if (try_memory((size_t)config->local.size, &backends.error) &&
        try_redis(&backends, config, running, health) &&
        try_mysql(&backends, entities_new(config), running, health))
        _exit(EXIT_SUCCESS);
    *error = backends.error;
    _exit(EXIT_FAILURE);
}
