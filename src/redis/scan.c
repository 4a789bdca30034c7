#include "redis/scan.h"

#include <stdio.h>

const redisReply *scan_line(struct redis *redis, struct scan *scan, const char *pattern)
{
    redis_queue_on(redis, scan->line, "SCAN %s MATCH %s COUNT 1000",
                   *scan->cursor ? scan->cursor : "0", pattern);
    const redisReply *reply = redis_wait(redis) ? redis_reply(redis, 0) : NULL;
    snprintf(scan->cursor, sizeof scan->cursor, "%s", reply ? reply->element[0]->str : "0");
    scan->is_over = strcmp(scan->cursor, "0") == 0;
    return reply ? reply->element[1] : NULL;
}

const redisReply *scan_all(struct redis *redis, struct scan *scan, const char *pattern)
{
    size_t primary = scan->line.primary;
    scan->line = redis_line(redis, primary);
    const redisReply *names = scan_line(redis, scan, pattern);
    primary += scan->is_over;
    scan->is_over = primary >= redis_topology(redis)->count;
    scan->line.primary = scan->is_over ? 0 : primary;
    return names;
}
