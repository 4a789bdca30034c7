/* Names for a draft's lists, lookups and relations. Each is new, and fits CONFIG_MAX_NAME. */
#pragma once

#include "cli/draft.h"

/* A foreign key between two tables of a draft. */
struct draft_link {
    struct draft_end {
        struct draft_table *table;
        const struct texts *names; /* of the columns */
        struct parts columns;
    } child, parent;
    bool has_rival; /* the child has another key to the same parent */
};

/* Sets a name such as sku-by-product. `link` is the key whose children it gives, or NULL. */
void draft_names_section(const struct draft *draft, struct draft_section *section,
                         const struct draft_link *link);

/* A field, such as `product` for the child or `skus` for the parent. The caller frees it. */
char *draft_names_field(const struct draft_link *link, bool is_to_parent, bool is_list);
