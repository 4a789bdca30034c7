/*
 * Models one result of a query, and the version of its one input. The two keys are on different
 * primaries. The version's primary may evict the version, and may go back to a snapshot. The row
 * changes once, and the feed reports the change either by its value or as a flush.
 *
 * Claim: a read returns nothing older than what the node had followed when the read began.
 *
 * Each -DWITHOUT_… removes one rule, and must make the claim fail.
 */
#define NONE 9

byte row; /* its version, which is also the head of the log */

/* The version's primary. A token of 0 is a missing version. */
byte token, epoch = 1, position;
byte drawn = 1;
bool has_restarted; /* which ends every connection */

/* The result's primary: the row, and the proof that was stored with it. */
byte result = NONE, proof_token, proof_epoch;

byte followed;

proctype mysql() {
    row = 1
}

proctype eviction() {
    token = 0
}

proctype restore() {
    byte old_token, old_epoch, old_position;
    atomic { old_token = token; old_epoch = epoch; old_position = position }
    atomic { token = old_token; epoch = old_epoch; position = old_position; has_restarted = true }
}

proctype keeper() {
    byte to;
end:
    do
    :: atomic { position < row -> to = row }
       atomic {
           if :: token = 0 :: drawn++; epoch = drawn fi;
           position = to
       }
       atomic { followed = to; to = 0 }
    od
}

inline read_or_create() {
#ifdef WITHOUT_RANDOM_TOKEN
    atomic { if :: !token -> token = 1 :: else fi }
#else
    atomic { if :: !token -> drawn++; token = drawn :: else fi }
#endif
    atomic { its_token = token; its_epoch = epoch }
}

proctype loader() {
    byte its_token, its_epoch, loaded;
#ifdef WITHOUT_VERSION_BEFORE_SELECT
    loaded = row;
    read_or_create();
#else
    read_or_create();
    loaded = row;
#endif
    atomic { result = loaded; proof_token = its_token; proof_epoch = its_epoch }
}

/* Another result of the query shares the version, and creates it again once it is gone. */
proctype other_loader() {
    byte its_token, its_epoch;
    read_or_create();
    atomic { its_token = 0; its_epoch = 0 }
}

proctype reader() {
    byte owed, reached, its_token, its_epoch;
    bool is_usable, link;
    atomic { owed = followed; link = has_restarted }
#ifdef WITHOUT_CHECKPOINT_FIRST
    its_token = token;
    atomic { reached = position; its_epoch = epoch }
#else
    atomic { reached = position; its_epoch = epoch }
    its_token = token;
#endif
    atomic {
        is_usable = result != NONE && its_token == proof_token;
#ifndef WITHOUT_ONE_LINK
        is_usable = is_usable && link == has_restarted;
#endif
#ifndef WITHOUT_MISSING_IS_MISS
        is_usable = is_usable && its_token;
#endif
#ifndef WITHOUT_EPOCH_IN_PROOF
        is_usable = is_usable && its_epoch == proof_epoch;
#endif
#ifndef WITHOUT_POSITION_CHECK
        is_usable = is_usable && reached >= followed;
#endif
        assert(!is_usable || result >= owed)
    }
}

init {
    atomic {
        run mysql(); run eviction(); run restore(); run keeper(); run loader(); run other_loader();
        run reader()
    }
}
