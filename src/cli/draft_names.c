#include "cli/draft_names.h"

#include "cli/words.h"
#include "entity/relation.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

/* Truncates `words` to leave room for the suffix "_NUMBER", which is appended unless it is 1. */
static void fit(char name[static CONFIG_MAX_NAME + 1], const char *words, unsigned number)
{
    char suffix[16] = "";
    if (number > 1)
        snprintf(suffix, sizeof suffix, "_%u", number);
    size_t length = MIN(strlen(words), CONFIG_MAX_NAME - strlen(suffix));
    while (length > 1 && words[length - 1] == '_')
        length--;
    stpcpy(mempcpy(name, words, length), suffix);
}

/*
 * The noun for `own` as seen from `other`, without the leading words that they share: from
 * products, product_image is "image". The caller frees the result.
 */
static char *noun_of(const struct draft_table *own, const struct draft_table *other, bool is_plural)
{
    char *words = words_plain(own->entity->name);
    char *others = words_plain(other->entity->name);
    char *context = words_singular(others);
    struct span rest = span_of(*words ? words : "row");
    for (struct span shared = span_of(context); shared.length;) {
        struct span after = rest;
        if (!span_equals(span_cut(&after, '_'), span_cut(&shared, '_')) || !after.length ||
            isdigit((unsigned char)after.data[0]))
            break;
        rest = after;
    }
    char *noun = (is_plural ? words_plural : words_singular)(rest.data);
    free(context);
    free(others);
    free(words);
    return noun;
}

