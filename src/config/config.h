/* The configuration file, read and checked. It does not change once loaded. */
#pragma once

#include "config/idset.h"
#include "config/value.h"

#define CONFIG_MAX_ENTITIES 64
#define CONFIG_MAX_NAME 40
#define CONFIG_MAX_WORKERS 256

struct names {
    char **items;
    size_t count;
};

struct server_config {
    struct address listen;
    int64_t socket_mode;
    int64_t workers;
    char *user;
    char *token;
};

struct redis_config {
    struct address address;
    char *user;
    char *password;
    int64_t database;
    int64_t timeout;
};

struct mysql_config {
    struct address address;
    char *user;
    char *password;
    char *database;
    int64_t timeout;
    int64_t connections;
};

struct local_config {
    int64_t size;
    int64_t max_age;
};

struct entity_config {
    char name[CONFIG_MAX_NAME + 1];
    char *table;
    struct names columns; /* none stands for all */
    int64_t writable;
    char *not_found;
    int64_t ttl;
    int64_t null_ttl;
    int64_t jitter; /* percent */
    int64_t hot_ttl;
    int64_t refresh_ahead;
    int64_t renew_on_read;
    struct idset pin;
    int64_t hot_rate; /* 0 for off */
    int64_t cool_after;
    int64_t audit_every; /* 0 for off */
    int64_t lock_ttl;
    int64_t lock_wait;
};

/* Text that is unset is NULL. "auto" has been worked out. */
struct config {
    struct server_config server;
    struct redis_config redis;
    struct mysql_config mysql;
    struct local_config local;
    struct entity_config entities[CONFIG_MAX_ENTITIES];
    size_t entity_count;
};

/* NULL on failure, with the file, the line and what is allowed in `error`. Not thread-safe. */
struct config *config_load(const char *path, struct error *error);
void config_free(struct config *config);

/* Each worker's share of mysql.connections, after the keeper's one and its own rebuild thread's. */
size_t config_loader_threads(const struct config *config);
