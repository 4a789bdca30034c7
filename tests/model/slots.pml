/*
 * Models one id in a cluster, whose slot moves from the first primary to the second and back, while
 * the id changes once. The slot's keys move first, and its ownership afterwards. The keeper's view
 * of the owner may be out of date.
 *
 * Claim: a read returns nothing older than what the node had followed when the read began.
 *
 * Each -DWITHOUT_… removes one rule, and must make the claim fail.
 */
#define NONE 9

byte row; /* its version, which is also the head of the log */

/* The cluster. The slot's primary runs a command only while it also has the keys. */
byte owner, keys_at, entry = NONE, entry_epoch, lock;
#define SERVES(primary) (owner == primary && keys_at == primary)

/* Each primary's checkpoint and lease. */
byte position[2], epoch[2];
bool covers[2];
byte drawn = 2;

byte followed, known_owner;

proctype mysql() {
    row = 1
}

proctype resharding() {
    keys_at = 1; owner = 1;
    keys_at = 0; owner = 0
}

proctype survey() {
end:
    do :: atomic { known_owner != owner -> known_owner = owner } od
}

inline flush(primary) {
    drawn++; epoch[primary] = drawn
}

inline advance(primary) {
    is_owner = known_owner == primary;
    atomic {
        is_redirected = false;
        if
        :: is_owner && position[primary] < to && SERVES(primary) -> entry = NONE; lock = 0
        :: is_owner && position[primary] < to && !SERVES(primary) -> is_redirected = true
        :: else
        fi
    }
    atomic {
#ifndef WITHOUT_FLUSH_ON_REDIRECT
        if :: is_redirected -> flush(primary) :: else fi;
#endif
#ifndef WITHOUT_FLUSH_ON_GAIN
        if :: is_owner && !covers[primary] -> flush(primary) :: else fi;
#endif
#ifdef WITHOUT_DROPPING_SLOTS
        covers[primary] = covers[primary] || is_owner;
#else
        covers[primary] = is_owner;
#endif
        position[primary] = to; is_owner = false; is_redirected = false
    }
}

proctype keeper() {
    byte to;
    bool is_owner, is_redirected;
end:
    do
    :: atomic { followed < row || !covers[known_owner] || covers[1 - known_owner] -> to = row }
       advance(0);
       advance(1);
       atomic { followed = to; to = 0 }
    od
}

/* The lock and the epoch come from one primary, but the store follows redirections. */
proctype loader() {
    byte primary, loaded, its_epoch;
    atomic { SERVES(owner) -> primary = owner; lock = 1 }
    its_epoch = epoch[primary];
    loaded = row;
    atomic { if :: lock -> entry = loaded; entry_epoch = its_epoch; lock = 0 :: else fi }
}

proctype reader() {
    byte primary, owed, reached, its_epoch, result;
    bool is_covered;
    atomic { owed = followed; primary = known_owner }
#ifdef WITHOUT_CHECKPOINT_FIRST
    atomic { if :: SERVES(primary) -> result = entry; its_epoch = entry_epoch :: else -> result = NONE fi }
    atomic {
        reached = position[primary]; is_covered = covers[primary];
        result = (its_epoch == epoch[primary] -> result : NONE)
    }
#else
    atomic { reached = position[primary]; is_covered = covers[primary]; its_epoch = epoch[primary] }
    result = (SERVES(primary) && entry_epoch == its_epoch -> entry : NONE);
#endif
#ifdef WITHOUT_SLOT_CHECK
    is_covered = true;
#endif
    atomic {
        result = (result != NONE && is_covered && reached >= followed -> result : row);
        assert(result >= owed)
    }
}

init {
    atomic {
        covers[0] = true; epoch[0] = 1; epoch[1] = 2;
        run mysql(); run resharding(); run survey(); run keeper(); run loader(); run reader()
    }
}
