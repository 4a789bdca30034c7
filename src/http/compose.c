#include "http/compose.h"

#include "base/json.h"
#include "entity/relation.h"
#include "http/flatten.h"
#include "worker/responses.h"

struct rows compose_rows(const struct composition *whole, const struct part *part)
{
    return (struct rows){{buf_span(&whole->text).data + part->at, part->length},
                         .count = part->count};
}

static bool write_part(struct composition *whole, size_t depth, struct buf *out, size_t enough);

/* Appends a relation's fields to the level's open row, as write_part does. A label needs no
 * escapes. */
static bool write_relation(struct composition *whole, const struct level *level, struct buf *out,
                           size_t enough)
{
    const struct branch *child = level->child;
    const struct level *below = &whole->levels[child->depth];
    const struct part *part = &below->parts[below->written];
    const char *label = child->relation->label;
    if (child->relation->is_flat) {
        struct buf related = {0};
        write_part(whole, child->depth, &related, SIZE_MAX);
        flatten_add(out, level->row_start, child->parent, buf_span(&related));
        buf_free(&related);
        return true;
    }
    if (!below->is_open) {
        json_add(out, JSON_UNNAMED, SPAN("\""));
        buf_add(out, span_of(label));
        buf_add(out, SPAN("\":"));
    }
    if (!write_part(whole, child->depth, out, enough))
        return false;
    if (child->entity->config->total)
        buf_printf(out, ",\"%s" RELATION_TOTAL "\":%zu", label, part->total);
    if (part->has_more)
        buf_printf(out, ",\"%s" RELATION_MORE "\":true", label);
    return true;
}

/*
 * Appends the next part of a level as a value, with the parts of the levels below in its rows.
 * Returns false if it has stopped because `out` is `enough` long. The next call then goes on.
 */
static bool write_part(struct composition *whole, size_t depth, struct buf *out, size_t enough)
{
    struct level *level = &whole->levels[depth];
    const struct part *part = &level->parts[level->written];
    const struct branch *first_child = part->branch->first_child;
    bool is_array = config_has_pages(part->branch->entity->config);
    if (!level->is_open) {
        level->is_open = true;
        level->rest = compose_rows(whole, part);
        buf_add(out, is_array ? SPAN("[") : part->count ? SPAN("") : SPAN("null"));
    }
    if (out->length >= enough)
        return false;
    if (!first_child)
        buf_add(out, level->rest.text);
    while (first_child && (level->child || level->rest.count)) {
        if (!level->child) {
            struct span row = row_take(&level->rest);
            level->row_start = out->length;
            level->child = first_child;
            buf_add(out, (struct span){row.data, row.length - strlen("}")});
        }
        for (; level->child; level->child = level->child->next)
            if (!write_relation(whole, level, out, enough))
                return false;
        buf_add(out, level->rest.count ? SPAN("},") : SPAN("}"));
    }
    buf_add(out, is_array ? SPAN("]") : SPAN(""));
    level->is_open = false;
    level->written++;
    return true;
}

size_t compose_step(struct composition *whole)
{
    const struct level *root = whole->levels;
    struct buf *body = &whole->body;
    size_t before = body->length;
    if (!before) {
        buf_reserve(body, sizeof RESPONSES_DATA_HEAD + whole->text.length + whole->text.length / 4);
        buf_add(body, whole->is_batch ? SPAN(RESPONSES_DATA_HEAD "[") : SPAN(RESPONSES_DATA_HEAD));
    }
    if (write_part(whole, 0, body, before + TURN_BYTES) && whole->is_batch)
        buf_add(body, root->written < root->count ? SPAN(",") : SPAN("]"));
    return body->length - before;
}
