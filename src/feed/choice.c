#include "feed/choice.h"

const struct feed_ops *choice_ops(enum feed_kind kind)
{
    static const struct feed_ops *const all[] = {
        [FEED_TRIGGERS] = &triggers_feed, [FEED_BINLOG] = &binlog_feed, [FEED_NONE] = &none_feed};
    return all[kind];
}

bool choice_make(struct db *db, enum feed_kind *kind)
{
    enum feed_kind configured = (enum feed_kind)db_config(db)->feed;
    bool has_table = false;
    bool has_binlog = *kind == FEED_BINLOG;
    if (!configured && !(triggers_feed.is_available(db, &has_table) &&
                         (has_table || has_binlog || binlog_feed.is_available(db, &has_binlog))))
        return false;
    *kind = configured   ? configured
            : has_table  ? FEED_TRIGGERS
            : has_binlog ? FEED_BINLOG
                         : FEED_AUTO;
    return true;
}

bool choice_read_server(struct db *db, enum feed_kind *kind, struct primacy *primacy)
{
    return choice_make(db, kind) && primacy_read(db, *kind, primacy);
}
