#include "shm/local.h"

#define LABEL_SIZE offsetof(struct local_stamp, hash)

/* The ring's memory follows it. */
struct local {
    _Alignas(64) struct ring ring;
    size_t size;
};

struct local *local_new(size_t size)
{
    size = MAX(size, sizeof(struct local) + RING_LEAST_SIZE);
    struct local *local = shared_new(size);
    *local = (struct local){ring_over(local + 1, size - sizeof *local), size};
    return local;
}

void local_free(struct local *local)
{
    shared_free(local, local->size);
}

void local_put(struct local *local, struct ring_key key, const struct local_stamp *stamp,
               struct span bytes)
{
    ring_put(&local->ring, key,
             &(struct ring_record){.label = {(const char *)stamp, LABEL_SIZE}, .bytes = bytes});
}

void local_forget(struct local *local, struct ring_key key)
{
    ring_forget(&local->ring, key);
}

void *local_room(void *scratch, size_t size)
{
    buf_clear(scratch);
    return buf_reserve(scratch, size);
}

bool local_get(const struct local *local, struct ring_key key, struct buf *scratch,
               struct local_stamp *stamp, struct span *bytes)
{
    struct ring_record record;
    if (!ring_get(&local->ring, key, local_room, scratch, &record))
        return false;
    memcpy(stamp, record.label.data, LABEL_SIZE);
    stamp->hash = record.hash;
    *bytes = record.bytes;
    return true;
}
