#include "unit.h"

#include "server/response_file.h"
#include "shm/local.h"
#include "shm/mapping.h"
#include "shm/response_cache.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOW 5000
#define SIZE (RESPONSE_CACHE_LEAST_SIZE + (8 << 20))
#define OUTPUT_HASH 77

static const struct response_part parts[] = {{10, 100, 0, PART_COUNTED},
                                             {20, 200, 3, PART_UNCOUNTED}};

static struct response_url url_of(const char *path, const char *query, const char *raw_uri)
{
    return (struct response_url){span_of(path), span_of(query), span_of(raw_uri)};
}

static void put(const struct response_cache *cache, struct response_url url, struct span body)
{
    struct response_label *label = must_have(calloc(1, sizeof *label + sizeof parts));
    label->lasts_until = NOW + 30;
    memcpy(label->parts, parts, sizeof parts);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        label->generation += response_cache_generation(cache, &parts[i]) + OUTPUT_HASH;
    response_cache_put(cache, &url, &(struct cached_response){label, COUNT_OF(parts), body}, NOW);
    free(label);
}

/* It counts as a hit if there is a response. */
static bool has(const struct response_cache *cache, struct response_url url, int64_t now)
{
    struct buf copy = {0};
    struct cached_response response;
    bool is_found = response_cache_get(cache, &url, now, local_room, &copy, &response);
    if (is_found)
        response_cache_add_hits(cache, &response);
    buf_free(&copy);
    return is_found;
}

#define URL url_of("/a/1", "", "/a/1")

static void stock(const struct response_cache *cache)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        response_cache_confirm(cache, parts[i].entity, OUTPUT_HASH, NOW + 30);
    put(cache, URL, SPAN("body"));
}

static struct response_cache stocked(void *memory)
{
    struct response_cache cache = response_cache_over(memory, SIZE);
    response_cache_format(&cache);
    cache.header->enabled_until = NOW + 30;
    stock(&cache);
    return cache;
}

TEST(each_rule_alone_invalidates_a_response)
{
    for (int rule = 0; rule < 11; rule++) {
        struct response_cache cache = stocked(shared_new(SIZE));
        struct response_cache_header *header = cache.header;
        int64_t now = NOW + 10;
        response_cache_invalidate_id(&cache, 101);
        response_cache_invalidate_entity(&cache, 1);
        assert_true(has(&cache, URL, now));
        if (rule == 0)
            response_cache_invalidate_id(&cache, 200);
        else if (rule == 1)
            response_cache_invalidate_entity(&cache, 3);
        else if (rule == 2)
            response_cache_invalidate_all(&cache);
        else if (rule == 3)
            response_cache_confirm(&cache, 3, OUTPUT_HASH + 1, NOW + 30);
        else if (rule == 4)
            response_cache_confirm(&cache, 3, OUTPUT_HASH, now);
        else if (rule == 5)
            header->enabled_until = now;
        else if (rule == 6)
            header->enabled_until = now + 3 * RESPONSE_CACHE_ENABLE_TIME;
        else if (rule == 7)
            header->signature.version++;
        else if (rule == 8)
            header->signature.size--;
        else if (rule == 9)
            memset(header->generations, 0, sizeof header->generations);
        else
            header->enabled_until = header->entities[0].confirmed_until =
                header->entities[3].confirmed_until = (now = NOW + 30) + 1;
        assert_false(has(&cache, URL, now));
        shared_free(header, SIZE);
    }
}

TEST(prefixes_share_a_response_unless_a_worker_could_tell_them_apart)
{
    struct response_cache cache = stocked(shared_new(SIZE));
    put(&cache, url_of("/a/x,y", "", "/a/x,y"), SPAN("body"));
    assert_true(has(&cache, url_of("/a/1", "", "/api/a/1?"), NOW));
    assert_false(has(&cache, url_of("/a/1", "include=b", "/a/1?include=b"), NOW));
    assert_false(has(&cache, url_of("/a/1", "", "/b/%2E%2E/a/1"), NOW));
    assert_false(has(&cache, url_of("/a/x,y", "", "/a/x%2Cy"), NOW));
    shared_free(cache.header, SIZE);
}

