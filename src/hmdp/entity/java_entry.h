/*
 * Entries of the hm-dianping dialect, which Java reads and writes too: a bare row, a wrapper with
 * an expiry, or the empty string for "no such row". Hutool writes members in any order, 120.0 as
 * 120, and dates as milliseconds.
 */
#pragma once

#include "entity/entry.h"

/* For entry_read. It sets the entry's expiry and appends its row, as shopcache would encode it. */
enum entry_state java_entry_read(struct entry *entry, const struct table *table, const char *id,
                                 struct span value);

/* Do two rows say the same, however each program has spelled numbers and escapes? */
bool java_entry_rows_equal(struct span a, struct span b);

/* Whether a value is a bare row or a wrapper with an expiry, judged without its table. */
enum entry_form {
    FORM_OTHER,
    FORM_BARE,
    FORM_WRAPPED
};
enum entry_form java_entry_form(struct span value);
