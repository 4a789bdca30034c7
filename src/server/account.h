/* The user that the service runs as. */
#pragma once

#include "config/config.h"

#include <sys/types.h>

struct account {
    const char *name; /* NULL to stay who we are */
    uid_t user;
    gid_t group;
};

MUST_CHECK bool account_find(struct account *account, const struct server_config *config,
                             struct error *error);

/* Drops privileges for good. */
MUST_CHECK bool account_enter(const struct account *account, struct error *error);
