#include "unit.h"

#include "base/clock.h"
#include "shm/local.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#define SMALL (64 << 10)
#define IDS 50

enum finding {
    ABSENT,
    WHOLE,
    TORN
};

static struct ring_key key_of(uint64_t space, const int64_t *id)
{
    return (struct ring_key){space, {(const char *)id, sizeof *id}};
}

/* A record's length and every byte follow from its id and version. */
static size_t length_of(int64_t id, uint64_t version)
{
    return (size_t)((uint64_t)id * 31 + version * 17) % 900;
}

static void put(struct local *local, int64_t id, uint64_t version)
{
    char bytes[900];
    memset(bytes, (int)((uint64_t)id + version) & 0x7F, sizeof bytes);
    local_put(local, key_of(1, &id), &(struct local_stamp){.generation = version},
              (struct span){bytes, length_of(id, version)});
}

static enum finding find(const struct local *local, int64_t id)
{
    struct buf scratch = {0};
    struct local_stamp stamp;
    struct span bytes;
    if (!local_get(local, key_of(1, &id), &scratch, &stamp, &bytes)) {
        buf_free(&scratch);
        return ABSENT;
    }
    bool is_whole = bytes.length == length_of(id, stamp.generation);
    for (size_t i = 0; i < bytes.length; i++)
        is_whole &= bytes.data[i] == (char)(((uint64_t)id + stamp.generation) & 0x7F);
    buf_free(&scratch);
    return is_whole ? WHOLE : TORN;
}

TEST(the_newest_record_of_a_key_is_returned)
{
    struct local *local = local_new(SMALL);
    struct buf scratch = {0};
    struct local_stamp stamp;
    struct span bytes;
    put(local, 5, 1);
    put(local, 5, 2);
    assert_true(local_get(local, key_of(1, &(int64_t){5}), &scratch, &stamp, &bytes));
    assert_int_equal(stamp.generation, 2);
    assert_false(local_get(local, key_of(2, &(int64_t){5}), &scratch, &stamp, &bytes));
    buf_free(&scratch);
    local_free(local);
}

TEST(a_forgotten_key_is_absent_until_it_is_put_again_and_the_others_stay)
{
    struct local *local = local_new(SMALL);
    for (int64_t id = 0; id < IDS; id++)
        put(local, id, 0);
    put(local, 4, 1);
    for (int64_t id = 0; id < 2 * IDS; id += 2)
        local_forget(local, key_of(1, &id));
    local_forget(local, key_of(2, &(int64_t){5}));
    for (int64_t id = 0; id < IDS; id++)
        assert_int_equal(find(local, id), id % 2 ? WHOLE : ABSENT);
    put(local, 4, 2);
    assert_int_equal(find(local, 4), WHOLE);
    local_free(local);

    local = local_new(0);
    local_forget(local, key_of(1, &(int64_t){4}));
    local_free(local);
}

TEST(it_holds_what_fits_and_forgets_the_oldest)
{
    struct local *local = local_new(SMALL);
    for (int64_t id = 0; id < 10000; id++)
        put(local, id, 0);
    for (int64_t id = 0; id < 10000; id++)
        if (id < 9700 || id >= 9950)
            assert_int_equal(find(local, id), id < 9700 ? ABSENT : WHOLE);
    local_free(local);
}

TEST(what_is_too_large_is_not_kept)
{
    static const char bytes[SMALL / 16];
    const size_t sizes[][3] = {{SMALL, 3900, true}, {SMALL, sizeof bytes, false}, {0, 0, false}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct local *local = local_new(sizes[i][0]);
        struct buf scratch = {0};
        struct local_stamp stamp = {0};
        struct span found = {bytes, sizes[i][1]};
        local_put(local, key_of(0, &(int64_t){0}), &stamp, found);
        assert_int_equal(local_get(local, key_of(0, &(int64_t){0}), &scratch, &stamp, &found),
                         sizes[i][2]);
        buf_free(&scratch);
        local_free(local);
    }
}

struct crowd {
    struct local *local;
    _Atomic size_t findings[3];
};

static void *write_and_read(void *argument)
{
    struct crowd *crowd = argument;
    for (uint64_t version = 0; version < 30000; version++) {
        put(crowd->local, (int64_t)(version % IDS), version);
        crowd->findings[find(crowd->local, (int64_t)(version * 7 % IDS))]++;
    }
    return NULL;
}

TEST(racing_threads_never_see_a_torn_record)
{
    struct crowd crowd = {.local = local_new(SMALL / 4)};
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, write_and_read, &crowd);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(crowd.findings[TORN], 0);
    assert_true(crowd.findings[WHOLE] > 0 && crowd.findings[ABSENT] > 0);
    local_free(crowd.local);
}

TEST(a_writer_that_is_killed_leaves_no_torn_record)
{
    struct local *local = local_new(SMALL / 4);
    for (int round = 0; round < 50; round++) {
        pid_t writer = fork();
        assert_true(writer >= 0); /* kill(-1) would signal every process */
        if (writer == 0)
            for (uint64_t version = 0;; version++)
                put(local, (int64_t)(version % IDS), version);
        clock_sleep(2);
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        for (int64_t id = 0; id < IDS; id++)
            assert_int_not_equal(find(local, id), TORN);
        put(local, 1, 1);
        assert_int_equal(find(local, 1), WHOLE);
    }
    local_free(local);
}

GROUP(local, cmocka_unit_test(the_newest_record_of_a_key_is_returned),
      cmocka_unit_test(a_forgotten_key_is_absent_until_it_is_put_again_and_the_others_stay),
      cmocka_unit_test(it_holds_what_fits_and_forgets_the_oldest),
      cmocka_unit_test(what_is_too_large_is_not_kept),
      cmocka_unit_test(racing_threads_never_see_a_torn_record),
      cmocka_unit_test(a_writer_that_is_killed_leaves_no_torn_record))
