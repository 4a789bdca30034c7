/* The values of `[mysql] feed`, which the configuration and shared memory both hold. */
#pragma once

enum feed_kind {
    FEED_AUTO, /* as the result of a choice: no feed works */
    FEED_TRIGGERS,
    FEED_BINLOG,
    FEED_NONE
};

#define FEED_KIND_WORDS "auto", "triggers", "binlog", "none"
