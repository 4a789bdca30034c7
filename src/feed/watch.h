/* Notices that the server, the feed that works on it, or a table has changed. */
#pragma once

#include "feed/feed.h"

/*
 * Checks which server MySQL's address leads to, chooses the feed, reads every table's fingerprint,
 * and examines the tables that have changed. Call it every second, and when `needs_watch` is set.
 * Returns false only if the server could not be identified. A table that could not be examined is
 * tried again in the next call.
 */
bool watch_run(struct feed *feed);
