#include "feed/cascades.h"

#include <stdio.h>

struct search {
    struct db *db;
    const struct table *own;
    struct subject *subject;
    struct buf *hidden;
};

static void add_name(struct buf *sql, const char *database, const char *table)
{
    column_quote(sql, database);
    buf_add(sql, SPAN("."));
    column_quote(sql, table);
}

/*
 * Judges a look at a table. A missing table is no failure: with foreign_key_checks off, a parent
 * may not exist yet.
 */
static bool judge(const struct search *search, bool done, const char *database, const char *table)
{
    if (db_fault(search->db) != DB_DENIED)
        return done || db_fault(search->db) == DB_NO_TABLE;
    add_name(search->hidden, database, table);
    return false;
}

static void take_column(const struct span *cells, void *columns)
{
    texts_add(columns, cells[0]);
}

static bool list_columns(const struct search *search, const char *database, const char *table,
                         struct texts *columns)
{
    struct buf sql = {0};
    buf_add(&sql, SPAN("SHOW COLUMNS FROM "));
    add_name(&sql, database, table);
    bool done = db_query(search->db, &(struct db_statement){buf_text(&sql), .on_row = take_column,
                                                            .argument = columns});
    buf_free(&sql);
    return judge(search, done, database, table);
}

/* Is any of `names` in the table's bitmap of watched columns? `columns` lists all its columns. */
static bool matters(const struct watched *table, const struct texts *columns,
                    const struct texts *names)
{
    for (size_t i = 0; i < MIN(columns->count, SUBJECT_MAX_COLUMNS); i++)
        if (isset(table->columns, i) && texts_place(names, columns->items[i]))
            return true;
    return false;
}

/* Links those columns of a foreign key of the entity's own table whose values have one spelling. */
static struct link_to_child make_link(const struct table *own, const struct foreign_key *key,
                                      const struct texts *parent_columns)
{
    struct link_to_child link = {.on_delete = key->on_delete, .on_update = key->on_update};
    for (size_t i = 0; i < MIN(key->columns.count, COLUMNS_MAX_PARTS); i++) {
        const struct column *column = table_column(own, key->columns.items[i]);
        size_t place = texts_place(parent_columns, key->referenced.items[i]);
        if (!column || !place ||
            !(column->kind == COLUMN_INTEGER || column->kind == COLUMN_BINARY || column->is_uuid))
            continue;
        link.parent_places[link.child_columns.count] = place - 1;
        texts_add(&link.child_columns, span_of(column->name));
        texts_add(&link.parent_columns, span_of(parent_columns->items[place - 1]));
    }
    return link;
}

/*
 * Adds the foreign key's parent table to the subject, if a deletion or an update there can cascade
 * into a watched change of subject->tables[child].
 */
static bool add_parent(const struct search *search, size_t child, const struct texts *child_columns,
                       const struct foreign_key *key)
{
    const struct watched *table = &search->subject->tables[child];
    const char *database = key->database ? key->database : table->database;
    bool sets_what_matters = matters(table, child_columns, &key->columns);
    struct watched parent = {.has_deletes = key->on_delete == RULE_CASCADE
                                                ? table->has_deletes
                                                : key->on_delete && sets_what_matters,
                             .has_updates = key->on_update && sets_what_matters};
    struct texts columns = {0};
    if (!parent.has_deletes && !parent.has_updates)
        return true;
    bool done = list_columns(search, database, key->parent, &columns);
    for (size_t i = 0; parent.has_updates && i < MIN(columns.count, SUBJECT_MAX_COLUMNS); i++) {
        if (texts_place(&key->referenced, columns.items[i])) {
            parent.columns[i / 8] = (char)(parent.columns[i / 8] | 1 << i % 8);
            texts_add(&parent.column_names, span_of(columns.items[i]));
        }
    }
    parent.column_count = columns.count;
    if (!child)
        parent.link = make_link(search->own, key, &columns);
    subject_add(search->subject, database, key->parent, &parent);
    texts_free(&columns);
    return done;
}

/*
 * Reads the table's definition. MySQL shows it only to a user who may see the whole table, so
 * success also means that list_columns will omit no column.
 */
static bool read_definition(const struct search *search, struct watched *table,
                            struct foreign_keys *keys)
{
    struct buf name = {0};
    add_name(&name, table->database, table->table);
    bool done = foreign_keys_read(search->db, buf_text(&name), keys);
    buf_free(&name);
    const char *options = keys->options ? keys->options : "";
    snprintf(table->engine, sizeof table->engine, "%.*s", (int)strcspn(options, " "), options);
    table->is_versioned = strstr(options, " WITH SYSTEM VERSIONING");
    table->may_hide_columns = keys->may_hide_columns;
    return judge(search, done, table->database, table->table);
}

static bool add_parents(const struct search *search, size_t child)
{
    struct watched *table = &search->subject->tables[child];
    struct foreign_keys keys;
    struct texts columns = {0};
    bool done = read_definition(search, table, &keys) &&
                (!keys.count || list_columns(search, table->database, table->table, &columns));
    for (size_t i = 0; done && i < keys.count; i++)
        done = add_parent(search, child, &columns, &keys.items[i]);
    foreign_keys_free(&keys);
    texts_free(&columns);
    return done;
}

static void take_own(const struct span *cells, void *subject)
{
    struct watched own = {.has_deletes = true, .has_updates = true};
    char *database = span_copy(cells[0]);
    char *table = span_copy(cells[1]);
    memset(own.columns, 0xFF, sizeof own.columns);
    subject_add(subject, database, table, &own);
    free(database);
    free(table);
}

bool cascades_find(struct db *db, const struct entity *entity, struct subject *subject,
                   struct buf *hidden)
{
    struct db_value name = {DB_TEXT, .text = span_of(entity->config->table)};
    struct search search = {db, entity->table, subject, hidden};
    *subject = (struct subject){0};
    bool done = db_execute(
        db,
        &(struct db_statement){"SELECT DATABASE(), IF(@@lower_case_table_names, LOWER(?), ?)",
                               (struct db_value[]){name, name}, 2, take_own, .argument = subject});
    for (size_t i = 0; done && i < subject->count; i++)
        done = add_parents(&search, i);
    if (!done)
        subject_free(subject);
    return done;
}
