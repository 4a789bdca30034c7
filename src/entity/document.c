#include "entity/document.h"

#include "base/json.h"
#include "base/json_scan.h"
#include "entity/number.h"
#include "entity/row.h"

struct member {
    struct buf name; /* without its quotes and escapes */
    struct span value;
    bool is_sent;
};

static bool is_container(struct span value)
{
    return value.data[0] == '{' || value.data[0] == '[';
}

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
static bool reconcile_object(struct buf *out, struct span sent, struct span stored)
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
        json_add(out, scan.name, old ? SPAN("") : scan.value);
        is_same &= old && document_reconcile(out, scan.value, old->value);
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

static bool reconcile_array(struct buf *out, struct span sent, struct span stored)
{
    struct json_scan old = scan_of(stored);
    bool has_old = json_scan_next(&old);
    bool is_same = true;
    buf_add(out, SPAN("["));
    for (struct json_scan scan = scan_of(sent); json_scan_next(&scan);) {
        json_add(out, JSON_UNNAMED, has_old ? SPAN("") : scan.value);
        is_same &= has_old && document_reconcile(out, scan.value, old.value);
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
        return number_equals(sent, stored) || number_prints_as(stored, sent);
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

bool document_reconcile(struct buf *out, struct span sent, struct span stored)
{
    if (is_container(sent) && sent.data[0] == stored.data[0])
        return (sent.data[0] == '{' ? reconcile_object : reconcile_array)(out, sent, stored);
    bool is_same = is_same_scalar(sent, stored);
    buf_add(out, is_same ? stored : sent);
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

static bool is_64_bit_integer(struct span number)
{
    uint64_t most = span_take(&number, SPAN("-")) ? (uint64_t)INT64_MAX + 1 : UINT64_MAX;
    return span_to_unsigned(number, most, &(uint64_t){0});
}

struct span document_find_long_number(struct span document)
{
    struct span found = SPAN("");
    if (!is_container(document))
        return json_scan_is_number(document) && !is_64_bit_integer(document) &&
                       !number_fits_real(document, false)
                   ? document
                   : found;
    for (struct json_scan scan = scan_of(document); !found.length && json_scan_next(&scan);)
        found = document_find_long_number(scan.value);
    return found;
}