TEST(a_long_url_or_a_large_response_is_not_kept)
{
    static char text[RESPONSE_CACHE_MAX_BYTES];
    struct response_cache cache = stocked(shared_new(SIZE));
    memset(text, 'x', RESPONSE_CACHE_MAX_KEY);
    for (size_t spare = 0; spare <= 200; spare += 200) {
        put(&cache, url_of("/b", text + spare, "/b"), SPAN("body"));
        assert_int_equal(has(&cache, url_of("/b", text + spare, "/b"), NOW), spare > 0);
        put(&cache, url_of("/c", "", "/c"), (struct span){text, sizeof text - spare});
        assert_int_equal(has(&cache, url_of("/c", "", "/c"), NOW), spare > 0);
    }
    shared_free(cache.header, SIZE);
}

static void count_hit(void *count, size_t entity, uint64_t number)
{
    assert_true(entity == parts[0].entity && number == parts[0].number);
    ++*(size_t *)count;
}

TEST(each_hit_is_taken_once_and_a_flood_loses_only_its_ids)
{
    struct response_cache cache = stocked(shared_new(SIZE));
    _Atomic uint64_t taken = 0;
    cache.hits = shared_new(sizeof *cache.hits);
    /* As in nginx. */
    assert_int_equal(mprotect(cache.header, SIZE, PROT_READ), 0);
    const size_t rounds[] = {3, 0, RESPONSE_CACHE_HITS, 1};
    for (size_t i = 0; i < COUNT_OF(rounds); i++) {
        size_t counted = 0;
        for (size_t n = 0; n < rounds[i]; n++)
            assert_true(has(&cache, URL, NOW));
        assert_int_equal(response_cache_take_hits(&cache, &taken, count_hit, &counted),
                         2 * rounds[i]);
        assert_int_equal(counted, MIN(rounds[i], RESPONSE_CACHE_HITS / 2));
    }
    cache.hits->count = UINT64_MAX / 3;
    assert_int_equal(response_cache_take_hits(&cache, &taken, count_hit, NULL), 0);
    shared_free(cache.hits, sizeof *cache.hits);
    shared_free(cache.header, SIZE);
}

/* In a child, since cmocka handles SIGBUS too. It exits with 0 unless `strays`. */
static int touch_a_cut_file(bool strays)
{
    pid_t child = fork();
    if (child == 0) {
        struct mapping mapping;
        int file = memfd_create("responses", 0);
        signal(SIGBUS, SIG_DFL);
        if (ftruncate(file, SIZE) || !mapping_open(&mapping, file, SIZE, PROT_READ | PROT_WRITE))
            _exit(1);
        struct response_cache cache = stocked(mapping.memory);
        volatile char *other = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);
        bool had = has(&cache, URL, NOW);
        _exit(!had || ftruncate(file, 0) || has(&cache, URL, NOW) || (strays && *other));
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

/* As in a reload that is undone: the other worker generation's writes did not reach this file. */
TEST(a_file_that_is_enabled_again_has_lost_its_responses)
{
    char path[] = "responses-XXXXXX";
    struct response_file *file = NULL;
    struct error error;
    close(mkstemp(path));
    struct local_config config = {.size = SIZE - RESPONSE_CACHE_LEAST_SIZE, .file = path};
    assert_int_equal(response_file_new(&file, &config, NULL, &error), RESPONSE_FILE_MADE);
    const struct response_cache *cache = response_file_cache(file);
    response_file_enable(file, NOW);
    stock(cache);
    response_file_enable(file, NOW + 1);
    assert_true(has(cache, URL, NOW + 1));
    response_file_disable(file);
    response_file_enable(file, NOW + 2);
    assert_false(has(cache, URL, NOW + 2));
    stock(cache);
    assert_true(has(cache, URL, NOW + 2));
    response_file_free(file);
}

GROUP(response_cache, cmocka_unit_test(each_rule_alone_invalidates_a_response),
      cmocka_unit_test(prefixes_share_a_response_unless_a_worker_could_tell_them_apart),
      cmocka_unit_test(a_long_url_or_a_large_response_is_not_kept),
      cmocka_unit_test(each_hit_is_taken_once_and_a_flood_loses_only_its_ids),
      cmocka_unit_test(a_file_that_is_cut_crashes_only_those_who_have_it_unguarded),
      cmocka_unit_test(a_file_that_is_enabled_again_has_lost_its_responses))
