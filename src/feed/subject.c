#include "feed/subject.h"

#include <xxhash.h>

uint64_t subject_hash(struct span database, struct span table)
{
    return XXH3_64bits_withSeed(&(uint64_t){span_hash_caseless(table)}, sizeof(uint64_t),
                                span_hash_caseless(database));
}

static void drop_link(struct watched *watched)
{
    texts_free(&watched->link.child_columns);
    texts_free(&watched->link.parent_columns);
}

void subject_add(struct subject *subject, const char *database, const char *table,
                 struct watched *watched)
{
    bool is_known = false;
    for (size_t i = 0; i < subject->count; i++) {
        struct watched *other = &subject->tables[i];
        if (strcmp(other->database, database) || strcmp(other->table, table))
            continue;
        drop_link(other);
        drop_link(watched);
        is_known |= i && other->has_deletes == watched->has_deletes &&
                    !memcmp(other->columns, watched->columns, sizeof other->columns);
    }
    if (is_known) {
        texts_free(&watched->column_names);
        return;
    }
    subject->tables = must_have(reallocarray(subject->tables, subject->count + 1, sizeof *watched));
    struct watched *added = &subject->tables[subject->count++];
    *added = *watched;
    added->database = span_copy(span_of(database));
    added->table = span_copy(span_of(table));
    added->hash = subject_hash(span_of(database), span_of(table));
}

void subject_free(struct subject *subject)
{
    for (size_t i = 0; i < subject->count; i++) {
        free(subject->tables[i].database);
        free(subject->tables[i].table);
        texts_free(&subject->tables[i].column_names);
        drop_link(&subject->tables[i]);
    }
    free(subject->tables);
    *subject = (struct subject){0};
}
