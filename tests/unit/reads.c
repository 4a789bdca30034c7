#include "reads.h"

#include <stdio.h>

static void on_result(struct reader *reader, const struct read_result *result)
{
    static const char *const sources[] = {[SOURCE_LOCAL] = "local",
                                          [SOURCE_REDIS] = "redis",
                                          [SOURCE_EXPIRED] = "expired",
                                          [SOURCE_LAST_COPY] = "last copy",
                                          [SOURCE_LOADED] = "loaded"};
    static const char *const failures[] = {[READ_TOO_LARGE] = "too large",
                                           [READ_TOO_SLOW] = "too slow",
                                           [READ_LOCKED] = "locked",
                                           [READ_OVERLOADED] = "overloaded",
                                           [READ_UNAVAILABLE] = "unavailable"};
    struct read *read = CONTAINER_OF(reader, struct read, reader);
    assert_string_equal(read->text, "waiting");
    read->result = *result;
    struct span row = result->kind == READ_ROW ? result->row : SPAN("no row");
    if (result->kind > READ_NO_ROW)
        snprintf(read->text, sizeof read->text, "%s", failures[result->kind]);
    else
        snprintf(read->text, sizeof read->text, "%s%s %.*s", result->may_be_stale ? "stale " : "",
                 sources[result->source], SPAN_FORMAT(row));
}

struct read *start_read(struct entity *entity, const char *id)
{
    static struct read reads[2 * ADMISSION_MAX_LOADS];
    static size_t count;
    struct read *read = &reads[count++ % COUNT_OF(reads)];
    *read = (struct read){{.done = on_result}, .text = "waiting"};
    query_by_id(&world.worker, entity, id, &read->reader);
    return read;
}

struct read *read_from(struct entity *entity, const char *id)
{
    struct read *read = start_read(entity, id);
    settle();
    return read;
}

void pass_hot_ttl(void)
{
    pass_time(HOT_TTL);
}

void wait_for(int64_t duration)
{
    for (; duration > 0; duration--) {
        pass_time(1);
        settle();
    }
}
