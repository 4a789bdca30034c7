#include "hmdp/http/search.h"

#include "base/json_scan.h"
#include "hmdp/db/name.h"

#include <math.h>
#include <uriparser/Uri.h>

static struct span value_of(const UriQueryListA *list, const char *name)
{
    for (; list; list = list->next)
        if (list->value && strcmp(list->key, name) == 0)
            return span_trim(span_of(list->value));
    return SPAN("");
}

static bool read_degrees(const UriQueryListA *list, const char *name, int most, double *degrees,
                         struct error *error)
{
    struct span text = value_of(list, name);
    *degrees = strtod(text.data, NULL);
    return !text.length || (json_scan_is_number(text) && fabs(*degrees) <= most) ||
           failure(error, "%s must be a number from -%d to %d", name, most, most);
}

static bool read_place(struct search *search, const UriQueryListA *list, struct error *error)
{
    if (!span_to_id(value_of(list, "typeId"), &search->type))
        return failure(error, "typeId is required, as a whole number");
    search->is_near = value_of(list, "x").length && value_of(list, "y").length;
    return read_degrees(list, "x", 180, &search->x, error) &&
           read_degrees(list, "y", 90, &search->y, error);
}

static bool read_name(struct search *search, struct span typed, struct error *error)
{
    struct buf folded = {0};
    bool is_utf8 = span_utf8_count(typed) != SIZE_MAX;
    if (is_utf8)
        name_fold(&folded, typed);
    struct span name = span_trim(buf_span(&folded));
    /* phones add this variation selector to an emoji, but a stored name may lack it */
    span_take_end(&name, SPAN("\uFE0F"));
    bool valid = is_utf8 && span_utf8_count(name) <= SEARCH_MAX_NAME;
    if (valid)
        memcpy(search->name, name.data, name.length);
    buf_free(&folded);
    return valid || failure(error, "name must be UTF-8, of %d characters at most", SEARCH_MAX_NAME);
}

static bool read_list(struct search *search, const UriQueryListA *list, struct error *error)
{
    struct span page = value_of(list, "current");
    struct span order = value_of(list, "sortBy");
    if (page.length &&
        (!span_to_id(page, &search->page) || search->page < 1 || search->page > INT32_MAX))
        return failure(error, "current must be a whole number from 1 to %d", INT32_MAX);
    if (span_equals(order, SPAN("comments")))
        search->order = ORDER_COMMENTS;
    else if (span_equals(order, SPAN("score")))
        search->order = ORDER_SCORE;
    else if (order.length && !span_equals(order, SPAN("distance")))
        return failure(error, "sortBy must be comments, score or distance");
    return search->kind == SEARCH_BY_TYPE ? read_place(search, list, error)
                                          : read_name(search, value_of(list, "name"), error);
}

bool search_parse(struct search *search, enum search_kind kind, struct span query,
                  struct error *error)
{
    memset(search, 0, sizeof *search);
    search->kind = kind;
    search->page = 1;
    if (kind == SEARCH_TYPES)
        return true;
    /* uriparser decodes values to C strings, which a NUL would cut short. */
    if (span_has(query, SPAN("%00")))
        return failure(error, "the query cannot hold %%00");
    UriQueryListA *list = NULL;
    if (uriDissectQueryMallocA(&list, NULL, query.data, query.data + query.length) != URI_SUCCESS)
        return failure(error, "the query string is not valid");
    bool valid = read_list(search, list, error);
    uriFreeQueryListA(list);
    return valid;
}

const char *search_find_unpublished(const struct table *table, const struct search *search)
{
    static const char *const orders[] = {[ORDER_COMMENTS] = "comments", [ORDER_SCORE] = "score"};
    const char *needed[] = {search->kind == SEARCH_BY_TYPE ? "type_id" : NULL,
                            search->kind == SEARCH_BY_NAME ? "name" : NULL,
                            search->is_near ? "x" : NULL, search->is_near ? "y" : NULL,
                            orders[search->order]};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (needed[i] && !table_published(table, needed[i]))
            return needed[i];
    return NULL;
}
