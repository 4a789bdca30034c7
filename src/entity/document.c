#include "entity/document.h"

#include "base/json.h"
#include "base/json_scan.h"
#include "base/texts.h"
#include "entity/number.h"
#include "entity/row.h"

struct member {
    struct buf name; /* without its quotes and escapes */
    struct span value;
    bool is_sent;
};

/* Removes everything up to the end of the next number, and returns that number, or nothing. */
static struct span take_number(struct span *text)
{
    for (span_take_until(text, "\"-0123456789"); span_take(text, SPAN("\""));
         span_take_until(text, "\"-0123456789"))
        while (!span_take(text, SPAN("\"")))
            span_take_front(text, text->data[0] == '\\' ? 2 : 1);
    return span_take_any(text, "-+.0123456789eE");
}

void document_quote_numbers(struct buf *out, struct span document)
{
    struct span rest = document;
    for (struct span number; (number = take_number(&rest)).length;) {
        if (number_survives_javascript(number))
            continue;
        buf_add(out, span_take_front(&document, (size_t)(number.data - document.data)));
        buf_printf(out, "\"%.*s\"", SPAN_FORMAT(number));
        document = rest;
    }
    buf_add(out, document);
}

static bool reconcile(struct buf *out, struct span sent, struct span stored,
                      const struct texts *quoted);

static struct json_scan scan_of(struct span container)
{
    return (container.data[0] == '{' ? json_scan_object : json_scan_array)(container,
                                                                           ROW_MAX_DEPTH);
}

static int by_name(const void *left, const void *right)
{
    struct span a = buf_span(&((const struct member *)left)->name);
    struct span b = buf_span(&((const struct member *)right)->name);
    return a.length != b.length ? (a.length < b.length ? -1 : 1) : memcmp(a.data, b.data, a.length);
}

/* The stored members are sorted, because a client may send them in another order. */
static bool reconcile_object(struct buf *out, struct span sent, struct span stored,
                             const struct texts *quoted)
{
    struct buf list = {0};
    for (struct json_scan scan = scan_of(stored); json_scan_next(&scan);) {
        struct member member = {.value = scan.value};
        json_unquote(&member.name, scan.name);
        buf_add(&list, (struct span){(const char *)&member, sizeof member});
    }
    struct member *members = (void *)buf_text(&list);
    size_t count = list.length / sizeof *members;
    qsort(members, count, sizeof *members, by_name);

    bool is_same = true;
    buf_add(out, SPAN("{"));
    for (struct json_scan scan = scan_of(sent); json_scan_next(&scan);) {
        struct member wanted = {0};
        json_unquote(&wanted.name, scan.name);
        struct member *old = bsearch(&wanted, members, count, sizeof *members, by_name);
        json_add(out, scan.name, SPAN(""));
        is_same &= reconcile(out, scan.value, old ? old->value : SPAN(""), quoted);
        if (old)
            old->is_sent = true;
        buf_free(&wanted.name);
    }
    buf_add(out, SPAN("}"));
    for (size_t i = 0; i < count; i++) {
        is_same &= members[i].is_sent;
        buf_free(&members[i].name);
    }
    buf_free(&list);
    return is_same;
}

static bool reconcile_array(struct buf *out, struct span sent, struct span stored,
                            const struct texts *quoted)
{
    struct json_scan old = scan_of(stored);
    bool has_old = json_scan_next(&old);
    bool is_same = true;
    buf_add(out, SPAN("["));
    for (struct json_scan scan = scan_of(sent); json_scan_next(&scan);) {
        json_add(out, JSON_UNNAMED, SPAN(""));
        is_same &= reconcile(out, scan.value, has_old ? old.value : SPAN(""), quoted);
        has_old = has_old && json_scan_next(&old);
    }
    buf_add(out, SPAN("]"));
    return is_same && !has_old;
}

static bool is_same_scalar(struct span sent, struct span stored)
{
    if (span_equals(sent, stored))
        return true;
    if (json_scan_is_number(sent) && json_scan_is_number(stored))
        return number_equals(sent, stored);
    if (sent.data[0] != '"' || stored.data[0] != '"')
        return false;
    struct buf texts[2] = {0};
    json_unquote(&texts[0], sent);
    json_unquote(&texts[1], stored);
    bool is_same = span_equals(buf_span(&texts[0]), buf_span(&texts[1]));
    buf_free(&texts[0]);
    buf_free(&texts[1]);
    return is_same;
}

/* If `value` is a string that holds one of the `quoted` numbers, that number; else `value`. */
static struct span unquote_number(struct span value, const struct texts *quoted)
{
    if (!quoted->count || value.data[0] != '"')
        return value;
    struct span inside = {value.data + 1, value.length - 2};
    char *text = span_copy(inside);
    bool is_quoted = texts_has_sorted(quoted, text);
    free(text);
    return is_quoted ? inside : value;
}

/* `stored` is empty where the old document has nothing in this place. */
static bool reconcile(struct buf *out, struct span sent, struct span stored,
                      const struct texts *quoted)
{
    bool is_alike = stored.data[0] == sent.data[0];
    if (sent.data[0] == '{')
        return reconcile_object(out, sent, is_alike ? stored : SPAN("{}"), quoted) && is_alike;
    if (sent.data[0] == '[')
        return reconcile_array(out, sent, is_alike ? stored : SPAN("[]"), quoted) && is_alike;
    struct span meant = unquote_number(sent, quoted);
    bool is_same = is_same_scalar(sent, stored) || span_equals(meant, stored);
    buf_add(out, is_same ? stored : meant);
    return is_same;
}

bool document_reconcile(struct buf *out, struct span sent, struct span stored, bool was_quoted)
{
    struct texts quoted = {0};
    struct span rest = stored;
    for (struct span number; was_quoted && (number = take_number(&rest)).length;)
        if (!number_survives_javascript(number))
            texts_add(&quoted, number);
    texts_keep_distinct(&quoted);
    bool is_same = reconcile(out, sent, stored, &quoted);
    texts_free(&quoted);
    return is_same;
}

bool document_removes(struct span patch)
{
    if (patch.data[0] != '{')
        return false;
    for (struct json_scan scan = scan_of(patch); json_scan_next(&scan);)
        if (scan.value.data[0] == 'n' || document_removes(scan.value))
            return true;
    return false;
}

struct span document_find_number(struct span document, bool (*test)(struct span number))
{
    struct span found = SPAN("");
    for (struct span number; !found.length && (number = take_number(&document)).length;)
        found = test(number) ? number : found;
    return found;
}
