/*
 * One id on one node: two readers, two writers, the keeper, a lock that may expire at any moment,
 * and a process that may crash. With -DFAULTS there is one writer, whose revocation may fail, and
 * Redis may go back in time once.
 * A row is its version number. Each -DWITHOUT_… takes a safeguard out, and has to fail.
 *
 * The code only ever asks whether a generation or a fault's count has moved since it looked.
 * Here a flag for each onlooker says so, which keeps the states few.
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
byte pending = 0; /* a bit for each change that is not marked done */

/* Redis. A revoked hot entry and a deleted plain one both read as NONE. */
byte entry = NONE;
byte lock = FREE;

/* The node */
byte copy = NONE;
bool same_generation[2]; /* as when that reader began */
bool doubts_redis = false;
bool same_trust[2]; /* Redis was believed when that reader asked it, and has been ever since */
bool same_ticket = false; /* no new doubt since the keeper's pass began */
bool owes_replay = false;
bool has_crashed = false;

/* What the promises are about */
byte acknowledged = 0;
byte finished = 0;

inline revoke() {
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
    atomic { doubts_redis = true; same_trust[0] = false; same_trust[1] = false; same_ticket = false }
}

inline may_crash() {
    if
    :: atomic { !has_crashed -> has_crashed = true; goto over }
    :: true
    fi
}

active [2] proctype reader() {
    byte owed, answer;
    atomic {
        owed = acknowledged;
        same_generation[_pid] = true;
        if
        :: copy != NONE -> answer = copy; goto reply
        :: else
        fi
    }
    same_trust[_pid] = !doubts_redis;
    answer = entry;
    if
    :: atomic { answer != NONE && same_trust[_pid] -> same_trust[_pid] = false }
    :: atomic { answer == NONE || !same_trust[_pid] -> same_trust[_pid] = false; answer = 0 }
        if
        :: atomic { lock == FREE -> lock = _pid }
            answer = row;
            may_crash();
            atomic {
#ifdef WITHOUT_FENCE
                entry = answer;
#endif
                if
                :: lock == _pid -> entry = answer; lock = FREE
                :: else -> goto reply
                fi
            }
        :: answer = row /* after lock_wait, or with Redis away: not stored */
        fi
    fi;
#ifdef WITHOUT_NOTED_GENERATION
    copy = answer;
#else
    copy = (same_generation[_pid] -> answer : NONE);
#endif
reply:
    assert(answer >= owed); /* read your write */
over:
    atomic { finished++; owed = 0; answer = 0; same_generation[_pid] = false }
}

active [WRITERS] proctype writer() {
    byte version;
    atomic { row++; version = row; pending = pending | 1 << version }
    may_crash();
    if
    :: revoke()
#if defined(WITHOUT_DISTRUST)
    :: skip
#elif defined(FAULTS)
    :: doubt()
#endif
    fi;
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
/* The snapshot has the first version. A new connection notices the new identity before any read. */
active proctype restart() {
    atomic {
        entry = 0;
        lock = FREE;
#ifndef WITHOUT_REPLAY
        owes_replay = true;
#endif
        doubt();
        finished++
    }
}
#endif

active proctype keeper() {
    byte taken;
    bool replays;
end:
    do
    :: atomic {
            pending || doubts_redis ->
            same_ticket = true;
            replays = owes_replay;
            owes_replay = false
        }
        atomic { taken = pending; replays = replays && row }
        if
        :: taken || replays -> revoke(); move_generation()
        :: else
        fi;
        atomic {
            pending = pending & ~taken;
            doubts_redis = doubts_redis && !same_ticket;
            same_ticket = false;
            taken = 0;
            replays = false
        }
    od
}

/* No late fill and no lost write: once all is quiet, whatever is cached is the row. */
active proctype judge() {
    atomic {
        finished == 4 && timeout ->
        assert(entry == NONE || entry == row);
        assert(copy == NONE || copy == row)
    }
}
