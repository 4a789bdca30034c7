/*
 * A circular log of records, and a hash index into it.
 *
 * A writer reserves space with one atomic add to the head, copies its record in, and only then
 * points an index slot at the record. A writer that dies part way has published nothing.
 *
 * Nothing stops a writer from overwriting a record that is being read. So a reader first copies the
 * record out, and then verifies the checksum and the key on its private copy. A torn record is a
 * miss. The checksum also catches a writer that stalls for a whole lap:
 *
 *   writer A   reserves space, and is descheduled
 *   others     fill the ring once round; B's record now lies in A's space, and is indexed
 *   writer A   resumes, and overwrites part of B's record
 *   reader     copies B's record, finds that the checksum is wrong, and reports a miss
 *
 * Eviction is first in, first out. A reader therefore writes nothing to shared memory, and a
 * popular record costs one miss in each lap.
 */
#include "shm/ring.h"

#include <xxhash.h>

#define WORD sizeof(uint64_t)
#define WAYS 8
#define BYTES_PER_SLOT 128

/* A slot is 0, or 16 bits of the key's hash above 48 bits of the record's position. */
#define POSITION_BITS 48
#define POSITION_MASK ((UINT64_C(1) << POSITION_BITS) - 1)

/* A record is a header, the label, the bytes, and the key's id. Each starts at a whole word. */
struct header {
    uint64_t checksum; /* of the key, the label and the bytes */
    uint64_t space;
    uint32_t label_length;
    uint32_t length;
    uint64_t id_length;
};

#define HEADER_WORDS (sizeof(struct header) / WORD)

struct ring ring_over(void *memory, size_t size)
{
    size_t words = (size - RING_LEAST_SIZE) / WORD;
    struct ring ring = {.bucket_count = words * WORD / BYTES_PER_SLOT / WAYS,
                        .record_words = words / 16,
                        .head = memory};
    ring.start_words = words - ring.bucket_count * WAYS - ring.record_words;
    ring.slots = ring.head + RING_LEAST_SIZE / WORD;
    ring.records = ring.slots + ring.bucket_count * WAYS;
    return ring;
}

static uint64_t hash_of(struct ring_key key)
{
    return XXH3_64bits_withSeed(key.id.data, key.id.length, key.space);
}

static _Atomic uint64_t *bucket_of(const struct ring *ring, uint64_t hash)
{
    return ring->slots + ((hash & UINT32_MAX) * ring->bucket_count >> 32) * WAYS;
}

static bool has_tag(uint64_t slot, uint64_t hash)
{
    return slot && (slot ^ hash) >> POSITION_BITS == 0;
}

/* Returns the bucket's slot that has this key's tag, or else an empty slot or the oldest one. */
static _Atomic uint64_t *choose_slot(const struct ring *ring, uint64_t hash, uint64_t position)
{
    _Atomic uint64_t *bucket = bucket_of(ring, hash);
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

static uint64_t checksum(uint64_t key_hash, struct span label, uint64_t bytes_hash)
{
    const uint64_t hashes[] = {key_hash, XXH3_64bits(label.data, label.length), bytes_hash};
    return XXH3_64bits(hashes, sizeof hashes);
}

/* Returns the word after the copy. */
static _Atomic uint64_t *copy_in(_Atomic uint64_t *to, struct span from)
{
    uint64_t word = 0;
    while (from.length >= WORD) {
        memcpy(&word, span_take_front(&from, WORD).data, WORD);
        atomic_store_explicit(to++, word, memory_order_relaxed);
    }
    if (from.length) {
        memcpy(&word, from.data, from.length);
        atomic_store_explicit(to++, word, memory_order_relaxed);
    }
    return to;
}

static void copy_out(char *to, const _Atomic uint64_t *from, size_t words)
{
    for (size_t i = 0; i < words; i++) {
        uint64_t word = atomic_load_explicit(&from[i], memory_order_relaxed);
        memcpy(to + i * WORD, &word, WORD);
    }
}

bool ring_put(const struct ring *ring, struct ring_key key, const struct ring_record *record)
{
    size_t words = HEADER_WORDS + howmany(record->label.length, WORD) +
                   howmany(record->bytes.length, WORD) + howmany(key.id.length, WORD);
    if (words > ring->record_words || !ring->bucket_count)
        return false;
    uint64_t hash = hash_of(key);
    struct header header = {
        checksum(hash, record->label, XXH3_64bits(record->bytes.data, record->bytes.length)),
        key.space, (uint32_t)record->label.length, (uint32_t)record->bytes.length, key.id.length};

    uint64_t position = (atomic_fetch_add(ring->head, words) + 1) & POSITION_MASK;
    _Atomic uint64_t *to = ring->records + position % ring->start_words;
    to = copy_in(to, (struct span){(const char *)&header, sizeof header});
    copy_in(copy_in(copy_in(to, record->label), record->bytes), key.id);
    atomic_store_explicit(choose_slot(ring, hash, position), (hash & ~POSITION_MASK) | position,
                          memory_order_release);
    return true;
}

void ring_forget(const struct ring *ring, struct ring_key key)
{
    uint64_t hash = hash_of(key);
    _Atomic uint64_t *bucket = bucket_of(ring, hash);
    for (size_t way = 0; ring->bucket_count && way < WAYS; way++)
        if (has_tag(atomic_load_explicit(&bucket[way], memory_order_relaxed), hash))
            atomic_store_explicit(&bucket[way], 0, memory_order_relaxed);
}

bool ring_get(const struct ring *ring, struct ring_key key, ring_room *room, void *context,
              struct ring_record *record)
{
    if (!ring->bucket_count)
        return false;
    uint64_t hash = hash_of(key);
    const _Atomic uint64_t *bucket = bucket_of(ring, hash);
    for (size_t way = 0; way < WAYS; way++) {
        uint64_t slot = atomic_load_explicit(&bucket[way], memory_order_acquire);
        if (!has_tag(slot, hash))
            continue;
        const _Atomic uint64_t *from = ring->records + (slot & POSITION_MASK) % ring->start_words;
        struct header header;
        copy_out((char *)&header, from, HEADER_WORDS);
        uint64_t bytes_at = howmany((uint64_t)header.label_length, WORD);
        uint64_t id_at = bytes_at + howmany((uint64_t)header.length, WORD);
        uint64_t words = id_at + howmany(key.id.length, WORD);
        if (header.space != key.space || header.id_length != key.id.length ||
            HEADER_WORDS + words > ring->record_words)
            return false;
        char *copy = room(context, words * WORD);
        if (!copy)
            return false;
        copy_out(copy, from + HEADER_WORDS, words);
        record->label = (struct span){copy, header.label_length};
        record->bytes = (struct span){copy + bytes_at * WORD, header.length};
        record->hash = XXH3_64bits(record->bytes.data, record->bytes.length);
        return header.checksum == checksum(hash, record->label, record->hash) &&
               span_equals((struct span){copy + id_at * WORD, key.id.length}, key.id);
    }
    return false;
}
