#include "binlog/transaction.h"

struct touches *transaction_part(struct transaction *transaction, size_t entity)
{
    for (size_t i = 0; i < transaction->count; i++)
        if (transaction->items[i].entity == entity)
            return &transaction->items[i];
    transaction->items = must_have(
        reallocarray(transaction->items, transaction->count + 1, sizeof *transaction->items));
    transaction->items[transaction->count] = (struct touches){.entity = entity};
    return &transaction->items[transaction->count++];
}

void transaction_add_id(struct transaction *transaction, struct touches *part, struct span id)
{
    if (part->cause || (part->count && span_equals(id, span_of(part->ids.data + part->last))))
        return;
    if (part->count == TRANSACTION_MAX_IDS || transaction->bytes >= TRANSACTION_MAX_BYTES) {
        transaction_give_up(transaction, part, CAUSE_SIZE);
        return;
    }
    part->last = part->ids.length;
    part->count++;
    buf_add(&part->ids, id);
    buf_add(&part->ids, (struct span){"", 1});
    transaction->bytes += id.length + 1;
}

void transaction_give_up(struct transaction *transaction, struct touches *part, enum cause cause)
{
    transaction->bytes -= part->ids.length;
    buf_free(&part->ids);
    *part = (struct touches){part->entity, .cause = part->cause ? part->cause : cause};
}

void transaction_free(struct transaction *transaction)
{
    for (size_t i = 0; i < transaction->count; i++)
        buf_free(&transaction->items[i].ids);
    free(transaction->items);
    *transaction = (struct transaction){0};
}
