/* Writes a draft as the text of a configuration. */
#pragma once

#include "cli/draft.h"

/* Appends each entity, followed by the lists and lookups whose home it is. */
void draft_print(struct buf *out, const struct draft *draft);

/* Appends "key = value", with quotes if they may be needed; nothing if `value` is NULL. */
void draft_print_setting(struct buf *out, const char *key, const char *value);

/* Appends each line of `lines` with a # before it. */
void draft_print_comment(struct buf *out, struct span lines);
