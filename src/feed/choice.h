/* Which feed a database has, by the setting `feed`. */
#pragma once

#include "feed/feed.h"

/* Returns the operations of a feed, or NULL for FEED_AUTO. */
const struct feed_ops *choice_ops(enum feed_kind kind);

/*
 * Sets `*kind` to the configured feed. For feed = auto, that is FEED_TRIGGERS where the change
 * table exists, else FEED_BINLOG where the binlog works, else FEED_AUTO: there is no feed. Pass the
 * previous result, or FEED_AUTO; a binlog that has been chosen is not tried again. It blocks, and
 * returns false with `*kind` unchanged if MySQL fails.
 */
MUST_CHECK bool choice_make(struct db *db, enum feed_kind *kind);

/* Does the same, and then primacy_read, which depends on the feed. */
MUST_CHECK bool choice_read_server(struct db *db, enum feed_kind *kind, struct primacy *primacy);