/* Turns brand_id or id_brand into "brand". So too brand_code, if it references `code`. */
static void drop_key_word(char *words, const char *referenced)
{
    static const char *const prefixes[] = {"fk_", "id_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(words, prefixes[i], 3) == 0)
            memmove(words, words + 3, strlen(words + 3) + 1);
    if (words_drop_ending(words, "_id") || words_drop_ending(words, "_fk") || !referenced)
        return;
    char *key = words_plain(referenced);
    const char *last = strrchr(key, '_');
    struct buf ending = {0};
    buf_printf(&ending, "_%s", last ? last + 1 : key);
    words_drop_ending(words, buf_text(&ending));
    buf_free(&ending);
    free(key);
}

/*
 * The parent's role for the child: "brand", "parent", "created_by". In a foreign key of several
 * columns, one that has the same name in both tables, such as tenant_id, says nothing about the
 * role and is skipped. The caller frees the result.
 */
static char *role_of(const struct draft_link *link)
{
    const struct parts *columns = &link->child.columns;
    for (size_t i = columns->count; i-- > 0;) {
        const char *referenced = link->parent.columns.columns[i]->name;
        bool is_same = strcasecmp(columns->columns[i]->name, referenced) == 0;
        char *role = words_plain(columns->columns[i]->name);
        size_t length = strlen(role);
        drop_key_word(role, referenced);
        if (link->child.table == link->parent.table && strcmp(role, "pid") == 0) {
            free(role);
            return span_copy(SPAN("parent"));
        }
        if (*role && (!is_same || (columns->count == 1 && strlen(role) < length)))
            return role;
        free(role);
    }
    return noun_of(link->parent.table, link->child.table, false);
}

static void add_id_words(struct buf *out, const struct parts *id)
{
    for (size_t i = 0; i < id->count; i++) {
        char *words = words_plain(id->columns[i]->name);
        drop_key_word(words, NULL);
        buf_printf(out, "_%s", *words ? words : "key");
        free(words);
    }
}

void draft_names_section(const struct draft *draft, struct draft_section *section,
                         const struct draft_link *link)
{
    struct buf by = {0};
    char *role = link ? role_of(link) : NULL;
    if (role)
        buf_printf(&by, "_%s", role);
    else
        add_id_words(&by, &section->id);
    /*
     * If the name is too long, shorten the entity's part first, down to half of the limit, because
     * the `by` part is what tells an entity's lists apart.
     */
    struct span entity = span_of(section->source->entity->name);
    size_t room = CONFIG_MAX_NAME - MIN(strlen("_by") + by.length, CONFIG_MAX_NAME / 2);
    entity.length = MIN(entity.length, room);
    entity.length -= entity.data[entity.length - 1] == '-';
    struct buf words = {0};
    buf_printf(&words, "%.*s_by%s", SPAN_FORMAT(entity), buf_text(&by));
    unsigned number = 1;
    do {
        fit(section->name, buf_text(&words), number++);
        for (char *c = section->name + entity.length; (c = strchr(c, '_'));)
            *c = '-';
    } while (!draft_is_free_name(draft, section->name));
    buf_free(&words);
    buf_free(&by);
    free(role);
}

/* Beside a relation `skus`, a row may also have `skusMore`. */
static bool clashes(const char *field, const char *other, bool is_relation)
{
    struct span longer = span_of(other);
    struct span own = span_of(field);
    return strcmp(field, other) == 0 ||
           (span_take_end(&longer, SPAN(RELATION_MORE)) && span_equals(longer, own)) ||
           (is_relation && span_take_end(&own, SPAN(RELATION_MORE)) &&
            span_equals(own, span_of(other)));
}

/* Omitted columns count too, since the user may publish them later. */
static bool is_free_field(const struct draft_table *own, const char *field)
{
    for (size_t i = 0; i < own->table->column_count; i++)
        if (clashes(field, own->table->columns[i].field, false))
            return false;
    for (size_t i = 0; i < own->relation_count; i++)
        if (clashes(field, own->relations[i].field, true))
            return false;
    return true;
}

/*
 * The first of `choices` that is unused, in the entity's `names` style. If all are taken, the last
 * one gets a number.
 */
static char *choose_field(const struct draft_table *own, const struct texts *choices)
{
    for (size_t i = 0;; i++) {
        size_t choice = MIN(i, choices->count - 1);
        char words[CONFIG_MAX_NAME + 1];
        fit(words, choices->items[choice], (unsigned)(i - choice + 1));
        struct column column;
        column_init(&column, words, "", "", &own->config);
        char *field = is_free_field(own, column.field) ? span_copy(span_of(column.field)) : NULL;
        column_free(&column);
        if (field)
            return field;
    }
}

static void add_joined(struct texts *choices, const char *first, const char *joint,
                       const char *second)
{
    struct buf words = {0};
    buf_printf(&words, "%s%s%s", first, joint, second);
    texts_add(choices, buf_span(&words));
    buf_free(&words);
}

/*
 * Lists the candidate names for a relation to a parent, best first. The role is already taken if it
 * is the column's whole name, such as `author` or `country`. The last resort is then a name such as
 * authorUser or countryRow.
 */
static void list_for_parent(struct texts *choices, const struct draft_link *link, const char *role,
                            bool is_list)
{
    char *noun = noun_of(link->parent.table, link->child.table, is_list);
    bool is_named = strstr(role, noun) || link->child.table == link->parent.table;
    if (!is_list)
        texts_add(choices, span_of(role));
    if (!link->has_rival && link->child.table != link->parent.table)
        texts_add(choices, span_of(noun));
    add_joined(choices, role, "_", is_named && !is_list ? "row" : noun);
    free(noun);
}

static void list_for_children(struct texts *choices, const struct draft_link *link,
                              const char *role, bool is_list)
{
    char *noun = noun_of(link->child.table, link->parent.table, is_list);
    bool is_own_parent = link->child.table == link->parent.table;
    if (is_own_parent && strncmp(role, "parent", strlen("parent")) == 0)
        texts_add(choices, is_list ? SPAN("children") : SPAN("child"));
    else if (!is_own_parent && !link->has_rival)
        texts_add(choices, span_of(noun));
    add_joined(choices, noun, strstr(role, "_by") ? "_" : "_by_", role);
    free(noun);
}

char *draft_names_field(const struct draft_link *link, bool is_to_parent, bool is_list)
{
    struct texts choices = {0};
    char *role = role_of(link);
    (is_to_parent ? list_for_parent : list_for_children)(&choices, link, role, is_list);
    char *field = choose_field(is_to_parent ? link->child.table : link->parent.table, &choices);
    texts_free(&choices);
    free(role);
    return field;
}
