#include "shm/sketch.h"

#include "base/clock.h"

/*
 * Each bucket counts over its own window. When the window reaches this length, the bucket drops the
 * older half of it.
 */
#define WINDOW SECOND
#define TIME_BITS 22
#define TIME_MASK ((1 << TIME_BITS) - 1)
#define MOST_READS ((1 << 24) - 1)

union bucket {
    uint64_t word;
    struct {
        uint64_t reads : 24;
        uint64_t since : TIME_BITS;
        uint64_t fingerprint : 18;
    };
};

static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 31) * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 29) * UINT64_C(0xBF58476D1CE4E5B9);
    return bits ^ bits >> 32;
}

static size_t column_of(uint64_t hash, size_t row)
{
    return (hash >> 16 * row) % SKETCH_WIDTH;
}

static int64_t age_of(union bucket bucket, int64_t now)
{
    return (now - bucket.since) & TIME_MASK;
}

static bool is_in_use(union bucket bucket, int64_t now)
{
    return bucket.reads && age_of(bucket, now) < 2 * WINDOW;
}

/* Counts a read in one bucket. Returns the id's rate if a report is due, or else 0. */
static int64_t count_in(_Atomic uint64_t *place, uint64_t hash, int64_t hot_rate, int64_t now)
{
    union bucket bucket = {atomic_load_explicit(place, memory_order_relaxed)};
    int64_t age = age_of(bucket, now);
    int64_t rate = 0;
    if (!is_in_use(bucket, now)) {
        bucket = (union bucket){.reads = 1,
                                .since = (uint32_t)now & TIME_MASK,
                                .fingerprint = (uint32_t)(hash >> 46) & 0x3FFFF};
    } else if (bucket.fingerprint != hash >> 46) {
        /*
         * Another id owns the bucket. The chance of decaying its count halves with every 8 reads.
         */
        uint64_t chance = age < WINDOW ? UINT64_MAX >> MIN(bucket.reads / 8, 63) : UINT64_MAX;
        if (mix(hash + (uint64_t)now) > chance)
            return 0;
        bucket.reads--;
        atomic_store_explicit(place, bucket.word, memory_order_relaxed);
        return 0;
    } else if (age >= WINDOW) {
        rate = bucket.reads * SECOND / age;
        bucket.reads = (uint32_t)(rate / 2 + 1) & MOST_READS;
        bucket.since = (uint32_t)(now - WINDOW / 2) & TIME_MASK;
    } else if (bucket.reads < MOST_READS) {
        bucket.reads++;
    }
    atomic_store_explicit(place, bucket.word, memory_order_relaxed);
    return bucket.reads == hot_rate ? hot_rate : rate;
}

enum sighting sketch_count(struct sketch *sketch, uint64_t id, int64_t hot_rate, int64_t now)
{
    uint64_t hash = mix(id);
    int64_t rate = 0;
    for (size_t row = 0; row < SKETCH_ROWS; row++) {
        int64_t found = count_in(&sketch->buckets[row][column_of(hash, row)], hash, hot_rate, now);
        rate = MAX(rate, found);
    }
    return rate >= hot_rate       ? SIGHTING_HOT
           : 2 * rate >= hot_rate ? SIGHTING_HALF_HOT
                                  : SIGHTING_KINDS;
}

int64_t sketch_rate(const struct sketch *sketch, uint64_t id, int64_t now)
{
    uint64_t hash = mix(id);
    int64_t rate = 0;
    for (size_t row = 0; row < SKETCH_ROWS; row++) {
        union bucket bucket = {sketch->buckets[row][column_of(hash, row)]};
        if (is_in_use(bucket, now) && bucket.fingerprint == hash >> 46)
            rate = MAX(rate, bucket.reads * SECOND / MAX(age_of(bucket, now), WINDOW / 2));
    }
    return rate;
}

void sketch_sight(struct sketch *sketch, enum sighting kind, uint64_t id)
{
    struct sightings *ring = &sketch->rings[kind];
    atomic_store_explicit(&ring->slots[++ring->head % SKETCH_SIGHTINGS], id + 1,
                          memory_order_relaxed);
}

size_t sketch_take(struct sketch *sketch, enum sighting kind, uint64_t *ids, size_t most)
{
    struct sightings *ring = &sketch->rings[kind];
    uint64_t head = ring->head;
    size_t count = 0;
    /* Slots that were never used are not read, because even a read would allocate their page. */
    for (uint64_t back = 0; back < MIN(head, SKETCH_SIGHTINGS) && count < most; back++) {
        _Atomic uint64_t *slot = &ring->slots[(head - back) % SKETCH_SIGHTINGS];
        uint64_t value = *slot ? atomic_exchange(slot, 0) : 0;
        if (value)
            ids[count++] = value - 1;
    }
    return count;
}
