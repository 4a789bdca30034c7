#include "query/spelling.h"

#include "entity/input.h"

#include <xxhash.h>

uint32_t spelling_find_ignored(const struct table *input)
{
    uint32_t ignored = input->config->optional;
    for (size_t i = 0; i < SPELLING_MAX_OPTIONAL; i++)
        ignored &= ignored - 1;
    return ignored;
}

/* A feed cuts long text, perhaps in the middle of a character. */
static struct span whole_characters(struct span text)
{
    struct span rest = text;
    for (size_t length; rest.length && (length = span_utf8_next(rest));)
        span_take_front(&rest, length);
    return rest.length < 4 && text.length > ID_MAX_BYTES
               ? (struct span){text.data, text.length - rest.length}
               : text;
}

/* Appends each part after a comma. Only `texts` are left for the server. */
static bool add_parts(struct buf *out, const struct table *table, const struct spelled *spelled,
                      uint32_t texts, uint32_t ignored)
{
    for (size_t i = 0; i < table->by.count; i++) {
        const struct column *column = table->by.columns[i];
        struct span value = spelled->values[i];
        bool is_raw = spelled->raw >> i & 1;
        struct error error;
        if (!value.data || ignored >> i & 1) {
            buf_add(out, SPAN(",*"));
        } else if (texts >> i & 1 && column_is_collated(column)) {
            buf_printf(out, ",%s:%c:", column->collation, is_raw ? 'r' : 'u');
            buf_add_hex(out, is_raw ? value : whole_characters(value));
        } else {
            buf_add(out, SPAN(",="));
            if (!id_add_part(out, table, column, value, &error))
                return false;
        }
    }
    return true;
}

struct version_id spelling_finish(struct span text)
{
    return version_id(XXH3_64bits(text.data, text.length));
}

bool spelling_of_version(struct buf *out, const struct table *input, const struct spelled *spelled)
{
    buf_clear(out);
    buf_add(out, SPAN(SPELLING_PREFIX));
    buf_add(out, (struct span){&"0123456789abcdef"[input->config->input_number], 1});
    if (!add_parts(out, input, spelled, UINT32_MAX, spelling_find_ignored(input)))
        return false;
    if (!memchr(out->data, ':', out->length)) {
        struct version_id id = spelling_finish(buf_span(out));
        buf_clear(out);
        buf_add(out, span_of(id.text));
    }
    return true;
}

bool spelling_of_key(struct buf *out, const struct table *table, const struct spelled *spelled)
{
    struct error error;
    if (!spelled->raw)
        return id_from_values(out, table, spelled->values, &error) == ID_MADE;
    buf_clear(out);
    buf_printf(out, "%s%c", SPELLING_PREFIX, SPELLING_OF_KEY);
    return add_parts(out, table, spelled, spelled->raw, 0);
}

/* No change can give a row to an input that is empty by its types, so its version is a constant. */
void spelling_list_versions(const struct table *table, const char *id, struct texts *out)
{
    struct arguments arguments;
    struct buf text = {0};
    bool is_valid = arguments_of_id(&arguments, table, id);
    for (size_t i = 0; i < table->input_count; i++) {
        struct binding binding;
        struct spelled spelled = {0};
        input_bind(&binding, table->inputs[i], &arguments);
        memcpy(spelled.values, binding.values, sizeof spelled.values);
        if (is_valid && !binding.is_empty && spelling_of_version(&text, table->inputs[i], &spelled))
            texts_add(out, buf_span(&text));
        else
            texts_add(out, span_of(version_id(i).text));
        buf_free(&binding.bytes);
    }
    arguments_free(&arguments);
    buf_free(&text);
}

void spelling_take_versions(const struct table *table, const char *const *ids,
                            struct versions *versions)
{
    versions->output_hash = table->output_hash;
    for (versions->count = 0; versions->count < table->input_count; versions->count++) {
        struct span digits = span_of(ids[versions->count] + strlen(VERSION_PREFIX));
        bool is_id = version_take_number(&digits, &versions->names[versions->count]);
        assert(is_id);
    }
}

void spelling_name_versions(const struct table *table, const char *id, struct versions *versions)
{
    struct texts ids = {0};
    if (table->is_collated)
        return;
    spelling_list_versions(table, id, &ids);
    spelling_take_versions(table, ids.items, versions);
    texts_free(&ids);
}
