#include "feed/triggers/probe.h"

#include "base/clock.h"
#include "feed/triggers/schema.h"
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

#define READ_COUNTERS                                                                              \
    "SHOW GLOBAL STATUS WHERE Variable_name IN ('Com_truncate', 'Com_alter_table')"

#define NEXT_SEQUENCE                                                                              \
    "IFNULL(auto_increment, 0) FROM information_schema.tables "                                    \
    "WHERE table_schema = DATABASE() AND table_name = '" CHANGES_TABLE "'"

/* A statement is counted just before it asks for its lock, so the first probe may be too early. */
#define DOUBTING_PROBES 2

typedef void pair_handler(struct span first, struct span second, void *argument);

/*
 * Runs statements in one trip, and gives their rows of two columns to `on_pair`, which may be NULL
 * if there are none. Returns the first error's code, or 0.
 */
static unsigned ask(struct probe *probe, size_t session, const char *sql, pair_handler *on_pair,
                    void *argument)
{
    MYSQL *mysql = probe->sessions[session].mysql;
    counter_add(COUNT_QUERIES, 1);
    for (int status = mysql_query(mysql, sql); !status; status = mysql_next_result(mysql)) {
        MYSQL_RES *result = mysql_store_result(mysql);
        bool has_pairs = on_pair && result && mysql_num_fields(result) == 2;
        for (MYSQL_ROW row; has_pairs && (row = mysql_fetch_row(result));)
            on_pair(span_of(row[0]), span_of(row[1]), argument);
        mysql_free_result(result);
        if (mysql_errno(mysql))
            break;
    }
    if (mysql_errno(mysql))
        failure(&probe->error, "%s", mysql_error(mysql));
    return mysql_errno(mysql);
}

static unsigned send(struct probe *probe, size_t session, const char *sql)
{
    return ask(probe, session, sql, NULL, NULL);
}

static void take_counter(struct span name, struct span value, void *argument)
{
    struct probe *probe = argument;
    struct probe_doubt *doubt =
        span_equals(name, SPAN("Com_truncate")) ? &probe->truncates : &probe->alters;
    int64_t count = schema_number(value);
    doubt->probes_left = count == doubt->count ? doubt->probes_left : DOUBTING_PROBES;
    doubt->count = count;
}

static bool take_snapshot(struct probe *probe, size_t session)
{
    return !ask(probe, session,
                probe->sessions[session].is_mariadb ? TAKE_SNAPSHOT "; " READ_COUNTERS
                                                    : TAKE_SNAPSHOT,
                take_counter, probe);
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
    if (!session_open(session, config, (struct session_limits){.never_waits_for_tables = true},
                      &code, &probe->error))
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
        take_snapshot(probe, 0)) {
        probe->truncates.probes_left = probe->alters.probes_left = 0;
        return true;
    }
    probe_close(probe);
    return false;
}

void probe_send(struct probe *probe, const char *sql)
{
    send(probe, 0, sql);
}

/* Appends a statement that gives (index, counts) if the table, or its partition, has no rows. */
static void add_scan(struct buf *sql, size_t index, bool counts, const struct probe_target *target,
                     const char *partition)
{
    buf_printf(sql, "; SELECT %zu, %d FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM %s", index, counts,
               target->sql_name);
    if (partition) {
        buf_add(sql, SPAN(" PARTITION ("));
        column_quote(sql, partition);
    }
    buf_add(sql, partition ? SPAN("))") : SPAN(")"));
}

/* A read stops at its first row, so each partition needs a read of its own. */
static void write_reads(struct buf *sql, const struct probe *probe,
                        const struct probe_target *targets, size_t count)
{
    buf_add(sql, SPAN("SELECT 1"));
    for (const struct probe_target *target = targets; target < targets + count; target++)
        if (target->sql_name && !target->partitions.count)
            buf_printf(sql, " + EXISTS (SELECT 1 FROM %s%.*s)", target->sql_name,
                       SPAN_FORMAT(buf_span(&target->where)));
    for (size_t i = 0; i < count; i++) {
        const struct probe_target *target = &targets[i];
        if (target->sql_name && !target->is_log && probe->truncates.probes_left)
            add_scan(sql, i, true, target, NULL);
        for (size_t at = 0; target->sql_name && at < target->partitions.count; at++)
            add_scan(sql, i, probe->alters.probes_left, target, target->partitions.items[at]);
        if (target->is_log && probe->sessions[0].is_mariadb)
            buf_printf(sql, "; SELECT %zu, " NEXT_SEQUENCE, i);
    }
    buf_add(sql, SPAN("; " RELEASE_LOCKS));
}

