#include "db/primacy.h"

#include "base/clock.h"
#include "db/session.h"

#include <xxhash.h>

/* Columns of SHOW REPLICA STATUS. MariaDB's list of all sources has two more before them. */
#define SOURCE_FILE 5
#define SOURCE_OFFSET 6
#define IS_RECEIVING 10
#define SECONDS_BEHIND 32
#define SOURCE_ID 39
#define MYSQL_CHANNEL 55

/* While a first reading waits for a heartbeat, it looks this often, in ms. */
#define WAITING_PAUSE 50

struct reading {
    struct primacy *primacy;
    size_t offset;
    bool is_read_only;
    bool is_receiving;
    bool is_mutual; /* the server's source is also its replica */
    int64_t source;
    int64_t lag;           /* the largest lag behind any source */
    struct texts channels; /* the name of each source's connection */
    uint64_t progress[PRIMACY_MAX_SOURCES];
};

static void take_server(const struct span *cells, void *argument)
{
    struct reading *reading = argument;
    uint64_t server = session_hash_server(cells[0]);
    bool is_hidden = server == reading->primacy->server && reading->primacy->is_hidden &&
                     !reading->primacy->replica;
    *reading->primacy = (struct primacy){server, .is_hidden = is_hidden};
    reading->is_read_only = span_equals(cells[1], SPAN("1"));
}

static void add_progress(uint64_t *progress, struct span cell)
{
    *progress = XXH3_64bits_withSeed(cell.data, cell.length, *progress);
}

static void take_source(const struct span *cells, void *argument)
{
    struct reading *reading = argument;
    uint64_t seconds = 0;
    bool is_running =
        span_to_unsigned(cells[reading->offset + SECONDS_BEHIND], UINT32_MAX, &seconds);
    reading->lag = MAX(reading->lag, is_running ? (int64_t)seconds * SECOND : INT64_MAX);
    reading->primacy->has_source = true;
    if (reading->channels.count == PRIMACY_MAX_SOURCES) {
        reading->lag = INT64_MAX;
    } else {
        uint64_t *progress = &reading->progress[reading->channels.count];
        add_progress(progress, cells[reading->offset + SOURCE_FILE]);
        add_progress(progress, cells[reading->offset + SOURCE_OFFSET]);
        texts_add(&reading->channels, cells[reading->offset ? 0 : MYSQL_CHANNEL]);
    }
    reading->is_receiving |= span_equals(cells[reading->offset + IS_RECEIVING], SPAN("Yes")) &&
                             span_to_id(cells[reading->offset + SOURCE_ID], &reading->source);
}

/* Of two servers that replicate each other, the one that takes writes is the primary. */
static void take_replica(const struct span *cells, void *argument)
{
    struct reading *reading = argument;
    int64_t id = 0;
    reading->is_mutual |= span_to_id(cells[0], &id) && id == reading->source;
}

static void take_threads(const struct span *cells, void *argument)
{
    struct reading *reading = argument;
    reading->primacy->has_source = reading->is_receiving = !span_equals(cells[1], SPAN("0"));
}

static bool read_replication(struct db *db, struct reading *reading)
{
    bool is_mariadb = db_is_mariadb(db);
    bool says_replica = !is_mariadb && db_version(db) >= 80022;
    reading->offset = is_mariadb ? 2 : 0;
    bool done = db_ask(db,
                       is_mariadb     ? "SHOW ALL SLAVES STATUS"
                       : says_replica ? "SHOW REPLICA STATUS"
                                      : "SHOW SLAVE STATUS",
                       take_source, reading);
    reading->primacy->is_hidden = db_fault(db) == DB_DENIED;
    if (done && reading->is_receiving)
        done =
            db_ask(db, says_replica ? "SHOW REPLICAS" : "SHOW SLAVE HOSTS", take_replica, reading);
    return done || db_fault(db) == DB_DENIED;
}

/* The server counts lag in whole seconds, so a replica that keeps up often reports 1. */
static int64_t most_lag(const struct mysql_config *config)
{
    return MAX(config->max_lag, SECOND);
}

int64_t primacy_period(const struct mysql_config *config)
{
    return MIN(most_lag(config) / 5, SECOND);
}

struct heartbeats {
    uint64_t *progress;
    int64_t period;
};

/* Takes a name and a value, as from SHOW STATUS. */
static void take_heartbeats(const struct span *cells, void *argument)
{
    struct heartbeats *heartbeats = argument;
    char *value = span_copy(cells[1]);
    if (span_is_word(cells[0], "Slave_heartbeat_period"))
        heartbeats->period = (int64_t)(strtod(value, NULL) * (double)SECOND);
    else
        add_progress(heartbeats->progress, cells[1]);
    free(value);
}

