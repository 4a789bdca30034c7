/* The user that the service runs as. */
#pragma once

#include "config/config.h"

#include <sys/types.h>

struct account {
    const char *name; /* NULL if the process need not switch user */
    uid_t user;
    gid_t group;
};

/*
 * Looks up [server] user, which defaults to the current user. Changes nothing. `account->name`
 * points into `config`. Returns false with `error` if the user does not exist, if switching would
 * need root, or if the process is root and no user is set.
 */
MUST_CHECK bool account_find(struct account *account, const struct server_config *config,
                             struct error *error);

/*
 * Switches to the account's user and groups for good, and checks that root cannot be regained. Does
 * nothing if `name` is NULL. After false the process may be partly switched, and must not serve.
 */
MUST_CHECK bool account_enter(const struct account *account, struct error *error);
