#include "config/columns.h"

#include "config/value.h"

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
