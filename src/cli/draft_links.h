/* Proposes lookups from unique indexes, and lists and relations from foreign keys. */
#pragma once

#include "cli/draft.h"

/* Call it last. False if some were left out for lack of room; the draft is sound all the same. */
MUST_CHECK bool draft_links_add(struct draft *draft);
