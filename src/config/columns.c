#include "config/columns.h"

#include "config/value.h"

#include <ctype.h>

#define MAX_FIELD 64

void columns_parse(struct texts *names, struct span text)
{
    while (text.length) {
        span_take_any(&text, " \t");
        struct span name = span_take(&text, SPAN("`"))
                               ? span_cut(&text, '`')
                               : value_unquote(span_trim(span_cut(&text, ',')));
        if (name.length)
            texts_add(names, name);
    }
}

/* Takes a name in backquotes, or one that ends at a space or a comma. */
static struct span take_name(struct span *text)
{
    if (span_take(text, SPAN("`")))
        return span_cut(text, '`');
    return span_take_until(text, " \t,");
}

bool columns_parse_order(struct order *order, struct span text, struct error *error)
{
    while ((text = span_trim(text)).length) {
        struct span name = take_name(&text);
        struct span direction = span_trim(span_cut(&text, ','));
        bool descends = span_is_word(direction, "desc");
        if (!name.length || (direction.length && !descends && !span_is_word(direction, "asc")))
            return failure(error, "list columns with commas, each with asc, desc or nothing after "
                                  "it, as in \"price desc, id\"");
        if (order->columns.count == COLUMNS_MAX_PARTS)
            return failure(error, "it can have %d columns at most", COLUMNS_MAX_PARTS);
        order->descending |= (uint32_t)descends << order->columns.count;
        texts_add(&order->columns, name);
    }
    return true;
}

static struct span take_word(struct span *text)
{
    span_take_any(text, " \t");
    struct span word = span_take_any(text, "abcdefghijklmnopqrstuvwxyz0123456789_-"
                                           "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    span_take_any(text, " \t");
    return word;
}

static bool take_relation(struct relation *relation, struct span *text, struct error *error)
{
    struct span field = take_word(text);
    struct span name = span_take(text, SPAN(":")) ? take_word(text) : field;
    *relation = (struct relation){span_copy(field), .name = span_copy(name)};
    for (char *c = relation->name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (!field.length || !name.length || !span_take(text, SPAN("(")) || !span_has(*text, SPAN(")")))
        return failure(error, "write each as NAME(column, ...) or FIELD: NAME(column, ...), with "
                              "commas between them");
    columns_parse(&relation->columns, span_cut(text, ')'));
    span_take_any(text, " \t,");
    return field.length <= MAX_FIELD ||
           failure(error, "a field's name can have %d characters at most", MAX_FIELD);
}

bool columns_parse_relations(struct relations *relations, struct span text, struct error *error)
{
    relations->items = NEW(struct relation, text.length / strlen("a()") + 1);
    while (text.length) {
        struct relation *relation = &relations->items[relations->count++];
        if (!take_relation(relation, &text, error))
            return false;
        for (const struct relation *other = relations->items; other < relation; other++)
            if (strcmp(other->field, relation->field) == 0)
                return failure(error, "the name %s is used twice; write FIELD: %s(...) for one",
                               relation->field, relation->name);
    }
    return true;
}

void columns_free_relations(struct relations *relations)
{
    for (size_t i = 0; i < relations->count; i++) {
        free(relations->items[i].field);
        free(relations->items[i].name);
        texts_free(&relations->items[i].columns);
    }
    free(relations->items);
    *relations = (struct relations){0};
}
