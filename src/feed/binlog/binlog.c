/* The feed that reads the binlog, as a replica does. It writes nothing to MySQL. */
#include "feed/binlog/check.h"
#include "feed/binlog/tail.h"

static bool is_available(struct db *db, bool *works)
{
    unsigned faults = 0;
    if (!server_find_faults(db, false, &faults))
        return false;
    faults &= BINLOG_UNUSABLE;
    /* A GRANT of this privilege reaches only new connections. */
    if (faults == 1U << BINLOG_NO_CLIENT_PRIVILEGE)
        db_disconnect(db);
    *works = !faults && stream_try(db, &(struct error){0}) == STREAM_OPEN;
    return !db_is_unreachable(db_fault(db));
}

static bool try_out(struct db *db, struct error *error)
{
    unsigned faults = 0;
    if (!server_find_faults(db, false, &faults))
        return true;
    if (faults & BINLOG_UNUSABLE)
        failure(error, "%s", server_explain((enum binlog_fault)__builtin_ctz(faults)));
    else if (stream_try(db, error) == STREAM_OPEN)
        return true;
    return failure(error, "feed = binlog: %s; run \"shopcache check\"", error->text);
}

const struct feed_ops binlog_feed = {
    .kind = FEED_BINLOG,
    .is_available = is_available,
    .check = check_binlog,
    .try_out = try_out,
    .open = tail_open,
    .close = tail_close,
    .watch = tail_watch,
    .examine = tail_examine,
    .poll = tail_poll,
    .read = tail_read,
    .pause = tail_pause,
};
