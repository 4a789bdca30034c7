#include "feed/binlog/server.h"

#include "feed/binlog/place.h"
#include "feed/binlog/statement.h"

#include <stdio.h>

struct status {
    const char *database;
    char file[512];
    uint64_t offset;
    bool is_filtered;
};

static bool is_listed(struct span list, const char *name)
{
    while (list.length)
        if (span_is_word(span_cut(&list, ','), name))
            return true;
    return false;
}

static void take_status(const struct span *cells, void *argument)
{
    struct status *status = argument;
    if (span_to_unsigned(cells[1], INT64_MAX, &status->offset))
        snprintf(status->file, sizeof status->file, "%.*s", SPAN_FORMAT(cells[0]));
    status->is_filtered = cells[2].length ? !is_listed(cells[2], status->database)
                                          : is_listed(cells[3], status->database);
}

static bool read_status(struct db *db, struct status *status)
{
    bool is_new = !db_is_mariadb(db) && db_version(db) >= 80200;
    return db_ask(db, is_new ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS", take_status,
                  status);
}

static void take_snapshot(const struct span *cells, void *argument)
{
    struct status *status = argument;
    if (span_is_word(cells[0], "Binlog_snapshot_file"))
        snprintf(status->file, sizeof status->file, "%.*s", SPAN_FORMAT(cells[1]));
    else if (!span_to_unsigned(cells[1], INT64_MAX, &status->offset))
        status->offset = UINT64_MAX;
}

bool server_read_end(struct db *db, struct binlog_end *end)
{
    struct status status = {.database = db_config(db)->database};
    if (!db_connect(db) ||
        !(db_is_mariadb(db) ? db_ask(db, "SHOW SESSION STATUS LIKE 'Binlog\\_snapshot\\_%'",
                                     take_snapshot, &status)
                            : read_status(db, &status)))
        return false;
    struct span name = span_of(status.file);
    end->number = place_number(&name, status.offset);
    snprintf(end->name, sizeof end->name, "%.*s", SPAN_FORMAT(name));
    return end->number || db_fail(db, DB_OTHER, "the server does not say where its binlog ends");
}

bool server_is_filtered(struct db *db, const char *database, bool *is_filtered)
{
    struct status status = {.database = database};
    bool done = read_status(db, &status);
    *is_filtered = status.is_filtered;
    return done;
}

static void take_waiting(const struct span *cells, void *is_holding)
{
    *(bool *)is_holding = !span_equals(cells[1], SPAN("0"));
}

bool server_is_holding_commits(struct db *db, bool *is_holding)
{
    *is_holding = false;
    return db_ask(db, "SHOW SESSION STATUS LIKE 'Rpl_semi_sync_master_wait_sessions'", take_waiting,
                  is_holding);
}

struct recovery {
    const struct xa *xa;
    bool *is_committing;
};

static void take_prepared(const struct span *cells, void *argument)
{
    struct recovery *recovery = argument;
    uint64_t first_length = 0;
    *recovery->is_committing |=
        !span_to_unsigned(cells[1], UINT32_MAX, &first_length) ||
        xa_is_committing(recovery->xa, statement_hash_xid(cells[3], first_length));
}

bool server_is_committing_xa(struct db *db, const struct xa *xa, bool *is_committing)
{
    *is_committing = false;
    return !xa->committed.length ||
           db_ask(db, "XA RECOVER", take_prepared, &(struct recovery){xa, is_committing});
}

struct owners {
    uint64_t count;
    bool all_have_gtids;
};

/* In gtid_owned, each GTID is followed by "#" and a thread's number, so count the "#"s. */
static void take_owned(const struct span *cells, void *argument)
{
    struct owners *owners = argument;
    for (size_t i = 0; i < cells[0].length; i++)
        owners->count += cells[0].data[i] == '#';
    owners->all_have_gtids = span_is_word(cells[1], "ON");
}

