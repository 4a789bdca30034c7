/* Names for a draft's lists, lookups and relations. Each is unused, and fits CONFIG_MAX_NAME. */
#pragma once

#include "cli/draft.h"

/* A foreign key between two tables of a draft. */
struct draft_link {
    struct draft_end {
        struct draft_table *table;
        const struct texts *names; /* the names of `columns` */
        struct parts columns;
    } child, parent;
    bool has_rival; /* the child has another key to the same parent */
    bool is_guessed;
};

/*
 * Sets `section->name` to an unused name such as sku-by-product. The name is not reserved until the
 * caller adds the section to the draft. The section's `source` and `id` have to be set. `link` is
 * the foreign key whose child rows the section serves, or NULL.
 */
void draft_names_section(const struct draft *draft, struct draft_section *section,
                         const struct draft_link *link);

/*
 * Returns an unused field name for a relation: `product` on the child if `is_to_parent`, or else
 * `skus` on the parent. `is_list` says that the relation leads to a list. The caller frees the
 * name, which is not reserved until the relation has been added to its table.
 */
char *draft_names_field(const struct draft_link *link, bool is_to_parent, bool is_list);
