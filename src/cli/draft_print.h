/* Writes a draft as the text of a configuration. */
#pragma once

#include "cli/draft.h"

/* Appends each entity, followed by its lists and lookups. */
void draft_print(struct buf *out, const struct draft *draft);

/*
 * Appends the line "key = value", with quotes if they may be needed. Skips a NULL `value`. Nothing
 * is escaped, so `value` must not contain a line break.
 */
void draft_print_setting(struct buf *out, const char *key, const char *value);

/* Appends each line of `lines` with a # before it. */
void draft_print_comment(struct buf *out, struct span lines);
