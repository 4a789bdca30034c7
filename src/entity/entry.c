#include "entity/entry.h"

#include "base/etag.h"
#include "entity/id.h"
#include "hmdp/entity/java_entry.h"

#include <xxhash.h>

#define EPOCH_DIGITS 8
#define SEAL_SIZE (EPOCH_DIGITS + ETAG_SIZE)

/* The seal is an ETag, whose quotes make it a JSON string, with the epoch's digits put in front. */
static struct span write_seal(char seal[static SEAL_SIZE], const struct table *table,
                              const char *id, struct span row, uint64_t epoch)
{
    uint64_t seed = XXH3_64bits_withSeed(id, strlen(id), table->output_hash ^ epoch);
    struct span tag =
        etag_write(seal + EPOCH_DIGITS, XXH3_64bits_withSeed(row.data, row.length, seed));
    seal[0] = '"';
    for (size_t i = 1; i <= EPOCH_DIGITS; i++, epoch >>= 4)
        seal[i] = "0123456789abcdef"[epoch % 16];
    return (struct span){seal, EPOCH_DIGITS + tag.length};
}

static void add_header(struct buf *out, const struct entry *entry)
{
    buf_printf(out, "\"%016" PRIx64 "%016" PRIx64, entry->proof, (uint64_t)entry->until);
    for (size_t i = 0; i < entry->versions.count; i++)
        buf_printf(out, "%016" PRIx64, entry->versions.names[i]);
    buf_add(out, entry->row.length ? SPAN("\",") : SPAN("\""));
}

/* The seal is written last, over the room that was left for it. */
void entry_write(struct buf *out, const struct table *table, const char *id,
                 const struct entry *entry, uint64_t epoch)
{
    bool has_versions = id_has_versions(table->config, id);
    char seal[SEAL_SIZE] = "";
    if (id_is_shared(table->config, id)) {
        buf_add(out, buf_span(&entry->row));
        return;
    }
    buf_add(out, SPAN("["));
    size_t seal_at = out->length;
    buf_add(out, (struct span){seal, SEAL_SIZE - 1});
    buf_add(out, has_versions || entry->row.length ? SPAN(",") : SPAN(""));
    size_t start = out->length;
    if (has_versions)
        add_header(out, entry);
    buf_add(out, buf_span(&entry->row));
    write_seal(seal, table, id, (struct span){out->data + start, out->length - start}, epoch);
    memcpy(out->data + seal_at, seal, SEAL_SIZE - 1);
    buf_add(out, SPAN("]"));
}

static bool take_header(struct entry *entry, const struct table *table, struct span *value)
{
    struct span header = span_cut(value, ',');
    uint64_t until = 0;
    bool valid = span_take(&header, SPAN("\"")) && version_take_number(&header, &entry->proof) &&
                 version_take_number(&header, &until);
    for (size_t i = 0; valid && i < table->input_count; i++)
        valid = version_take_number(&header, &entry->versions.names[i]);
    entry->until = (int64_t)until;
    entry->versions.count = table->input_count;
    entry->versions.output_hash = valid ? table->output_hash : 0;
    return valid;
}

/*
 * Strips the hot wrapper that redis/prelude.lua writes, leaving its data in `value`. False if
 * `value` is not such a wrapper.
 */
static bool unwrap(struct span *value, int64_t *expires_at)
{
    return (span_take(value, SPAN("{\"promoted\":true,")) || span_take(value, SPAN("{"))) &&
           span_take(value, SPAN("\"expireTime\":")) &&
           span_to_id(span_take_digits(value), expires_at) && *expires_at &&
           span_take(value, SPAN(",\"data\":")) && span_take_end(value, SPAN("}"));
}

static enum entry_state read_sealed(struct entry *entry, const struct table *table, const char *id,
                                    struct span value, uint64_t epoch)
{
    char seal[SEAL_SIZE];
    entry->expires_at = 0;
    if ((entry->is_hot && !unwrap(&value, &entry->expires_at)) || !span_take(&value, SPAN("[")) ||
        !span_take_end(&value, SPAN("]")))
        return ENTRY_DAMAGED;
    struct span found = span_cut(&value, ',');
    struct span wanted = write_seal(seal, table, id, value, epoch);
    if (!span_equals(found, wanted))
        return found.length == wanted.length && memcmp(found.data, seal, 1 + EPOCH_DIGITS)
                   ? ENTRY_INVALIDATED
                   : ENTRY_DAMAGED;
    if (id_has_versions(table->config, id) && !take_header(entry, table, &value))
        return ENTRY_DAMAGED;
    buf_add(&entry->row, value);
    return value.length ? ENTRY_ROW : ENTRY_NO_ROW;
}

void entry_read(struct entry *entry, const struct table *table, const char *id, struct span value,
                bool is_hot, struct epoch epoch)
{
    buf_clear(&entry->row);
    entry->is_hot = is_hot;
    entry->lacks_epoch = false;
    entry->until = 0;
    entry->versions.output_hash = 0;
    /* redis/invalidate.lua puts the invalidated flag before any value, even a damaged one. */
    if (is_hot && span_take(&value, SPAN("{\"revoked\":true")))
        entry->state = ENTRY_INVALIDATED;
    else if (id_is_shared(table->config, id))
        entry->state = java_entry_read(entry, table, id, value, epoch);
    else
        entry->state = read_sealed(entry, table, id, value, epoch.number);
}

bool entry_equals(const struct table *table, const char *id, const struct entry *a,
                  const struct entry *b)
{
    struct span rows[] = {buf_span(&a->row), buf_span(&b->row)};
    return a->state == b->state &&
           (!id_is_shared(table->config, id) ? span_equals(rows[0], rows[1])
                                             : java_entry_rows_equal(rows[0], rows[1]));
}
