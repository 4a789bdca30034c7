#include "shm/sync_state.h"

#include "base/clock.h"
#include "base/span.h"

uint64_t sync_state_hash_parent(const char *table, const char *column)
{
    return span_hash_caseless(span_of(table)) +
           (column ? 3 * span_hash_caseless(span_of(column)) : 0);
}

void sync_state_request_flush(struct sync_state *sync_state)
{
    shared_raise(&sync_state->purged_at, clock_wall());
    sync_state->purged_at++;
}
