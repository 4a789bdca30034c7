/*
 * A libFuzzer target for what nginx and a worker read from the shelf. An input is a run of pieces:
 * a way, a place, a length and that many bytes. They damage a shelf that holds a good answer, or
 * add records with a right checksum and any label. ASan sees any access beyond the file.
 */
#include "shm/shelf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define NOW 1000
#define RING_SIZE 8192
#define BODY SPAN("{\"success\":true}")
#define URL (&(struct shelf_url){SPAN("/a/1"), SPAN(""), SPAN("/a/1")})
#define KEY ((struct ring_key){0, SPAN("/a/1\0\0/1\0")})

/* The mark, the lease and the first entities. */
#define START_SIZE 512

static void *allocate(void *copy, size_t size)
{
    return *(void **)copy = malloc(size);
}

static void count_hit(void *count, UNUSED size_t entity, UNUSED uint64_t number)
{
    ++*(size_t *)count;
}

static void reset(const struct shelf *shelf)
{
    static const struct {
        uint64_t label[sizeof(struct shelf_label) / sizeof(uint64_t)];
        struct shelf_part part;
    } good = {{0, NOW + 1}, {1, .is_counted = true}};
    static struct shelf_mark mark;
    if (!mark.size) {
        shelf_format(shelf);
        mark = shelf->front->mark;
    }
    memset(shelf->front, 0, START_SIZE);
    memset(shelf->front + 1, 0, RING_SIZE);
    shelf->front->mark = mark;
    shelf->front->generations[0] = 0;
    shelf->front->hit_count = 0;
    shelf->front->leased_until = NOW + 1;
    shelf_vouch(shelf, 0, 0, NOW + 1);
    shelf_put(shelf, URL, &(struct shelf_answer){(const void *)&good, 1, BODY}, NOW);
}

static bool look_up(const struct shelf *shelf, const struct shelf_url *url)
{
    void *copy = NULL;
    struct shelf_answer answer;
    bool is_found = shelf_get(shelf, url, NOW, allocate, &copy, &answer);
    if (is_found) {
        assert(span_equals(answer.body, BODY));
        shelf_add_hits(shelf, &answer);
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
    static struct shelf shelf;
    if (!shelf.front) {
        size_t file_size = sizeof(struct shelf_front) + RING_SIZE;
        shelf =
            shelf_over(memset(must_have(aligned_alloc(64, file_size)), 0, file_size), file_size);
    }
    reset(&shelf);
    assert(look_up(&shelf, URL));
    for (struct span rest = {(const char *)data, size}; rest.length >= 3;) {
        const uint8_t *head = (const uint8_t *)span_take_front(&rest, 3).data;
        struct span bytes = span_take_front(&rest, MIN(head[2], rest.length));
        if (head[0] % 8 == 0)
            overwrite(shelf.front, START_SIZE, head[1] * 2, bytes);
        else if (head[0] % 8 == 1)
            overwrite(&shelf.front->hit_count, 64, head[1], bytes);
        else if (head[0] % 8 == 2)
            ring_put(&shelf.ring, KEY, &(struct ring_record){bytes, .bytes = BODY});
        else if (head[0] % 8 == 3)
            look_up(&shelf, &(struct shelf_url){bytes, bytes, bytes});
        else
            overwrite(shelf.front + 1, RING_SIZE, (size_t)(head[0] / 8 << 8 | head[1]), bytes);
        look_up(&shelf, URL);
    }
    size_t counted = 0;
    _Atomic uint64_t taken = 0;
    uint64_t total = shelf_take_hits(&shelf, &taken, count_hit, &counted);
    assert(counted <= total);
    return 0;
}
