/*
 * A ring of records and an index into it. A writer reserves room by moving the ring's head, fills
 * it, and then points an index slot at it. A reader copies the record out and checks its checksum,
 * which also catches a writer that slept through a whole lap. Copies live for about a second, so
 * evicting in order of age loses nothing that a cleverer policy would keep.
 */
#include "shm/local.h"

#include <stdatomic.h>
#include <xxhash.h>

#define WORD sizeof(uint64_t)
#define WAYS 8
#define BYTES_PER_SLOT 128

/* A slot is 0, or 16 bits of the key's hash above 48 bits of the record's position. */
#define POSITION_BITS 48
#define POSITION_MASK ((UINT64_C(1) << POSITION_BITS) - 1)

/* A record is a header, the bytes, and the key's id. Each starts at a whole word. */
struct header {
    uint64_t checksum; /* of the rest of the header, whose stamp has that of the bytes */
    uint32_t length;
    uint32_t id_length;
    uint64_t space;
    uint64_t hash; /* of the key */
    struct local_stamp stamp;
};

#define HEADER_WORDS (sizeof(struct header) / WORD)

struct local {
    size_t size;
    size_t bucket_count;
    size_t ring_words;   /* where a record may start */
    size_t record_words; /* the longest record; as much again follows the ring, so none wraps */
    _Atomic uint64_t *slots;
    _Atomic uint64_t *ring;
    _Alignas(64) _Atomic uint64_t head; /* words reserved since the start */
};

static uint64_t hash_of(struct local_key key)
{
    return XXH3_64bits_withSeed(key.id.data, key.id.length, key.space);
}

struct local *local_new(size_t size)
{
    size = MAX(size, sizeof(struct local));
    struct local *local = shared_new(size);
    size_t words = (size - sizeof *local) / WORD;
    local->size = size;
    local->bucket_count = words * WORD / BYTES_PER_SLOT / WAYS;
    local->record_words = words / 16;
    local->ring_words = words - local->bucket_count * WAYS - local->record_words;
    local->slots = (_Atomic uint64_t *)(local + 1);
    local->ring = local->slots + local->bucket_count * WAYS;
    local->head = 1;
    return local;
}

void local_free(struct local *local)
{
    shared_free(local, local->size);
}

static _Atomic uint64_t *bucket_of(const struct local *local, uint64_t hash)
{
    return local->slots + ((hash & UINT32_MAX) * local->bucket_count >> 32) * WAYS;
}

static bool has_tag(uint64_t slot, uint64_t hash)
{
    return slot && (slot ^ hash) >> POSITION_BITS == 0;
}

/* The slot that has this key's tag, or else the one whose record is oldest. */
static _Atomic uint64_t *choose_slot(const struct local *local, uint64_t hash, uint64_t position)
{
    _Atomic uint64_t *bucket = bucket_of(local, hash);
    size_t oldest = 0;
    uint64_t oldest_age = 0;
    for (size_t way = 0; way < WAYS; way++) {
        uint64_t slot = atomic_load_explicit(&bucket[way], memory_order_relaxed);
        uint64_t age = slot ? (position - slot) & POSITION_MASK : UINT64_MAX;
        if (has_tag(slot, hash))
            return &bucket[way];
        if (age > oldest_age) {
            oldest = way;
            oldest_age = age;
        }
    }
    return &bucket[oldest];
}

static uint64_t checksum(const struct header *header)
{
    return XXH3_64bits(&header->length, sizeof *header - sizeof header->checksum);
}

static void copy_in(_Atomic uint64_t *to, const char *from, size_t length)
{
    uint64_t word = 0;
    for (; length >= WORD; length -= WORD, from += WORD) {
        memcpy(&word, from, WORD);
        atomic_store_explicit(to++, word, memory_order_relaxed);
    }
    if (length) {
        memcpy(&word, from, length);
        atomic_store_explicit(to, word, memory_order_relaxed);
    }
}

static void copy_out(char *to, const _Atomic uint64_t *from, size_t words)
{
    for (size_t i = 0; i < words; i++) {
        uint64_t word = atomic_load_explicit(&from[i], memory_order_relaxed);
        memcpy(to + i * WORD, &word, WORD);
    }
}

void local_put(struct local *local, struct local_key key, const struct local_stamp *stamp,
               struct span bytes)
{
    size_t id_at = HEADER_WORDS + howmany(bytes.length, WORD);
    size_t words = id_at + howmany(key.id.length, WORD);
    if (words > local->record_words)
        return;
    uint64_t hash = hash_of(key);
    struct header header = {0,     (uint32_t)bytes.length, (uint32_t)key.id.length, key.space, hash,
                            *stamp};
    header.stamp.hash = XXH3_64bits(bytes.data, bytes.length);
    header.checksum = checksum(&header);

    uint64_t position = atomic_fetch_add(&local->head, words) & POSITION_MASK;
    _Atomic uint64_t *record = local->ring + position % local->ring_words;
    copy_in(record, (const char *)&header, sizeof header);
    copy_in(record + HEADER_WORDS, bytes.data, bytes.length);
    copy_in(record + id_at, key.id.data, key.id.length);
    atomic_store_explicit(choose_slot(local, hash, position), (hash & ~POSITION_MASK) | position,
                          memory_order_release);
}

bool local_get(const struct local *local, struct local_key key, struct buf *scratch,
               struct local_stamp *stamp, struct span *bytes)
{
    if (!local->bucket_count)
        return false;
    uint64_t hash = hash_of(key);
    const _Atomic uint64_t *bucket = bucket_of(local, hash);
    for (size_t way = 0; way < WAYS; way++) {
        uint64_t slot = atomic_load_explicit(&bucket[way], memory_order_acquire);
        if (!has_tag(slot, hash))
            continue;
        const _Atomic uint64_t *record = local->ring + (slot & POSITION_MASK) % local->ring_words;
        struct header header;
        copy_out((char *)&header, record, HEADER_WORDS);
        size_t id_at = howmany((size_t)header.length, WORD);
        size_t words = id_at + howmany(key.id.length, WORD);
        if (header.hash != hash || header.space != key.space || header.id_length != key.id.length ||
            HEADER_WORDS + words > local->record_words)
            return false;
        buf_clear(scratch);
        char *copy = buf_reserve(scratch, words * WORD);
        copy_out(copy, record + HEADER_WORDS, words);
        *stamp = header.stamp;
        *bytes = (struct span){copy, header.length};
        return header.checksum == checksum(&header) &&
               stamp->hash == XXH3_64bits(copy, header.length) &&
               span_equals((struct span){copy + id_at * WORD, key.id.length}, key.id);
    }
    return false;
}
