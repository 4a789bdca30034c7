#include "shm/response_cache.h"

/* If the count of hits grows by more than this between two takes, it is assumed to be corrupt. */
#define MOST_HITS (1 << 30)

static struct response_cache_signature signature_for(size_t size)
{
    return (struct response_cache_signature){RESPONSE_CACHE_NAME, RESPONSE_CACHE_VERSION, size};
}

struct response_cache response_cache_over(void *memory, size_t size)
{
    struct response_cache_header *header = memory;
    return (struct response_cache){header, size,
                                   .ring = ring_over(header + 1, size - sizeof *header)};
}

void response_cache_format(const struct response_cache *cache)
{
    /*
     * Generations start above zero. A page that is cut off the file reads as zeros, and would
     * otherwise make invalidated responses valid again.
     */
    memset(cache->header->generations, 0x55, sizeof cache->header->generations);
    cache->header->signature = signature_for(cache->size);
}

bool response_cache_has_signature(const struct response_cache *cache)
{
    struct response_cache_signature signature = signature_for(cache->size);
    return memcmp(&cache->header->signature, &signature, sizeof signature) == 0;
}

/* The master never enables the cache far ahead, so such a time is garbage or from another clock. */
bool response_cache_is_enabled(const struct response_cache *cache, int64_t now)
{
    int64_t until = cache->header->enabled_until;
    return now < until && until <= now + 2 * RESPONSE_CACHE_ENABLE_TIME &&
           response_cache_has_signature(cache);
}

void response_cache_invalidate_id(const struct response_cache *cache, size_t generation_index)
{
    if (cache)
        cache->header->generations[generation_index]++;
}

void response_cache_invalidate_entity(const struct response_cache *cache, size_t entity)
{
    if (cache)
        cache->header->entities[entity].generation++;
}

void response_cache_invalidate_all(const struct response_cache *cache)
{
    for (size_t entity = 0; entity < RESPONSE_CACHE_ENTITIES; entity++)
        response_cache_invalidate_entity(cache, entity);
}

void response_cache_confirm(const struct response_cache *cache, size_t entity, uint64_t output_hash,
                            int64_t until)
{
    if (!cache)
        return;
    cache->header->entities[entity].output_hash = output_hash;
    cache->header->entities[entity].confirmed_until = until;
}

uint64_t response_cache_generation(const struct response_cache *cache,
                                   const struct response_part *part)
{
    return cache->header->generations[part->generation_index] +
           cache->header->entities[part->entity].generation;
}

/*
 * Checks the conditions at the top of response_cache.h. The label may be garbage, so its indexes
 * are checked before use.
 *
 * A part's `confirmed_until` is read before its generations, because the keeper moves generations
 * before it confirms. In the other order, this could happen:
 *
 *   nginx    reads the generation, which still matches
 *   keeper   applies a change, moves the generation, and extends `confirmed_until`
 *   nginx    reads the new `confirmed_until`, and sends the old response as current
 */
static bool is_valid(const struct response_cache *cache, const struct cached_response *response,
                     int64_t now)
{
    uint64_t generation = 0;
    for (size_t i = 0; i < response->part_count; i++) {
        const struct response_part *part = &response->label->parts[i];
        if (part->entity >= RESPONSE_CACHE_ENTITIES ||
            part->generation_index >= RESPONSE_CACHE_GENERATIONS ||
            now >= cache->header->entities[part->entity].confirmed_until)
            return false;
        generation += cache->header->entities[part->entity].output_hash +
                      response_cache_generation(cache, part);
    }
    return response->part_count && generation == response->label->generation &&
           now < response->label->lasts_until && response_cache_is_enabled(cache, now);
}

/*
 * Builds the cache key from the decoded path, the query and the raw path. A worker uses only the
 * last segment of the raw path, unless the path has a %-escape or slashes that nginx has merged.
 * The key does the same, so URLs that differ only in a prefix that nginx rewrites away share one
 * response. Returns false if the key is too long.
 */
