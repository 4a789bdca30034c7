/*
 * Models two keepers that give log positions to two change rows, which may commit in either order.
 *
 * Claim: when a keeper ends a round, every row that had committed before the round began is in the
 * log, as a record or behind a gap, at or below the head that this keeper uses.
 *
 * Each -DWITHOUT_… removes one rule, and must make the claim fail.
 */

/* Sets of rows, a bit for each. The lower bit has the lower sequence number. */
byte inserted, committed;
byte taken;       /* stamped or deleted */
byte being_taken; /* taken by an uncommitted statement, which only a dirty read sees */

byte head, dirty_head;
byte met_at[2]; /* the first position at which a follower invalidates that row's id */

inline meet(rows) {
    met_at[0] = (rows & 1 && !met_at[0] -> head : met_at[0]);
    met_at[1] = (rows & 2 && !met_at[1] -> head : met_at[1])
}

#define HAS_MET(row) (!(owed & 1 << row) || (met_at[row] && met_at[row] <= from))

active [2] proctype writer() {
    inserted = inserted | 1 << _pid;
    committed = committed | 1 << _pid
}

active [2] proctype keeper() {
    byte owed, rows, seen, from, skipped;
end:
    do
    :: atomic { head < 4 -> owed = committed }
       rows = inserted & ~taken & ~being_taken & ~skipped;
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
       :: rows -> /* stamp */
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
              meet(rows);
              taken = taken | rows;
              being_taken = 0
          }
       :: rows -> /* collapse: a gap stands for all that has committed by then */
#ifdef WITHOUT_GAP_FIRST
          taken = taken | rows;
#endif
          atomic { dirty_head == head; head++; dirty_head = head; from = head; meet(committed) }
          if
          :: taken = taken | rows
          :: goto again /* the keeper dies before it deletes the rows */
          fi
       fi;
       assert(HAS_MET(0) && HAS_MET(1));
#ifdef WITHOUT_FULL_ROUNDS
       skipped = (rows & 2 -> 3 : skipped); /* goes on from the highest sequence number */
#endif
again:
       atomic { owed = 0; rows = 0; seen = 0; from = 0 }
    od
}