static void take_anonymous(const struct span *cells, void *argument)
{
    struct owners *owners = argument;
    uint64_t count = 0;
    owners->all_have_gtids = span_to_unsigned(cells[1], UINT32_MAX, &count);
    owners->count += count;
}

bool server_count_committing(struct db *db, uint64_t *count)
{
    struct owners owners = {0};
    bool done = db_ask(db, "SELECT @@global.gtid_owned, @@global.gtid_mode", take_owned, &owners) &&
                (owners.all_have_gtids ||
                 db_ask(db, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'",
                        take_anonymous, &owners));
    *count = owners.count;
    return done && (owners.all_have_gtids ||
                    db_fail(db, DB_OTHER, "the server does not say what it is committing"));
}

static const struct {
    const char *variable; /* it is no fault if the server lacks the variable */
    const char *wanted;
    const char *explanation;
} requirements[BINLOG_FAULT_COUNT] = {
    [BINLOG_OFF] = {"log_bin", "ON", "the binlog is off"},
    [BINLOG_FILTERED] = {.explanation = "binlog_do_db or binlog_ignore_db keeps this database out "
                                        "of the binlog"},
    [BINLOG_UNLOGGED_GALERA] = {"wsrep_on", "OFF",
                                "the binlog lacks what the cluster's other nodes write"},
    [BINLOG_NOT_ROWS] = {"binlog_format", "ROW", "binlog_format is not ROW"},
    [BINLOG_UNORDERED] = {"binlog_order_commits", "ON",
                          "binlog_order_commits is off, so nothing tells when a change is visible"},
    [BINLOG_HIDDEN_KEYS] = {"show_gipk_in_create_table_and_information_schema", "ON",
                            "the server hides generated primary keys, which shift a row's columns"},
    [BINLOG_NO_CLIENT_PRIVILEGE] = {.explanation = "this user may not see where the binlog ends"},
    [BINLOG_PARTIAL_IMAGES] = {"binlog_row_image", "FULL",
                               "binlog_row_image is not FULL, so a change whose image lacks a key "
                               "or by column flushes that whole entity or list"},
};

struct variables {
    unsigned faults;
    bool logs_updates;
};

static void take_variable(const struct span *cells, void *argument)
{
    struct variables *variables = argument;
    for (size_t i = 0; i < BINLOG_FAULT_COUNT; i++)
        if (requirements[i].variable && span_is_word(cells[0], requirements[i].variable) &&
            !span_is_word(cells[1], requirements[i].wanted))
            variables->faults |= 1U << i;
    variables->logs_updates |=
        span_is_word(cells[0], "log_slave_updates") && span_is_word(cells[1], "ON");
}

bool server_find_faults(struct db *db, bool is_brief, unsigned *faults)
{
    struct variables variables = {0};
    bool is_filtered = false;
    struct buf sql = {0};
    buf_add(&sql, SPAN("SHOW GLOBAL VARIABLES WHERE variable_name IN ('log_slave_updates'"));
    for (size_t i = 0; i < BINLOG_FAULT_COUNT; i++)
        if (requirements[i].variable)
            buf_printf(&sql, ", '%s'", requirements[i].variable);
    buf_add(&sql, SPAN(")"));
    bool done = db_ask(db, buf_text(&sql), take_variable, &variables) &&
                (is_brief || server_is_filtered(db, db_config(db)->database, &is_filtered) ||
                 db_fault(db) == DB_DENIED);
    buf_free(&sql);
    *faults = variables.faults | (unsigned)is_filtered << BINLOG_FILTERED |
              (unsigned)(db_fault(db) == DB_DENIED) << BINLOG_NO_CLIENT_PRIVILEGE;
    if (variables.logs_updates)
        *faults &= ~(1U << BINLOG_UNLOGGED_GALERA);
    return done;
}

const char *server_explain(enum binlog_fault fault)
{
    return requirements[fault].explanation;
}
