#include "redis/slots.h"

#define BIT(slot) (UINT64_C(1) << (slot) % 64)

void slots_of(struct slots *slots, const struct topology *topology, size_t primary)
{
    *slots = (struct slots){0};
    for (size_t slot = 0; slot < (topology->is_cluster ? TOPOLOGY_SLOTS : 1); slot++)
        if (topology->owners[slot] == primary)
            slots->words[slot / 64] |= BIT(slot);
}

bool slots_has(const struct slots *slots, size_t slot)
{
    return slots->words[slot / 64] & BIT(slot);
}

bool slots_have_all(const struct slots *slots, const struct slots *others)
{
    for (size_t i = 0; i < COUNT_OF(slots->words); i++)
        if (others->words[i] & ~slots->words[i])
            return false;
    return true;
}

/* Returns the first slot from `slot` on whose membership equals `is_in`, or TOPOLOGY_SLOTS. */
static size_t find(const struct slots *slots, size_t slot, bool is_in)
{
    while (slot < TOPOLOGY_SLOTS && slots_has(slots, slot) != is_in)
        slot += slots->words[slot / 64] == (is_in ? 0 : UINT64_MAX) ? 64 - slot % 64 : 1;
    return slot;
}

void slots_write(const struct slots *slots, struct buf *out)
{
    for (size_t first, end = 0; (first = find(slots, end, true)) < TOPOLOGY_SLOTS;) {
        end = find(slots, first, false);
        buf_printf(out, "%zu-%zu,", first, end - 1);
    }
}

static bool take_range(struct span *text, uint64_t *first, uint64_t *last)
{
    return span_to_unsigned(span_cut(text, '-'), TOPOLOGY_SLOTS - 1, first) &&
           span_to_unsigned(span_cut(text, ','), TOPOLOGY_SLOTS - 1, last);
}

void slots_read(struct slots *slots, struct span text)
{
    *slots = (struct slots){0};
    for (uint64_t slot = 0, last = 0; take_range(&text, &slot, &last);) {
        while (slot <= last) {
            bool fills_word = slot % 64 == 0 && slot + 63 <= last;
            slots->words[slot / 64] |= fills_word ? UINT64_MAX : BIT(slot);
            slot += fills_word ? 64 : 1;
        }
    }
}

bool slots_text_has(struct span text, size_t slot)
{
    for (uint64_t first = 0, last = 0; take_range(&text, &first, &last);)
        if (slot <= last)
            return slot >= first;
    return false;
}
