#include "feed/binlog/xa.h"

static uint64_t *find_committed(const struct xa *xa, uint64_t xid)
{
    uint64_t *xids = (uint64_t *)xa->committed.data;
    for (size_t i = 0; i < xa->committed.length / sizeof xid; i++)
        if (xids[i] == xid)
            return &xids[i];
    return NULL;
}

void xa_prepare(struct xa *xa, uint64_t xid, struct invalidations *transaction)
{
    /*
     * An XID can be reused only after its previous transaction has ended. Forget that commit, or XA
     * RECOVER's listing of the new transaction would look like a commit still in progress.
     */
    for (uint64_t *ended; (ended = find_committed(xa, xid));)
        *ended = ~xid;
    struct invalidations earlier = {0};
    xa_take(xa, xid, &earlier);
    invalidations_free(&earlier);
    if (xa->count == XA_MAX_HELD || xa->bytes >= INVALIDATIONS_MAX_BYTES) {
        invalidations_free(transaction);
        return;
    }
    xa->bytes += transaction->bytes;
    xa->prepared[xa->count++] = (struct prepared){xid, *transaction};
    *transaction = (struct invalidations){0};
}

bool xa_take(struct xa *xa, uint64_t xid, struct invalidations *transaction)
{
    for (size_t i = 0; i < xa->count; i++) {
        if (xa->prepared[i].xid == xid) {
            *transaction = xa->prepared[i].transaction;
            xa->bytes -= transaction->bytes;
            xa->prepared[i] = xa->prepared[--xa->count];
            return true;
        }
    }
    return false;
}

/* Each commit in progress occupies a connection, so the latest XA_MAX_HELD are enough. */
void xa_note_commit(struct xa *xa, uint64_t xid)
{
    size_t half = XA_MAX_HELD * sizeof xid;
    if (xa->committed.length == 2 * half) {
        memcpy(xa->committed.data, xa->committed.data + half, half);
        xa->committed.length = half;
    }
    buf_add(&xa->committed, (struct span){(const char *)&xid, sizeof xid});
}

bool xa_is_committing(const struct xa *xa, uint64_t xid)
{
    return find_committed(xa, xid);
}

void xa_free(struct xa *xa)
{
    while (xa->count)
        invalidations_free(&xa->prepared[--xa->count].transaction);
    xa->bytes = 0;
    buf_free(&xa->committed);
}
