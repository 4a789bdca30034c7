#include "config/sorts.h"

#define MAX_NAME 40

struct sort *sorts_add(struct sorts *sorts, const char *name, struct error *error)
{
    struct span rest = span_of(name);
    size_t number = 0;
    span_take_any(&rest, "abcdefghijklmnopqrstuvwxyz0123456789_-ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (!*name || rest.length || strlen(name) > MAX_NAME) {
        failure(error,
                "an order needs a name of up to %d letters, digits, - or _, as in order.price",
                MAX_NAME);
    } else if (sorts_find(sorts, span_of(name), &number, error)) {
        failure(error, "order.%s is set on line %d already", name,
                sorts->items[number - 1].sql.line);
    } else if (sorts->count == SORTS_MAX_NAMED) {
        failure(error, "there can be %d orders with a name at most", SORTS_MAX_NAMED);
    } else {
        sorts->items = sorts->items ? sorts->items : NEW(struct sort, SORTS_MAX_NAMED);
        sorts->items[sorts->count].name = span_copy(span_of(name));
        return &sorts->items[sorts->count++];
    }
    return NULL;
}

bool sorts_find(const struct sorts *sorts, struct span name, size_t *number, struct error *error)
{
    for (*number = sorts->count; *number; --*number)
        if (span_equals(name, span_of(sorts->items[*number - 1].name)))
            return true;
    failure(error, "%s", sorts->count ? "sort must be one of:" : "there is no other sort");
    for (size_t i = 0; i < sorts->count; i++)
        failure(error, "%s%s %s", error->text, i ? "," : "", sorts->items[i].name);
    return false;
}

void sorts_free(struct sorts *sorts)
{
    for (size_t i = 0; i < sorts->count; i++) {
        free(sorts->items[i].name);
        texts_free(&sorts->items[i].order.columns);
        sql_free_text(&sorts->items[i].sql);
    }
    free(sorts->items);
    *sorts = (struct sorts){0};
}
