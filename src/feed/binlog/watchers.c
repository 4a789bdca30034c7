#include "feed/binlog/watchers.h"

void watchers_init(struct watchers *watchers, size_t source_count)
{
    *watchers = (struct watchers){NEW(struct subject, source_count), source_count,
                                  .unknown_count = source_count};
}

void watchers_free(struct watchers *watchers)
{
    for (size_t i = 0; i < watchers->source_count; i++)
        subject_free(&watchers->subjects[i]);
    free(watchers->subjects);
    free(watchers->index);
}

void watchers_set(struct watchers *watchers, size_t source, struct subject subject)
{
    struct subject *own = &watchers->subjects[source];
    watchers->is_indexed &= !own->count && !subject.count;
    watchers->unknown_count -= !own->count;
    watchers->unknown_count += !subject.count;
    subject_free(own);
    *own = subject;
}

static int compare(const void *a, const void *b)
{
    const struct watcher *first = a;
    const struct watcher *second = b;
    return (first->hash > second->hash) - (first->hash < second->hash);
}

static void make_index(struct watchers *watchers)
{
    size_t total = 0;
    for (size_t source = 0; source < watchers->source_count; source++)
        total += watchers->subjects[source].count;
    free(watchers->index);
    watchers->index = NEW(struct watcher, total);
    watchers->count = 0;
    for (size_t source = 0; source < watchers->source_count; source++)
        for (size_t i = 0; i < watchers->subjects[source].count; i++)
            watchers->index[watchers->count++] =
                (struct watcher){watchers->subjects[source].tables[i].hash, source, i};
    qsort(watchers->index, total, sizeof *watchers->index, compare);
    watchers->is_indexed = true;
}

const struct watcher *watchers_find(struct watchers *watchers, uint64_t hash, size_t *count)
{
    if (!watchers->is_indexed)
        make_index(watchers);
    size_t first = 0;
    for (size_t beyond = watchers->count; first < beyond;) {
        size_t middle = (first + beyond) / 2;
        if (watchers->index[middle].hash < hash)
            first = middle + 1;
        else
            beyond = middle;
    }
    for (*count = 0; first + *count < watchers->count; ++*count)
        if (watchers->index[first + *count].hash != hash)
            break;
    return watchers->index + first;
}
