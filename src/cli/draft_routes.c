#include "cli/draft_routes.h"

#include "cli/draft_guess.h"

/* A table of the draft, or an ancestor of one. */
struct relative {
    const char *name;
    struct draft_table *own;  /* NULL if it is not in the draft */
    struct foreign_keys keys; /* borrowed from `own`; owned by this struct if `own` is NULL */
    /*
     * For each foreign key, the parent's index in the family. A key to another database gets this
     * table's own index.
     */
    size_t *parents;
    const struct relative
        *hider; /* the first table found to have a `where`, among this table and its ancestors */
    bool has_several_hiders;
};

struct family {
    struct relative *items;
    size_t count;
};

static size_t add_relative(struct family *family, struct relative relative)
{
    family->items = must_have(reallocarray(family->items, family->count + 1, sizeof relative));
    family->items[family->count] = relative;
    return family->count++;
}

static size_t find_or_add(struct family *family, const struct draft *draft, const char *name)
{
    for (size_t i = 0; i < family->count; i++)
        if (draft_is_same_table(draft, family->items[i].name, name))
            return i;
    return add_relative(family, (struct relative){.name = name});
}

/* A table that cannot be read, such as a parent that has been dropped, has no parents. */
static bool read_parents(struct family *family, const struct draft *draft, struct db *db,
                         size_t index)
{
    struct relative relative = family->items[index];
    struct buf quoted = {0};
    column_quote(&quoted, relative.name);
    bool done = relative.own || foreign_keys_read(db, buf_text(&quoted), &relative.keys) ||
                db_fault(db) == DB_NO_TABLE;
    buf_free(&quoted);
    relative.parents = NEW(size_t, relative.keys.count);
    for (size_t i = 0; i < relative.keys.count; i++)
        relative.parents[i] = relative.keys.items[i].database
                                  ? index
                                  : find_or_add(family, draft, relative.keys.items[i].parent);
    family->items[index] = relative;
    return done;
}

/*
 * A table with a `where` of its own says itself which rows are public, as a product does whatever
 * its brand's state. A guess does not overrule that.
 */
static bool may_hide(const struct relative *child, size_t key)
{
    return !child->own || !child->own->where.length ||
           !draft_guess_is_guessed(&child->keys.items[key]);
}

/*
 * Records `hider` in this table and all its descendants. It only matters whether a table has no
 * hider, one or several, so each table is updated at most twice, even in a cycle.
 */
static void hand_down(struct family *family, size_t index, const struct relative *hider)
{
    struct relative *relative = &family->items[index];
    if (relative->hider == hider || relative->has_several_hiders)
        return;
    relative->has_several_hiders = relative->hider;
    relative->hider = relative->hider ? relative->hider : hider;
    for (size_t child = 0; child < family->count; child++)
        for (size_t i = 0; i < family->items[child].keys.count; i++)
            if (family->items[child].parents[i] == index && may_hide(&family->items[child], i))
                hand_down(family, child, hider);
}

/*
 * A table is not hidden by its own `where`, even if it is its own ancestor. If two parents can hide
 * a row, a relation from either would show the rows that the other hides, so there is no gate.
 */
static void choose_gate(const struct family *family, const struct relative *relative)
{
    struct draft_table *own = relative->own;
    size_t gates = 0;
    own->is_hidden =
        relative->has_several_hiders || (relative->hider && relative->hider != relative);
    for (size_t i = 0; own->is_hidden && i < relative->keys.count; i++) {
        const struct relative *parent = &family->items[relative->parents[i]];
        if (parent != relative && parent->hider && may_hide(relative, i))
            own->gate = gates++ ? NULL : &relative->keys.items[i];
    }
}

bool draft_routes_close(struct draft *draft, struct db *db)
{
    struct family family = {0};
    bool done = true;
    for (struct draft_table *own = draft->tables; own < draft->tables + draft->table_count; own++)
        add_relative(&family, (struct relative){own->config.table, own, .keys = own->foreign_keys});
    for (size_t i = 0; done && i < family.count; i++)
        done = read_parents(&family, draft, db, i);
    for (size_t i = 0; done && i < family.count; i++)
        if (family.items[i].own && family.items[i].own->where.length)
            hand_down(&family, i, &family.items[i]);
    for (size_t i = 0; done && i < family.count; i++)
        if (family.items[i].own)
            choose_gate(&family, &family.items[i]);
    for (size_t i = 0; i < family.count; i++) {
        if (!family.items[i].own)
            foreign_keys_free(&family.items[i].keys);
        free(family.items[i].parents);
    }
    free(family.items);
    return done;
}
