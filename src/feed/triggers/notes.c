#include "feed/triggers/notes.h"

#define OLD_HEADS CHANGES_TABLE " FORCE INDEX (PRIMARY)"
#define IS_OLD_HEAD " WHERE seq < -1"

const char notes_copy_old[] = "INSERT IGNORE INTO " HEADS_TABLE " (name, triggers_for)\n"
                              "  SELECT new_key, triggers_for FROM " OLD_HEADS IS_OLD_HEAD;

static void take_note(const struct span *cells, void *argument)
{
    struct note *note = argument;
    note->exists = true;
    note->triggers_for = cells[0].data ? schema_number(cells[0]) : NOTES_REMOVED;
    if (cells[1].data)
        buf_add(&note->tags, cells[1]);
}

bool notes_read(struct db *db, const char *entity, struct note *note)
{
    *note = (struct note){0};
    return db_execute(db,
                      &(struct db_statement){"SELECT triggers_for, tags FROM " HEADS_TABLE
                                             " WHERE name = ?",
                                             &(struct db_value){DB_BYTES, .text = span_of(entity)},
                                             1, take_note, .argument = note}) ||
           schema_is_out_of_reach(db);
}

void notes_list_parent_triggers(const struct note *note, struct texts *names)
{
    for (struct span rest = buf_span(&note->tags); rest.length;) {
        struct span word = span_cut(&rest, ' ');
        if (span_take(&(struct span){word.data, word.length}, SPAN("shopcache_")))
            texts_add(names, word);
    }
}

void notes_add_write(struct buf *sql, const char *entity, const char *triggers_for,
                     const char *tags, bool replaces)
{
    buf_printf(sql,
               "INSERT%s INTO " HEADS_TABLE " (name, triggers_for, tags) VALUES ('%s', %s, '%s')",
               replaces ? "" : " IGNORE", entity, triggers_for, tags);
    if (replaces)
        buf_printf(sql, "\n  ON DUPLICATE KEY UPDATE triggers_for = %s, tags = '%s'", triggers_for,
                   tags);
}

void notes_add_removal(struct buf *sql, int64_t format, const char *entity)
{
    buf_printf(sql, "UPDATE %s SET triggers_for = %d%s = '%s'",
               format < SCHEMA_FORMAT ? OLD_HEADS : HEADS_TABLE, NOTES_REMOVED,
               format < SCHEMA_FORMAT ? IS_OLD_HEAD " AND new_key" : " WHERE name", entity);
}

struct others {
    const struct entities *entities;
    struct texts *names;
};

static void take_other(const struct span *cells, void *argument)
{
    struct others *others = argument;
    if (!cells[0].data || schema_number(cells[1]) == NOTES_REMOVED)
        return;
    const struct entity *own = entities_find(others->entities, cells[0]);
    if (!own || entity_is_query(own))
        texts_add(others->names, cells[0]);
}

bool notes_list_others(struct db *db, int64_t format, const struct entities *entities,
                       struct texts *names)
{
    return db_query(db,
                    &(struct db_statement){
                        format == 2 ? "SELECT new_key, triggers_for FROM " OLD_HEADS IS_OLD_HEAD
                                    : "SELECT name, triggers_for FROM " HEADS_TABLE
                                      " WHERE " SCHEMA_IS_NOTE,
                        .on_row = take_other, .argument = &(struct others){entities, names}}) ||
           db_fault(db) == DB_NO_TABLE;
}
