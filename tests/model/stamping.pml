/*
 * Models two keepers that give log positions to two changes, which may commit in either order.
 *
 *   CORE    both changes have rows. The first may be a backlog, which has rounds of its own and may
 *           collapse, while the main round skips it.
 *   LAPSE   the first change leaves a lapse, which a keeper turns into a row
 *
 * Claim: when a keeper ends a round, every change that the round is for and that had committed
 * before it began is in the log, as a record or behind a flush, at or below this keeper's head.
 *
 * Each -DWITHOUT_… removes one rule, and must make the claim fail.
 */

/* Sets of rows, a bit for each. The lower bit has the lower sequence number. */
byte inserted, committed;
byte taken;       /* stamped or collapsed */
byte being_taken; /* taken by an uncommitted statement, which only a dirty read sees */

byte changed; /* the changes that have committed, whether or not they have a row */
bool has_lapse;

byte head, dirty_head;
byte met_at[2]; /* the first position at which a follower invalidates that row's id */

inline meet(some) {
    met_at[0] = (some & 1 && !met_at[0] -> head : met_at[0]);
    met_at[1] = (some & 2 && !met_at[1] -> head : met_at[1])
}

#define HAS_MET(row) (!(owed & 1 << row) || (met_at[row] && met_at[row] <= from))

active [2] proctype writer() {
#ifdef LAPSE
    if
    :: _pid == 0 -> atomic { has_lapse = true; changed = changed | 1 }; goto end
    :: else
    fi;
#endif
    inserted = inserted | 1 << _pid;
    atomic { committed = committed | 1 << _pid; changed = changed | 1 << _pid }
end:
    skip
}

inline take_lapse() {
    if
    :: has_lapse ->
#ifdef WITHOUT_RECORD_FIRST
       has_lapse = false;
#endif
       atomic { inserted = inserted | 1; committed = committed | 1 }
       has_lapse = false;
       goto poll
    :: else
    fi
}

active [2] proctype keeper() {
    byte scope, owed, rows, seen, from, skipped;
end:
    do
    :: atomic {
           head < 4;
           if
           :: scope = 3
#ifdef CORE
           :: scope = 2 /* the main round, while the first row's name is a backlog */
           :: scope = 1 /* that backlog's round */
#endif
           fi;
           owed = changed & scope
       }
#ifndef WITHOUT_LAPSES_FIRST
       take_lapse();
#endif
poll:
       rows = scope & inserted & ~taken & ~being_taken & ~skipped;
#ifdef WITHOUT_LAPSES_FIRST
       take_lapse();
#endif
       seen = dirty_head;
       atomic {
           from = head;
#ifndef WITHOUT_COMMIT_CHECK
           rows = rows & committed;
#endif
           rows = rows & ~taken
       }
       if
#ifndef WITHOUT_HEAD_CHECK
       :: from < seen -> goto again
#endif
       :: else
       fi;
       if
       :: !rows
       :: rows ->
          atomic {
              dirty_head == head;
#ifndef WITHOUT_COMPARE
              if
              :: head != from -> goto again
              :: else
              fi;
#endif
              from++;
              dirty_head = from;
              being_taken = rows
          }
          atomic {
              assert(from > head); /* a follower may have passed `head` already */
              head = from;
              if
              :: meet(rows)
              :: scope == 3 -> /* collapse: one row gets the position, and becomes a flush */
#ifdef WITHOUT_COLLAPSED_FLUSH
                 meet(rows & -rows)
#else
                 meet(committed)
#endif
              fi;
              taken = taken | rows;
              being_taken = 0
          }
       fi;
       assert(HAS_MET(0) && HAS_MET(1));
#ifdef WITHOUT_FULL_ROUNDS
       skipped = (rows & 2 -> 3 : skipped); /* goes on from the highest sequence number */
#endif
again:
       atomic { scope = 0; owed = 0; rows = 0; seen = 0; from = 0 }
    od
}
