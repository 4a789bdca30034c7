/* Guesses the foreign keys that a schema does not declare, from column names such as brand_id. */
#pragma once

#include "cli/draft.h"

/*
 * Appends the guesses to each table's `foreign_keys`. A guess has one column, a parent in the draft
 * and no `definition`. Call it after adding all tables, and before draft_routes_close.
 */
void draft_guess_keys(struct draft *draft);

bool draft_guess_is_guessed(const struct foreign_key *key);
