#include "binlog/journal.h"

#include "shm/counters.h"

/* A page ends with the record that takes it to this many ids. */
#define PAGE 1000

/* What one transaction did to one entity. The ids themselves are in the log's `ids`. */
struct log_record {
    int64_t number;
    uint64_t before; /* how many ids the log had ever had before this record */
    uint32_t start;  /* the offset of the record's first id in the log's `ids` */
    enum cause cause;
};

static_assert(COUNT_UNDECODED_OTHER - COUNT_UNDECODED_SCHEMA == CAUSE_OTHER - CAUSE_SCHEMA,
              "each cause has a counter");

static const char *const explanations[] = {
    [CAUSE_SCHEMA] = "DDL or TRUNCATE has named its table",
    [CAUSE_STATEMENT] = "the binlog has a statement instead of its rows",
    [CAUSE_CASCADE] = "a foreign key may have cascaded into its table",
    [CAUSE_ROW] = "a row in the binlog lacks a key or by column, or cannot be decoded",
    [CAUSE_SIZE] = "a transaction has changed too many of its rows to invalidate each",
    [CAUSE_OTHER] = "MySQL has crashed, or the binlog has an event that cannot be decoded",
};

static const struct log_record *records_of(const struct log *log, size_t *count)
{
    *count = log->records.length / sizeof(struct log_record);
    return (const struct log_record *)log->records.data;
}

static size_t size_of(const struct log *log)
{
    return log->records.length + log->ids.length;
}

struct journal *journal_new(const struct entities *entities)
{
    struct journal *journal =
        must_have(calloc(1, sizeof *journal + entities->count * sizeof *journal->logs));
    journal->entities = entities;
    return journal;
}

void journal_free(struct journal *journal)
{
    journal_restart(journal, 0);
    free(journal);
}

static void clear(struct journal *journal, struct log *log)
{
    journal->bytes -= size_of(log);
    buf_free(&log->records);
    buf_free(&log->ids);
}

void journal_restart(struct journal *journal, int64_t began)
{
    for (size_t i = 0; i < journal->entities->count; i++) {
        clear(journal, &journal->logs[i]);
        journal->logs[i] = (struct log){0};
    }
    buf_free(&journal->files);
    journal->began = journal->end = began;
}

void journal_add_file(struct journal *journal, struct position start)
{
    if (!journal_position(journal, start.number).nonce)
        buf_add(&journal->files, (struct span){(const char *)&start, sizeof start});
}

struct position journal_position(const struct journal *journal, int64_t number)
{
    const struct position *files = (const struct position *)journal->files.data;
    for (size_t i = journal->files.length / sizeof *files; i--;)
        if (place_file(files[i].number) == place_file(number))
            return (struct position){number, files[i].nonce};
    return (struct position){number, 0};
}

static void append_record(struct log *log, struct log_record record)
{
    buf_add(&log->records, (struct span){(const char *)&record, sizeof record});
}

static void forget_older_half(struct journal *journal, struct log *log)
{
    size_t count = 0;
    const struct log_record *stored = records_of(log, &count);
    size_t first = (count + 1) / 2;
    struct span ids = buf_span(&log->ids);
    uint32_t start = first < count ? stored[first].start : (uint32_t)ids.length;
    struct log kept = {
        .count = log->count, .forgotten = stored[first - 1].number, .last = log->last};
    span_take_front(&ids, start);
    buf_add(&kept.ids, ids);
    for (size_t i = first; i < count; i++)
        append_record(&kept, (struct log_record){stored[i].number, stored[i].before,
                                                 stored[i].start - start, stored[i].cause});
    clear(journal, log);
    *log = kept;
    journal->bytes += size_of(log);
}

static void add_record(struct journal *journal, const struct entity *entity,
                       const struct touches *part)
{
    struct log *log = &journal->logs[entity->index];
    append_record(
        log, (struct log_record){journal->end, log->count, (uint32_t)log->ids.length, part->cause});
    buf_add(&log->ids, buf_span(&part->ids));
    log->count += part->count;
    journal->bytes += sizeof(struct log_record) + part->ids.length;
    journal->logs[entity->source->index].last = journal->end;
    while (journal->bytes > JOURNAL_MAX_BYTES) {
        for (size_t i = 0; i < journal->entities->count; i++)
            if (size_of(&journal->logs[i]) > size_of(log))
                log = &journal->logs[i];
        forget_older_half(journal, log);
    }
}

void journal_add_gap(struct journal *journal, const struct entity *source, enum cause cause)
{
    for (const struct entity *each = source; each; each = each->next_list)
        add_record(journal, each, &(struct touches){.cause = cause});
}

void journal_add(struct journal *journal, const struct transaction *transaction)
{
    const struct entities *entities = journal->entities;
    enum cause cause = transaction->cause;
    for (size_t i = 0; cause && i < entities->source_count; i++)
        journal_add_gap(journal, &entities->items[i], cause);
    for (size_t i = 0; !transaction->cause && i < transaction->count; i++) {
        const struct touches *part = &transaction->items[i];
        if (part->cause || part->count)
            add_record(journal, &entities->items[part->entity], part);
        if (part->entity < entities->source_count)
            counter_add(COUNT_CHANGES, part->count);
        cause = cause ? cause : part->cause;
    }
    if (cause)
        counter_add(COUNT_UNDECODED_SCHEMA + (cause - CAUSE_SCHEMA), 1);
}

static size_t find_after(const struct log_record *stored, size_t count, int64_t number)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (stored[middle].number <= number)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

void journal_read(const struct journal *journal, const struct entity *entity, struct position head,
                  struct records *records)
{
    const struct log *log = &journal->logs[entity->index];
    size_t count = 0;
    const struct log_record *stored = records_of(log, &count);
    texts_free(&records->ids);
    records->to = head;
    size_t first = find_after(stored, count, records->from.number);
    size_t beyond = find_after(stored, count, head.number);
    records->gap = NULL;
    if (records->from.number < log->forgotten)
        records->gap = "its checkpoint is older than the changes that this node remembers";
    else if (first < beyond &&
             stored[beyond - 1].before - stored[first].before > JOURNAL_MAX_BACKLOG)
        records->gap = "its checkpoint is too many changes behind to invalidate each";
    for (size_t i = first; !records->gap && i < beyond; i++) {
        if (records->ids.count >= PAGE && stored[i].number > stored[i - 1].number) {
            records->to = journal_position(journal, stored[i - 1].number);
            break;
        }
        records->gap = explanations[stored[i].cause];
        size_t end = i + 1 < count ? stored[i + 1].start : log->ids.length;
        for (size_t at = stored[i].start; at < end;)
            at += strlen(texts_add(&records->ids, span_of(log->ids.data + at))) + 1;
    }
    texts_keep_distinct(&records->ids);
}
