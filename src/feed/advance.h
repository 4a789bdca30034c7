/*
 * Brings one entity's checkpoints to the head of its log. These functions block on Redis and MySQL.
 */
#pragma once

#include "feed/feed.h"

/* After this many ms of a pass, each remaining checkpoint moves by one page at most. */
#define ADVANCE_TIME_SLICE 100

/*
 * The state of one entity's pass. The caller sets the first three fields, zeroes the rest, and
 * frees `records.ids` afterwards.
 */
struct advance {
    struct feed *feed;
    struct table_state *table_state;
    int64_t deadline; /* by clock_steady */
    bool has_more;    /* output: another pass should follow at once */
    /* a checkpoint came from a replaced binlog; readers may have used it */
    bool has_met_other_history;
    bool has_records;
    struct position head; /* the head at the time when `records` was read */
    struct records records;
};

/*
 * Returns the page of the log that follows `from`, or NULL if it cannot be read now. The page
 * belongs to `advance`, and is valid until the next advance_read or advance_checkpoint. Check its
 * `gap` before using its ids.
 */
const struct records *advance_read(struct advance *advance, struct position from);

/*
 * Moves one primary's checkpoint towards the head. It invalidates the ids that changed after the
 * checkpoint, asks for a flush where the log cannot name them, and replaces the checkpoint. `*text`
 * is the checkpoint as read on `line`. It may be freed and replaced by the current one, and the
 * caller frees the result.
 *
 * Returns SERVICE_ON if the checkpoint covers some slot and has reached the head or, while MySQL is
 * down, this node's position. Otherwise returns SERVICE_OFF.
 */
enum service advance_checkpoint(struct advance *advance, struct redis_line line, char **text);

/*
 * Deletes the entity's checkpoint on `line` if `text`, its value, names the current MySQL server,
 * so that no node trusts it later. A Redis failure is recorded in the backends.
 */
void advance_withdraw(struct advance *advance, struct redis_line line, const char *text);
