/*
 * Models one id on one node: two readers, two writers, the keeper, a lock that may expire at any
 * moment, and a process that may crash. With -DFAULTS there is one writer, whose invalidation may
 * fail, and Redis may go back to a snapshot once. The keeper's pass is simplified; checkpoint.pml
 * has its steps.
 *
 * Claims: a read returns nothing older than a write that was acknowledged before the read began,
 * and once all is quiet, whatever is cached is the current row.
 *
 * A row is represented by its version number. Each -DWITHOUT_… removes one safeguard, and must make
 * a claim fail.
 *
 * The C code compares counters and times only to learn whether a generation has moved since it was
 * read, or whether something has happened since the keeper's last round began. The model uses flags
 * for both, which keeps the number of states small.
 */
#define NONE 255
#define FREE 255
#ifdef FAULTS
#define WRITERS 1
#else
#define WRITERS 2
#endif

/* MySQL */
byte row = 0;

/* Redis. An invalidated hot entry and a deleted plain entry both read as NONE. */
byte entry = NONE;
byte lock = FREE;
byte checkpoint = 0;

/* The node */
byte copy = NONE;
bool same_generation[2]; /* for each reader: the generation has not moved since it began */
byte position = 0;
/*
 * Has the node written, and has Redis been in doubt, since the start of the last completed round?
 * The `_anew` flags say the same for the round under way.
 */
bool is_written, is_written_anew;
bool is_doubted, is_doubted_anew;
bool has_crashed = false;

/* The state that the claims are checked against */
byte acknowledged = 0;
byte finished = 0;

inline invalidate() {
    atomic {
        entry = NONE;
#ifndef WITHOUT_LOCK_DELETION
        lock = FREE
#endif
    }
}

inline move_generation() {
    atomic { copy = NONE; same_generation[0] = false; same_generation[1] = false }
}

inline doubt() {
    atomic { is_doubted = true; is_doubted_anew = true }
}

inline may_crash() {
    if
    :: atomic { !has_crashed -> has_crashed = true; goto over }
    :: true
    fi
}

#define IS_USABLE (result != NONE && confirmed >= position && !(is_written && is_doubted))

active [2] proctype reader() {
    byte owed, result, confirmed;
    atomic {
        owed = acknowledged;
        same_generation[_pid] = true;
        if
        :: copy != NONE -> result = copy; goto reply
        :: else
        fi
    }
    atomic { result = entry; confirmed = (result != NONE -> checkpoint : 0) }
    if
    :: atomic { IS_USABLE -> confirmed = 0 }
    :: atomic { !IS_USABLE -> confirmed = 0; result = 0 }
        if
        :: atomic { lock == FREE -> lock = _pid }
            result = row;
            may_crash();
            atomic {
#ifdef WITHOUT_FENCE
                entry = result;
#endif
                if
                :: lock == _pid -> entry = result; lock = FREE
                :: else -> goto reply
                fi
            }
        :: result = row /* after lock_wait, or with Redis down: not stored */
        fi
    fi;
#ifdef WITHOUT_NOTED_GENERATION
    copy = result;
#else
    copy = (same_generation[_pid] -> result : NONE);
#endif
reply:
    assert(result >= owed); /* read-your-writes */
over:
    atomic { finished++; owed = 0; result = 0; same_generation[_pid] = false }
}

active [WRITERS] proctype writer() {
    byte version;
    atomic { row++; version = row }
    may_crash();
    if
    :: invalidate()
#if defined(WITHOUT_DOUBT_ON_FAILURE)
    :: skip
#elif defined(FAULTS)
    :: doubt()
#endif
    fi;
#ifdef FAULTS
    atomic { is_written = true; is_written_anew = true }
#endif
    move_generation();
    acknowledged = (version > acknowledged -> version : acknowledged);
over:
    atomic { finished++; version = 0 }
}

active proctype lock_expiry() {
end:
    do
    :: atomic { lock != FREE -> lock = FREE }
    od
}

#ifdef FAULTS
/*
 * Redis restarts from a snapshot that has the row's first version. The next client has to open a
 * new link, which records a doubt (health_doubt).
 */
active proctype restart() {
    atomic {
        entry = 0;
        lock = FREE;
        checkpoint = 0;
#ifndef WITHOUT_DOUBT_ON_NEW_LINK
        doubt();
#endif
        finished++
    }
}
#endif

active proctype keeper() {
    byte head;
end:
    do
    :: atomic {
            checkpoint < row || position < row || is_written || is_doubted ->
            is_written_anew = false;
            is_doubted_anew = false;
            head = row
        }
        if
        :: atomic { checkpoint < head -> invalidate(); checkpoint = head }
        :: else
        fi;
        if
        :: position < head -> position = head; move_generation()
        :: else
        fi;
        atomic { is_written = is_written_anew; is_doubted = is_doubted_anew; head = 0 }
    od
}

/* No stale set and no lost write: once all is quiet, whatever is cached is the current row. */
active proctype judge() {
    atomic {
        finished == 4 && timeout ->
        assert(entry == NONE || entry == row);
        assert(copy == NONE || copy == row)
    }
}
