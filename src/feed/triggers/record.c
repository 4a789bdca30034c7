#include "feed/triggers/record.h"

#include "db/match.h"

#include <stdio.h>
#include <xxhash.h>

static const char signs[] = {[SIDE_BEFORE] = '-', [SIDE_AFTER] = '+'};
static const char *const rows[] = {[SIDE_BEFORE] = "OLD.", [SIDE_AFTER] = "NEW."};

struct tag {
    char text[sizeof " -01234567="];
};

static uint32_t hash_column(const struct column *column)
{
    return (uint32_t)XXH3_64bits_withSeed(column->name, strlen(column->name), column->kind);
}

static struct tag tag_value(const struct column *column, enum side side)
{
    struct tag tag;
    snprintf(tag.text, sizeof tag.text, " %c%08" PRIx32 "=", signs[side], hash_column(column));
    return tag;
}

/* The tag without its sign. */
static const char *bare(const struct tag *tag)
{
    return tag->text + strlen(" -");
}

/* The hash covers all that add_comparison goes by, since an ALTER may change that. */
static struct tag tag_watched(const struct table *table)
{
    uint64_t hash = 0;
    for (const struct column *column = table->columns;
         column < table->columns + table->column_count; column++) {
        uint32_t parts[] = {hash_column(column), column->is_timestamp, column->is_long,
                            column->collation != NULL};
        if (column->is_watched)
            hash += XXH3_64bits(parts, sizeof parts);
    }
    struct tag tag;
    snprintf(tag.text, sizeof tag.text, " =%08" PRIx32, (uint32_t)hash);
    return tag;
}

static bool is_needed(const struct entity *entity, const struct column *column)
{
    for (const struct entity *each = entity; each; each = each->next_list) {
        const struct table *table = each->table;
        for (size_t i = 0; table && i < table->by.count; i++)
            if (strcmp(table->by.columns[i]->name, column->name) == 0 && entity_fits_source(each))
                return true;
    }
    return false;
}

void record_add_tags(struct buf *out, const struct entity *entity)
{
    const struct table *table = entity->table;
    for (size_t i = 0; i < table->column_count; i++) {
        struct tag tag = tag_value(&table->columns[i], SIDE_BEFORE);
        if (is_needed(entity, &table->columns[i]))
            buf_printf(out, " %s", bare(&tag));
    }
}

bool record_covers(struct span text, const struct table *table)
{
    for (size_t i = 0; i < table->by.count; i++) {
        struct tag tag = tag_value(table->by.columns[i], SIDE_BEFORE);
        if (!span_has(text, span_of(bare(&tag))))
            return false;
    }
    return true;
}

/*
 * A value is cut to ID_MAX_BYTES + 1 bytes, since a value that long is no id anyway. The "+ 0"
 * keeps text out of the body if an ALTER makes the column text.
 */
static void add_value(struct buf *sql, const struct column *column, enum side side)
{
    buf_printf(sql, ", '%s', IFNULL(", tag_value(column, side).text);
    if (column->kind == COLUMN_INTEGER) {
        buf_printf(sql, "%s%s + 0", rows[side], column->sql_name);
    } else {
        buf_add(sql, SPAN("HEX(LEFT("));
        match_add_id_value(sql, rows[side], column);
        buf_printf(sql, ", %d))", ID_MAX_BYTES + 1);
    }
    buf_add(sql, SPAN(", 'null')"));
}

void record_add_row(struct buf *sql, const struct entity *entity, enum side side)
{
    const struct table *table = entity->table;
    if (entity->config->is_bare_table) /* which has no key, and so perhaps no value to record */
        buf_printf(sql, ", ' %c'", signs[side]);
    for (size_t i = 0; i < table->column_count; i++)
        if (is_needed(entity, &table->columns[i]))
            add_value(sql, &table->columns[i], side);
}

static void add_equality(struct buf *sql, const char *before, const struct column *column,
                         const char *after)
{
    buf_printf(sql, "%sOLD.%s%s <=> %sNEW.%s%s", before, column->sql_name, after, before,
               column->sql_name, after);
}

/*
 * Appends a condition that holds only if the column has kept its bytes. SQL's own equality is too
 * weak for text, for the two zeros of a DOUBLE, and for a TIMESTAMP in the hour that a change of
 * the clocks repeats. A cast turns a value above max_allowed_packet into NULL. Each mention of a
 * column costs every write, so the conditions are as short as they can be.
 */
static void add_comparison(struct buf *sql, const struct column *column)
{
    const char *name = column->sql_name;
    bool is_text = column->kind == COLUMN_TEXT || column->kind == COLUMN_JSON;
    if (is_text && column->is_long) {
        add_equality(sql, "ISNULL(", column, ")");
        buf_add(sql, SPAN(" AND "));
    }
    if (column->kind == COLUMN_TEXT && column->collation)
        buf_printf(sql, "OLD.%s <=> CAST(NEW.%s AS BINARY)", name, name);
    else if (is_text && column->is_long)
        buf_printf(sql, "IFNULL(CAST(OLD.%s AS BINARY) = CAST(NEW.%s AS BINARY), ISNULL(OLD.%s))",
                   name, name, name);
    else
        add_equality(sql, is_text ? "CAST(" : "", column, is_text ? " AS BINARY)" : "");
    if (column->kind == COLUMN_REAL || column->is_timestamp) {
        buf_add(sql, SPAN(" AND "));
        add_equality(sql, column->is_timestamp ? "UNIX_TIMESTAMP(" : "ATAN2(", column,
                     column->is_timestamp ? ")" : ", -1)");
    }
}

