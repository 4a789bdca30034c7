#include "config/params.h"

#include "config/calls.h"

#include <ctype.h>

#define MAX_NAME 40
#define BLANKS " \t\n"

const char *const params_type_names[] = {"int", "decimal", "text", "date", "datetime"};

static struct span take_word(struct span *text)
{
    span_take_any(text, BLANKS);
    struct span word =
        span_take_any(text, "abcdefghijklmnopqrstuvwxyz0123456789_ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    span_take_any(text, BLANKS);
    return word;
}

static bool check_name(const struct params *params, struct span name, struct error *error)
{
    static const char *const taken[] = {"id", "current", "size", "sort", "include", "now"};
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        if (span_equals(name, span_of(taken[i])))
            return failure(error,
                           "the name %s is taken, like all of id, current, size, sort, "
                           "include and now; choose another",
                           taken[i]);
    if (name.length > MAX_NAME || !isalpha((unsigned char)*name.data))
        return failure(error, "a name starts with a letter, and has %d characters at most",
                       MAX_NAME);
    return params_find(params, name) == params->count ||
           failure(error, "%.*s is named twice", SPAN_FORMAT(name));
}

static bool take_default(struct param *param, struct span *text, struct error *error)
{
    struct term term = {0};
    bool valid = calls_take_value(&term, text) && term.kind != TERM_PARAMETER;
    param->is_optional = true;
    if (term.kind == TERM_COLUMN && span_is_word(span_of(term.text), "null"))
        free(term.text);
    else
        param->initial = term.text;
    span_take_any(text, BLANKS);
    return valid ||
           failure(error, "the default of %s must be null, a number or 'text'", param->name);
}

static bool take_param(struct params *params, struct span *text, struct error *error)
{
    struct span name = take_word(text);
    if (!name.length || !span_take(text, SPAN(":")))
        return failure(error, "write each as NAME: TYPE or NAME: TYPE = DEFAULT, with commas "
                              "between them");
    if (!check_name(params, name, error))
        return false;
    struct param *param = &params->items[params->count++];
    struct span type = take_word(text);
    param->name = span_copy(name);
    while (param->type < PARAM_TYPE_COUNT && !span_is_word(type, params_type_names[param->type]))
        param->type++;
    if (param->type == PARAM_TYPE_COUNT)
        return failure(error, "the type of %s must be int, decimal, text, date or datetime",
                       param->name);
    return (!span_take(text, SPAN("=")) || take_default(param, text, error)) &&
           (!text->length || span_take(text, SPAN(",")) ||
            failure(error, "a comma has to follow %s and its type or default", param->name));
}

bool params_parse(struct params *params, struct span text, struct error *error)
{
    params->items = NEW(struct param, PARAMS_MAX);
    while ((text = span_trim(text)).length) {
        if (params->count == PARAMS_MAX)
            return failure(error, "a query can have %d parameters at most", PARAMS_MAX);
        if (!take_param(params, &text, error))
            return false;
    }
    return true;
}

size_t params_find(const struct params *params, struct span name)
{
    size_t index = 0;
    while (index < params->count && !span_equals(name, span_of(params->items[index].name)))
        index++;
    return index;
}

void params_free(struct params *params)
{
    for (size_t i = 0; i < params->count; i++) {
        free(params->items[i].name);
        free(params->items[i].initial);
    }
    free(params->items);
    *params = (struct params){0};
}
