#include "unit.h"

#include "shm/local.h"
#include "shm/mapping.h"
#include "shm/shelf.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOW 5000
#define SIZE (SHELF_LEAST_SIZE + (8 << 20))
#define SHAPE 77

static const struct shelf_part parts[] = {{10, 100, 0, true}, {20, 200, 3, false}};

static struct shelf_url url_of(const char *path, const char *query, const char *raw_uri)
{
    return (struct shelf_url){span_of(path), span_of(query), span_of(raw_uri)};
}

static void put(const struct shelf *shelf, struct shelf_url url, struct span body)
{
    struct shelf_label *label = must_have(calloc(1, sizeof *label + sizeof parts));
    label->lasts_until = NOW + 30;
    memcpy(label->parts, parts, sizeof parts);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        label->generation += shelf_generation(shelf, &parts[i]) + SHAPE;
    shelf_put(shelf, &url, &(struct shelf_answer){label, COUNT_OF(parts), body}, NOW);
    free(label);
}

/* It counts as a hit if there is an answer. */
static bool has(const struct shelf *shelf, struct shelf_url url, int64_t now)
{
    struct buf copy = {0};
    struct shelf_answer answer;
    bool is_found = shelf_get(shelf, &url, now, local_room, &copy, &answer);
    if (is_found)
        shelf_add_hits(shelf, &answer);
    buf_free(&copy);
    return is_found;
}

#define URL url_of("/a/1", "", "/a/1")

static struct shelf stocked(void *memory)
{
    struct shelf shelf = shelf_over(memory, SIZE);
    shelf_format(&shelf);
    shelf.front->leased_until = NOW + 30;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        shelf_vouch(&shelf, parts[i].entity, SHAPE, NOW + 30);
    put(&shelf, URL, SPAN("body"));
    return shelf;
}

TEST(each_rule_alone_ends_an_answer)
{
    for (int rule = 0; rule < 11; rule++) {
        struct shelf shelf = stocked(shared_new(SIZE));
        struct shelf_front *front = shelf.front;
        int64_t now = NOW + 10;
        shelf_void_id(&shelf, 101);
        shelf_void_entity(&shelf, 1);
        assert_true(has(&shelf, URL, now));
        if (rule == 0)
            shelf_void_id(&shelf, 200);
        else if (rule == 1)
            shelf_void_entity(&shelf, 3);
        else if (rule == 2)
            shelf_void_all(&shelf);
        else if (rule == 3)
            shelf_vouch(&shelf, 3, SHAPE + 1, NOW + 30);
        else if (rule == 4)
            shelf_vouch(&shelf, 3, SHAPE, now);
        else if (rule == 5)
            front->leased_until = now;
        else if (rule == 6)
            front->leased_until = now + 3 * SHELF_LEASE;
        else if (rule == 7)
            front->mark.version++;
        else if (rule == 8)
            front->mark.size--;
        else if (rule == 9)
            memset(front->generations, 0, sizeof front->generations);
        else
            front->leased_until = front->entities[0].vouched_until =
                front->entities[3].vouched_until = (now = NOW + 30) + 1;
        assert_false(has(&shelf, URL, now));
        shared_free(front, SIZE);
    }
}

TEST(prefixes_share_an_answer_unless_a_worker_could_tell_them_apart)
{
    struct shelf shelf = stocked(shared_new(SIZE));
    put(&shelf, url_of("/a/x,y", "", "/a/x,y"), SPAN("body"));
    assert_true(has(&shelf, url_of("/a/1", "", "/api/a/1?"), NOW));
    assert_false(has(&shelf, url_of("/a/1", "include=b", "/a/1?include=b"), NOW));
    assert_false(has(&shelf, url_of("/a/1", "", "/b/%2E%2E/a/1"), NOW));
    assert_false(has(&shelf, url_of("/a/x,y", "", "/a/x%2Cy"), NOW));
    shared_free(shelf.front, SIZE);
}

TEST(a_long_url_or_a_large_answer_is_not_kept)
{
    static char text[SHELF_MAX_BYTES];
    struct shelf shelf = stocked(shared_new(SIZE));
    memset(text, 'x', SHELF_MAX_KEY);
    for (size_t spare = 0; spare <= 200; spare += 200) {
        put(&shelf, url_of("/b", text + spare, "/b"), SPAN("body"));
        assert_int_equal(has(&shelf, url_of("/b", text + spare, "/b"), NOW), spare > 0);
        put(&shelf, url_of("/c", "", "/c"), (struct span){text, sizeof text - spare});
        assert_int_equal(has(&shelf, url_of("/c", "", "/c"), NOW), spare > 0);
    }
    shared_free(shelf.front, SIZE);
}

static void count_hit(void *count, size_t entity, uint64_t number)
{
    assert_true(entity == parts[0].entity && number == parts[0].number);
    ++*(size_t *)count;
}

TEST(each_hit_is_taken_once_and_a_flood_loses_only_its_ids)
{
    struct shelf shelf = stocked(shared_new(SIZE));
    _Atomic uint64_t taken = 0;
    const size_t rounds[] = {3, 0, SHELF_HITS, 1};
    for (size_t i = 0; i < COUNT_OF(rounds); i++) {
        size_t counted = 0;
        for (size_t n = 0; n < rounds[i]; n++)
            assert_true(has(&shelf, URL, NOW));
        assert_int_equal(shelf_take_hits(&shelf, &taken, count_hit, &counted), 2 * rounds[i]);
        assert_int_equal(counted, MIN(rounds[i], SHELF_HITS / 2));
    }
    shelf.front->hit_count = UINT64_MAX / 3;
    assert_int_equal(shelf_take_hits(&shelf, &taken, count_hit, NULL), 0);
    shared_free(shelf.front, SIZE);
}

/* In a child, since cmocka handles SIGBUS too. It exits with 0 unless `strays`. */
static int touch_a_cut_file(bool strays)
{
    pid_t child = fork();
    if (child == 0) {
        struct mapping mapping;
        int file = memfd_create("shelf", 0);
        signal(SIGBUS, SIG_DFL);
        if (ftruncate(file, SIZE) || !mapping_open(&mapping, file, SIZE))
            _exit(1);
        struct shelf shelf = stocked(mapping.memory);
        volatile char *other = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);
        bool had = has(&shelf, URL, NOW);
        _exit(!had || ftruncate(file, 0) || has(&shelf, URL, NOW) || (strays && *other));
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

TEST(a_file_that_is_cut_crashes_only_those_who_have_it_unguarded)
{
    assert_int_equal(touch_a_cut_file(false), 0);
    assert_int_equal(WTERMSIG(touch_a_cut_file(true)), SIGBUS);
}

GROUP(shelf, cmocka_unit_test(each_rule_alone_ends_an_answer),
      cmocka_unit_test(prefixes_share_an_answer_unless_a_worker_could_tell_them_apart),
      cmocka_unit_test(a_long_url_or_a_large_answer_is_not_kept),
      cmocka_unit_test(each_hit_is_taken_once_and_a_flood_loses_only_its_ids),
      cmocka_unit_test(a_file_that_is_cut_crashes_only_those_who_have_it_unguarded))
