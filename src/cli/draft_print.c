#include "cli/draft_print.h"

#include "base/json.h"
#include "cli/draft_guess.h"
#include "config/settings.h"
#include "hmdp/config/dialect.h"

#include <ctype.h>

/* No relation is added once `relations` has this many bytes. A line can have 65,536. */
#define RELATIONS_ROOM 60000

/* The configuration parser refuses these characters as mistyped spaces, unless they are quoted. */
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

/* Appends a setting that names columns, unless `list` is empty. Frees `list`. */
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

static void add_guessed_relations(struct buf *out, const struct draft_table *own)
{
    struct buf list = {0};
    for (size_t i = 0; i < own->relation_count; i++)
        if (own->relations[i].is_guessed && list.length < RELATIONS_ROOM)
            buf_printf(&list, "%s%s", list.length ? ", " : "", own->relations[i].field);
    if (list.length)
        buf_printf(out, "# Check these relations, which are guessed from column names: %s.\n",
                   buf_text(&list));
    buf_free(&list);
}

static void add_relations(struct buf *out, const struct draft_table *own)
{
    struct buf list = {0};
    struct buf notes = {0};
    for (size_t i = 0; i < own->relation_count; i++) {
        const struct draft_relation *relation = &own->relations[i];
        if (list.length < RELATIONS_ROOM) {
            buf_add(&list, list.length ? SPAN(", ") : SPAN(""));
            add_relation(&list, relation);
            continue;
        }
        buf_add(&notes, SPAN("# The line has no room for "));
        add_relation(&notes, relation);
        buf_add(&notes, SPAN("\n"));
    }
    add_list(out, "relations", &list);
    buf_add(out, buf_span(&notes));
    buf_free(&notes);
}

static bool is_reached(const struct draft *draft, const struct draft_table *own)
{
    for (const struct draft_table *other = draft->tables;
         other < draft->tables + draft->table_count; other++)
        for (size_t i = 0; i < other->relation_count; i++)
            if (other->relations[i].target->source == own)
                return true;
    return false;
}

/* A guess can close a table's route without giving the table any relation that would show it. */
static void add_guessed_parents(struct buf *out, const struct draft *draft,
                                const struct draft_table *own)
{
    for (size_t i = 0; i < own->foreign_keys.count; i++) {
        const struct foreign_key *key = &own->foreign_keys.items[i];
        if (!draft_guess_is_guessed(key) ||
            draft_is_same_table(draft, key->parent, own->config.table))
            continue;
        buf_add(out, SPAN("# The parent "));
        json_quote(out, span_of(key->parent));
        buf_add(out, SPAN(" is guessed from the name "));
        json_quote(out, span_of(key->columns.items[0]));
        buf_add(out, SPAN(".\n"));
    }
}

static void add_access(struct buf *out, const struct draft *draft, const struct draft_table *own)
{
    buf_add(out, draft->is_public ? SPAN("# Anyone can read these columns.\nreaders = anyone\n")
                                  : SPAN("readers = token\n"));
    if (!own->is_hidden)
        return;
    add_guessed_parents(out, draft, own);
    buf_printf(out, "# A parent's where hides these rows too, so %s.\nroute = off\n",
               is_reached(draft, own)
                   ? "they are read only through that parent, with ?include="
                   : "they have no URL. No relation leads here either,\n# because none would "
                     "leave out the rows of every hidden parent");
}

static void add_entity(struct buf *out, const struct draft *draft, const struct draft_table *own)
{
    draft_print_setting(out, "table", own->config.table);
    if (own->config.dialect != dialect_by_name(own->entity->name))
        draft_print_setting(out, "dialect",
                            config_is_standard(&own->config) ? "standard" : "hm-dianping");
    if (*own->engine.name)
        buf_printf(out,
                   "# %s has no transactions, so this table gets no triggers until it is InnoDB.\n",
                   own->engine.name);
    if (own->config.key.count)
        add_parts(out, "key", &own->table->key);
    add_columns(out, own);
    add_access(out, draft, own);
    if (own->where.length) {
        struct buf where = {0};
        buf_add(out,
                SPAN("# A guess from the columns' names at which rows are published. Check it.\n"));
        buf_add(&where, buf_span(&own->where));
        add_list(out, "where", &where);
    }
    add_guessed_relations(out, own);
    add_relations(out, own);
    buf_add(out,
            own->config.names == NAMES_CAMEL ? SPAN("#names = camel\n") : SPAN("names = column\n"));
    buf_add(out, SPAN("#writable = off\n"));
}

static void add_section(struct buf *out, const struct draft *draft,
                        const struct draft_section *section)
{
    buf_printf(out, "\n[%s %s]\n", section_names[SECTION_ENTITY + section->kind], section->name);
    if (section->kind == KIND_ENTITY) {
        add_entity(out, draft, section->source);
    } else {
        draft_print_setting(out, "entity", section->source->entity->name);
        add_parts(out, "by", &section->id);
    }
}

void draft_print(struct buf *out, const struct draft *draft)
{
    for (size_t table = 0; table < draft->table_count; table++)
        for (size_t i = 0; i < draft->section_count; i++)
            if (draft->sections[i].source == &draft->tables[table])
                add_section(out, draft, &draft->sections[i]);
}
