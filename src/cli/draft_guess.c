/*
 * A wrong guess would serve unrelated rows as related, while a missing relation is easy to add. So
 * every doubt here means no guess. Names are compared in snake case, and tables in the singular.
 */
#include "cli/draft_guess.h"

#include "cli/words.h"

/* Columns such as object_id hold the keys of several tables. */
static const char *const polymorphic[] = {"entity", "object", "ref", "target", "value"};

/* In these tables `pid` is the parent's id. Elsewhere it may be a product's or a process's. */
static const char *const trees[] = {"area", "category",   "department", "dept",
                                    "menu", "permission", "region"};

struct guessing {
    const struct draft *draft;
    struct texts nouns; /* for each table of the draft: wp_posts has wp_post */
    const struct draft_table *child;
    const struct column *column; /* the child's column whose parent is sought */
};

/* The tables that a column's name may mean. */
struct matches {
    const struct draft_table *last;
    size_t count;
};

static bool is_among(const char *word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(word, words[i]) == 0)
            return true;
    return false;
}

static const char *last_word(const char *words)
{
    const char *joint = strrchr(words, '_');
    return joint ? joint + 1 : words;
}

static const char *child_noun(const struct guessing *guessing)
{
    return guessing->nouns.items[guessing->child - guessing->draft->tables];
}

/* Prefixes such as oms_ and pms_, which differ only in the first letter, name one app's modules. */
static bool is_sibling_prefix(struct span prefix, struct span noun)
{
    return prefix.length == strlen("pms") && noun.length > prefix.length &&
           noun.data[prefix.length] == '_' && !memcmp(prefix.data + 1, noun.data + 1, 2);
}

/*
 * May the child's columns leave `prefix` out of a parent's name? tb_shop's may leave out tb, and
 * tb_shop itself. They may not leave out another table's name: the type_id of shop_review need not
 * be a shop_type.
 */
static bool is_implied(const struct guessing *guessing, struct span prefix)
{
    char *words = span_copy(prefix);
    char *singular = words_singular(words);
    struct span rest = span_of(child_noun(guessing));
    bool is_own_name = span_equals(rest, span_of(singular));
    bool is_shared = is_sibling_prefix(prefix, rest) ||
                     (span_take(&rest, prefix) && span_take(&rest, SPAN("_")));
    bool implied = is_own_name || (is_shared && !texts_place(&guessing->nouns, singular));
    free(singular);
    free(words);
    return implied;
}

static struct matches match_tables(const struct guessing *guessing, const char *stem)
{
    struct matches matches = {0};
    char *noun = words_singular(stem);
    for (size_t i = 0; i < guessing->nouns.count; i++) {
        /* A key cannot refer to itself, so the key voucher_id of seckill_voucher means voucher. */
        if (guessing->draft->tables[i].table->key.columns[0] == guessing->column)
            continue;
        struct span prefix = span_of(guessing->nouns.items[i]);
        if (span_take_end(&prefix, span_of(noun)) &&
            (!prefix.length || (span_take_end(&prefix, SPAN("_")) && is_implied(guessing, prefix))))
            matches = (struct matches){&guessing->draft->tables[i], matches.count + 1};
    }
    free(noun);
    return matches;
}

/* Does the table have a column with these words, in any style, other than its key? */
static bool has_column(const struct table *table, const char *stem, const char *ending)
{
    bool found = false;
    for (size_t i = 0; !found && i < table->column_count; i++) {
        char *words = words_snake(table->columns[i].name);
        found = words_drop_ending(words, ending) && strcmp(words, stem) == 0 &&
                &table->columns[i] != table->key.columns[0];
        free(words);
    }
    return found;
}

/* In wp_comments, comment_post is "post". Returns NULL if `words` has no such start. */
static const char *after_own_word(const struct guessing *guessing, const char *words)
{
    struct span rest = span_of(words);
    return span_take(&rest, span_of(last_word(child_noun(guessing)))) && span_take(&rest, SPAN("_"))
               ? rest.data
               : NULL;
}

