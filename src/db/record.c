#include "db/record.h"

#include "db/match.h"

#include <stdio.h>
#include <xxhash.h>

enum {
    OLD_ID,
    NEW_ID,
    OLD_KEY,
    NEW_KEY,
    KEYED_BY
};

struct tag {
    char text[sizeof " 01234567="];
};

static struct tag tag_of(const struct column *column)
{
    struct tag tag;
    snprintf(tag.text, sizeof tag.text, " %08" PRIx32 "=",
             (uint32_t)XXH3_64bits_withSeed(column->name, strlen(column->name), column->kind));
    return tag;
}

static size_t tagged_count(const struct table *table)
{
    return table_is_numbered(table) ? 0 : table->id.count;
}

static bool is_needed(const struct entity *entity, const struct column *column)
{
    for (const struct entity *each = entity; each; each = each->next_list) {
        const struct table *table = each->table;
        for (size_t i = 0; table && i < tagged_count(table); i++)
            if (strcmp(table->id.columns[i]->name, column->name) == 0 && entity_fits_source(each))
                return true;
    }
    return false;
}

void record_add_tags(struct buf *out, const struct entity *entity)
{
    const struct table *table = entity->table;
    for (size_t i = 0; i < table->column_count; i++)
        if (is_needed(entity, &table->columns[i]))
            buf_printf(out, "%s", tag_of(&table->columns[i]).text);
}

/* A value is cut to ID_MAX_BYTES + 1 bytes, since a value that long is no id anyway. */
bool record_add_keys(struct buf *sql, const struct entity *entity, const char *row)
{
    const struct table *table = entity->table;
    size_t count = 0;
    for (const struct column *column = table->columns;
         column < table->columns + table->column_count; column++) {
        if (!is_needed(entity, column))
            continue;
        buf_printf(sql, "%s'%s', IFNULL(HEX(LEFT(", count++ ? ", " : "CONCAT(",
                   tag_of(column).text);
        match_add_id_value(sql, row, column);
        buf_printf(sql, ", %d)), '-')", ID_MAX_BYTES + 1);
    }
    buf_add(sql, count ? SPAN(")") : SPAN(""));
    return count;
}

bool record_covers(struct span text, const struct table *table)
{
    for (size_t i = 0; i < tagged_count(table); i++)
        if (!span_has(text, span_of(tag_of(table->id.columns[i]).text)))
            return false;
    return true;
}

int64_t record_keyed_by(const struct entity *entity)
{
    return (int64_t)(entity->space >> 1);
}

/* A row whose values make no id, such as a NULL, is in no entry. */
static void add_id(const struct table *table, const struct span *values, struct texts *ids)
{
    struct buf id = {0};
    struct error error;
    if (id_from_values(&id, table, values, &error) == ID_MADE)
        texts_add(ids, buf_span(&id));
    buf_free(&id);
}

static bool read_keys(const struct table *table, struct span keys, struct texts *ids)
{
    if (!record_covers(keys, table))
        return false;
    struct buf bytes = {0};
    struct span values[COLUMNS_MAX_PARTS];
    buf_reserve(&bytes, 2 * keys.length); /* so that `values` can point into it */
    for (size_t i = 0; i < table->id.count; i++) {
        struct tag tag = tag_of(table->id.columns[i]);
        const char *hex = (const char *)memmem(keys.data, keys.length, tag.text, strlen(tag.text)) +
                          strlen(tag.text);
        struct span rest = {hex, (size_t)(keys.data + keys.length - hex)};
        size_t start = bytes.length;
        values[i] = buf_add_from_hex(&bytes, span_cut(&rest, ' '))
                        ? (struct span){bytes.data + start, bytes.length - start}
                        : (struct span){0};
    }
    add_id(table, values, ids);
    buf_free(&bytes);
    return true;
}

/*
 * Reads a record that a write or a purge made for one entity or list. A record for a list's source
 * is a gap for the list, because a purged row may be in any list. Other entities' records are
 * ignored.
 */
static bool read_keyed(const struct entity *entity, const struct span *cells, struct texts *ids)
{
    int64_t keyed_by = 0;
    if (!span_to_id(cells[KEYED_BY], &keyed_by) || keyed_by != record_keyed_by(entity))
        return keyed_by != record_keyed_by(entity->source);
    if (cells[NEW_KEY].data && id_is_valid(entity->table, cells[NEW_KEY]))
        texts_add(ids, cells[NEW_KEY]);
    return cells[NEW_KEY].data;
}

bool record_read(const struct entity *entity, const struct span *cells, struct texts *ids)
{
    const struct table *table = entity->table;
    if (cells[KEYED_BY].data)
        return read_keyed(entity, cells, ids);
    if (!tagged_count(table)) {
        add_id(table, &cells[OLD_ID], ids);
        add_id(table, &cells[NEW_ID], ids);
        return true;
    }
    return (cells[OLD_KEY].data || cells[NEW_KEY].data) &&
           (!cells[OLD_KEY].data || read_keys(table, cells[OLD_KEY], ids)) &&
           (!cells[NEW_KEY].data || read_keys(table, cells[NEW_KEY], ids));
}
