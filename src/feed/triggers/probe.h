/*
 * Sees TRUNCATE, which fires no trigger, even if the table has been filled again. InnoDB refuses to
 * read a table under a snapshot that is older than the table's storage. So the probe keeps a
 * snapshot open, and later reads each table under it. A second connection takes the next snapshot
 * first, so that the snapshots overlap. The read is a lookup of one key where it can be: a search
 * for the first row has to pass every deleted row that an old snapshot, such as a backup's, keeps.
 *
 * MariaDB forgets the age of the storage when it evicts the table from its cache, which takes a
 * second on a server with more open tables than table_definition_cache. The snapshot then finds the
 * table empty. So an empty table counts as truncated if the server has just run any TRUNCATE, and
 * an empty partition if it has just run any ALTER TABLE. The change table is often empty, so it
 * counts as truncated if its AUTO_INCREMENT has gone back.
 *
 * An open snapshot locks nothing, but a read holds its table's metadata lock. DDL would wait for
 * that lock, and the application's writes would wait for the DDL. So the probe does not wait for a
 * locked table, and each trip to the server ends by releasing the locks. If a read fails, that
 * takes a second trip. The server closes the connections of a keeper that has stopped for 30 s.
 *
 * The functions block. One that returns false has closed the probe, and left the reason in `error`.
 */
#pragma once

#include "base/texts.h"
#include "db/db.h"
#include "db/session.h"
#include "entity/table.h"

struct probe_target {
    const char *sql_name; /* NULL to leave the table out */
    struct buf where;     /* of the lookup, or empty */
    struct texts partitions;
    bool is_log;
    int64_t next_sequence; /* the log's AUTO_INCREMENT at the last probe, on MariaDB */
    enum probe_result {
        PROBE_SKIPPED,
        PROBE_BUSY, /* it is locked, or took too long to read */
        PROBE_INTACT,
        PROBE_EMPTY,  /* it may have been truncated */
        PROBE_CHANGED /* it has been truncated, rebuilt or dropped, or cannot be read */
    } result;
};

/* All zeros is a closed probe. */
struct probe {
    struct session sessions[2];
    size_t current; /* the session that has the snapshot */
    int64_t taken_at;
    struct probe_doubt {
        int64_t count; /* of the server's statements of this kind */
        int probes_left;
    } truncates, alters;
    struct error error;
};

/* Connects and takes a snapshot. It fails unless it reaches the server with this hash. */
MUST_CHECK bool probe_open(struct probe *probe, const struct mysql_config *config, uint64_t server);
void probe_close(struct probe *probe);
bool probe_is_open(const struct probe *probe, uint64_t server);

/*
 * Sets each target's result, which covers the time from the snapshot to this call. It then moves on
 * to a new snapshot, and sets `*has_moved_on`: what has happened to a busy table so far can then no
 * longer be found out. So it keeps the old snapshot for a while if a table is busy.
 */
MUST_CHECK bool probe_run(struct probe *probe, struct probe_target *targets, size_t count,
                          bool *has_moved_on);

/* Runs SQL on a connection that lasts while the probe is open. It may fail unnoticed. */
void probe_send(struct probe *probe, const char *sql);

/* Sets how the table is to be read, but not `sql_name`. Returns false if MySQL fails. */
MUST_CHECK bool probe_aim(struct db *db, const struct table *table, struct probe_target *target);

/* Makes a target for the change table. */
void probe_aim_at_log(struct probe_target *target);

void probe_free_target(struct probe_target *target);