static bool is_unwatched(const struct column *column)
{
    return !column->is_watched && !column->expression;
}

void record_add_kept(struct buf *sql, const struct entity *entity)
{
    for (const struct entity *each = entity; each; each = each->next_list) {
        const struct table *table = each->table;
        bool has_unwatched = false;
        for (size_t i = 0; entity_fits_source(each) && i < table->column_count; i++)
            has_unwatched |= is_unwatched(&table->columns[i]);
        if (!has_unwatched || strstr(buf_text(sql), tag_watched(table).text))
            continue;
        const char *joint = "";
        buf_add(sql, SPAN(",\n      IF("));
        for (size_t i = 0; i < table->column_count; i++) {
            if (table->columns[i].is_watched) {
                buf_add(sql, span_of(joint));
                add_comparison(sql, &table->columns[i]);
                joint = " AND ";
            }
        }
        buf_printf(sql, "%s, '%s', '')", *joint ? "" : "TRUE", tag_watched(table).text);
    }
}

void record_add_shortcut(struct buf *sql, const struct entity *entity)
{
    size_t count = 0;
    for (size_t i = 0; i < entity->table->column_count; i++) {
        bool is_spare = false;
        for (const struct entity *each = entity; each; each = each->next_list)
            is_spare |= entity_fits_source(each) && is_unwatched(&each->table->columns[i]);
        if (is_spare) {
            buf_add(sql, count++ ? SPAN(" AND ") : SPAN(""));
            add_equality(sql, "", &entity->table->columns[i], "");
        }
    }
    if (3 * count > entity->table->column_count)
        buf_clear(sql);
}

void record_add_link(struct buf *sql, const struct table *child, const struct link_to_child *link,
                     bool is_deletion)
{
    enum rule rule = is_deletion ? link->on_delete : link->on_update;
    for (size_t i = 0; i < link->child_columns.count; i++) {
        struct column column = *table_column(child, link->child_columns.items[i]);
        struct buf parent_column = {0};
        column_quote(&parent_column, link->parent_columns.items[i]);
        column.sql_name = buf_text(&parent_column);
        add_value(sql, &column, SIDE_BEFORE);
        /* RULE_SET sets NULL or the default, which are the same unless the column has a default. */
        if (rule == RULE_SET && column.has_default)
            buf_add(sql, SPAN(", ' +'"));
        else if (rule == RULE_SET)
            buf_printf(sql, ", '%snull'", tag_value(&column, SIDE_AFTER).text);
        else if (!is_deletion)
            add_value(sql, &column, SIDE_AFTER);
        buf_free(&parent_column);
    }
}

struct record {
    struct change change;
    struct span body;
};

static struct span body_of(const struct change *change)
{
    return ((const struct record *)change)->body;
}

static enum value read_value(const struct change *change, enum side side,
                             UNUSED const struct table *table, const struct column *column,
                             struct buf *out)
{
    struct span body = body_of(change);
    struct tag tag = tag_value(column, side);
    const char *found = memmem(body.data, body.length, tag.text, strlen(tag.text));
    if (!found)
        return VALUE_UNKNOWN;
    span_take_front(&body, (size_t)(found - body.data) + strlen(tag.text));
    struct span value = span_cut(&body, ' ');
    if (span_equals(value, SPAN("null")))
        return VALUE_NULL;
    if (column->kind != COLUMN_INTEGER)
        return buf_add_from_hex(out, value) ? VALUE_KNOWN : VALUE_UNKNOWN;
    buf_add(out, value);
    return VALUE_KNOWN;
}

static bool keeps(const struct change *change, const struct table *table)
{
    struct span body = body_of(change);
    return span_has(body, SPAN(" =")) && span_has(body, span_of(tag_watched(table).text));
}

void record_invalidate(struct span body, const struct entity *entity, struct invalidations *out)
{
    body = body.data ? body : SPAN("");
    struct record record = {{{span_has(body, SPAN(" -")), span_has(body, SPAN(" +"))},
                             CAUSE_UNNAMED,
                             read_value,
                             keeps},
                            body};
    bool has_row = record.change.has_row[SIDE_BEFORE] || record.change.has_row[SIDE_AFTER];
    if (entity->table && span_take(&body, SPAN(" #")) && id_is_valid(entity->table, body)) {
        char *id = span_copy(body);
        change_invalidate_id(entity, id, out);
        free(id);
    } else if (has_row && !entity_is_query(entity)) {
        change_invalidate(&record.change, entity, out);
    } else {
        change_flush(entity, CAUSE_UNNAMED, out);
    }
}
