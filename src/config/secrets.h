/* A secret may also come from a file, named by KEY_file, or from the environment. */
#pragma once

#include "config/settings.h"

/* The secret setting with this name. It has to exist. */
const struct setting *secrets_find(enum section section, const char *name);

/* Stores what the file at `path` holds, and remembers the path. */
MUST_CHECK bool secrets_store_file(struct config *config, const struct setting *setting,
                                   struct span path, struct error *error);

/* The path from which the secret was last read, or NULL. */
const char *secrets_find_file(const struct config *config, const struct setting *setting);

/* The name of its variable, such as SHOPCACHE_MYSQL_PASSWORD. */
struct variable {
    char name[64];
};
struct variable secrets_name_variable(const struct setting *setting);

/* A secret in the environment replaces the file's. */
MUST_CHECK bool secrets_store_environment(struct config *config, struct error *error);
