/* Helpers for the ids of versions, which are hashes. */
#pragma once

#include "query/spelling.h"

/* Appends the id. The version that a reader of the list 3 depends on is written v3, up to v9. */
static inline void add_readable_id(struct buf *out, const struct table *table, const char *id)
{
    for (char list[] = "0"; table->input_count && *list <= '9'; ++*list) {
        struct versions versions = {0};
        spelling_name_versions(table, list, &versions);
        if (!strcmp(id, version_id(versions.names[0]).text)) {
            buf_printf(out, "v%s", list);
            return;
        }
    }
    buf_add(out, span_of(id));
}

/* Is it a version's id, or a spelling of one that has no character which is special in SQL? */
static inline bool names_version(const char *id)
{
    struct span rest = span_of(id);
    if (spelling_is_pending(id))
        return strchr(id, ':') && !strpbrk(id, " \n'\"`\\");
    return span_take(&rest, SPAN(VERSION_PREFIX)) && version_take_number(&rest, &(uint64_t){0}) &&
           !rest.length;
}
