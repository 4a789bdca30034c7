/* Proposes lookups from unique indexes, and lists and relations from foreign keys. */
#pragma once

#include "cli/draft.h"

/*
 * Adds the lists, lookups and relations. Call it after draft_routes_close. Returns false if some
 * were left out because the draft reached CONFIG_MAX_SECTIONS; the draft is still valid then.
 */
MUST_CHECK bool draft_links_add(struct draft *draft);
