#include "cache/checkpoint.h"

static struct key key_of(const struct entity *entity, const struct topology *topology,
                         size_t primary, bool is_for_binlog)
{
    uint32_t tag = primary < topology->count ? topology->primaries[primary].tag : 0;
    return keys_for_primary(entity->config, tag, is_for_binlog ? "binlog" : "checkpoint");
}

struct key checkpoint_key(const struct entity *entity, const struct topology *topology,
                          size_t primary)
{
    return key_of(entity, topology, primary, config_has_binlog(entity->config->mysql));
}

struct key checkpoint_other_key(const struct entity *entity, const struct topology *topology,
                                size_t primary)
{
    return key_of(entity, topology, primary, !config_has_binlog(entity->config->mysql));
}

/* Parses the five numbers at the start of a checkpoint, and leaves the slots in `text`. */
static bool take_numbers(struct span *text, struct schema_version *version,
                         struct position *position, uint64_t *token)
{
    return span_to_unsigned(span_cut(text, ' '), UINT64_MAX, &version->output_hash) &&
           span_to_unsigned(span_cut(text, ' '), UINT64_MAX, &version->table_hash) &&
           span_to_id(span_cut(text, ' '), &position->number) &&
           span_to_id(span_cut(text, ' '), &position->nonce) &&
           span_to_unsigned(span_cut(text, ' '), UINT64_MAX, token) &&
           position->number < INT64_MAX / 2;
}

bool checkpoint_read(struct checkpoint *checkpoint, struct span text)
{
    if (!take_numbers(&text, &checkpoint->version, &checkpoint->position, &checkpoint->token))
        return false;
    slots_read(&checkpoint->covered, span_cut(&text, ' '));
    slots_read(&checkpoint->flushing, text);
    return true;
}

void checkpoint_write(const struct checkpoint *checkpoint, struct buf *out)
{
    buf_printf(out, "%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %" PRIu64 " ",
               checkpoint->version.output_hash, checkpoint->version.table_hash,
               checkpoint->position.number, checkpoint->position.nonce, checkpoint->token);
    slots_write(&checkpoint->covered, out);
    buf_add(out, SPAN(" "));
    slots_write(&checkpoint->flushing, out);
}

enum verdict checkpoint_judge(struct span text, struct schema_version version, int64_t position,
                              size_t slot)
{
    struct schema_version found;
    struct position reached;
    /* With no checkpoint a flush is still to come. It will remove whatever is stored now. */
    if (!take_numbers(&text, &found, &reached, &(uint64_t){0}))
        return VERDICT_POSSIBLY_STALE;
    uint64_t known = version.table_hash & ~TABLE_HASH_SERVER_BITS ? UINT64_MAX
                     : version.table_hash                         ? TABLE_HASH_SERVER_BITS
                                                                  : 0;
    if (found.output_hash != version.output_hash || (found.table_hash ^ version.table_hash) & known)
        return VERDICT_FOREIGN;
    return reached.number >= position && slots_text_has(span_cut(&text, ' '), slot)
               ? VERDICT_CURRENT
               : VERDICT_POSSIBLY_STALE;
}
