/* Whether the entries that Java has stored agree with the `layout` setting. */
#pragma once

#include "cache/layout.h"

/*
 * For each entity of the hm-dianping dialect, samples up to 128 entries in Redis and compares their
 * form with `layout`. It opens its own connection, blocks, and writes nothing.
 *
 * Returns LAYOUT_CLASHES if more of an entity's sampled entries contradict the setting than match
 * it. The caller must then not store entries, because they would break Java's reader. Returns
 * LAYOUT_UNKNOWN if Redis is down. In both cases `error` says why. A Redis with no such entries
 * gives LAYOUT_AGREES.
 */
enum layout_verdict java_layout_check(const struct config *config, struct error *error);
