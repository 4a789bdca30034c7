#include "feed/binlog/check.h"

#include "base/clock.h"
#include "base/finding.h"
#include "feed/binlog/obstacle.h"
#include "feed/binlog/stream.h"
#include "feed/feed.h"

#define AT_START "Restart the server with these lines under [mysqld]: "

static void take_account(const struct span *cells, void *account)
{
    char *user = span_copy(cells[0]);
    char *at = strrchr(user, '@');
    if (at) {
        *at = '\0';
        column_quote(account, user);
        buf_add(account, SPAN("@"));
        column_quote(account, at + 1);
    }
    free(user);
}

static bool lacks_privilege(const char *problem, const char *privilege, const char *account)
{
    return finding_report(FAILED, "%s." ADVICE "Run GRANT %s TO %s;", problem, privilege, account);
}

static bool report_fault(const struct db *db, enum binlog_fault fault, const char *account)
{
    static const char *const fixes[BINLOG_FAULT_COUNT] = {
        [BINLOG_OFF] = AT_START "log_bin = binlog and binlog_format = ROW",
        [BINLOG_FILTERED] = "Restart the server without that line under [mysqld].",
        [BINLOG_UNLOGGED_GALERA] = AT_START "log_slave_updates = ON",
    };
    static const char *const settings[BINLOG_FAULT_COUNT] = {
        [BINLOG_NOT_ROWS] = "binlog_format = ROW",
        [BINLOG_UNORDERED] = "binlog_order_commits = ON",
        [BINLOG_HIDDEN_KEYS] = "show_gipk_in_create_table_and_information_schema = ON",
        [BINLOG_PARTIAL_IMAGES] = "binlog_row_image = FULL",
    };
    enum finding finding = 1U << fault & BINLOG_UNUSABLE ? FAILED : WARNING;
    if (fault == BINLOG_NO_CLIENT_PRIVILEGE)
        return lacks_privilege(server_explain(fault), "REPLICATION CLIENT ON *.*", account);
    if (fixes[fault])
        return finding_report(finding, "%s." ADVICE "%s", server_explain(fault), fixes[fault]);
    return finding_report(
        finding, "%s." ADVICE "Run SET %s %s;%s Open connections keep the old value.",
        server_explain(fault), db_is_mariadb(db) ? "GLOBAL" : "PERSIST", settings[fault],
        db_is_mariadb(db) ? " and put that setting under [mysqld]." : "");
}

static bool check_stream(struct db *db, const char *account)
{
    struct error error;
    enum stream_state state = stream_try(db, &error);
    if (state == STREAM_DENIED)
        return lacks_privilege("this user may not read the binlog", "REPLICATION SLAVE ON *.*",
                               account);
    if (state == STREAM_REFUSED)
        return finding_report(FAILED, "the server cannot send its binlog: %s", error.text);
    return state ? finding_report(FAILED,
                                  "cannot read the binlog: %s" ADVICE "[mysql] address has to lead "
                                  "to the server itself, or to a proxy that passes replication on.",
                                  error.text)
                 : finding_report(OK, "the binlog can be read");
}

static bool check_server(struct db *db, const char *account)
{
    unsigned faults = 0;
    if (!server_find_faults(db, false, &faults))
        return finding_report(FAILED, "MySQL: %s", db_error(db));
    bool is_healthy = true;
    for (enum binlog_fault fault = 0; fault < BINLOG_FAULT_COUNT; fault++)
        is_healthy &= !(faults & 1U << fault) || report_fault(db, fault, account);
    if (faults & 1U << BINLOG_OFF)
        return false;
    /* Without that privilege MySQL, unlike MariaDB, gives no position to try the stream from. */
    if (faults & 1U << BINLOG_NO_CLIENT_PRIVILEGE && !db_is_mariadb(db))
        return lacks_privilege("reading it takes another privilege", "REPLICATION SLAVE ON *.*",
                               account);
    return check_stream(db, account) && is_healthy;
}

static bool lacks_heartbeats(const struct db *db)
{
    bool is_new = !db_is_mariadb(db) && db_version(db) >= 80023;
    const char *replica = is_new ? "REPLICA" : "SLAVE";
    return finding_report(
        FAILED,
        "the replica gets heartbeats too seldom to tell a quiet source from a silent link, so "
        "responses say that they may be stale whenever the source is quiet." ADVICE
        "Run STOP %s; CHANGE %s_HEARTBEAT_PERIOD = %g; START %s; on the replica, for each source.",
        replica, is_new ? "REPLICATION SOURCE TO SOURCE" : "MASTER TO MASTER",
        (double)primacy_period(db_config(db)) / (double)SECOND, replica);
}

