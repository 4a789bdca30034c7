#include "db/primacy.h"

#include "base/clock.h"
#include "db/session.h"

/* Columns of SHOW REPLICA STATUS. MariaDB's list of all sources has two more before them. */
#define IS_RECEIVING 10
#define SECONDS_BEHIND 32
#define SOURCE_ID 39

struct reading {
    struct primacy *primacy;
    size_t offset;
    bool is_read_only;
    bool is_receiving;
    bool is_mutual; /* the server's source is also its replica */
    int64_t source;
    int64_t lag; /* the largest lag behind any source */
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

static void take_source(const struct span *cells, void *argument)
{
    struct reading *reading = argument;
    uint64_t seconds = 0;
    bool is_running =
        span_to_unsigned(cells[reading->offset + SECONDS_BEHIND], UINT32_MAX, &seconds);
    reading->lag = MAX(reading->lag, is_running ? (int64_t)seconds * SECOND : INT64_MAX);
    reading->primacy->has_source = true;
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

bool primacy_read(struct db *db, enum feed_kind feed, struct primacy *primacy)
{
    struct primacy found = *primacy;
    struct reading reading = {.primacy = &found};
    if (!db_ask(db, "SELECT " SESSION_SERVER ", " PRIMACY_IS_READ_ONLY, take_server, &reading) ||
        !(found.is_hidden || read_replication(db, &reading)))
        return false;
    /* MariaDB tells any user whether it replicates, though not from where. */
    if (found.is_hidden && db_is_mariadb(db) &&
        !db_ask(db, "SHOW GLOBAL STATUS LIKE 'Slaves_running'", take_threads, &reading))
        return false;
    const struct mysql_config *config = db_config(db);
    bool may_be_replica =
        !config->is_primary && found.has_source && (reading.is_read_only || !reading.is_mutual);
    bool is_replica = may_be_replica && (reading.is_receiving || reading.is_read_only);
    /*
     * A replica that has stopped may have been promoted. But if it could be served as a replica, it
     * is treated as one until the configuration says that it is the primary.
     */
    int64_t logs_updates = 0;
    if (may_be_replica && feed == FEED_BINLOG &&
        !db_number(db, "SELECT @@log_bin AND @@log_slave_updates", NULL, &logs_updates))
        return false;
    /* The server counts lag in whole seconds, so a replica that keeps up often reports 1. */
    if (logs_updates)
        found.replica = found.is_hidden || reading.lag > MAX(config->max_lag, SECOND)
                            ? REPLICA_BEHIND
                            : REPLICA_CURRENT;
    else if (is_replica || reading.is_read_only)
        found.bypass = is_replica ? BYPASS_REPLICA : BYPASS_READ_ONLY;
    *primacy = found;
    return true;
}
