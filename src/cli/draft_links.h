/* Proposes lookups from unique indexes, and lists and relations from foreign keys. */
#pragma once

#include "cli/draft.h"

/*
 * Call it once all tables are in. `ignores_case` is whether the server does so in a table's name.
 * False if some were left out for lack of room; the draft is sound all the same.
 */
MUST_CHECK bool draft_links_add(struct draft *draft, bool ignores_case);