static bool check_replica(const struct db *db, const struct primacy *primacy, const char *account)
{
    if (primacy->bypass == BYPASS_REPLICA)
        return finding_report(FAILED,
                              "the replica does not log its own updates." ADVICE AT_START
                              "log_bin = binlog and %s = ON",
                              db_is_mariadb(db) ? "log_slave_updates" : "log_replica_updates");
    if (primacy->replica && primacy->is_hidden)
        return lacks_privilege(
            "this user may not see how far behind the replica is, so every response "
            "says that it may be stale",
            "SLAVE MONITOR ON *.*", account);
    if (primacy->hides_heartbeats)
        return finding_report(
            FAILED,
            "this user may not see the replica's heartbeats, so responses say that they may be "
            "stale whenever the source is quiet." ADVICE
            "Run GRANT SELECT ON performance_schema.replication_connection_status TO %s; "
            "GRANT SELECT ON performance_schema.replication_connection_configuration TO %s;",
            account, account);
    if (primacy->lacks_heartbeats)
        return lacks_heartbeats(db);
    return primacy->replica != REPLICA_BEHIND || finding_report(WARNING, REPLICA_IS_BEHIND);
}

static bool check_subject(struct db *db, const struct entity *entity, const char *account)
{
    const char *name = entity->config->name;
    struct subject subject;
    struct obstacle obstacle;
    struct buf text = {0};
    bool is_found = obstacle_find_subject(db, entity, &subject, &obstacle);
    const char *table = buf_text(&obstacle.table);
    if (obstacle.kind == OBSTACLE_HIDDEN)
        finding_report(FAILED,
                       "%s: the feed needs to see the whole of its table, and of each that "
                       "cascades into it." ADVICE "Run GRANT SELECT ON %s TO %s;",
                       name, table, account);
    else if (obstacle.kind == OBSTACLE_FILTERED)
        finding_report(FAILED,
                       "%s: %s cascades into its table, but binlog_do_db or binlog_ignore_db keeps "
                       "that out of the binlog." ADVICE
                       "Restart the server without that line under [mysqld].",
                       name, table);
    else if (obstacle.kind == OBSTACLE_ENGINE)
        finding_report(
            FAILED,
            "%s: the engine of %s lets its rows change with no word of it in the binlog." ADVICE
            "Serve a table of InnoDB, MyISAM, Aria, MEMORY or RocksDB.",
            name, table);
    else if (!is_found)
        finding_report(FAILED, "%s: %s", name, db_error(db));
    for (size_t i = 1; i < subject.count; i++) {
        const struct watched *parent = &subject.tables[i];
        buf_printf(&text, "%s%s%s%s in ", i > 1 ? ", " : "", parent->has_deletes ? "DELETE" : "",
                   parent->has_deletes && parent->has_updates ? " or " : "",
                   parent->has_updates ? "change of a referenced key" : "");
        column_quote(&text, parent->table);
    }
    if (subject.count > 1 && (db_is_mariadb(db) || db_version(db) < 90600))
        finding_report(OK,
                       "%s: this server logs no rows for a foreign key's cascade, so it is "
                       "flushed at each %s. A list by that foreign key may be spared.",
                       name, buf_text(&text));
    subject_free(&subject);
    buf_free(&obstacle.table);
    buf_free(&text);
    return is_found;
}

static void check_leftovers(struct db *db)
{
    bool has_table = false;
    if (triggers_feed.is_available(db, &has_table) && has_table)
        finding_report(WARNING,
                       "the change table is still there. This feed does not prune it, so any "
                       "triggers make it grow." ADVICE
                       "Once no node has feed = triggers, run \"shopcache migrate --remove\".");
}

bool check_binlog(struct db *db, const struct entities *entities, const struct primacy *primacy)
{
    struct buf account = {0};
    if (!db_query(db, &(struct db_statement){"SELECT CURRENT_USER()", .on_row = take_account,
                                             .argument = &account}))
        return finding_report(FAILED, "MySQL: %s", db_error(db));
    bool is_healthy = check_server(db, buf_text(&account));
    is_healthy &= check_replica(db, primacy, buf_text(&account));
    for (size_t i = 0; i < entities->source_count; i++)
        is_healthy &=
            !entities->items[i].table || check_subject(db, &entities->items[i], buf_text(&account));
    check_leftovers(db);
    buf_free(&account);
    return is_healthy;
}
