/*
 * A libFuzzer target for what nginx and a worker read from the response cache. An input is a
 * sequence of pieces. Each piece has an operation, an offset, a length, and that many bytes. The
 * pieces corrupt a cache that holds one valid response, or add records with a correct checksum and
 * an arbitrary label. ASan catches any access beyond the file.
 */
#include "shm/response_cache.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define NOW 1000
#define RING_SIZE 8192
#define BODY SPAN("{\"success\":true}")
#define URL (&(struct response_url){SPAN("/a/1"), SPAN(""), SPAN("/a/1")})
#define KEY ((struct ring_key){0, SPAN("/a/1\0\0/1\0")})

/* The start of the header: the signature, `enabled_until` and the first entities. */
#define START_SIZE 512

static void *allocate(void *copy, size_t size)
{
    return *(void **)copy = malloc(size);
}

static void count_hit(void *count, UNUSED size_t entity, UNUSED uint64_t number)
{
    ++*(size_t *)count;
}

static void reset(const struct response_cache *cache)
{
    static const struct {
        uint64_t label[sizeof(struct response_label) / sizeof(uint64_t)];
        struct response_part part;
    } good = {{0, NOW + 1}, {1, .role = PART_COUNTED}};
    static struct response_cache_signature signature;
    if (!signature.size) {
        response_cache_format(cache);
        signature = cache->header->signature;
    }
    memset(cache->header, 0, START_SIZE);
    memset(cache->header + 1, 0, RING_SIZE);
    cache->header->signature = signature;
    cache->header->generations[0] = 0;
    cache->hits->count = 0;
    cache->header->enabled_until = NOW + 1;
    response_cache_confirm(cache, 0, 0, NOW + 1);
    response_cache_put(cache, URL, &(struct cached_response){(const void *)&good, 1, BODY}, NOW);
}

static bool look_up(const struct response_cache *cache, const struct response_url *url)
{
    void *copy = NULL;
    struct cached_response response;
    bool is_found = response_cache_get(cache, url, NOW, allocate, &copy, &response);
    if (is_found) {
        assert(span_equals(response.body, BODY));
        response_cache_add_hits(cache, &response);
    }
    free(copy);

    /* A worker also reads responses that are not valid, and every part that they claim to have. */
    copy = NULL;
    if (response_cache_find(cache, url, allocate, &copy, &response)) {
        static volatile uint64_t sum;
        assert(span_equals(response.body, BODY));
        sum += response.label->copy_generation + (uint64_t)response.label->copy_taken_at;
        for (size_t i = 0; i < response.part_count; i++)
            sum += response.label->parts[i].role;
        assert((const char *)(response.label->parts + response.part_count) <= response.body.data);
    } else {
        assert(!is_found);
    }
    free(copy);
    return is_found;
}

static void overwrite(void *region, size_t size, size_t at, struct span bytes)
{
    memcpy((char *)region + at % size, bytes.data, MIN(bytes.length, size - at % size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct response_cache cache;
    if (!cache.header) {
        size_t file_size = sizeof(struct response_cache_header) + RING_SIZE;
        cache = response_cache_over(memset(must_have(aligned_alloc(64, file_size)), 0, file_size),
                                    file_size);
        static struct response_cache_hits hits;
        cache.hits = &hits;
    }
    reset(&cache);
    assert(look_up(&cache, URL));
    for (struct span rest = {(const char *)data, size}; rest.length >= 3;) {
        const uint8_t *head = (const uint8_t *)span_take_front(&rest, 3).data;
        struct span bytes = span_take_front(&rest, MIN(head[2], rest.length));
        if (head[0] % 8 == 0)
            overwrite(cache.header, START_SIZE, head[1] * 2, bytes);
        else if (head[0] % 8 == 1)
            overwrite(cache.hits, 256, head[1], bytes);
        else if (head[0] % 8 == 2)
            ring_put(&cache.ring, KEY, &(struct ring_record){bytes, .bytes = BODY});
        else if (head[0] % 8 == 3)
            look_up(&cache, &(struct response_url){bytes, bytes, bytes});
        else
            overwrite(cache.header + 1, RING_SIZE, (size_t)(head[0] / 8 << 8 | head[1]), bytes);
        look_up(&cache, URL);
    }
    size_t counted = 0;
    _Atomic uint64_t taken = 0;
    uint64_t total = response_cache_take_hits(&cache, &taken, count_hit, &counted);
    assert(counted <= total);
    return 0;
}
