/* Whether the entries that Java has stored agree with the `layout` setting. */
#pragma once

#include "cache/layout.h"

/*
 * Samples the keys of each entity of the hm-dianping dialect, on a connection of its own, and
 * blocks. After LAYOUT_CLASHES, going on would break Java's reader.
 */
enum layout_verdict java_layout_check(const struct config *config, struct error *error);
