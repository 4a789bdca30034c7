/*
 * Models the two ways in which one node serves a row that has not come through Redis: the copy that
 * a write leaves (src/worker/bridge.h), and the result that a load shares (src/shm/elections.h).
 * Two writers go through the node. A third uses plain SQL, so only the feed reports it. protocol.pml
 * has Redis and its lock.
 *
 * Claim: a read returns nothing older than a write that the node had acknowledged, or a change that
 * the feed had followed, when the read began. So no old copy outlasts the feed.
 *
 * -DCOPY has the bridge, and a load that keeps its row. -DSHARED has two readers that share theirs.
 * Each -DWITHOUT_… removes one rule, and must make the claim fail.
 */
#define NONE 99

byte row; /* its version, which is also the head of the log */
bool is_row_locked;

byte generation;
byte copy, copy_generation = NONE;
byte owed; /* the latest version that has been acknowledged or followed */

byte selects, shared, shared_select;
bool is_seat_taken;

#define RAISE(to, value) to = (value > to -> value : to)

proctype writer() {
    byte written, stamp;
    atomic { !is_row_locked -> is_row_locked = true }
#if defined(COPY) && !defined(WITHOUT_STAMP_BEFORE_COMMIT)
    stamp = generation + 1;
#endif
    atomic { row++; written = row; is_row_locked = false }
#ifdef COPY
#ifdef WITHOUT_STAMP_BEFORE_COMMIT
    stamp = generation + 1;
#endif
#ifdef WITHOUT_OWN_MOVE_FIRST
    atomic { copy = written; copy_generation = stamp; stamp = 0 }
    generation++;
#else
    generation++;
#ifdef WITHOUT_ONE_MOVE_ONLY
    stamp = generation;
#endif
    atomic { copy = written; copy_generation = stamp; stamp = 0 }
#endif
#endif
    atomic { RAISE(owed, written); written = 0 }
}

proctype plain_sql() {
    atomic { !is_row_locked -> row++ }
}

proctype feed() {
    byte followed;
end:
    do
    :: atomic { followed < row -> followed = row }
#if defined(COPY) && !defined(WITHOUT_FEED_MOVE)
       generation++;
#endif
       RAISE(owed, followed)
    od
}

/* It may read at any moment, so it stands for any number of readers. */
proctype copy_reader() {
end:
    atomic { copy_generation == generation && copy < owed -> assert(false) }
}

proctype loader() {
    byte stamp, loaded;
    stamp = generation;
    loaded = row;
    atomic { copy = loaded; copy_generation = stamp; stamp = 0; loaded = 0 }
}

proctype waiting_reader() {
    byte its_owed, arrived, number, loaded;
    its_owed = owed;
    arrived = selects;
    if
#ifdef WITHOUT_LATER_SELECT
    :: atomic { shared_select && shared_select >= arrived -> loaded = shared }
#else
    :: atomic { shared_select > arrived -> loaded = shared }
#endif
    :: atomic { !is_seat_taken -> is_seat_taken = true }
#ifdef WITHOUT_NUMBER_FIRST
       loaded = row;
       atomic { selects++; number = selects }
#else
       atomic { selects++; number = selects }
       loaded = row;
#endif
       is_seat_taken = false;
       atomic { shared = loaded; shared_select = number }
    fi;
    atomic { assert(loaded >= its_owed); its_owed = 0; arrived = 0; number = 0; loaded = 0 }
}

/* A seat's term may end at any time, so two SELECTs can overlap. */
proctype term() {
    is_seat_taken = false
}

init {
    atomic {
        run writer(); run writer(); run plain_sql(); run feed();
#ifdef COPY
        run loader(); run copy_reader()
#else
        run waiting_reader(); run waiting_reader(); run term()
#endif
    }
}
