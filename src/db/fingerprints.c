#include "db/fingerprints.h"

#include <xxhash.h>

/*
 * Each query selects a table's name and some values. The list of table names is appended to it.
 * Every ALTER changes create_time, but that has whole seconds. Only the columns' definitions show a
 * second ALTER in the same second. Another version of the server may weigh text otherwise.
 */
enum part {
    PART_TABLES,
    PART_COLUMNS,
    PART_COUNT
};
#define GLOBAL_OFFSETS DB_ZONE_OFFSETS("@@global.time_zone")
static const char *const queries[PART_COUNT] = {
    "SELECT table_name, UNIX_TIMESTAMP(create_time), engine, @@global.time_zone, " GLOBAL_OFFSETS
    ", @@version, '', '' "
    "FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name IN (",
    "SELECT table_name, column_name, "
    "CONCAT_WS(' ', ordinal_position, column_type, collation_name, column_default IS NULL), "
    "column_key, extra, is_nullable, column_default, generation_expression "
    "FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name IN (",
};

struct reading {
    const struct entities *entities;
    struct fingerprints *fingerprints;
    enum part part;
    uint64_t names[CONFIG_MAX_ENTITIES]; /* a hash of each table's name, ignoring case */
    /* The latest rows, which have one name. A table's rows mostly come together. */
    uint64_t name;
    struct fingerprint sum;
};

/* The hashes are added up, because the rows come in no particular order. */
static void add_up(struct reading *reading)
{
    for (size_t i = 0, count = reading->entities->source_count; i < count; i++) {
        struct fingerprint *fingerprint = &reading->fingerprints->tables[i];
        if (reading->names[i] != reading->name)
            continue;
        fingerprint->hash += reading->sum.hash;
        fingerprint->created_at = MAX(fingerprint->created_at, reading->sum.created_at);
    }
    reading->sum = (struct fingerprint){0};
}

static void take_row(const struct span *cells, void *argument)
{
    struct reading *reading = argument;
    uint64_t hash = reading->part;
    for (size_t i = 0; i < 8; i++)
        hash = XXH3_64bits_withSeed(cells[i].data, cells[i].length, hash);
    uint64_t name = span_hash_caseless(cells[0]);
    if (name != reading->name)
        add_up(reading);
    reading->name = name;
    reading->sum.hash += hash;
    int64_t time = 0;
    if (reading->part == PART_TABLES && span_to_id(cells[1], &time))
        reading->sum.created_at = MAX(reading->sum.created_at, time);
}

bool fingerprints_read(struct db *db, const struct entities *entities,
                       struct fingerprints *fingerprints)
{
    struct db_value names[CONFIG_MAX_ENTITIES];
    struct reading reading = {entities, fingerprints, .part = PART_TABLES};
    for (size_t i = 0; i < entities->source_count; i++) {
        names[i] = (struct db_value){DB_TEXT, .text = span_of(entities->items[i].config->table)};
        reading.names[i] = span_hash_caseless(names[i].text);
    }
    *fingerprints = (struct fingerprints){0};
    bool done = true;
    for (; done && reading.part < PART_COUNT; reading.part++) {
        struct buf sql = {0};
        buf_add(&sql, span_of(queries[reading.part]));
        for (size_t i = 0; i < entities->source_count; i++)
            buf_add(&sql, i + 1 < entities->source_count ? SPAN("?,") : SPAN("?)"));
        /* Any isolation level would do. Using the polls' level saves switching it. */
        done =
            db_execute(db, &(struct db_statement){buf_text(&sql), names, entities->source_count,
                                                  take_row, &reading, .reads_uncommitted = true});
        buf_free(&sql);
    }
    add_up(&reading);
    return done;
}
