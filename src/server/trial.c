#include "server/trial.h"

#include "base/log.h"
#include "cache/layout.h"
#include "db/select.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define REFUSED "the reload is refused, and nothing has changed: %s"

static bool is_same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

struct config *trial_load(const char *path, const struct server_config *running)
{
    struct error error;
    struct config *config = config_load(path, &error);
    if (config && is_same_text(config->server.listen.text, running->listen.text) &&
        is_same_text(config->server.user, running->user) &&
        config->server.socket_mode == running->socket_mode)
        return config;
    log_error(REFUSED,
              config ? "listen, socket_mode and user change only with a restart" : error.text);
    config_free(config);
    return NULL;
}

static bool try_redis(const struct config *config, const struct health *health, struct error *error)
{
    enum layout_verdict verdict = layout_check(config, error);
    return verdict == LAYOUT_AGREES ||
           (verdict == LAYOUT_UNKNOWN && health_has(health, FAULT_REDIS)) ||
           failure(error, "Redis: %s", error->text);
}

static bool try_table(struct db *db, struct entity *entity, struct error *error)
{
    struct buf row = {0};
    bool is_readable = select_description(db, entity) &&
                       select_rows(db, entity, &(struct selected){.row = &row}, 1);
    buf_free(&row);
    if (!is_readable)
        return failure(error, "MySQL: %s", db_error(db));
    const struct table *table = entity->table;
    return !table->missing ||
           failure(error, "table %s has no column \"%s\"", table->sql_name, table->missing);
}

static bool try_mysql(const struct config *config, const struct health *health, struct error *error)
{
    db_library_start();
    struct entities *entities = entities_new(config);
    struct db *db = db_new(&config->mysql);
    bool is_good = true;
    for (size_t i = 0; is_good && i < entities->count; i++)
        is_good = try_table(db, &entities->items[i], error);
    is_good |= db_fault(db) == DB_AWAY && health_has(health, FAULT_MYSQL);
    db_free(db);
    entities_free(entities);
    db_library_stop();
    return is_good;
}

pid_t trial_start(const struct config *config, const struct health *health)
{
    pid_t pid = fork();
    if (pid < 0)
        log_error(REFUSED, strerror(errno));
    if (pid != 0)
        return pid;

    struct error error;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (try_redis(config, health, &error) && try_mysql(config, health, &error))
        _exit(EXIT_SUCCESS);
    log_error(REFUSED, error.text);
    _exit(EXIT_FAILURE);
}
