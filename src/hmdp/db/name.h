/*
 * How a search compares names. Keyboards differ, so a full-width letter, digit or punctuation
 * character, a curly quote and any kind of space each match their ASCII equivalent. This folding
 * applies to both the typed text and the stored name.
 */
#pragma once

#include "db/match.h"

/* Appends `typed`, which is valid UTF-8, with ASCII in place of those variants. */
void name_fold(struct buf *folded, struct span typed);

/*
 * Appends a condition for the rows whose `column` contains `name`, which has been folded. Its
 * values point into `name` and `patterns`, so keep both until the statement has run. `patterns`
 * must start empty, and the caller frees it.
 */
void name_add_match(struct match *match, const struct column *column, const char *name,
                    struct buf *patterns);
