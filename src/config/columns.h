/* The settings that name columns: `columns`, `key`, `by` and a list's `order`. */
#pragma once

#include "base/texts.h"

/* The most columns in a `key`, a `by` or an `order`. This is InnoDB's limit for an index. */
#define COLUMNS_MAX_PARTS 16

/*
 * Appends the names in a comma-separated list to `names`. A name that contains a comma has to be in
 * backquotes, and the next backquote ends it. Empty names are skipped, and repeated names are kept.
 */
void columns_parse(struct texts *names, struct span text);

struct order {
    struct texts columns;
    uint32_t descending; /* bit i is set if column i is sorted in descending order */
};

/*
 * Parses an order such as "price desc, id" into a zeroed `order`. Fails on bad syntax, or on more
 * than COLUMNS_MAX_PARTS columns. The caller frees `order->columns`, even after a failure.
 */
MUST_CHECK bool columns_parse_order(struct order *order, struct span text, struct error *error);
