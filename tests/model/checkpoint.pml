/*
 * Models one id, the keepers of two nodes, a reader on the first node whose local copies never
 * expire, a load on the other node, and a Redis that goes back to a snapshot once. The id changes:
 *   -DRECORD   once, and the log names the id
 *   -DFLUSH    twice, and the log does not name the id, so each change needs a new epoch
 *   -DRESTORE  once; then MySQL is restored and written again, which uses a position twice
 *   -DPURGE    once, with nothing in the log, and an operator purges it
 *   -DJAVA     once, as in FLUSH, but Redis starts with an entry that has no epoch
 *
 * Claim: a read returns nothing older than what its node had followed when the read began.
 *
 * A row is represented by its version number. Each -DWITHOUT_… removes one rule, and must make the
 * claim fail.
 */
#define NONE 9
#define NO_EPOCH 9
#if defined(RECORD) || defined(PURGE)
#define READS 2 /* the second read may find a local copy */
#else
#define READS 1
#endif

/* MySQL */
byte row, head, head_nonce;

/* Redis */
typedef Data {
    byte entry = NONE, entry_epoch, lock;
    byte position, nonce, lineage; /* the checkpoint */
    byte epoch, purged_at;         /* the lease */
    bool needs_scan
}
Data redis;
byte link = 1; /* a restart ends every connection */
byte drawn;    /* the last random number */

/* The first node */
byte followed, followed_nonce, owed_row, lineage, purged_at;
byte generation, copy = NONE, copy_generation;

inline copy_data(to, source) {
    to.entry = source.entry; to.entry_epoch = source.entry_epoch; to.lock = source.lock;
    to.position = source.position; to.nonce = source.nonce; to.lineage = source.lineage;
    to.epoch = source.epoch; to.purged_at = source.purged_at; to.needs_scan = source.needs_scan
}

inline flush() {
    drawn++;
#ifdef WITHOUT_RANDOM_EPOCH
    redis.epoch++;
#else
    redis.epoch = drawn;
#endif
#ifdef JAVA
    redis.needs_scan = true
#endif
}

proctype mysql() {
#ifdef PURGE
    row = 1;
    atomic { flush(); redis.purged_at = 1 }
#else
    atomic { row = 1; head = 1; head_nonce = 1 }
#endif
#ifdef FLUSH
    atomic { row = 2; head = 2 }
#elif defined(RESTORE)
    atomic { row = 2; head_nonce = 2 } /* position 1 again, in another history */
#endif
}

proctype restart() {
    Data snapshot, empty_data;
    atomic { copy_data(snapshot, redis) }
    atomic { copy_data(redis, snapshot); copy_data(snapshot, empty_data); link++ }
}

#ifdef WITHOUT_ONE_LINK
#define ON_LINK true
#else
#define ON_LINK (on == link)
#endif
#define UNCHANGED (redis.position == position && redis.nonce == nonce && redis.epoch == epoch && \
                   redis.purged_at == found_purge)

/* A pass that finds nothing to do changes nothing, and is left out. */
#define HAS_WORK (redis.position != head || redis.nonce != head_nonce || redis.needs_scan || \
                  (is_first && (lineage != redis.lineage || followed != head || \
                                followed_nonce != head_nonce || purged_at != redis.purged_at)))

