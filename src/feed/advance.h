/* Bringing one entity's checkpoints to the head of its log. These block. */
#pragma once

#include "feed/feed.h"

/* After this long, each checkpoint gets only one page of a pass. */
#define ADVANCE_TIME_SLICE 100

/* One entity's pass. Set the first three fields, and leave the rest zero. Free the records' ids. */
struct advance {
    struct feed *feed;
    struct table_state *table_state;
    int64_t deadline;
    bool has_more;
    bool has_met_other_history; /* in a checkpoint, which readers may have believed */
    bool has_records;
    struct position head; /* towards which `records` were read */
    struct records records;
};

/* The page of the log that follows `from`, or NULL if it cannot be read now. It lasts until the
 * next call. */
const struct records *advance_read(struct advance *advance, struct position from);

/*
 * Revokes what a primary lacks, has it swept where the log cannot say what that is, and replaces
 * its checkpoint. `*text` is what was read on `line`; it is replaced too, and stays the caller's.
 */
enum service advance_checkpoint(struct advance *advance, struct redis_line line, char **text);

/* Deletes the checkpoint `text` if it is this server's, so that no node believes it later. */
void advance_withdraw(struct advance *advance, struct redis_line line, const char *text);
