/* Parsers for values, shared by the configuration file and the command line. */
#pragma once

#include "base/buf.h"

/*
 * Parses "250ms", "20s" or "1.5h" into milliseconds. The unit (ms, s, m, h or d) is required except
 * for 0, because a bare number would be ambiguous. Fails on more than three decimals, or on a
 * fraction of a millisecond.
 */
MUST_CHECK bool value_duration(struct span text, int64_t *duration);

/* Parses "64M", "512 KiB" or a bare number into bytes. K, KB and KiB all mean 1,024. */
MUST_CHECK bool value_size(struct span text, int64_t *size);

/* Parses a whole percentage: "10%" gives 10. Only "0" may lack the %. There is no upper bound. */
MUST_CHECK bool value_percent(struct span text, int64_t *percent);

/*
 * Converts "Asia/Shanghai", "+08:00" or Java's "GMT+8" to a value for the TZ environment variable,
 * which the caller frees. Returns NULL if `text` is neither an offset nor a zone that is installed.
 */
char *value_zone(struct span text);

/* Returns a table's name, unquoted if all of `text` is in backquotes. The caller frees it. */
char *value_table(struct span text);

struct address {
    char host[256]; /* or the path of a Unix socket */
    int port;       /* 0 for a Unix socket */
    char text[272]; /* for messages */
};

/*
 * Parses "host:port", "[::1]:port", the path of a Unix socket, or a bare host if `default_port` is
 * not 0. A path starts with "/", "." or "unix:". Host names are not resolved. A failure may leave
 * `address` partly overwritten.
 */
MUST_CHECK bool value_address(struct span text, int default_port, struct address *address);

/* Returns `text` without the pair of matching quotes around it, if it has one. */
struct span value_unquote(struct span text);