static bool write_key(struct ring_key *key, char text[static RESPONSE_CACHE_MAX_KEY],
                      const struct response_url *url)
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
        if (piece->length >= RESPONSE_CACHE_MAX_KEY - key->id.length)
            return false;
        *(char *)mempcpy(text + key->id.length, piece->data, piece->length) = '\0';
        key->id.length += piece->length + 1;
    }
    return true;
}

bool response_cache_put(const struct response_cache *cache, const struct response_url *url,
                        const struct cached_response *response, int64_t now)
{
    char text[RESPONSE_CACHE_MAX_KEY];
    struct ring_key key;
    struct span label = {(const char *)response->label,
                         sizeof *response->label +
                             response->part_count * sizeof(struct response_part)};
    return is_valid(cache, response, now) && write_key(&key, text, url) &&
           label.length + roundup(response->body.length, sizeof(uint64_t)) + key.id.length <=
               RESPONSE_CACHE_MAX_BYTES &&
           ring_put(&cache->ring, key, &(struct ring_record){label, .bytes = response->body});
}

bool response_cache_find(const struct response_cache *cache, const struct response_url *url,
                         ring_room *room, void *context, struct cached_response *response)
{
    char text[RESPONSE_CACHE_MAX_KEY];
    struct ring_key key;
    struct ring_record record;
    if (!write_key(&key, text, url) || !ring_get(&cache->ring, key, room, context, &record) ||
        record.label.length < sizeof *response->label)
        return false;
    *response = (struct cached_response){(const void *)record.label.data,
                                         (record.label.length - sizeof *response->label) /
                                             sizeof(struct response_part),
                                         record.bytes};
    return true;
}

bool response_cache_get(const struct response_cache *cache, const struct response_url *url,
                        int64_t now, ring_room *room, void *context,
                        struct cached_response *response)
{
    return response_cache_find(cache, url, room, context, response) &&
           is_valid(cache, response, now);
}

/*
 * A checksum of a hit's position and id, with the low 16 bits left free for the entity. A hit that
 * is half written, or left over from the previous lap of the ring, does not match it.
 */
static uint64_t seal_of(uint64_t place, uint64_t number)
{
    uint64_t bits = ((place + 1) * UINT64_C(0x9E3779B97F4A7C15) ^ number) * 0xBF58476D1CE4E5B9;
    return bits & ~(uint64_t)UINT16_MAX;
}

void response_cache_add_hits(const struct response_cache *cache,
                             const struct cached_response *response)
{
    if (!cache->hits)
        return;
    size_t count = 0;
    for (size_t i = 0; i < response->part_count; i++)
        count += response->label->parts[i].role != PART_VERSION;
    uint64_t next = atomic_fetch_add_explicit(&cache->hits->count, count, memory_order_relaxed);
    for (size_t i = 0; i < response->part_count; i++) {
        const struct response_part *part = &response->label->parts[i];
        uint64_t place = next;
        struct response_cache_hit *hit = &cache->hits->ring[place % RESPONSE_CACHE_HITS];
        next += part->role != PART_VERSION;
        if (part->role != PART_COUNTED)
            continue;
        atomic_store_explicit(&hit->number, part->number, memory_order_relaxed);
        atomic_store_explicit(&hit->seal, seal_of(place, part->number) | part->entity,
                              memory_order_relaxed);
    }
}

uint64_t response_cache_take_hits(const struct response_cache *cache, _Atomic uint64_t *taken,
                                  void (*count)(void *context, size_t entity, uint64_t number),
                                  void *context)
{
    if (!cache->hits)
        return 0;
    uint64_t first = *taken;
    uint64_t end = cache->hits->count;
    while (!atomic_compare_exchange_weak(taken, &first, end))
        end = cache->hits->count;
    uint64_t total = end - first > MOST_HITS ? 0 : end - first;
    for (uint64_t place = end - MIN(total, RESPONSE_CACHE_HITS); place != end; place++) {
        const struct response_cache_hit *hit = &cache->hits->ring[place % RESPONSE_CACHE_HITS];
        uint64_t number = hit->number;
        uint64_t entity = hit->seal ^ seal_of(place, number);
        if (entity <= UINT16_MAX)
            count(context, entity, number);
    }
    return total;
}