proctype keeper(bool is_first) {
    byte on, position, nonce, found_lineage, epoch, found_purge, to, to_nonce, version;
    bool is_other_history, needs_flush, has_failed;
end:
    do
    :: atomic {
           drawn < 5 && HAS_WORK -> on = link; position = redis.position; nonce = redis.nonce;
           found_lineage = redis.lineage; epoch = redis.epoch; found_purge = redis.purged_at
       }
       atomic {
           to = head; to_nonce = head_nonce;
#ifdef PURGE
           version = found_purge;
#ifndef WITHOUT_FLUSH_AGAIN
           needs_flush = is_first && found_purge < purged_at;
#endif
#else
           version = row;
#endif
#if defined(RESTORE) && !defined(WITHOUT_NONCE)
           is_other_history = position == 1 && nonce != head_nonce;
           needs_flush = is_other_history
#elif (defined(FLUSH) || defined(JAVA)) && !defined(WITHOUT_NEW_EPOCH)
           needs_flush = position < head
#endif
       }
       if
       :: is_first && position < to -> has_failed = true /* Redis does not reply */
       :: true ->
#if defined(RECORD) || defined(RESTORE)
          /* In a cluster, the ids are invalidated before the script runs. */
          atomic { if :: position < to && on == link -> redis.lock = 0; redis.entry = NONE :: else fi }
#endif
          atomic {
              if
              :: ON_LINK && UNCHANGED ->
                 if :: needs_flush -> flush() :: else fi;
                 if :: is_other_history -> redis.lineage = drawn; found_lineage = drawn :: else fi;
                 if :: is_first && found_purge < purged_at -> redis.purged_at = purged_at :: else fi;
                 redis.position = to; redis.nonce = to_nonce; epoch = redis.epoch
              :: else -> has_failed = true
              fi
          }
       fi;
#ifdef WITHOUT_VERDICT
       if :: is_first && !has_failed -> lineage = found_lineage :: else fi;
#else
       if :: is_first -> lineage = (has_failed -> NONE : found_lineage) :: else fi;
#endif
       if
       :: is_first && (followed != to || followed_nonce != to_nonce || found_purge > purged_at) ->
#ifdef WITHOUT_POSITION_FIRST
          generation++;
          atomic { followed = to; followed_nonce = to_nonce; purged_at = found_purge; owed_row = version }
#else
          atomic { followed = to; followed_nonce = to_nonce; purged_at = found_purge }
          atomic { generation++; owed_row = version }
#endif
       :: else
       fi;
#ifdef JAVA
       if
       :: !has_failed && redis.needs_scan ->
          atomic { if :: on == link && redis.entry_epoch != epoch -> redis.entry = NONE :: else fi }
          atomic { if :: ON_LINK && redis.epoch == epoch -> redis.needs_scan = false :: else fi }
       :: else
       fi;
#endif
       atomic {
           on = 0; position = 0; nonce = 0; found_lineage = 0; epoch = 0; found_purge = 0; to = 0;
           to_nonce = 0; version = 0; is_other_history = false; needs_flush = false; has_failed = false
       }
    od
}

proctype loader() {
#ifdef RESTORE /* only the other scenarios model a load's separate steps */
    atomic { redis.entry = row; redis.entry_epoch = redis.epoch }
#else
    byte loaded, epoch;
    redis.lock = 1;
#ifdef WITHOUT_EPOCH_BEFORE_SELECT
    loaded = row;
    epoch = redis.epoch;
#else
    epoch = redis.epoch;
    loaded = row;
#endif
    /* In a cluster, the store cannot look at the lease. */
    atomic {
        if :: redis.lock == 1 -> redis.entry = loaded; redis.entry_epoch = epoch; redis.lock = 0 :: else fi;
        loaded = 0; epoch = 0
    }
#endif
}

#ifdef WITHOUT_EPOCH_CHECK
#define HAS_EPOCH true
#elif defined(WITHOUT_SCAN_CHECK)
#define HAS_EPOCH (redis.entry_epoch == redis.epoch || redis.entry_epoch == NO_EPOCH)
#else
#define HAS_EPOCH (redis.entry_epoch == redis.epoch || (redis.entry_epoch == NO_EPOCH && !redis.needs_scan))
#endif

proctype reader() {
    byte turn, owed, began_under, result, approved, position, found_lineage, found_purge;
    do
    :: atomic {
           turn < READS -> turn++;
           owed = owed_row;
           began_under = generation;
           result = (copy_generation == generation -> copy : NONE)
       }
       if
       :: result == NONE ->
          approved = lineage;
          atomic {
              result = (HAS_EPOCH -> redis.entry : NONE);
              position = redis.position; found_lineage = redis.lineage; found_purge = redis.purged_at
          }
          atomic {
#ifdef WITHOUT_LINEAGE_FIRST
              approved = lineage;
#endif
              if
              :: result == NONE -> result = row
              :: approved == NONE -> result = row
#ifndef WITHOUT_POSITION_CHECK
              :: position < followed -> result = row
#endif
#ifndef WITHOUT_LINEAGE_CHECK
              :: found_lineage != approved -> result = row
#endif
#ifndef WITHOUT_PURGE_CHECK
              :: found_purge < purged_at -> result = row
#endif
              :: else
              fi;
              position = 0; found_lineage = 0; found_purge = 0; approved = 0
          }
          atomic { copy = result; copy_generation = began_under }
       :: else
       fi;
       atomic { assert(result >= owed); owed = 0; began_under = 0; result = 0 }
    :: else -> break
    od
}

init {
    atomic {
#ifdef JAVA
        redis.entry = 0; redis.entry_epoch = NO_EPOCH;
#endif
        run mysql(); run restart(); run loader(); run reader(); run keeper(true);
#ifndef FLUSH /* two changes and two keepers are too many states; JAVA has a flush with two keepers */
        run keeper(false)
#endif
    }
}
