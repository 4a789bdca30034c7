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

static bool may_ignore_in_read(const struct table *table, bool takes_ids, struct span name,
                               struct error *error)
{
    const struct entity_config *config = table->config;
    bool has_pages = config_has_pages(config) && (!takes_ids || config->kind == KIND_QUERY);
    struct buf known = {0};
    for (size_t i = 0; i < config->params.count; i++)
        buf_printf(&known, "%s, ", config->params.items[i].name);
    buf_printf(&known, "%s%s%sinclude", takes_ids ? "id, " : "", has_pages ? "current, size, " : "",
               config->sorts.count ? "sort, " : "");
    bool is_ignored = may_ignore_parameter(config, name, buf_text(&known), error);
    buf_free(&known);
    return is_ignored;
}

/* In a query, + is a space. url_read_query has made room, so the buffer does not move. */
static bool decode(struct buf *bytes, struct span *value)
{
    size_t start = bytes->length;
    for (bool goes_on = true; goes_on;) {
        if (!buf_add_decoded(bytes, span_take_until(value, "+")))
            return false;
        goes_on = span_take(value, SPAN("+"));
        buf_add(bytes, goes_on ? SPAN(" ") : SPAN(""));
    }
    *value = (struct span){bytes->data + start, bytes->length - start};
    return true;
}

static bool read_argument(struct parameters *parameters, const struct param *param, size_t index,
                          struct span value, struct error *error)
{
    if (parameters->given >> index & 1)
        return failure(error, "the parameter %s is given twice", param->name);
    if (!value.length && (param->is_optional || param->type != PARAM_TEXT))
        return true;
    parameters->given |= 1U << index;
    parameters->arguments.values[index] = value;
    return decode(&parameters->arguments.bytes, &parameters->arguments.values[index]) ||
           failure(error,
                   "the parameter %s, of type %s, is badly encoded: %% needs two hexadecimal "
                   "digits after it",
                   param->name, params_type_names[param->type]);
}

static bool read_parameter(struct parameters *parameters, const struct table *table, bool takes_ids,
                           struct span name, struct span value, struct error *error)
{
    const struct params *params = &table->config->params;
    size_t index = params_find(params, name);
    bool is_valid = false;
    /* An empty id is not skipped, or each later row would be one position too early. */
    if (takes_ids && span_equals(name, SPAN("id")))
        return read_id(&parameters->ids, table, value, error);
    if (index < params->count)
        return read_argument(parameters, &params->items[index], index, value, error);
    if (arguments_set_page(&parameters->arguments, table, name, value, &is_valid, error))
        return is_valid;
    if (!span_equals(name, SPAN("include")))
        return may_ignore_in_read(table, takes_ids, name, error);
    parameters->has_include = true;
    buf_add(&parameters->include, SPAN(","));
    return buf_add_decoded(&parameters->include, value) ||
           failure(error, "include is badly encoded: %% needs two hexadecimal digits after it");
}

bool url_read_query(struct parameters *parameters, const struct table *table, struct span query,
                    bool takes_ids, struct error *error)
{
    if (table->config->params.count && query.length)
        buf_reserve(&parameters->arguments.bytes, 2 * query.length);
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
    arguments_free(&parameters->arguments);
}
