/* The spellings of values, shared by the configuration file and the command line. */
#pragma once

#include "base/buf.h"

/* "250ms", "20s", "1.5h": the unit is required, because a bare number could mean any of them. */
MUST_CHECK bool value_duration(struct span text, int64_t *duration);

/* "64M", "512 KiB", or a number of bytes. */
MUST_CHECK bool value_size(struct span text, int64_t *size);

/* "10%" or "0". */
MUST_CHECK bool value_percent(struct span text, int64_t *percent);

/* "Asia/Shanghai", "+08:00" or Java's "GMT+8". Returns it as TZ takes it, to be freed, or NULL. */
char *value_zone(struct span text);

/* A table's name, without its backquotes if the whole of it is in a pair. To be freed. */
char *value_table(struct span text);

struct address {
    char host[256]; /* or the path of a Unix socket */
    int port;       /* 0 for a Unix socket */
    char text[272]; /* for messages */
};

/* "host:port", "[::1]:port", a path, or just a host when `default_port` is not 0. */
MUST_CHECK bool value_address(struct span text, int default_port, struct address *address);

/* Returns `text` without the pair of matching quotes around it, if it has one. */
struct span value_unquote(struct span text);
