/* The [server], [redis] and [mysql] sections that `init` prints. */
#pragma once

#include "cli/draft.h"

/*
 * Appends the three sections, with the values in `config`. Passwords are never printed, and a new
 * random read_token is printed unless the draft is public. It may block on MySQL, to choose feed =
 * binlog if the server and the user allow that. The draft does not need its tables yet.
 */
void init_servers_print(struct buf *out, const struct config *config, struct db *db,
                        const struct draft *draft);
