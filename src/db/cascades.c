#include "db/cascades.h"

#include "binlog/bytes.h"
#include "db/binlog.h"
#include "db/foreign_keys.h"
#include "db/indexes.h"

static void add_name(struct buf *sql, const char *database, const char *table)
{
    column_quote(sql, database);
    buf_add(sql, SPAN("."));
    column_quote(sql, table);
}

static bool meet(struct obstacle *obstacle, enum obstacle_kind kind, const char *database,
                 const char *table)
{
    obstacle->kind = kind;
    add_name(&obstacle->name, database, table);
    return false;
}

static void take_column(const struct span *cells, void *columns)
{
    texts_add(columns, cells[0]);
}

/*
 * A missing table is no failure: with foreign_key_checks off, a parent may not exist. The DDL that
 * creates the parent will name it, so the subject is then found again.
 */
static bool list_columns(struct db *db, const char *database, const char *table,
                         struct texts *columns, struct obstacle *obstacle)
{
    struct buf sql = {0};
    buf_add(&sql, SPAN("SHOW COLUMNS FROM "));
    add_name(&sql, database, table);
    bool done = db_query(db, &(struct db_statement){buf_text(&sql), .on_row = take_column,
                                                    .argument = columns}) ||
                db_fault(db) == DB_NO_TABLE;
    buf_free(&sql);
    return db_fault(db) == DB_DENIED ? meet(obstacle, OBSTACLE_HIDDEN, database, table) : done;
}

/* Is any of `names` in the table's bitmap of watched columns? `columns` lists all its columns. */
static bool matters(const struct watched *table, const struct texts *columns,
                    const struct texts *names)
{
    struct span bitmap = {table->columns, sizeof table->columns};
    for (size_t i = 0; i < columns->count; i++)
        if (bytes_has_bit(bitmap, i) && texts_place(names, columns->items[i]))
            return true;
    return false;
}

/*
 * Adds the foreign key's parent table to the subject, if a deletion or an update there can cascade
 * into a watched change of subject->tables[child].
 */
static bool add_parent(struct db *db, struct subject *subject, size_t child,
                       const struct texts *child_columns, const struct foreign_key *key,
                       struct obstacle *obstacle)
{
    const struct watched *table = &subject->tables[child];
    const char *database = key->database ? key->database : table->database;
    bool sets_what_matters = matters(table, child_columns, &key->columns);
    struct watched parent = {.has_deletes = key->on_delete == RULE_CASCADE
                                                ? table->has_deletes
                                                : key->on_delete && sets_what_matters,
                             .has_updates = key->on_update && sets_what_matters};
    struct texts columns = {0};
    bool done = !parent.has_updates || list_columns(db, database, key->parent, &columns, obstacle);
    for (size_t i = 0; i < MIN(columns.count, SUBJECT_MAX_COLUMNS); i++)
        if (texts_place(&key->referenced, columns.items[i]))
            parent.columns[i / 8] = (char)(parent.columns[i / 8] | 1 << i % 8);
    parent.column_count = columns.count;
    if (parent.has_deletes || parent.has_updates)
        subject_add(subject, database, key->parent, &parent);
    texts_free(&columns);
    return done;
}

static bool keeps_own_rows(const char *options)
{
    static const char *const engines[] = {"InnoDB", "MyISAM", "Aria", "MEMORY", "RocksDB"};
    struct span rest = span_of(options);
    struct span engine = span_cut(&rest, ' ');
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        if (span_is_word(engine, engines[i]))
            return true;
    return false;
}

/*
 * Reads the table's definition. MySQL shows it only to a user who may see the whole table, so
 * success also means that list_columns will omit no column.
 */
static bool read_definition(struct db *db, const struct subject *subject, struct watched *table,
                            struct foreign_keys *keys, struct obstacle *obstacle)
{
    struct buf name = {0};
    add_name(&name, table->database, table->table);
    bool done = foreign_keys_read(db, buf_text(&name), keys) || db_fault(db) == DB_NO_TABLE;
    buf_free(&name);
    if (db_fault(db) == DB_DENIED)
        return meet(obstacle, OBSTACLE_HIDDEN, table->database, table->table);
    if (keys->options && !keeps_own_rows(keys->options))
        return meet(obstacle, OBSTACLE_ENGINE, table->database, table->table);
    table->is_versioned = keys->options && strstr(keys->options, " WITH SYSTEM VERSIONING");
    table->may_hide_columns = keys->may_hide_columns;
    bool is_filtered = false;
    return done &&
           (!strcmp(table->database, subject->tables[0].database) ||
            binlog_is_filtered(db, table->database, &is_filtered)) &&
           (!is_filtered || meet(obstacle, OBSTACLE_FILTERED, table->database, table->table));
}

static bool add_parents(struct db *db, struct subject *subject, size_t child,
                        struct obstacle *obstacle)
{
    struct watched *table = &subject->tables[child];
    struct foreign_keys keys;
    struct texts columns = {0};
    bool done =
        read_definition(db, subject, table, &keys, obstacle) &&
        (!keys.count || list_columns(db, table->database, table->table, &columns, obstacle));
    for (size_t i = 0; done && i < keys.count; i++)
        done = add_parent(db, subject, child, &columns, &keys.items[i], obstacle);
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
                   struct obstacle *obstacle)
{
    struct db_value name = {DB_TEXT, .text = span_of(entity->config->table)};
    *subject = (struct subject){0};
    *obstacle = (struct obstacle){0};
    bool done = db_execute(
        db,
        &(struct db_statement){"SELECT DATABASE(), IF(@@lower_case_table_names, LOWER(?), ?)",
                               (struct db_value[]){name, name}, 2, take_own, .argument = subject});
    for (size_t i = 0; done && i < subject->count; i++)
        done = add_parents(db, subject, i, obstacle);
    if (!done)
        subject_free(subject);
    return done;
}
