#include "base/texts.h"

const char *texts_add(struct texts *texts, struct span text)
{
    /* The capacity is the count, rounded up to a power of two. */
    if (powerof2(texts->count))
        texts->items =
            must_have(reallocarray(texts->items, MAX(2 * texts->count, 1), sizeof *texts->items));
    return texts->items[texts->count++] = span_copy(text);
}

size_t texts_place(const struct texts *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (span_is_word(span_of(name), names->items[i]))
            return i + 1;
    return 0;
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void texts_keep_distinct(struct texts *texts)
{
    if (!texts->count)
        return;
    qsort(texts->items, texts->count, sizeof *texts->items, compare);
    size_t kept = 1;
    for (size_t i = 1; i < texts->count; i++) {
        if (strcmp(texts->items[i], texts->items[kept - 1]) == 0)
            free((char *)texts->items[i]);
        else
            texts->items[kept++] = texts->items[i];
    }
    texts->count = kept;
}

bool texts_has_sorted(const struct texts *texts, const char *text)
{
    return texts->count &&
           bsearch(&text, texts->items, texts->count, sizeof *texts->items, compare);
}

void texts_free(struct texts *texts)
{
    while (texts->count)
        free((char *)texts->items[--texts->count]);
    free(texts->items);
    texts->items = NULL;
}
