/*
 * Turns the events of a binlog stream into the journal's records. It talks to no server, and takes
 * any bytes: what it cannot decode becomes a gap for each entity that it may have touched.
 *
 *   decoder.c      files, positions, and where transactions begin and end
 *   touch.c        the entries that a transaction's events touch, with rows.c, cell.c, statement.c
 *   transaction.c  holds those until the transaction ends, and xa.c from PREPARE until COMMIT
 *   journal.c      holds them afterwards
 */
#pragma once

#include "binlog/journal.h"
#include "binlog/touch.h"
#include "binlog/xa.h"

/* What ends at a position. */
enum ending {
    ENDING_UNKNOWN,
    ENDING_TRANSACTION,
    ENDING_OTHER, /* an event of the server's own, or whatever came before the journal */
};

struct decoder {
    struct journal *journal;
    struct toucher toucher;
    struct xa xa;
    uint64_t transactions; /* that have begun, as far as Oracle's server numbers them */
    uint64_t records;      /* transactions that have touched an entity */

    int64_t ends[4096]; /* a ring of the journal's latest ends; negative for ENDING_OTHER */
    size_t end_count;

    int64_t at;    /* the end of the last event */
    int64_t nonce; /* that the stream's first file should have, or 0 */
    bool has_file; /* the stream's first file has been described */
    bool has_checksums;
    bool has_stopped; /* the last event says that the server was shut down */
    enum {
        BETWEEN_TRANSACTIONS,
        IN_STATEMENT, /* that stands alone, unless it is BEGIN */
        IN_TRANSACTION,
    } state;
};

struct decoder *decoder_new(const struct entities *entities);
void decoder_free(struct decoder *decoder);

/* Empties the journal, and has it begin at `from`. The subjects stay. */
void decoder_restart(struct decoder *decoder, int64_t from);

/* Expects a new stream from the journal's end, in a file with `nonce` unless that is 0. */
void decoder_resume(struct decoder *decoder, int64_t nonce);

/*
 * Takes the source's subject over. It has to be from after the last event. While a source has none,
 * as after DDL that names one of its tables, every transaction is a gap for it.
 */
void decoder_set_subject(struct decoder *decoder, size_t source, struct subject subject);

static inline bool decoder_has_subject(const struct decoder *decoder, size_t source)
{
    return decoder->toucher.subjects[source].count;
}

/* It knows the latest positions that have been the journal's end. */
enum ending decoder_ending(const struct decoder *decoder, int64_t number);

/* False if the stream cannot be what follows the journal's end. */
MUST_CHECK bool decoder_take(struct decoder *decoder, struct span event);
