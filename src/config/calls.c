#include "config/calls.h"

#include "base/json_scan.h"
#include "config/columns.h"
#include "config/value.h"

#include <ctype.h>

#define MAX_LABEL 64
#define BLANKS " \t\n"

static bool take(struct span *text, struct span symbol)
{
    span_take_any(text, BLANKS);
    return span_take(text, symbol);
}

static struct span take_word(struct span *text)
{
    span_take_any(text, BLANKS);
    return span_take_any(text, "abcdefghijklmnopqrstuvwxyz0123456789_-ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

/* Returns what is in the quotes, or NULL if `text` does not start with `quote`. */
static char *take_quoted(struct span *text, char quote)
{
    struct buf value = {0};
    span_take_any(text, BLANKS);
    return buf_take_quoted(&value, text, quote) ? buf_text(&value) : NULL;
}

bool calls_take_value(struct term *term, struct span *text)
{
    term->kind = TERM_STRING;
    if ((term->text = take_quoted(text, '\'')))
        return true;
    term->kind = TERM_COLUMN;
    if ((term->text = take_quoted(text, '`')))
        return true;
    struct span value = span_trim(span_take_until(text, ",()="));
    value = span_is_word(value, "true") ? SPAN("1") : value;
    value = span_is_word(value, "false") ? SPAN("0") : value;
    if (json_scan_is_number(value))
        term->kind = TERM_NUMBER;
    else if (span_take(&value, SPAN(":")))
        term->kind = TERM_PARAMETER;
    term->text = span_copy(value_unquote(value));
    return value.length;
}

/* Takes what follows the opening bracket. */
static bool take_terms(struct call *call, struct span *text)
{
    call->terms = NEW(struct term, COLUMNS_MAX_PARTS + 4);
    while (!take(text, SPAN(")"))) {
        if (call->term_count == COLUMNS_MAX_PARTS + 4)
            return false;
        struct term *term = &call->terms[call->term_count++];
        if (!calls_take_value(term, text))
            return false;
        if (term->kind == TERM_COLUMN && take(text, SPAN("="))) {
            term->name = term->text;
            if (!calls_take_value(term, text))
                return false;
        }
        if (!take(text, SPAN(",")) && (!text->length || *text->data != ')'))
            return false;
    }
    return true;
}

static bool take_call(struct call *call, struct span *text)
{
    call->is_flat = take(text, SPAN("..."));
    struct span rest = *text;
    struct span label = take_word(&rest);
    if (take(&rest, SPAN(":"))) {
        call->label = span_copy(label);
        *text = rest;
    }
    call->name = take_quoted(text, '`');
    call->is_table = call->name;
    call->name = call->name ? call->name : span_copy(take_word(text));
    call->label = call->label ? call->label : span_copy(span_of(call->name));
    for (char *c = call->name; *c && !call->is_table; c++)
        *c = (char)tolower((unsigned char)*c);
    return *call->label && *call->name && (!take(text, SPAN("(")) || take_terms(call, text));
}

static bool is_relation(const struct call *call, UNUSED struct span rest)
{
    return call->terms && !call->is_table;
}

static bool is_input(const struct call *call, struct span rest)
{
    for (size_t i = 0; i < call->term_count; i++)
        if (!call->terms[i].name || call->terms[i].kind == TERM_COLUMN)
            return false;
    return !call->is_flat && (take(&rest, SPAN(",")) || !rest.length);
}

static bool parse(struct calls *calls, struct span text,
                  bool (*fits)(const struct call *, struct span), const char *form,
                  const char *label, struct error *error)
{
    while (span_trim(text).length) {
        calls->items = must_have(reallocarray(calls->items, calls->count + 1, sizeof(struct call)));
        struct call *call = &calls->items[calls->count++];
        *call = (struct call){0};
        if (!take_call(call, &text) || !fits(call, text))
            return failure(error, "write each as %s", form);
        if (strlen(call->label) > MAX_LABEL)
            return failure(error, "a name can have %d characters at most", MAX_LABEL);
        for (const struct call *other = calls->items; other < call; other++)
            if (strcmp(other->label, call->label) == 0)
                return failure(error, "the name %s is used twice; write %s: %s(...) for one",
                               call->label, label, call->name);
        span_take_any(&text, BLANKS ",");
    }
    return true;
}

bool calls_parse_relations(struct calls *calls, struct span text, struct error *error)
{
    return parse(calls, text, is_relation,
                 "NAME(column, ...) or FIELD: NAME(column, ...), with commas between them", "FIELD",
                 error);
}

bool calls_parse_inputs(struct calls *calls, struct span text, struct error *error)
{
    return parse(calls, text, is_input,
                 "ENTITY, `table` or NAME: ENTITY(column = :parameter, column = 'text'), with "
                 "commas between them. Any other condition goes in sql",
                 "NAME", error);
}

void calls_remove_term(struct call *call, size_t index)
{
    struct term *term = &call->terms[index];
    free(term->name);
    free(term->text);
    memmove(term, term + 1, (--call->term_count - index) * sizeof *term);
}

uint64_t calls_hash(const struct calls *calls, uint64_t seed)
{
    for (size_t i = 0; i < calls->count; i++) {
        const struct call *call = &calls->items[i];
        seed = hash_text(hash_text(seed + call->is_table, call->label) + call->is_flat, call->name);
        for (size_t n = 0; n < call->term_count; n++)
            seed = hash_text(hash_text(seed + call->terms[n].kind, call->terms[n].name),
                             call->terms[n].text);
    }
    return seed;
}

void calls_free(struct calls *calls)
{
    for (struct call *call = calls->items; calls->count--; call++) {
        while (call->term_count)
            calls_remove_term(call, call->term_count - 1);
        free(call->terms);
        free(call->label);
        free(call->name);
    }
    free(calls->items);
    *calls = (struct calls){0};
}
