#include "binlog/touch.h"

#include "binlog/unpack.h"

#define TABLE_ID_SIZE 6
#define MAX_MAPS 4096

/*
 * The flags of a rows event. LOGS_CASCADES exists only on MySQL, since 9.6. MySQL's events are
 * recognised by their extra data.
 */
#define ENDS_STATEMENT 0x01
#define LOGS_CASCADES 0x10

static void forget_maps(struct toucher *toucher)
{
    while (toucher->map_count)
        free(toucher->maps[--toucher->map_count].columns);
}

void touch_reset(struct toucher *toucher)
{
    forget_maps(toucher);
    transaction_free(&toucher->transaction);
    buf_clear(&toucher->unpacked);
}

void touch_free(struct toucher *toucher)
{
    touch_reset(toucher);
    free(toucher->maps);
    buf_free(&toucher->unpacked);
    buf_free(&toucher->id);
    buf_free(&toucher->scratch);
}

void touch_everything(struct toucher *toucher, enum cause cause)
{
    if (!toucher->transaction.cause)
        toucher->transaction.cause = cause;
}

void touch_source(struct toucher *toucher, size_t source, enum cause cause)
{
    struct transaction *transaction = &toucher->transaction;
    for (const struct entity *each = &toucher->entities->items[source]; each;
         each = each->next_list)
        transaction_give_up(transaction, transaction_part(transaction, each->index), cause);
}

void touch_statement(struct toucher *toucher, const struct statement *statement)
{
    if (statement->kind == STATEMENT_ANYTHING)
        touch_everything(toucher, CAUSE_STATEMENT);
    for (size_t source = 0; source < toucher->entities->source_count; source++) {
        struct subject *subject = &toucher->subjects[source];
        for (size_t i = 0; i < subject->count; i++) {
            if (statement_names(statement, &subject->tables[i])) {
                touch_source(toucher, source, CAUSE_SCHEMA);
                subject_free(subject);
                toucher->has_dropped_subject = true;
            }
        }
    }
}

static struct span take_name(struct bytes *body)
{
    struct span name = bytes_take(body, bytes_little(body, 1));
    bytes_take(body, 1);
    return name;
}

void touch_map(struct toucher *toucher, struct bytes body)
{
    struct map map = {.id = bytes_little(&body, TABLE_ID_SIZE)};
    bytes_take(&body, 2);
    struct span database = take_name(&body);
    map.hash = subject_hash(database, take_name(&body));
    if (body.is_short || toucher->map_count == MAX_MAPS)
        return; /* touch_rows will find no map, and record a gap */
    for (size_t source = 0; source < toucher->entities->source_count; source++)
        for (size_t i = 0; i < toucher->subjects[source].count; i++)
            map.is_watched |= toucher->subjects[source].tables[i].hash == map.hash;
    if (map.is_watched)
        rows_read_map(&map, body);
    toucher->maps = must_have(reallocarray(toucher->maps, toucher->map_count + 1, sizeof map));
    toucher->maps[toucher->map_count++] = map;
}

static bool add_id(struct toucher *toucher, const struct rows *rows, size_t image,
                   const struct table *table, struct touches *part)
{
    if (!rows_find_id(rows, image, table, &toucher->id, &toucher->scratch))
        return false;
    if (toucher->id.length)
        transaction_add_id(&toucher->transaction, part, buf_span(&toucher->id));
    return true;
}

/*
 * Adds the entity's ids for each row. A list that has no description is skipped. That is safe
 * because such a list is not cached, and gets its description only together with a gap.
 */
static void add_ids(struct toucher *toucher, struct rows rows, const struct entity *entity)
{
    const struct table *table = entity->table;
    if (!table)
        return;
    struct touches *part = transaction_part(&toucher->transaction, entity->index);
    bool is_known = true;
    while (is_known && !part->cause && rows_next(&rows))
        is_known = add_id(toucher, &rows, 0, table, part) &&
                   (rows.kind != ROWS_UPDATED || rows_keep_id(&rows, table) ||
                    add_id(toucher, &rows, 1, table, part));
    if (!is_known || rows.data.is_short)
        transaction_give_up(&toucher->transaction, part, CAUSE_ROW);
}

static bool may_cascade(struct rows rows, const struct watched *parent)
{
    if (parent->has_deletes &&
        (rows.kind == ROWS_DELETED || (rows.kind == ROWS_UPDATED && parent->is_versioned)))
        return true;
    if (rows.kind != ROWS_UPDATED || !parent->has_updates)
        return false;
    if (rows.map->count < parent->column_count ||
        (rows.map->count > parent->column_count && !parent->may_hide_columns))
        return true; /* the bitmap does not fit, as after an ALTER that was not logged */
    while (rows_next(&rows))
        if (rows_differ(&rows, (struct span){parent->columns, sizeof parent->columns}))
            return true;
    return rows.data.is_short;
}

/* Prepares to walk an event's rows. If they cannot be read, `data.is_short` is set. */
static struct rows open_rows(struct toucher *toucher, const struct map *map, struct rows_type type,
                             struct bytes body)
{
    struct rows rows = {map, type.kind, type.has_partial_json, .data = {SPAN(""), true},
                        .images = {toucher->images[0], toucher->images[1]}};
    if (type.has_extra_data)
        bytes_take(&body, bytes_little(&body, 2) - 2);
    if (bytes_packed(&body) != map->count || !map->columns)
        return rows;
    for (size_t i = 0; i < (type.kind == ROWS_UPDATED ? 2 : 1); i++)
        rows.present[i] = bytes_take(&body, howmany(map->count, 8));
    if (!type.is_compressed)
        rows.data = body;
    else if (unpack_event(&toucher->unpacked, body))
        rows.data = (struct bytes){buf_span(&toucher->unpacked), false};
    /* In a minimal image, a row inserted with only defaults takes no bytes: its id is unknown. */
    rows.data.is_short |= !rows.data.rest.length;
    return rows;
}

static void touch_watchers(struct toucher *toucher, struct rows rows, bool logs_cascades)
{
    for (size_t source = 0; source < toucher->entities->source_count; source++) {
        const struct subject *subject = &toucher->subjects[source];
        if (subject->count && subject->tables[0].hash == rows.map->hash)
            for (const struct entity *each = &toucher->entities->items[source]; each;
                 each = each->next_list)
                add_ids(toucher, rows, each);
        for (size_t i = 1; !logs_cascades && i < subject->count; i++)
            if (subject->tables[i].hash == rows.map->hash && may_cascade(rows, &subject->tables[i]))
                touch_source(toucher, source, CAUSE_CASCADE);
    }
}

void touch_rows(struct toucher *toucher, struct rows_type type, struct bytes body)
{
    uint64_t id = bytes_little(&body, TABLE_ID_SIZE);
    uint64_t flags = bytes_little(&body, 2);
    const struct map *map = NULL;
    for (size_t i = 0; i < toucher->map_count; i++)
        map = toucher->maps[i].id == id ? &toucher->maps[i] : map;
    if (!map)
        touch_everything(toucher, CAUSE_OTHER);
    else if (map->is_watched)
        touch_watchers(toucher, open_rows(toucher, map, type, body),
                       type.has_extra_data && flags & LOGS_CASCADES);
    if (flags & ENDS_STATEMENT)
        forget_maps(toucher);
}
