/* A secret may also come from a file, named by KEY_file, or from the environment. */
#pragma once

#include "config/settings.h"

/* Returns the secret setting with this name. The caller guarantees that there is one. */
const struct setting *secrets_find(enum section section, const char *name);

/*
 * Sets the secret to the trimmed contents of the file at `path`, and records the path for
 * secrets_find_file. Fails unless the file can be read and holds one non-empty line of at most
 * 4,096 bytes.
 */
MUST_CHECK bool secrets_store_file(struct config *config, const struct setting *setting,
                                   struct span path, struct error *error);

/*
 * The path from which the secret was last read, or NULL if none. `config` owns the string. The path
 * is returned even if the environment has since overridden the secret.
 */
const char *secrets_find_file(const struct config *config, const struct setting *setting);

/* The name of a secret's environment variable, such as SHOPCACHE_MYSQL_PASSWORD. */
struct variable {
    char name[64];
};
struct variable secrets_name_variable(const struct setting *setting);

/* Overrides each secret whose environment variable is set and not empty. */
MUST_CHECK bool secrets_store_environment(struct config *config, struct error *error);
