#include "config/idset.h"

#include "base/buf.h"
#include "config/value.h"

static bool take_separator(struct span *text)
{
    return span_take_any(text, " \t\r\n,;").length || span_take(text, SPAN("\uFF0C")) ||
           span_take(text, SPAN("\u3001")) || span_take(text, SPAN("\u00A0")) ||
           span_take(text, SPAN("\u3000")) || span_take(text, SPAN("\uFEFF"));
}

static struct span take_word(struct span *text)
{
    struct span word = {text->data, 0};
    for (; text->length && !take_separator(text); text->data++, text->length--)
        word.length++;
    return word;
}

/* A key may contain commas, so only white space ends it. One trailing , or ; is dropped. */
static struct span take_key(struct span *text)
{
    struct span key = span_take_until(text, " \t\r\n");
    key.length -= key.length && strchr(",;", key.data[key.length - 1]);
    return key;
}

static bool parse_range(struct span word, struct id_range *range, struct error *error)
{
    struct span last = value_unquote(word);
    struct span first = span_take_digits(&last);
    if (!last.length)
        last = first;
    else if (!span_take(&last, SPAN("-")))
        last.length = 0;
    word.length = MIN(word.length, 40);
    if (!span_to_id(first, &range->first) || !span_to_id(last, &range->last))
        return failure(error,
                       "\"%.*s\" is not an id (0 to %" PRId64
                       ") or a range such as 1-500. Write any other key after a slash, as in /tea "
                       "or /7;sort=new",
                       SPAN_FORMAT(word), INT64_MAX);
    if (range->first > range->last)
        return failure(error, "the range %.*s runs backwards", SPAN_FORMAT(word));
    return true;
}

static int compare_ranges(const void *a, const void *b)
{
    int64_t first_a = ((const struct id_range *)a)->first;
    int64_t first_b = ((const struct id_range *)b)->first;
    return (first_a > first_b) - (first_a < first_b);
}

static bool merge_ranges(struct idset *set, size_t given, struct error *error)
{
    struct id_range *ranges = set->ranges;
    qsort(ranges, given, sizeof *ranges, compare_ranges);
    for (size_t i = 0; i < given; i++) {
        struct id_range *previous = set->range_count ? &ranges[set->range_count - 1] : NULL;
        if (previous && ranges[i].first - 1 <= previous->last)
            previous->last = MAX(previous->last, ranges[i].last);
        else
            ranges[set->range_count++] = ranges[i];
    }
    texts_keep_distinct(&set->keys);
    set->count = set->keys.count;
    for (size_t i = 0; i < set->range_count; i++)
        set->count += (size_t)MIN(ranges[i].last - ranges[i].first, IDSET_MAX) + 1;
    return set->count <= IDSET_MAX ||
           failure(error, "that is more than %d ids, the limit for one list", IDSET_MAX);
}

bool idset_parse(struct idset *set, struct span text, struct error *error)
{
    *set = (struct idset){0};
    if (memchr(text.data, '\0', text.length))
        return failure(error, "the list has NUL bytes, as UTF-16 does; save it as UTF-8");
    const char *start = text.data;
    struct buf ranges = {0};
    bool valid = true;
    while (valid && text.length) {
        if (span_take(&text, SPAN("/"))) {
            texts_add(&set->keys, take_key(&text));
            continue;
        }
        struct id_range range;
        struct span word = take_word(&text);
        if (word.length == 3 && word.data[0] == '0' && word.data > start && word.data[-1] == ',')
            valid = failure(
                error,
                "\",%.3s\" looks like part of a number; write ids without thousands separators",
                word.data);
        else if (word.length && (valid = parse_range(word, &range, error)))
            buf_add(&ranges, (struct span){(const char *)&range, sizeof range});
    }
    set->ranges = (struct id_range *)buf_text(&ranges);
    if (valid && merge_ranges(set, ranges.length / sizeof(struct id_range), error))
        return true;
    idset_free(set);
    return false;
}

void idset_free(struct idset *set)
{
    free(set->ranges);
    texts_free(&set->keys);
    *set = (struct idset){0};
}

static int compare_id_with_range(const void *key, const void *element)
{
    int64_t id = *(const int64_t *)key;
    const struct id_range *range = element;
    return (id > range->last) - (id < range->first);
}

bool idset_has_number(const struct idset *set, int64_t number)
{
    return set->range_count && bsearch(&number, set->ranges, set->range_count, sizeof *set->ranges,
                                       compare_id_with_range);
}

void idset_next(const struct idset *set, struct idset_cursor *cursor, struct texts *ids,
                size_t most)
{
    struct buf digits = {0};
    for (; most && cursor->range < set->range_count; most--) {
        const struct id_range *range = &set->ranges[cursor->range];
        int64_t number = range->first + cursor->offset++;
        buf_clear(&digits);
        buf_add_integer(&digits, number);
        texts_add(ids, buf_span(&digits));
        if (number == range->last)
            *cursor = (struct idset_cursor){.range = cursor->range + 1};
    }
    for (; most && cursor->key < set->keys.count; most--)
        texts_add(ids, span_of(set->keys.items[cursor->key++]));
    buf_free(&digits);
}
