/*
 * Keeps a parent's `where` from being bypassed. If a product is hidden, /sku/7 must not give its
 * SKU, and neither may a warehouse's list of SKUs.
 */
#pragma once

#include "cli/draft.h"

/*
 * Sets each table's `is_hidden` and `gate`. It follows foreign keys through tables that are not in
 * the draft too. Call it once all tables are in. False if MySQL is away.
 */
MUST_CHECK bool draft_routes_close(struct draft *draft, struct db *db);