static bool read_heartbeats(struct db *db, const char *channel, struct heartbeats *heartbeats)
{
    struct db_value name = {DB_TEXT, .text = span_of(channel)};
    if (db_is_mariadb(db))
        return db_execute(db,
                          &(struct db_statement){"SET default_master_connection = ?", &name,
                                                 .value_count = 1, .reads_uncommitted = true}) &&
               db_ask(db,
                      "SHOW STATUS WHERE variable_name IN "
                      "('Slave_heartbeat_period', 'Slave_received_heartbeats')",
                      take_heartbeats, heartbeats);
    return db_execute(
        db, &(struct db_statement){
                "SELECT 'Slave_heartbeat_period', CONCAT(heartbeat_interval) "
                "FROM performance_schema.replication_connection_configuration "
                "WHERE channel_name = ? UNION ALL "
                "SELECT '', CONCAT(count_received_heartbeats) "
                "FROM performance_schema.replication_connection_status WHERE channel_name = ?",
                (struct db_value[]){name, name}, 2, take_heartbeats, heartbeats,
                .reads_uncommitted = true});
}

/*
 * A replica whose link has gone silent reports no lag until replica_net_timeout, 60 s by default.
 * So a link counts as alive only while events or heartbeats are seen to arrive. Something that is
 * new in this reading arrived after the previous reading began.
 *
 * A silence has to show within max_lag, though the next reading is a period away, and may be late.
 * So the limit is two periods less. A heartbeat needs another two to be seen in time.
 */
static bool judge_replica(struct db *db, struct reading *reading, const struct primacy *before)
{
    struct primacy *found = reading->primacy;
    int64_t period = primacy_period(db_config(db));
    int64_t most_silence = most_lag(db_config(db)) - 2 * period;
    bool has_before = before->replica && before->server == found->server;
    bool is_current = !found->is_hidden && reading->lag <= most_lag(db_config(db));
    for (size_t i = 0; i < reading->channels.count; i++) {
        struct heartbeats heartbeats = {.progress = &reading->progress[i]};
        if (!read_heartbeats(db, reading->channels.items[i], &heartbeats) &&
            db_is_unreachable(db_fault(db)))
            return false;
        found->hides_heartbeats |= db_fault(db) != DB_FINE;
        found->lacks_heartbeats |=
            !heartbeats.period || heartbeats.period > most_silence - 2 * period;
        const struct reception *last = &before->receptions[i];
        bool is_known = has_before && last->progress && reading->lag != INT64_MAX;
        int64_t heard_at = !is_known                                ? SYNC_NEVER
                           : last->progress == reading->progress[i] ? last->heard_at
                                                                    : before->read_at;
        /* Starting or stopping a link may reset its counts, which is no sign of life. */
        found->receptions[i] =
            (struct reception){reading->lag == INT64_MAX ? 0 : reading->progress[i], heard_at};
        is_current &= found->read_at - heard_at <= most_silence;
    }
    found->replica = is_current ? REPLICA_CURRENT : REPLICA_BEHIND;
    return true;
}

/* `reading->primacy` starts as a copy of `before`. */
static bool read_once(struct db *db, enum feed_kind feed, struct reading *reading,
                      const struct primacy *before)
{
    struct primacy *found = reading->primacy;
    int64_t began = clock_steady();
    if (!db_ask(db, "SELECT " SESSION_SERVER ", " PRIMACY_IS_READ_ONLY, take_server, reading) ||
        !(found->is_hidden || read_replication(db, reading)))
        return false;
    found->read_at = began;
    /* MariaDB tells any user whether it replicates, though not from where. */
    if (found->is_hidden && db_is_mariadb(db) &&
        !db_ask(db, "SHOW GLOBAL STATUS LIKE 'Slaves_running'", take_threads, reading))
        return false;
    const struct mysql_config *config = db_config(db);
    bool may_be_replica =
        !config->is_primary && found->has_source && (reading->is_read_only || !reading->is_mutual);
    bool is_replica = may_be_replica && (reading->is_receiving || reading->is_read_only);
    /*
     * A replica that has stopped may have been promoted. But if it could be served as a replica, it
     * is treated as one until the configuration says that it is the primary.
     */
    int64_t logs_updates = 0;
    if (may_be_replica && feed == FEED_BINLOG &&
        !db_number(db, "SELECT @@log_bin AND @@log_slave_updates", NULL, &logs_updates))
        return false;
    if (logs_updates)
        return judge_replica(db, reading, before);
    if (is_replica || reading->is_read_only)
        found->bypass = is_replica ? BYPASS_REPLICA : BYPASS_READ_ONLY;
    return true;
}

bool primacy_read(struct db *db, enum feed_kind feed, struct primacy *primacy)
{
    struct primacy found = *primacy;
    int64_t deadline = clock_steady() + 2 * primacy_period(db_config(db));
    for (bool waits = true; waits;) {
        struct primacy before = found;
        struct reading reading = {.primacy = &found};
        bool done = read_once(db, feed, &reading, &before);
        texts_free(&reading.channels);
        if (!done)
            return false;
        bool is_first = !primacy->replica || primacy->server != found.server;
        waits = is_first && found.replica == REPLICA_BEHIND && !found.is_hidden &&
                !found.lacks_heartbeats && reading.lag <= most_lag(db_config(db)) &&
                clock_steady() < deadline;
        if (waits)
            clock_sleep(WAITING_PAUSE);
    }
    *primacy = found;
    return true;
}
