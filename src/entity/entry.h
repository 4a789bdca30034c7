/* What a Redis value says about a row, whoever wrote it. */
#pragma once

#include "entity/table.h"

enum entry_state {
    ENTRY_MISSING,
    ENTRY_DAMAGED,
    ENTRY_REVOKED, /* a hot entry whose row has been written since */
    ENTRY_NO_ROW,  /* MySQL had no such row */
    ENTRY_ROW,
};

struct entry {
    enum entry_state state;
    bool is_hot;        /* it lay under the hot key */
    int64_t expires_at; /* logical expiry by the wall clock, or 0 if it has none */
    struct buf row;     /* the published columns, as MySQL's row would be encoded; or a list */
};

/* Reads `value` into `entry`, reusing its buffer. `is_hot` says that it lay under a hot key. */
void entry_read(struct entry *entry, const struct table *table, const char *id, struct span value,
                bool is_hot);

/* Whether a value is a bare row or a wrapper with an expiry, judged without its table. */
enum entry_form {
    FORM_OTHER,
    FORM_BARE,
    FORM_WRAPPED
};
enum entry_form entry_form(struct span value);

static inline bool entry_answers(const struct entry *entry)
{
    return entry->state == ENTRY_ROW || entry->state == ENTRY_NO_ROW;
}

static inline bool entry_is_expired(int64_t expires_at, int64_t wall_now)
{
    return expires_at && wall_now >= expires_at;
}
