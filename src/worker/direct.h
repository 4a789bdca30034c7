/* Reads that no cache holds: searches, and pages past a list's limit. Those that are alike share
 * one. */
#pragma once

#include "worker/query.h"

struct direct {
    enum lane lane;
    struct entity *entity; /* which has been described */
    /* Runs on a loader thread, and fills in `list` as select_page does. */
    bool (*run)(struct db *db, const struct table *table, struct span question,
                struct selected *list);
    struct span question; /* any bytes. They are copied, to memory that is aligned for any type. */
};

/* Answers `reader`, at once or later, as query_by_id would. It never blocks. */
void direct_ask(struct worker *worker, const struct direct *direct, struct reader *reader);