/* `value` is the log's next sequence number or, for another target, the `counts` of add_scan. */
static void take_finding(struct span index, struct span value, void *targets)
{
    struct probe_target *target = (struct probe_target *)targets + schema_number(index);
    int64_t number = schema_number(value);
    if (target->is_log ? number < target->next_sequence : number != 0)
        target->result = PROBE_EMPTY;
    target->next_sequence = number;
}

static enum probe_result judge(unsigned code)
{
    return code == ER_LOCK_WAIT_TIMEOUT || code == MARIADB_STATEMENT_TIMEOUT ||
                   code == MYSQL_STATEMENT_TIMEOUT
               ? PROBE_BUSY
               : PROBE_CHANGED;
}

/* Reads these targets in one trip. Returns false if the snapshot has been lost. */
static bool read_some(struct probe *probe, struct probe_target *targets, size_t count,
                      bool *are_intact)
{
    struct buf sql = {0};
    write_reads(&sql, probe, targets, count);
    for (size_t i = 0; i < count; i++)
        targets[i].result = targets[i].sql_name ? PROBE_INTACT : PROBE_SKIPPED;
    unsigned code = ask(probe, probe->current, buf_text(&sql), take_finding, targets);
    buf_free(&sql);
    for (size_t i = 0; code && i < count; i++)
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
    bool done = take_snapshot(probe, !probe->current) && read_all(probe, targets, count);
    bool has[PROBE_CHANGED + 1] = {0};
    for (size_t i = 0; done && i < count; i++)
        has[targets[i].result] = true;
    *has_moved_on =
        !has[PROBE_BUSY] || has[PROBE_CHANGED] || now - probe->taken_at > LONGEST_SNAPSHOT;
    if (done && *has_moved_on) {
        done = !send(probe, probe->current, "ROLLBACK");
        probe->current = !probe->current;
        probe->taken_at = now;
        probe->truncates.probes_left -= probe->truncates.probes_left > 0;
        probe->alters.probes_left -= probe->alters.probes_left > 0;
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

/* Can the column hold '0'? Otherwise the server might answer a lookup without asking InnoDB. */
static bool holds_zero(const struct column *column)
{
    return column->kind == COLUMN_BINARY || (column->kind == COLUMN_TEXT && column->length) ||
           (column->kind == COLUMN_INTEGER && !column->is_year);
}

static void write_lookup(struct buf *where, const struct parts *key)
{
    bool can_look_up = true;
    buf_clear(where);
    for (size_t i = 0; i < key->count; i++)
        can_look_up &= key->columns[i]->is_primary && holds_zero(key->columns[i]);
    for (size_t i = 0; can_look_up && i < key->count; i++)
        buf_printf(where, " %s %s = '0'", i ? "AND" : "WHERE", key->columns[i]->sql_name);
}

void probe_aim_at_log(struct probe_target *target)
{
    *target = (struct probe_target){CHANGES_TABLE, .is_log = true};
    buf_add(&target->where, SPAN(" WHERE seq = 0"));
}

void probe_free_target(struct probe_target *target)
{
    buf_free(&target->where);
    texts_free(&target->partitions);
}

bool probe_aim(struct db *db, const struct table *table, struct probe_target *target)
{
    struct span name = span_of(table->config->table);
    write_lookup(&target->where, &table->key);
    struct texts partitions = {0};
    bool done =
        db_execute(db, &(struct db_statement){"SELECT IFNULL(subpartition_name, partition_name) "
                                              "FROM information_schema.partitions "
                                              "WHERE table_schema = DATABASE() AND table_name = ?",
                                              &(struct db_value){DB_TEXT, .text = name}, 1,
                                              take_partition, .argument = &partitions});
    texts_free(done ? &target->partitions : &partitions);
    if (done)
        target->partitions = partitions;
    return done;
}
