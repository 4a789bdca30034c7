/*
 * Models the watch for TRUNCATE, as it passes from an old keeper to a new one. The old keeper may
 * stop at any step.
 *
 * Claim: once the new keeper has probed, a TRUNCATE from before that probe has been followed by a
 * flush.
 *
 * Each -DWITHOUT_… removes one rule, and must make the claim fail.
 */

byte truncates; /* a snapshot is the value that this had when it was taken */
byte flushed;   /* the value that it had at the last flush */
bool is_asked, is_answered;

active proctype application() {
    truncates++;
    truncates++
}

inline probe() {
#ifndef WITHOUT_OVERLAP
    next = truncates;
#endif
    if
    :: truncates != snapshot -> flushed = truncates
    :: else
    fi;
#ifdef WITHOUT_OVERLAP
    next = truncates;
#endif
    snapshot = next
}

active proctype old_keeper() {
    byte snapshot, next;
    bool has_heard;
    do
    :: has_heard = is_asked;
       probe();
#ifdef WITHOUT_PROBE_AFTER_QUESTION
       has_heard = is_asked;
#endif
       is_answered = is_answered || has_heard
    :: break
    od
}

active proctype new_keeper() {
    byte snapshot, next, owed;
#ifdef WITHOUT_SNAPSHOT_FIRST
    is_asked = true;
    snapshot = truncates;
#else
    snapshot = truncates;
    is_asked = true;
#endif
    if
    :: is_answered
    :: skip -> /* it has waited long enough */
#ifndef WITHOUT_UNANSWERED_FLUSH
       flushed = truncates
#endif
    fi;
    do
    :: owed = truncates;
       probe();
       assert(flushed >= owed)
    :: break
    od
}
