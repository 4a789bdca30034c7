/*
 * Models one id, the keepers of two nodes, a reader on the first node whose local copies never
 * expire, and a Redis that goes back to a snapshot once. The id changes once, and the log then has:
 *   -DRECORD   a record of the change
 *   -DGAP      a gap, so Redis has to be flushed. The other node goes on loading and promoting.
 *   -DRESTORE  a record, after which MySQL is restored to an earlier state and written again
 *
 * Claim: a read returns nothing older than what its node had followed when the read began.
 *
 * A row is represented by its version number. Each -DWITHOUT_… removes one rule, and must make the
 * claim fail.
 */
#define NONE 9
#ifdef RECORD
#define READS 2 /* the second read may find a local copy */
#else
#define READS 1
#endif
#define OLD_HISTORY (position == 1 && nonce != head_nonce)

/* MySQL */
byte row, head, head_nonce;

/* Redis */
typedef Data {
    byte plain = NONE, hot = NONE, lock;
    byte position, nonce;
    byte flush /* the token of the flush that is still to be done, or 0 */
}
Data redis;
byte link = 1; /* a restart ends every connection */
byte tokens;

/* The first node */
byte followed, owed_row;
bool serves = true; /* the keeper found the checkpoint's position in the log, or moved it there */
byte generation, copy = NONE, copy_generation;

inline copy_data(to, source) {
    to.plain = source.plain; to.hot = source.hot; to.lock = source.lock;
    to.position = source.position; to.nonce = source.nonce; to.flush = source.flush
}

active proctype mysql() {
    atomic { row = 1; head = 1; head_nonce = 1 }
#ifdef RESTORE
    atomic { row = 2; head_nonce = 2 } /* position 1 again, in another history */
#endif
}

active proctype restart() {
    Data snapshot, empty_data;
    atomic { copy_data(snapshot, redis) }
    atomic { copy_data(redis, snapshot); copy_data(snapshot, empty_data); link++ }
}

#ifdef WITHOUT_ONE_LINK
#define ON_LINK true
#else
#define ON_LINK (on == link)
#endif
#define UNCHANGED (redis.position == position && redis.nonce == nonce && redis.flush == flush)

/* A pass that finds nothing to do changes nothing, and is left out. */
#define HAS_WORK (redis.position != head || redis.nonce != head_nonce || redis.flush || \
                  (is_first && (!serves || followed != head || owed_row != row)))

inline move_node() {
    if
    :: is_first && (followed != to || owed_row != version) ->
#ifdef WITHOUT_POSITION_FIRST
       generation++;
       atomic { followed = to; owed_row = version }
#else
       followed = to;
       atomic { generation++; owed_row = version }
#endif
    :: else
    fi
}

proctype keeper(bool is_first) {
    byte on, position, nonce, flush, to, to_nonce, version;
    bool has_gap, has_failed;
end:
    do
    :: atomic { tokens < 3 && HAS_WORK -> on = link; position = redis.position; nonce = redis.nonce; flush = redis.flush }
       atomic {
#if defined(RESTORE) && !defined(WITHOUT_NONCE)
           /* The log lacks the position, so the head jumps past it, which leaves a gap. */
           if
           :: head == 1 && head_nonce == 2 && (OLD_HISTORY || (is_first && followed == 1 && owed_row == 1)) -> head = 2
           :: else
           fi;
           has_gap = head == 2 && position < 2;
#elif defined(GAP) && !defined(WITHOUT_GAP_CHECK)
           has_gap = position < head;
#endif
           to = head; to_nonce = head_nonce; version = row
       }
       if
       :: is_first && position < to -> has_failed = true /* Redis does not reply */
       :: has_gap ->
          atomic {
              if
              :: ON_LINK && UNCHANGED -> tokens++; redis.position = to; redis.nonce = to_nonce; redis.flush = tokens
              :: else -> has_failed = true
              fi
          }
       :: !has_gap && position < to ->
#ifndef GAP
          atomic { if :: on == link -> redis.lock = 0; redis.plain = NONE; redis.hot = NONE :: else fi }
#endif
          atomic {
              if
              :: ON_LINK && UNCHANGED -> redis.position = to; redis.nonce = to_nonce
              :: else -> has_failed = true
              fi
          }
       :: !has_gap && position >= to && flush ->
#ifndef WITHOUT_LOCKS_FIRST
          atomic { if :: on == link -> redis.lock = 0 :: else fi }
#endif
#ifdef WITHOUT_HOT_LAST
          atomic { if :: on == link -> redis.hot = NONE :: else fi }
#endif
          atomic { if :: on == link -> redis.plain = NONE :: else fi }
#ifndef WITHOUT_HOT_LAST
          atomic { if :: on == link -> redis.hot = NONE :: else fi }
#endif
#ifdef WITHOUT_LOCKS_FIRST
          atomic { if :: on == link -> redis.lock = 0 :: else fi }
#endif
          atomic { if :: ON_LINK && UNCHANGED -> redis.flush = 0 :: else fi }
       :: else
       fi;
       atomic {
#ifndef WITHOUT_VERDICT
           serves = serves && !(is_first && has_failed);
#endif
           on = 0; position = 0; nonce = 0; flush = 0; to_nonce = 0; has_gap = false
       }
#ifdef WITHOUT_VERDICT_LAST
       serves = serves || (is_first && !has_failed);
#endif
       move_node();
       atomic { serves = serves || (is_first && !has_failed); has_failed = false; to = 0; version = 0 }
    od
}

/* A load on the other node, and a promotion of what it stored. */
active proctype loader() {
#ifdef RESTORE
    redis.plain = row /* only the other scenarios model a load's separate steps */
#else
    byte loaded;
    redis.lock = 1;
    loaded = row;
    atomic { if :: redis.lock == 1 -> redis.plain = loaded; redis.lock = 0 :: else fi; loaded = 0 }
#ifdef GAP
    atomic { redis.hot = redis.plain; redis.plain = NONE }
#endif
#endif
}

#if defined(WITHOUT_READ_CHECK)
#define CONFIRMS true
#elif defined(WITHOUT_FLUSH_CHECK)
#define CONFIRMS (position >= followed)
#else
#define CONFIRMS (position >= followed && !flush)
#endif

active proctype reader() {
    byte turn, owed, began_under, result, position, flush;
    do
    :: atomic {
           turn < READS -> turn++;
           owed = owed_row;
           began_under = generation;
           result = (copy_generation == generation -> copy : NONE)
       }
       if
       :: result == NONE ->
          atomic {
              result = (!serves -> NONE : (redis.hot != NONE -> redis.hot : redis.plain));
              position = redis.position;
              flush = redis.flush
          }
          atomic { result = (result != NONE && CONFIRMS -> result : row); position = 0; flush = 0 }
          atomic { copy = result; copy_generation = began_under }
       :: else
       fi;
       atomic { assert(result >= owed); owed = 0; began_under = 0; result = 0 }
    :: else -> break
    od
}

init { atomic { run keeper(true); run keeper(false) } }
