#include "http/url.h"

/* Is `decoded` the same as `rest`, once runs of slashes have been merged as nginx merges them? */
static bool is_same_path(struct span decoded, struct span rest)
{
    span_take_any(&decoded, "/");
    span_take_any(&rest, "/");
    while (decoded.length && rest.length && decoded.data[0] == rest.data[0]) {
        if (span_take_any(&decoded, "/").length) {
            span_take_any(&rest, "/");
        } else {
            span_take_front(&decoded, 1);
            span_take_front(&rest, 1);
        }
    }
    return !decoded.length && !rest.length;
}

static bool has_dot_segment(struct span path)
{
    while (path.length) {
        struct span segment = span_cut(&path, '/');
        if (span_equals(segment, SPAN(".")) || span_equals(segment, SPAN("..")))
            return true;
    }
    return false;
}

bool url_hides_dots(struct span raw_uri)
{
    if (!memchr(raw_uri.data, '%', raw_uri.length))
        return false;
    struct buf decoded = {0};
    bool hides = false;
    for (struct span path = span_cut(&raw_uri, '?'); path.length && !hides; buf_clear(&decoded)) {
        struct span segment = span_cut(&path, '/');
        hides = span_has(segment, SPAN("%")) && buf_add_decoded(&decoded, segment) &&
                has_dot_segment(buf_span(&decoded));
    }
    buf_free(&decoded);
    return hides;
}

static bool has_binary_part(const struct table *table)
{
    for (size_t i = 0; i < table->id.count; i++)
        if (table->id.columns[i]->kind == COLUMN_BINARY)
            return true;
    return false;
}

/*
 * Returns the end of the raw `path` that corresponds to the decoded `key`, assuming that nginx has
 * not rewritten the path. That is normally the last segment. But a client may put base64 in a path
 * unencoded, so a binary key spans as many runs of slashes as `key` has; nginx merges each run into
 * one slash. The result's data is NULL if the path has too few slashes.
 */
static struct span find_raw_key(const struct table *table, struct span path, struct span key)
{
    size_t slashes = 1;
    size_t start = path.length;
    if (has_binary_part(table) && !span_has(path, SPAN("%2F")) && !span_has(path, SPAN("%2f"))) {
        span_take_any(&key, "/");
        for (size_t i = 0; i < key.length; i++)
            slashes += key.data[i] == '/' && (!i || key.data[i - 1] != '/');
        while (start && !(path.data[start - 1] == '/' &&
                          (start == 1 || path.data[start - 2] != '/') && !--slashes))
            start--;
    } else {
        while (start && path.data[start - 1] != '/')
            start--;
    }
    span_take_front(&path, start);
    return start ? path : (struct span){0};
}

bool url_read_id(struct buf *id, const struct table *table, struct span rest, struct span raw_uri,
                 struct span action, struct error *error)
{
    struct span key = rest;
    span_take_end(&key, action);
    if (table_is_numbered(table))
        return id_from_values(id, table, &key, error) == ID_MADE;
    struct span segment = span_cut(&raw_uri, '?');
    span_take_end(&segment, action);
    segment = find_raw_key(table, segment, key);
    struct buf decoded = {0};
    bool is_decoded = segment.data && buf_add_decoded(&decoded, segment);
    buf_add(&decoded, action);
    bool is_key = is_decoded && is_same_path(buf_span(&decoded), rest);
    buf_free(&decoded);
    return id_from_url(id, table, is_key ? segment : key, is_key, error) == ID_MADE;
}

static bool read_id(struct texts *ids, const struct table *table, struct span value,
                    struct error *error)
{
    if (ids->count == URL_MAX_IDS)
        return failure(error, "there are too many ids: a batch can have %d at most", URL_MAX_IDS);
    struct buf encoded = {0};
    struct buf id = {0};
    /*
     * In a query, + is a space. URLSearchParams and its like also encode the commas between a key's
     * parts.
     */
    bool has_commas = span_has(value, SPAN(","));
    bool has_encoded_commas = table->id.count > 1 && !has_commas;
    while (value.length) {
        if (span_take(&value, SPAN("+")))
            buf_add(&encoded, SPAN("%20"));
        else if (has_encoded_commas &&
                 (span_take(&value, SPAN("%2C")) || span_take(&value, SPAN("%2c"))))
            buf_add(&encoded, SPAN(","));
        else
            buf_add(&encoded, span_take_front(&value, 1));
    }
    bool valid = id_from_url(&id, table, buf_span(&encoded), true, error) == ID_MADE;
    if (valid)
        texts_add(ids, buf_span(&id));
    buf_free(&encoded);
    buf_free(&id);
    return valid || failure(error, "id number %zu: %s%s", ids->count + 1, error->text,
                            has_commas ? "; write several ids as ?id=1&id=2" : "");
}

static bool read_count(size_t *count, const char *name, struct span value, int64_t most,
                       struct error *error)
{
    uint64_t number = 0;
    bool valid = span_to_unsigned(value, (uint64_t)most, &number) && number;
    *count = number;
    return valid || failure(error, "%s must be a whole number from 1 to %" PRId64, name, most);
}

/*
 * May an unknown parameter be ignored? The standard dialect refuses it as a possible typo, unless
 * its name starts with _ or utm_.
 */
static bool may_ignore_parameter(const struct entity_config *config, struct span name,
                                 const char *known, struct error *error)
{
    if (!config_is_standard(config) || !name.length || name.data[0] == '_' ||
        span_take(&(struct span){name.data, name.length}, SPAN("utm_")))
        return true;
    return failure(error, "there is no parameter \"%.*s\"; this route takes %s",
                   (int)MIN(name.length, 64), name.data, known);
}

static bool read_parameter(struct parameters *parameters, const struct table *table, bool takes_ids,
                           struct span name, struct span value, struct error *error)
{
    bool is_list = table->config->kind == KIND_LIST;
    /* An empty id is not skipped, or each later row would be one position too early. */
    if (takes_ids && span_equals(name, SPAN("id")))
        return read_id(&parameters->ids, table, value, error);
    if (is_list && span_equals(name, SPAN("current")))
        return !value.length ||
               read_count(&parameters->current, "current", value, INT32_MAX, error);
    if (is_list && span_equals(name, SPAN("size")))
        return !value.length ||
               read_count(&parameters->size, "size", value, table->config->limit, error);
    if (!span_equals(name, SPAN("include")))
        return may_ignore_parameter(table->config, name,
                                    takes_ids ? "id, include"
                                    : is_list ? "current, size, include"
                                              : "include",
                                    error);
    buf_add(&parameters->include, SPAN(","));
    return buf_add_decoded(&parameters->include, value) ||
           failure(error, "include is badly encoded: %% needs two hexadecimal digits after it");
}

bool url_read_query(struct parameters *parameters, const struct table *table, struct span query,
                    bool takes_ids, struct error *error)
{
    while (query.length) {
        struct span value = span_cut(&query, '&');
        struct span name = span_cut(&value, '=');
        if (!read_parameter(parameters, table, takes_ids, name, value, error))
            return false;
    }
    return true;
}

bool url_check_no_query(const struct entity_config *config, struct span query, struct error *error)
{
    while (query.length) {
        struct span value = span_cut(&query, '&');
        if (!may_ignore_parameter(config, span_cut(&value, '='), "none", error))
            return false;
    }
    return true;
}

void url_free(struct parameters *parameters)
{
    texts_free(&parameters->ids);
    buf_free(&parameters->include);
}
