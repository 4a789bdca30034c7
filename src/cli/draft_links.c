#include "cli/draft_links.h"

#include "cli/draft_guess.h"
#include "cli/draft_names.h"

#include <strings.h>

struct linking {
    struct draft *draft;
    bool lacks_room;
};

/* False unless each column is published, and fit to be in an id. */
static bool find_columns(const struct draft_table *own, const struct texts *names,
                         struct parts *parts)
{
    if (names->count > COLUMNS_MAX_PARTS)
        return false;
    for (parts->count = 0; parts->count < names->count; parts->count++) {
        const struct column *column = table_column(own->table, names->items[parts->count]);
        if (!column || !column->is_exact || own->omissions[column - own->table->columns])
            return false;
        parts->columns[parts->count] = column;
    }
    return true;
}

/* The column's index in `parts`, or parts->count if it is not there. */
static size_t place_of(const struct parts *parts, const struct column *column)
{
    size_t place = 0;
    while (place < parts->count && parts->columns[place] != column)
        place++;
    return place;
}

/* The section whose id is these columns, in any order, or NULL. */
static const struct draft_section *find_section(const struct draft *draft, const struct parts *id)
{
    for (size_t i = 0; i < draft->section_count; i++) {
        const struct draft_section *section = &draft->sections[i];
        bool fits = section->id.count == id->count;
        for (size_t part = 0; fits && part < id->count; part++)
            fits = place_of(id, section->id.columns[part]) < id->count;
        if (fits)
            return section;
    }
    return NULL;
}

/* Returns the section that has the id of `wanted`, adding `wanted` if none has. NULL if full. */
static const struct draft_section *provide(struct linking *linking, struct draft_section wanted,
                                           const struct draft_link *link)
{
    struct draft *draft = linking->draft;
    const struct draft_section *found = find_section(draft, &wanted.id);
    if (found)
        return found;
    if (draft->section_count == CONFIG_MAX_SECTIONS) {
        linking->lacks_room = true;
        return NULL;
    }
    draft_names_section(draft, &wanted, link);
    draft->sections[draft->section_count] = wanted;
    return &draft->sections[draft->section_count++];
}

static void add_lookups(struct linking *linking, const struct draft_table *own)
{
    for (size_t i = 0; i < own->indexes.count; i++) {
        const struct index *index = &own->indexes.items[i];
        struct draft_section lookup = {.kind = KIND_LOOKUP, .source = own};
        if (!own->is_hidden && index->is_unique && find_columns(own, &index->columns, &lookup.id))
            provide(linking, lookup, NULL);
    }
}

static bool has_relation(const struct draft_table *own, const struct draft_relation *relation)
{
    for (size_t i = 0; i < own->relation_count; i++)
        if (own->relations[i].target == relation->target &&
            !memcmp(own->relations[i].columns.columns, relation->columns.columns,
                    sizeof relation->columns.columns))
            return true;
    return false;
}

/* Gives the table at one end of a foreign key a relation to the rows at the other end. */
static void relate(struct linking *linking, const struct draft_link *link, bool is_to_parent)
{
    const struct draft_end *from = is_to_parent ? &link->child : &link->parent;
    const struct draft_end *to = is_to_parent ? &link->parent : &link->child;
    struct draft_table *own = from->table;
    for (size_t i = 0; i < from->columns.count; i++)
        /* a ")" would end the relation's list of columns */
        if (strchr(from->columns.columns[i]->name, ')'))
            return;

    struct draft_section wanted = {
        .kind = indexes_find_unique(&to->table->indexes, to->names) ? KIND_LOOKUP : KIND_LIST,
        .source = to->table,
        .id = to->columns};
    struct draft_relation relation = {.target =
                                          provide(linking, wanted, is_to_parent ? NULL : link)};
    if (!relation.target)
        return;
    for (size_t i = 0; i < to->columns.count; i++)
        relation.columns.columns[relation.columns.count++] =
            from->columns.columns[place_of(&to->columns, relation.target->id.columns[i])];
    if (has_relation(own, &relation))
        return;
    relation.is_guessed = link->is_guessed;
    relation.field = draft_names_field(link, is_to_parent, relation.target->kind == KIND_LIST);
    own->relations =
        must_have(reallocarray(own->relations, own->relation_count + 1, sizeof relation));
    own->relations[own->relation_count++] = relation;
}

static struct draft_table *find_table(const struct linking *linking, const char *name)
{
    struct draft *draft = linking->draft;
    for (size_t i = 0; i < draft->table_count; i++)
        if (draft_is_same_table(draft, draft->tables[i].config.table, name))
            return &draft->tables[i];
    return NULL;
}

/* Does the table reference the parent of `key` by other columns too? */
static bool has_rival(const struct foreign_keys *keys, const struct foreign_key *key)
{
    for (const struct foreign_key *other = keys->items; other < keys->items + keys->count; other++)
        if (!other->database && strcmp(other->parent, key->parent) == 0)
            for (size_t i = 0; i < other->columns.count; i++)
                if (!texts_place(&key->columns, other->columns.items[i]))
                    return true;
    return false;
}

static void follow_keys(struct linking *linking, struct draft_table *child, bool is_to_parent)
{
    for (size_t i = 0; i < child->foreign_keys.count; i++) {
        const struct foreign_key *key = &child->foreign_keys.items[i];
        struct draft_table *parent = key->database ? NULL : find_table(linking, key->parent);
        struct draft_link link = {.child = {child, .names = &key->columns},
                                  .parent = {parent, .names = &key->referenced}};
        if (!parent || (is_to_parent ? parent->is_hidden : child->is_hidden && key != child->gate))
            continue;
        if (find_columns(child, &key->columns, &link.child.columns) &&
            find_columns(parent, &key->referenced, &link.parent.columns)) {
            link.has_rival = has_rival(&child->foreign_keys, key);
            link.is_guessed = draft_guess_is_guessed(key);
            relate(linking, &link, is_to_parent);
        }
    }
}

/*
 * Lookups come first, so that their `by` is in the index's order. Relations to parents come before
 * those to children, so that they have the first choice of names.
 */
bool draft_links_add(struct draft *draft)
{
    struct linking linking = {.draft = draft};
    for (size_t i = 0; i < draft->table_count; i++)
        add_lookups(&linking, &draft->tables[i]);
    for (size_t i = 0; i < draft->table_count; i++)
        follow_keys(&linking, &draft->tables[i], true);
    for (size_t i = 0; i < draft->table_count; i++)
        follow_keys(&linking, &draft->tables[i], false);
    return !linking.lacks_room;
}