/* The table that the child's column STEM_id refers to, or NULL. */
static const struct draft_table *find_by_stem(const struct guessing *guessing, const char *stem)
{
    const struct draft_table *child = guessing->child;
    if (is_among(stem, polymorphic, COUNT_OF(polymorphic)) ||
        has_column(child->table, stem, "_type"))
        return NULL;
    struct matches matches = match_tables(guessing, stem);
    if (strcmp(stem, "parent") == 0)
        return matches.count ? NULL : child; /* a table of parents would be a second meaning */

    /* A table whose key is comment_ID may start its other columns with comment_ too. */
    char *key = words_snake(child->table->key.columns[0]->name);
    if (!matches.count && after_own_word(guessing, key) && after_own_word(guessing, stem))
        matches = match_tables(guessing, after_own_word(guessing, stem));
    free(key);

    /* If `user` has a user_id beside its key, then other tables' user_id may hold either. */
    bool is_clear = matches.count == 1 && matches.last != child &&
                    !has_column(matches.last->table, stem, "_id");
    return is_clear ? matches.last : NULL;
}

static const struct draft_table *find_parent(const struct guessing *guessing)
{
    const struct draft_table *parent = NULL;
    char *words = words_snake(guessing->column->name);
    const char *rest = after_own_word(guessing, words);
    if (strcmp(words, "pid") == 0) {
        if (is_among(last_word(child_noun(guessing)), trees, COUNT_OF(trees)))
            parent = guessing->child;
    } else if (rest && strcmp(rest, "parent") == 0) { /* post_parent in wp_posts */
        parent = guessing->child;
    } else if (words_drop_ending(words, "_id")) {
        parent = find_by_stem(guessing, words);
    }
    free(words);
    return parent;
}

/* Integers may differ in width and sign, as they often do where no constraint forbids it. */
static bool can_refer(const struct column *column, const struct parts *key)
{
    const struct column *other = key->columns[0];
    return key->count == 1 && column != other && column->is_exact && column->kind == other->kind &&
           column->is_uuid == other->is_uuid && column->size == other->size &&
           !column->labels.count;
}

static bool is_declared(const struct foreign_keys *keys, const struct column *column)
{
    for (size_t i = 0; i < keys->count; i++)
        if (texts_place(&keys->items[i].columns, column->name))
            return true;
    return false;
}

static void add_key(struct foreign_keys *keys, const struct column *column,
                    const struct draft_table *parent)
{
    struct foreign_key key = {.parent = span_copy(span_of(parent->config.table))};
    texts_add(&key.columns, span_of(column->name));
    texts_add(&key.referenced, span_of(parent->table->key.columns[0]->name));
    keys->items = must_have(reallocarray(keys->items, keys->count + 1, sizeof key));
    keys->items[keys->count++] = key;
}

static void guess_table(struct guessing *guessing, struct draft_table *child)
{
    guessing->child = child;
    for (size_t i = 0; i < child->table->column_count; i++) {
        const struct column *column = &child->table->columns[i];
        if (column->is_numbered || is_declared(&child->foreign_keys, column))
            continue;
        guessing->column = column;
        const struct draft_table *parent = find_parent(guessing);
        if (parent && can_refer(column, &parent->table->key))
            add_key(&child->foreign_keys, column, parent);
    }
}

void draft_guess_keys(struct draft *draft)
{
    struct guessing guessing = {.draft = draft};
    for (size_t i = 0; i < draft->table_count; i++) {
        char *words = words_snake(draft->tables[i].config.table);
        char *noun = words_singular(words);
        texts_add(&guessing.nouns, span_of(noun));
        free(noun);
        free(words);
    }
    for (size_t i = 0; i < draft->table_count; i++)
        guess_table(&guessing, &draft->tables[i]);
    texts_free(&guessing.nouns);
}

bool draft_guess_is_guessed(const struct foreign_key *key)
{
    return !key->definition;
}
