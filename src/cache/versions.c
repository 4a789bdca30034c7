#include "cache/versions.h"

#include "db/collate.h"
#include "query/spelling.h"

bool versions_name(struct backends *backends, const struct table *table, const char *const *ids,
                   struct versions *const *versions, size_t count)
{
    struct texts names = {0};
    for (size_t i = 0; i < count; i++)
        spelling_list_versions(table, ids[i], &names);
    bool done = !table->is_collated || !count ||
                (backends_need_mysql(backends) &&
                 (collate_ids(backends->db, &names) || backends_mysql_failed(backends)));
    for (size_t i = 0; i < count; i++) {
        size_t first = i * table->input_count;
        bool is_named = true;
        for (size_t each = first; each < first + table->input_count; each++)
            is_named &= !spelling_is_pending(names.items[each]);
        *versions[i] = (struct versions){0};
        if (is_named)
            spelling_take_versions(table, names.count ? names.items + first : NULL, versions[i]);
    }
    texts_free(&names);
    return done;
}

bool versions_resolve(struct backends *backends, struct invalidations *all)
{
    return !collate_is_needed(all) ||
           (backends_need_mysql(backends) &&
            (collate_invalidations(backends->db, all) || backends_mysql_failed(backends)));
}
