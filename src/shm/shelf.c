#include "shm/shelf.h"

/* More hits than this between two looks mean that the count has been overwritten. */
#define MOST_HITS (1 << 30)

static struct shelf_mark mark_for(size_t size)
{
    return (struct shelf_mark){SHELF_NAME, SHELF_VERSION, size};
}

struct shelf shelf_over(void *memory, size_t size)
{
    struct shelf_front *front = memory;
    return (struct shelf){front, size, ring_over(front + 1, size - sizeof *front)};
}

void shelf_format(const struct shelf *shelf)
{
    /* If they began at zero, wiping them would bring voided answers back. */
    memset(shelf->front->generations, 0x55, sizeof shelf->front->generations);
    shelf->front->mark = mark_for(shelf->size);
}

bool shelf_is_marked(const struct shelf *shelf)
{
    struct shelf_mark mark = mark_for(shelf->size);
    return memcmp(&shelf->front->mark, &mark, sizeof mark) == 0;
}

/* No lease ends far ahead, unless it is garbage or from another clock. */
bool shelf_is_leased(const struct shelf *shelf, int64_t now)
{
    int64_t until = shelf->front->leased_until;
    return now < until && until <= now + 2 * SHELF_LEASE && shelf_is_marked(shelf);
}

void shelf_void_id(const struct shelf *shelf, size_t generation_index)
{
    if (shelf)
        shelf->front->generations[generation_index]++;
}

void shelf_void_entity(const struct shelf *shelf, size_t entity)
{
    if (shelf)
        shelf->front->entities[entity].generation++;
}

void shelf_void_all(const struct shelf *shelf)
{
    for (size_t entity = 0; entity < SHELF_ENTITIES; entity++)
        shelf_void_entity(shelf, entity);
}

void shelf_vouch(const struct shelf *shelf, size_t entity, uint64_t shape, int64_t until)
{
    if (!shelf)
        return;
    shelf->front->entities[entity].shape = shape;
    shelf->front->entities[entity].vouched_until = until;
}

uint64_t shelf_generation(const struct shelf *shelf, const struct shelf_part *part)
{
    return shelf->front->generations[part->generation_index] +
           shelf->front->entities[part->entity].generation;
}

/* A part's entity is looked at first: the keeper moves generations before it vouches. */
static bool is_good(const struct shelf *shelf, const struct shelf_answer *answer, int64_t now)
{
    uint64_t generation = 0;
    for (size_t i = 0; i < answer->part_count; i++) {
        const struct shelf_part *part = &answer->label->parts[i];
        if (part->entity >= SHELF_ENTITIES || part->generation_index >= SHELF_GENERATIONS ||
            now >= shelf->front->entities[part->entity].vouched_until)
            return false;
        generation += shelf->front->entities[part->entity].shape + shelf_generation(shelf, part);
    }
    return answer->part_count && generation == answer->label->generation &&
           now < answer->label->lasts_until && shelf_is_leased(shelf, now);
}

/*
 * Of the raw path, a worker goes by only the last segment, unless something in it is encoded or
 * nginx has merged slashes. So all prefixes share an answer. False if the key is too long.
 */
static bool write_key(struct ring_key *key, char text[static SHELF_MAX_KEY],
                      const struct shelf_url *url)
{
    struct span raw = url->raw_uri;
    const char *query = memchr(raw.data, '?', raw.length);
    raw.length = query ? (size_t)(query - raw.data) : raw.length;
    const char *slash = memrchr(raw.data, '/', raw.length);
    if (slash && !memchr(raw.data, '%', raw.length) && !memmem(raw.data, raw.length, "//", 2))
        span_take_front(&raw, (size_t)(slash - raw.data));

    const struct span pieces[] = {url->path, url->query, raw};
    *key = (struct ring_key){.id.data = text};
    for (const struct span *piece = pieces; piece < pieces + COUNT_OF(pieces); piece++) {
        if (piece->length >= SHELF_MAX_KEY - key->id.length)
            return false;
        *(char *)mempcpy(text + key->id.length, piece->data, piece->length) = '\0';
        key->id.length += piece->length + 1;
    }
    return true;
}

void shelf_put(const struct shelf *shelf, const struct shelf_url *url,
               const struct shelf_answer *answer, int64_t now)
{
    char text[SHELF_MAX_KEY];
    struct ring_key key;
    struct span label = {(const char *)answer->label,
                         sizeof *answer->label + answer->part_count * sizeof(struct shelf_part)};
    if (is_good(shelf, answer, now) && write_key(&key, text, url) &&
        label.length + roundup(answer->body.length, sizeof(uint64_t)) + key.id.length <=
            SHELF_MAX_BYTES)
        ring_put(&shelf->ring, key, &(struct ring_record){label, .bytes = answer->body});
}

bool shelf_get(const struct shelf *shelf, const struct shelf_url *url, int64_t now, ring_room *room,
               void *context, struct shelf_answer *answer)
{
    char text[SHELF_MAX_KEY];
    struct ring_key key;
    struct ring_record record;
    if (!write_key(&key, text, url) || !ring_get(&shelf->ring, key, room, context, &record) ||
        record.label.length < sizeof *answer->label)
        return false;
    *answer = (struct shelf_answer){
        (const void *)record.label.data,
        (record.label.length - sizeof *answer->label) / sizeof(struct shelf_part), record.bytes};
    return is_good(shelf, answer, now);
}

/* A hit that is half written, or is left from the last lap, does not match its seal. */
static uint64_t seal_of(uint64_t place, uint64_t number)
{
    uint64_t bits = ((place + 1) * UINT64_C(0x9E3779B97F4A7C15) ^ number) * 0xBF58476D1CE4E5B9;
    return bits & ~(uint64_t)UINT16_MAX;
}

void shelf_add_hits(const struct shelf *shelf, const struct shelf_answer *answer)
{
    uint64_t place = atomic_fetch_add_explicit(&shelf->front->hit_count, answer->part_count,
                                               memory_order_relaxed);
    for (size_t i = 0; i < answer->part_count; i++, place++) {
        const struct shelf_part *part = &answer->label->parts[i];
        struct shelf_hit *hit = &shelf->front->hits[place % SHELF_HITS];
        if (!part->is_counted)
            continue;
        atomic_store_explicit(&hit->number, part->number, memory_order_relaxed);
        atomic_store_explicit(&hit->seal, seal_of(place, part->number) | part->entity,
                              memory_order_relaxed);
    }
}

uint64_t shelf_take_hits(const struct shelf *shelf, _Atomic uint64_t *taken,
                         void (*count)(void *context, size_t entity, uint64_t number),
                         void *context)
{
    uint64_t first = *taken;
    uint64_t end = shelf->front->hit_count;
    while (!atomic_compare_exchange_weak(taken, &first, end))
        end = shelf->front->hit_count;
    uint64_t total = end - first > MOST_HITS ? 0 : end - first;
    for (uint64_t place = end - MIN(total, SHELF_HITS); place != end; place++) {
        const struct shelf_hit *hit = &shelf->front->hits[place % SHELF_HITS];
        uint64_t number = hit->number;
        uint64_t entity = hit->seal ^ seal_of(place, number);
        if (entity <= UINT16_MAX)
            count(context, entity, number);
    }
    return total;
}
