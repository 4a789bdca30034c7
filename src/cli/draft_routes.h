/*
 * Keeps a parent's `where` from being bypassed. If a product is hidden, /sku/7 must not give its
 * SKU, and neither may a warehouse's list of SKUs.
 */
#pragma once

#include "cli/draft.h"

/*
 * Closes the routes that would show hidden rows: sets `is_hidden` in each table that descends from
 * another with a `where`, so that it gets route = off, and chooses its `gate` (draft.h). Call it
 * after adding all tables and setting `draft->ignores_case`. It also follows foreign keys through
 * tables that are not in the draft, and blocks on MySQL to read those. If that fails, as when MySQL
 * is down, it returns false and `db` has the error.
 */
MUST_CHECK bool draft_routes_close(struct draft *draft, struct db *db);
