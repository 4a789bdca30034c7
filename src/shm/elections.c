#include "shm/elections.h"

#define RESULTS_SIZE (17 << 20)

/* A seat holds, from the top: 22 bits of the key, this flag, and the end of the term. */
#define AWAITED (UINT64_C(1) << 41)
#define TERM_MASK (AWAITED - 1)
#define KEY_MASK (~(AWAITED | TERM_MASK))

void elections_open(struct elections *elections)
{
    elections->results = local_new(RESULTS_SIZE);
}

void elections_close(struct elections *elections)
{
    local_free(elections->results);
}

/* If another key has the seat, the load goes ahead without one, and holds nobody back. */
uint64_t elections_enter(struct elections *elections, uint64_t key, int64_t now, int64_t term)
{
    _Atomic uint64_t *seat = &elections->seats[key % ELECTIONS_SEATS];
    uint64_t ticket = (key & KEY_MASK) | ((uint64_t)(now + term) & TERM_MASK);
    for (uint64_t held = *seat;;) {
        bool is_taken = (held & TERM_MASK) > ((uint64_t)now & TERM_MASK);
        if (is_taken && (held ^ key) & KEY_MASK)
            return ticket;
        if (atomic_compare_exchange_weak(seat, &held, is_taken ? held | AWAITED : ticket))
            return is_taken ? 0 : ticket;
    }
}

bool elections_leave(struct elections *elections, uint64_t key, uint64_t ticket)
{
    _Atomic uint64_t *seat = &elections->seats[key % ELECTIONS_SEATS];
    uint64_t held = *seat;
    while ((held & ~AWAITED) == ticket)
        if (atomic_compare_exchange_weak(seat, &held, 0))
            return held & AWAITED;
    return !((held ^ key) & KEY_MASK);
}

void elections_share(struct elections *elections, uint64_t key, const char *id, uint64_t select,
                     struct span row)
{
    local_put(elections->results, (struct ring_key){key, span_of(id)},
              &(struct local_stamp){.generation = select}, row);
}

uint64_t elections_find(const struct elections *elections, uint64_t key, const char *id,
                        struct buf *scratch, struct span *row)
{
    struct local_stamp stamp;
    return local_get(elections->results, (struct ring_key){key, span_of(id)}, scratch, &stamp, row)
               ? stamp.generation
               : 0;
}
