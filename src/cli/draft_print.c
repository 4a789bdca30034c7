#include "cli/draft_print.h"

#include "base/json.h"
#include "config/settings.h"

#include <ctype.h>

/* The bytes of `relations` after which no more are added. A line can have 65,536. */
#define RELATIONS_ROOM 60000

/* The file's reader takes these for mistyped spaces, unless they are in quotes. */
static bool has_odd_space(const char *text)
{
    return strstr(text, "\u00A0") || strstr(text, "\u200B") || strstr(text, "\u3000");
}

static bool is_plain(const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < 0x80 && !isalnum(*c) && !strchr("_-./:", *c))
            return false;
    return !has_odd_space(text);
}

void draft_print_setting(struct buf *out, const char *key, const char *value)
{
    if (value)
        buf_printf(out, is_plain(value) ? "%s = %s\n" : "%s = \"%s\"\n", key, value);
}

void draft_print_comment(struct buf *out, struct span lines)
{
    while (lines.length) {
        struct span line = span_cut(&lines, '\n');
        buf_printf(out, "#%.*s\n", SPAN_FORMAT(line));
    }
}

static void add_name(struct buf *list, bool is_first, const struct column *column)
{
    buf_printf(list, "%s%s", is_first ? "" : ", ",
               is_plain(column->name) ? column->name : column->sql_name);
}

static void add_names(struct buf *list, const struct parts *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        add_name(list, i == 0, parts->columns[i]);
}

/* Appends a setting that names columns, unless `list` is empty, and frees that. */
static void add_list(struct buf *out, const char *key, struct buf *list)
{
    const char *text = buf_text(list);
    if (*text)
        buf_printf(out, strpbrk(text, ";#") || has_odd_space(text) ? "%s = \"%s\"\n" : "%s = %s\n",
                   key, text);
    buf_free(list);
}

static void add_parts(struct buf *out, const char *key, const struct parts *parts)
{
    struct buf list = {0};
    add_names(&list, parts);
    add_list(out, key, &list);
}

static void add_columns(struct buf *out, const struct draft_table *own)
{
    struct buf list = {0};
    for (size_t i = 0; i < own->table->column_count; i++) {
        const struct column *column = &own->table->columns[i];
        if (own->omissions[i]) {
            buf_add(out, SPAN("# Left out: "));
            json_quote(out, span_of(column->name));
            buf_printf(out, ", which %s.\n", own->omissions[i]);
        } else {
            add_name(&list, !list.length, column);
        }
    }
    buf_add(out, SPAN("# Anyone who can reach the route can read these.\n"));
    add_list(out, "columns", &list);
}

static void add_relation(struct buf *out, const struct draft_relation *relation)
{
    if (strcmp(relation->field, relation->target->name) != 0)
        buf_printf(out, "%s: ", relation->field);
    buf_printf(out, "%s(", relation->target->name);
    add_names(out, &relation->columns);
    buf_add(out, SPAN(")"));
}

/* Each table that is commented out can be taken in alone, so no other's setting may need it. */
static void add_relations(struct buf *out, const struct draft_table *own)
{
    struct buf list = {0};
    struct buf notes = {0};
    for (size_t i = 0; i < own->relation_count; i++) {
        const struct draft_relation *relation = &own->relations[i];
        const struct draft_table *home = relation->target->home;
        bool is_there = home == own || !home->doubt;
        if (is_there && list.length < RELATIONS_ROOM) {
            buf_add(&list, list.length ? SPAN(", ") : SPAN(""));
            add_relation(&list, relation);
            continue;
        }
        if (is_there)
            buf_add(&notes, SPAN("# The line has no room for "));
        else
            buf_printf(&notes, "# Once %s is published, relations can have ", home->entity->name);
        add_relation(&notes, relation);
        buf_add(&notes, SPAN("\n"));
    }
    add_list(out, "relations", &list);
    buf_add(out, buf_span(&notes));
    buf_free(&notes);
}

static void add_entity(struct buf *out, const struct draft_table *own)
{
    draft_print_setting(out, "table", own->config.table);
    if (*own->engine.name)
        buf_printf(out,
                   "# %s has no transactions, so this table gets no triggers until it is InnoDB.\n",
                   own->engine.name);
    if (own->config.key.count)
        add_parts(out, "key", &own->table->key);
    add_columns(out, own);
    if (own->where.length)
        buf_printf(out,
                   "# This may hide the rows that are deleted or not published.\n#where = %.*s\n",
                   SPAN_FORMAT(buf_span(&own->where)));
    add_relations(out, own);
    buf_add(out,
            own->config.names == NAMES_CAMEL ? SPAN("#names = camel\n") : SPAN("names = column\n"));
    buf_add(out, SPAN("#writable = off\n"));
}

static void add_section(struct buf *out, const struct draft_section *section)
{
    buf_printf(out, "%s[%s %s]\n", out->length ? "\n" : "",
               section_names[SECTION_ENTITY + section->kind], section->name);
    if (section->kind == KIND_ENTITY) {
        add_entity(out, section->source);
    } else {
        draft_print_setting(out, "entity", section->source->entity->name);
        add_parts(out, "by", &section->id);
    }
}

void draft_print(struct buf *out, const struct draft *draft)
{
    for (const struct draft_table *own = draft->tables; own < draft->tables + draft->table_count;
         own++) {
        struct buf block = {0};
        for (size_t i = 0; i < draft->section_count; i++)
            if (draft->sections[i].home == own)
                add_section(&block, &draft->sections[i]);
        buf_add(out, SPAN("\n"));
        if (own->doubt) {
            buf_printf(out, "# %s To publish it, take\n# one # off each line below.\n", own->doubt);
            draft_print_comment(out, buf_span(&block));
        } else {
            buf_add(out, buf_span(&block));
        }
        buf_free(&block);
    }
}
