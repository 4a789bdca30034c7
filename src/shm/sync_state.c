#include "shm/sync_state.h"

const char *bypass_explain(enum bypass_reason bypass)
{
    static const char *const texts[] = {
        [BYPASS_NONE] = "",
        [BYPASS_READ_ONLY] = "the MySQL server is read-only, so its changes cannot be followed; "
                             "[mysql] address has to lead to the primary",
        [BYPASS_REPLICA] =
            "the MySQL server is a replica, so its rows may be old; [mysql] address "
            "has to lead to the primary (if this is it, set is_primary = on), or with feed = "
            "binlog to a replica that logs its own updates",
        [BYPASS_OLD_FORMAT] = "the change table has format 1; run \"shopcache migrate\"",
        [BYPASS_NEW_FORMAT] = "the change table is from a later version; upgrade this node",
        [BYPASS_TABLE] = "its table cannot be read; run \"shopcache check\"",
        [BYPASS_NO_LOG] =
            "the change table is missing, or closed to this user; run \"shopcache check\"",
        [BYPASS_NO_HEAD] = "the change table has no log for it; run \"shopcache migrate\"",
        [BYPASS_TRIGGERS] = "a trigger is missing, or is for another table or key; run "
                            "\"shopcache migrate\"",
        [BYPASS_HIDDEN_TRIGGERS] =
            "its table was altered or replaced, and this user cannot see whether the triggers are "
            "on it; run \"shopcache migrate\", or grant TRIGGER on the table",
        [BYPASS_LIST_TRIGGERS] = "a list or lookup is cached only while its entity's triggers "
                                 "record its by columns; run \"shopcache migrate\"",
        [BYPASS_ENGINE] = "its table has triggers but no transactions; run \"shopcache check\"",
        [BYPASS_BINLOG] = "the binlog cannot be followed, for a setting of the server or a "
                          "missing privilege; run \"shopcache check\"",
        [BYPASS_BINLOG_TABLE] = "its table is being altered, or the binlog cannot tell of all its "
                                "changes; run \"shopcache check\"",
        [BYPASS_BACKLOG] = "a large backlog of its changes is being cleared",
        [BYPASS_LAG] = "the feed is more than max_lag behind its changes",
        [BYPASS_OTHER_DATABASE] = "another database uses its keys in Redis; give each database a "
                                  "[redis] prefix of its own",
        [BYPASS_OTHER_SCHEMA] = "another node uses its keys in Redis for another table or other "
                                "columns; give all nodes the same settings",
        [BYPASS_RECOVERY] = "Redis is being caught up or flushed",
    };
    return texts[bypass];
}
