#include "feed/triggers/probe.h"

#include "base/clock.h"
#include "entity/column.h"
#include "shm/counters.h"

#include <errmsg.h>
#include <mysqld_error.h>

#define TABLES_IN_A_TRIP 64

/* An open snapshot holds back InnoDB's purge, so it is kept for a busy table only this long. */
#define LONGEST_SNAPSHOT (10 * SECOND)

#define MARIADB_STATEMENT_TIMEOUT 1969
#define MYSQL_STATEMENT_TIMEOUT 3024

/* MySQL cannot be told not to wait for a lock, but its time limit ends the wait. */
#define SET_UP(limit)                                                                              \
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET wait_timeout = 30, " limit

#define TAKE_SNAPSHOT "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY; SAVEPOINT unlocked"

/* This keeps the snapshot. It fails if the snapshot has been lost. */
#define RELEASE_LOCKS "ROLLBACK TO unlocked"

/* Runs statements in one trip, and discards their rows. Returns the first error's code, or 0. */
static unsigned send(struct probe *probe, size_t session, const char *sql)
{
    MYSQL *mysql = probe->sessions[session].mysql;
    counter_add(COUNT_QUERIES, 1);
    for (int status = mysql_query(mysql, sql); !status; status = mysql_next_result(mysql)) {
        mysql_free_result(mysql_store_result(mysql));
        if (mysql_errno(mysql))
            break;
    }
    if (mysql_errno(mysql))
        failure(&probe->error, "%s", mysql_error(mysql));
    return mysql_errno(mysql);
}

void probe_close(struct probe *probe)
{
    for (size_t i = 0; i < COUNT_OF(probe->sessions); i++) {
        if (probe->sessions[i].mysql)
            mysql_close(probe->sessions[i].mysql);
        probe->sessions[i] = (struct session){0};
    }
}

bool probe_is_open(const struct probe *probe, uint64_t server)
{
    return probe->sessions[0].mysql && probe->sessions[0].server == server;
}

static bool connect_one(struct probe *probe, size_t i, const struct mysql_config *config,
                        uint64_t server)
{
    struct session *session = &probe->sessions[i];
    unsigned code = 0;
    if (!session_open(session, config, true, &code, &probe->error))
        return false;
    if (session->server != server)
        return failure(&probe->error, "MySQL's address has led to another server");
    if (mysql_set_server_option(session->mysql, MYSQL_OPTION_MULTI_STATEMENTS_ON))
        return failure(&probe->error, "%s", mysql_error(session->mysql));
    return !send(probe, i,
                 session->is_mariadb ? SET_UP("max_statement_time = 0.1")
                                     : SET_UP("max_execution_time = 30"));
}

bool probe_open(struct probe *probe, const struct mysql_config *config, uint64_t server)
{
    probe_close(probe);
    probe->current = 0;
    probe->taken_at = clock_steady();
    if (connect_one(probe, 0, config, server) && connect_one(probe, 1, config, server) &&
        !send(probe, 0, TAKE_SNAPSHOT))
        return true;
    probe_close(probe);
    return false;
}

void probe_send(struct probe *probe, const char *sql)
{
    send(probe, 0, sql);
}

/* A read stops at its first row, so each partition needs a read of its own. */
static void write_reads(struct buf *sql, const struct probe_target *targets, size_t count)
{
    const struct probe_target *end = targets + count;
    buf_add(sql, SPAN("SELECT 1"));
    for (const struct probe_target *target = targets; target < end; target++)
        if (target->sql_name && !target->partitions.count)
            buf_printf(sql, " + EXISTS (SELECT 1 FROM %s)", target->sql_name);
    for (const struct probe_target *target = targets; target < end; target++) {
        for (size_t i = 0; target->sql_name && i < target->partitions.count; i++) {
            buf_printf(sql, "; SELECT 1 FROM %s PARTITION (", target->sql_name);
            column_quote(sql, target->partitions.items[i]);
            buf_add(sql, SPAN(") LIMIT 1"));
        }
    }
    buf_add(sql, SPAN("; " RELEASE_LOCKS));
}

static enum probe_result judge(unsigned code)
{
    return !code ? PROBE_INTACT
           : code == ER_LOCK_WAIT_TIMEOUT || code == MARIADB_STATEMENT_TIMEOUT ||
                   code == MYSQL_STATEMENT_TIMEOUT
               ? PROBE_BUSY
               : PROBE_CHANGED;
}

/* Reads these targets in one trip. Returns false if the snapshot has been lost. */
static bool read_some(struct probe *probe, struct probe_target *targets, size_t count,
                      bool *are_intact)
{
    struct buf sql = {0};
    write_reads(&sql, targets, count);
    unsigned code = send(probe, probe->current, buf_text(&sql));
    buf_free(&sql);
    for (size_t i = 0; i < count; i++)
        targets[i].result = targets[i].sql_name ? judge(code) : PROBE_SKIPPED;
    *are_intact = !code;
    return !code || ((code < CR_MIN_ERROR || code > CR_MAX_ERROR) &&
                     !send(probe, probe->current, RELEASE_LOCKS));
}

/* An error does not name its table, so a trip that fails is tried again with half of the tables. */
static bool read_all(struct probe *probe, struct probe_target *targets, size_t count)
{
    for (size_t at = 0, width = TABLES_IN_A_TRIP; at < count;) {
        bool are_intact = false;
        width = MIN(width, count - at);
        if (!read_some(probe, targets + at, width, &are_intact))
            return false;
        if (!are_intact && width > 1) {
            width /= 2;
        } else {
            at += width;
            width = MIN(2 * width, TABLES_IN_A_TRIP);
        }
    }
    return true;
}

bool probe_run(struct probe *probe, struct probe_target *targets, size_t count, bool *has_moved_on)
{
    int64_t now = clock_steady();
    bool done = !send(probe, !probe->current, TAKE_SNAPSHOT) && read_all(probe, targets, count);
    bool has[PROBE_CHANGED + 1] = {0};
    for (size_t i = 0; done && i < count; i++)
        has[targets[i].result] = true;
    *has_moved_on =
        !has[PROBE_BUSY] || has[PROBE_CHANGED] || now - probe->taken_at > LONGEST_SNAPSHOT;
    if (done && *has_moved_on) {
        done = !send(probe, probe->current, "ROLLBACK");
        probe->current = !probe->current;
        probe->taken_at = now;
    }
    if (!done)
        probe_close(probe);
    return done;
}

static void take_partition(const struct span *cells, void *partitions)
{
    if (cells[0].data)
        texts_add(partitions, cells[0]);
}

bool probe_find_partitions(struct db *db, const char *table, struct probe_target *target)
{
    struct texts partitions = {0};
    bool done =
        db_execute(db, &(struct db_statement){"SELECT IFNULL(subpartition_name, partition_name) "
                                              "FROM information_schema.partitions "
                                              "WHERE table_schema = DATABASE() AND table_name = ?",
                                              &(struct db_value){DB_TEXT, .text = span_of(table)},
                                              1, take_partition, .argument = &partitions});
    texts_free(done ? &target->partitions : &partitions);
    if (done)
        target->partitions = partitions;
    return done;
}
