/* The [server], [redis] and [mysql] sections that `init` prints. */
#pragma once

#include "cli/draft.h"

/*
 * Appends the three sections, with the values in `config`. Where `config` has none, it proposes a
 * user (if run as root) and a prefix (unless the draft is hm-dianping's). A new random read_token
 * is printed unless the draft is public. Passwords are never printed; one that did not come from a
 * file is noted on stderr too.
 *
 * The draft needs `is_public` and
 * `is_hmdp`, but not its tables.
 */
void init_servers_print(struct buf *out, const struct config *config, const struct draft *draft);
