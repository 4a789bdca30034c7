#include "http/flatten.h"

#include "base/json.h"
#include "base/json_scan.h"
#include "entity/relation.h"
#include "entity/row.h"

/* A related row may have rows of its own in it. */
#define MAX_DEPTH (ROW_MAX_DEPTH + 2 * INCLUDE_MAX_DEPTH)

static bool is_reserved(const struct branch *parent, struct span member)
{
    const struct column *column = table_find(parent->table, member, NULL);
    for (const struct branch *child = parent->first_child; child; child = child->next)
        if (relation_adds_field(child->relation, child->table,
                                (struct span){member.data + 1, member.length - 2}))
            return true;
    return column && column->is_published;
}

/* Only another flattened row can have brought a name that is not reserved. */
static bool is_written(struct span members, struct span name)
{
    struct json_scan scan = {members, .depth_left = MAX_DEPTH};
    while (scan.rest.length && json_scan_next(&scan))
        if (span_equals(scan.name, name))
            return true;
    return false;
}

void flatten_add(struct buf *out, size_t row_start, const struct branch *parent,
                 struct span related)
{
    size_t flat_count = 0;
    size_t length = out->length - row_start - strlen("{");
    for (const struct branch *child = parent->first_child; child; child = child->next)
        flat_count += child->relation->is_flat;
    for (struct json_scan scan = json_scan_object(related, MAX_DEPTH); json_scan_next(&scan);)
        if (!is_reserved(parent, scan.name) &&
            (flat_count == 1 ||
             !is_written((struct span){out->data + row_start + 1, length}, scan.name)))
            json_add(out, scan.name, scan.value);
}
