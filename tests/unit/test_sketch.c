#include "unit.h"

#include "shm/sketch.h"

#include <math.h>

#define SHOPS 100000
#define HOT_RATE 100
#define ZIPF_PER_MS 200
#define SCAN_PER_MS 50
#define PHASE 3000
#define COOL_AFTER 1000

static void count(struct sketch *sketch, int64_t id, int64_t now)
{
    enum sighting kind = sketch_count(sketch, (uint64_t)id, HOT_RATE, now);
    if (kind != SIGHTING_KINDS)
        sketch_sight(sketch, kind, (uint64_t)id);
}

static size_t count_sightings(struct sketch *sketch, enum sighting kind)
{
    uint64_t ids[SKETCH_SIGHTINGS];
    return sketch_take(sketch, kind, ids, SKETCH_SIGHTINGS);
}

TEST(an_id_is_sighted_by_the_read_that_reaches_the_rate)
{
    struct sketch *sketch = NEW(struct sketch, 1);
    for (int64_t now = 5000; now < 5000 + HOT_RATE - 1; now++)
        count(sketch, INT64_MAX, now);
    assert_int_equal(count_sightings(sketch, SIGHTING_HOT), 0);
    count(sketch, INT64_MAX, 5999);
    uint64_t id = 0;
    assert_int_equal(sketch_take(sketch, SIGHTING_HOT, &id, 1), 1);
    assert_int_equal(id, INT64_MAX);
    assert_int_equal(sketch_rate(sketch, id, 6000), HOT_RATE);
    assert_int_equal(sketch_rate(sketch, id, 9000), 0);
    free(sketch);
}

TEST(steady_rates_are_told_apart)
{
    static const struct {
        int64_t gap;
        bool is_hot;
        bool is_warm;
    } cases[] = {{9, true, false}, {11, false, true}, {19, false, true}, {22, false, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sketch *sketch = NEW(struct sketch, 1);
        /* Across the moment at which the buckets' clock wraps. */
        for (int64_t now = (1 << 22) - 5000; now < (1 << 22) + 5000; now += cases[i].gap)
            count(sketch, 0, now);
        assert_int_equal(count_sightings(sketch, SIGHTING_HOT) > 0, cases[i].is_hot);
        assert_int_equal(count_sightings(sketch, SIGHTING_HALF_HOT) > 0, cases[i].is_warm);
        free(sketch);
    }
}

static size_t draw_rank(const double *cumulative, unsigned short *seed)
{
    double drawn = erand48(seed) * cumulative[SHOPS - 1];
    size_t low = 0;
    for (size_t high = SHOPS - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (cumulative[middle] < drawn)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t id_of(size_t rank, int64_t phase)
{
    return ((int64_t)rank * 7919 + phase * 31337) % SHOPS;
}

/* What schedule.lua does with sightings: an id is in the hot set until its time in `cools_at`. */
static void keep(struct sketch *sketch, int64_t *cools_at, int64_t now)
{
    uint64_t ids[SKETCH_SIGHTINGS];
    for (enum sighting kind = SIGHTING_HOT; kind <= SIGHTING_HALF_HOT; kind++)
        for (size_t left = sketch_take(sketch, kind, ids, SKETCH_SIGHTINGS); left--;)
            if (kind == SIGHTING_HOT || cools_at[ids[left]] > now)
                cools_at[ids[left]] = now + COOL_AFTER;
}

TEST(the_hot_set_follows_shifting_zipf_reads_mixed_with_a_scan)
{
    struct sketch *sketch = NEW(struct sketch, 1);
    double *cumulative = NEW(double, SHOPS);
    int64_t *cools_at = NEW(int64_t, SHOPS);
    unsigned short seed[3] = {1, 2, 3};
    for (size_t rank = 0; rank < SHOPS; rank++)
        cumulative[rank] = (rank ? cumulative[rank - 1] : 0) + 1 / (double)(rank + 1);

    double tally[2][2] = {0}; /* by whether it should be hot, and whether it is */
    int64_t scanned = 0;
    for (int64_t now = 0; now < 6 * PHASE; now++) {
        for (int i = 0; i < ZIPF_PER_MS; i++)
            count(sketch, id_of(draw_rank(cumulative, seed), now / PHASE), now);
        for (int i = 0; i < SCAN_PER_MS; i++)
            count(sketch, scanned++ % SHOPS, now);
        if (now % 50 == 0)
            keep(sketch, cools_at, now);
        for (size_t rank = 0; now % PHASE == PHASE - 1 && rank < SHOPS; rank++) {
            double rate = ZIPF_PER_MS * 1000 / cumulative[SHOPS - 1] / (double)(rank + 1);
            if (fabs(rate - HOT_RATE) > 0.2 * HOT_RATE)
                tally[rate > HOT_RATE][cools_at[id_of(rank, now / PHASE)] > now]++;
        }
    }
    double precision = tally[1][1] / (tally[1][1] + tally[0][1]);
    double recall = tally[1][1] / (tally[1][1] + tally[1][0]);
    print_message("precision %.3f, recall %.3f, of %.0f\n", precision, recall,
                  tally[1][1] + tally[1][0]);
    assert_true(precision >= 0.95 && recall >= 0.95);
    free(cools_at);
    free(cumulative);
    free(sketch);
}

GROUP(sketch, cmocka_unit_test(an_id_is_sighted_by_the_read_that_reaches_the_rate),
      cmocka_unit_test(steady_rates_are_told_apart),
      cmocka_unit_test(the_hot_set_follows_shifting_zipf_reads_mixed_with_a_scan))
