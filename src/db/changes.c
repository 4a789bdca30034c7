#include "db/changes.h"

#include "base/clock.h"

#define TEXT_OF(number) #number
#define LIMIT_OF(number) " LIMIT " TEXT_OF(number)
#define LIMIT LIMIT_OF(CHANGES_BATCH)
#define SELECT "SELECT seq, entity, old_id, new_id FROM " CHANGES_TABLE

/* The row with this sequence number says that pruning has begun. */
#define PRUNED_MARK "-1"

struct reading {
    struct changes *changes;
    const struct entity *entities;
    size_t entity_count;
};

bool changes_are_out_of_reach(const struct db *db)
{
    return (db_fault(db) == DB_NO_TABLE || db_fault(db) == DB_DENIED) &&
           strstr(db_error(db), CHANGES_TABLE);
}

bool changes_try_rights(struct db *db)
{
    return db_run(db, "UPDATE " CHANGES_TABLE " SET done_at = changed_at WHERE FALSE") &&
           db_run(db, "DELETE FROM " CHANGES_TABLE " WHERE FALSE");
}

static struct db_value name_of(const struct entity *entity)
{
    return (struct db_value){DB_TEXT, .text = span_of(entity->config->name)};
}

bool changes_record(struct db *db, const struct entity *entity, int64_t id)
{
    struct db_value values[] = {name_of(entity), {DB_INTEGER, .integer = id}};
    return db_execute(
        db, &(struct db_statement){CHANGES_INSERT "?, NULL, ?)", values, .value_count = 2});
}

static void take_change(const struct span *cells, void *argument)
{
    struct reading *reading = argument;
    struct change *change = &reading->changes->rows[reading->changes->count];
    change->entity = SIZE_MAX;
    for (size_t i = 0; i < reading->entity_count; i++)
        if (span_equals(cells[1], span_of(reading->entities[i].config->name)))
            change->entity = reading->entities[i].index;
    for (size_t i = 0; i < 2; i++)
        if (!span_to_id(cells[2 + i], &change->ids[i]))
            change->ids[i] = -1;
    reading->changes->count += span_to_id(cells[0], &change->sequence);
}

static bool read_changes(struct db *db, const char *sql, const struct db_value *values,
                         size_t value_count, struct reading reading)
{
    reading.changes->count = 0;
    return db_execute(
        db, &(struct db_statement){sql, values, value_count, take_change, .argument = &reading});
}

bool changes_read_pending(struct db *db, struct entities *entities, struct changes *changes)
{
    struct db_value names[CONFIG_MAX_ENTITIES];
    struct buf sql = {0};
    buf_add(&sql, SPAN(SELECT " FORCE INDEX (by_state) WHERE done_at IS NULL AND entity IN ("));
    for (size_t i = 0; i < entities->count; i++) {
        names[i] = name_of(&entities->items[i]);
        buf_add(&sql, i + 1 < entities->count ? SPAN("?,") : SPAN("?)" LIMIT));
    }
    bool done = read_changes(db, buf_text(&sql), names, entities->count,
                             (struct reading){changes, entities->items, entities->count});
    buf_free(&sql);
    return done;
}

bool changes_read_kept(struct db *db, const struct entity *entity, int64_t after,
                       struct changes *changes)
{
    struct db_value values[] = {name_of(entity), {DB_INTEGER, .integer = after}};
    return read_changes(
        db, SELECT " FORCE INDEX (PRIMARY) WHERE entity = ? AND seq > ? ORDER BY seq" LIMIT, values,
        2, (struct reading){changes, entity, 1});
}

/* Runs `start` on these rows. It must force the primary key: a scan would block new rows. */
static bool run_on_rows(struct db *db, const char *start, const struct changes *changes)
{
    struct buf sql = {0};
    buf_printf(&sql, "%s WHERE seq IN (", start);
    for (size_t i = 0; i < changes->count; i++) {
        buf_add_integer(&sql, changes->rows[i].sequence);
        buf_add(&sql, i + 1 < changes->count ? SPAN(",") : SPAN(")"));
    }
    bool done = !changes->count || db_run(db, buf_text(&sql));
    buf_free(&sql);
    return done;
}

bool changes_mark_done(struct db *db, const struct changes *changes, uint64_t identity)
{
    struct buf start = {0};
    buf_printf(&start,
               "UPDATE " CHANGES_TABLE
               " FORCE INDEX (PRIMARY) SET done_at = UTC_TIMESTAMP(3), done_in = %" PRId64,
               (int64_t)identity);
    bool done = run_on_rows(db, buf_text(&start), changes);
    buf_free(&start);
    return done;
}

bool changes_went_elsewhere(struct db *db, const struct entity *entity, uint64_t identity,
                            int64_t age, bool *did)
{
    struct db_value values[] = {name_of(entity),
                                {DB_INTEGER, .integer = age * 1000},
                                {DB_INTEGER, .integer = (int64_t)identity}};
    struct changes changes;
    bool done =
        read_changes(db,
                     SELECT " FORCE INDEX (by_state) WHERE entity = ? AND done_at >= "
                            "UTC_TIMESTAMP(3) - INTERVAL ? MICROSECOND AND done_in <> ? LIMIT 1",
                     values, 3, (struct reading){&changes, entity, 1});
    *did = changes.count;
    return done;
}

size_t changes_ids(const struct changes *changes, size_t entity, int64_t *ids)
{
    size_t count = 0;
    for (const struct change *row = changes->rows; row < changes->rows + changes->count; row++)
        for (size_t i = 0; i < 2; i++)
            if (row->entity == entity && row->ids[i] >= 0)
                ids[count++] = row->ids[i];
    return count;
}

bool changes_prune(struct db *db, const struct entity *entity, int64_t age, size_t *removed)
{
    struct changes changes;
    struct db_value values[] = {name_of(entity), {DB_INTEGER, .integer = howmany(age, SECOND)}};
    if (!read_changes(db,
                      SELECT " FORCE INDEX (by_state) WHERE entity = ? AND done_at < "
                             "UTC_TIMESTAMP() - INTERVAL ? SECOND" LIMIT,
                      values, 2, (struct reading){&changes, entity, 1}))
        return false;
    *removed = changes.count;
    return !changes.count ||
           (db_run(db, "INSERT IGNORE INTO " CHANGES_TABLE
                       " (seq, entity, changed_at, done_at) VALUES (" PRUNED_MARK
                       ", '', UTC_TIMESTAMP(), UTC_TIMESTAMP())") &&
            run_on_rows(db, "DELETE " CHANGES_TABLE " FROM " CHANGES_TABLE " FORCE INDEX (PRIMARY)",
                        &changes));
}

bool changes_were_pruned(struct db *db, bool *is_pruned)
{
    int64_t count = 0;
    bool done = db_number(db, "SELECT COUNT(*) FROM " CHANGES_TABLE " WHERE seq = " PRUNED_MARK,
                          NULL, &count);
    *is_pruned = count > 0;
    return done;
}
