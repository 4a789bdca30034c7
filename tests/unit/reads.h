/* Reads through query_by_id in the world of core.h, and their results as text. */
#pragma once

#include "core.h"

#define OLD "{\"id\":1,\"name\":\"old\"}"
#define NEWER "{\"id\":1,\"name\":\"new\"}"
#define NO_ROWS "[[0,0,0]]"
#define ONLY(row) "[" row ",[1,0,0]]"

struct read {
    struct reader reader;
    struct read_result result;
    char text[64]; /* the result, as in "redis ROW" or "overloaded"; "waiting" until it comes */
};

struct read *start_read(struct entity *entity, const char *id);

/* Reads as far as it can get without time passing. */
struct read *read_from(struct entity *entity, const char *id);

void pass_hot_ttl(void);

/* Lets time pass a millisecond at a time, so that each timer fires when it is due. */
void wait_for(int64_t duration);

/* Reads product 1. */
#define assert_read(expected) assert_result(read_from(product, "1"), expected)

#define assert_result(read, expected) assert_string_equal((read)->text, expected)
