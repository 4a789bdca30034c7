/*
 * Turns the events of a binlog stream into the journal's records. The decoder talks to no server,
 * never blocks, and accepts any bytes. What it cannot decode flushes each entity that may be
 * affected.
 *
 *   decoder.c   tracks files, positions, and where transactions begin and end
 *   touch.c     collects what a transaction invalidates, from effects.c and statement.c
 *   xa.c        holds that from an XA transaction's PREPARE until its COMMIT
 *   journal.c   holds it for committed transactions
 */
#pragma once

#include "feed/binlog/journal.h"
#include "feed/binlog/touch.h"
#include "feed/binlog/unpack.h"
#include "feed/binlog/xa.h"

/* What ends at a position. */
enum ending {
    ENDING_UNKNOWN,
    ENDING_TRANSACTION,
    ENDING_OTHER, /* an event of the server's own, or whatever came before the journal */
};

struct event {
    uint64_t time;
    uint64_t type;
    uint64_t server;
    uint32_t length;
    uint32_t end; /* the low 32 bits of the offset at which the event ends, or 0 */
    uint64_t flags;
    struct bytes body;
    bool is_cut; /* `body` is only the start; see EVENT_MAX_BYTES */
};

struct decoder {
    struct journal *journal;
    struct toucher toucher;
    struct xa xa;
    uint64_t transactions; /* how many have begun, counted by MySQL's GTID events; 0 on MariaDB */
    uint64_t records;      /* how many transactions have invalidated something */

    int64_t ends[4096]; /* a ring of the latest values of journal->end; negated for ENDING_OTHER */
    size_t end_count;

    /* The event that is being read, which may come in pieces. */
    struct event event;
    uint64_t missing; /* how many of its bytes have yet to come */
    unsigned long checksum;
    struct buf body;
    struct payload payload;
    bool was_inside; /* it began inside a transaction */

    int64_t at;    /* the end of the last event */
    int64_t nonce; /* the nonce that the stream's first file must have; 0 accepts any */
    bool has_file; /* the stream's first Format_description event has arrived */
    bool has_checksums;
    bool has_stopped; /* the last event says that the server was shut down */
    enum {
        BETWEEN_TRANSACTIONS,
        IN_STATEMENT, /* a statement that is its own transaction, unless it is BEGIN */
        IN_TRANSACTION,
    } state;
};

/* `entities` must outlive the decoder. No source has a subject yet. */
struct decoder *decoder_new(const struct entities *entities);
void decoder_free(struct decoder *decoder);

/*
 * Empties the journal and makes it begin at `from`. Forgets the open transaction and all prepared
 * XA transactions, but keeps the subjects.
 */
void decoder_restart(struct decoder *decoder, int64_t from);

/*
 * Prepares for a new stream that starts at the journal's end, and discards any half-read
 * transaction. Unless `nonce` is 0, decoder_take refuses a stream whose first file has another
 * nonce.
 */
void decoder_resume(struct decoder *decoder, int64_t nonce);

/*
 * Replaces the subject of the source with index `source`, and takes ownership of `subject`. The
 * subject must have been read from MySQL after the last decoded event was written. A transaction
 * that is half read flushes the source.
 *
 * While a source has no subject, as after DDL that names one of its tables, its changes are not
 * known. Every page flushes it, up to the position at which it gets a subject again.
 */
void decoder_set_subject(struct decoder *decoder, size_t source, struct subject subject);

static inline bool decoder_has_subject(const struct decoder *decoder, size_t source)
{
    return decoder->toucher.watchers.subjects[source].count;
}

/* Does what journal_read does, and also flushes each source that has no subject. */
void decoder_read(const struct decoder *decoder, struct position head, struct page *page);

/*
 * Tells what ends at position `number`. Returns ENDING_UNKNOWN unless the position is one of the
 * last 4096 at which the journal has ended.
 */
enum ending decoder_ending(const struct decoder *decoder, int64_t number);

/*
 * Decodes an event, or the next piece of one, and keeps no pointer into it. The first piece has to
 * hold the event's header and the fields that follow it. An event that completes a transaction adds
 * that to the journal and moves the journal's end. Returns false if the event is damaged, or if the
 * stream cannot be the continuation of the journal (it is another file, or goes backwards). The
 * caller must then abandon the stream.
 */
MUST_CHECK bool decoder_take(struct decoder *decoder, struct span piece);
