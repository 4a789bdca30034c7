/*
 * Entries of the hm-dianping dialect, which Java also reads and writes. A value is a bare row, a
 * wrapper with an expiry, or the empty string as a negative entry. Hutool, the app's JSON library,
 * writes members in any order, 120.0 as 120, and dates as milliseconds.
 *
 * A value that shopcache stores ends with its epoch, written in spaces and tabs: the trailer. To
 * every JSON parser that is white space, whereas a strict one would refuse an extra member. Java's
 * values have no trailer, and neither has the empty string.
 */
#pragma once

#include "entity/entry.h"

#define JAVA_ENTRY_TRAILER_LENGTH 32

struct trailer {
    char text[JAVA_ENTRY_TRAILER_LENGTH + 1];
};

struct trailer java_entry_trailer(uint64_t epoch);

/*
 * The hm-dianping part of entry_read. `entry->is_hot` has to be set, and `entry->row` empty. Sets
 * `entry->expires_at`, and appends the published fields to `entry->row`, in the table's order and
 * with dates as ISO text. `value` may hold any bytes: returns ENTRY_DAMAGED if it does not parse,
 * is the row of another id, or has a field of the wrong type. `entry->row` may then hold part of a
 * row. A field that `value` lacks is left out, and is not damage.
 */
enum entry_state java_entry_read(struct entry *entry, const struct table *table, const char *id,
                                 struct span value, struct epoch epoch);

/*
 * Do two rows from java_entry_read have the same values, however numbers and escapes are written?
 * Their fields have to be in the same order.
 */
bool java_entry_rows_equal(struct span a, struct span b);

/* Whether a value is a bare row or a wrapper with an expiry, judged without its table. */
enum entry_form {
    FORM_OTHER,
    FORM_BARE,
    FORM_WRAPPED
};
enum entry_form java_entry_form(struct span value);
