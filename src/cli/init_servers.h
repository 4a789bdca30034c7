/* The [server], [redis] and [mysql] sections that `init` prints. */
#pragma once

#include "cli/draft.h"

/* Appends them, from `config` and from what MySQL offers. The draft needs no tables yet. */
void init_servers_print(struct buf *out, const struct config *config, struct db *db,
                        const struct draft *draft);
