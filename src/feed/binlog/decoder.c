#include "feed/binlog/decoder.h"

#include "query/change.h"

#include <xxhash.h>
#include <zlib.h>

enum {
    EVENT_QUERY = 2,
    EVENT_STOP = 3,
    EVENT_ROTATE = 4,
    EVENT_INTVAR = 5,
    EVENT_APPEND_BLOCK = 9,
    EVENT_DELETE_FILE = 11,
    EVENT_RAND = 13,
    EVENT_USER_VAR = 14,
    EVENT_FORMAT = 15,
    EVENT_XID = 16,
    EVENT_BEGIN_LOAD = 17,
    EVENT_EXECUTE_LOAD = 18,
    EVENT_TABLE_MAP = 19,
    EVENT_ROWS_V1 = 23, /* inserted rows; the next two codes are updated and deleted rows */
    EVENT_HEARTBEAT = 27,
    EVENT_ROWS_QUERY = 29,
    EVENT_ROWS = 30,
    EVENT_GTID = 33,
    EVENT_ANONYMOUS_GTID = 34,
    EVENT_PREVIOUS_GTIDS = 35,
    EVENT_VIEW_CHANGE = 37,
    EVENT_XA_PREPARE = 38,
    EVENT_PARTIAL_UPDATE = 39,
    EVENT_PAYLOAD = 40,
    EVENT_HEARTBEAT_V2 = 41,
    EVENT_TAGGED_GTID = 42,
    MARIADB_ANNOTATE_ROWS = 160,
    MARIADB_CHECKPOINT = 161,
    MARIADB_GTID = 162,
    MARIADB_GTID_LIST = 163,
    MARIADB_START_ENCRYPTION = 164,
    MARIADB_COMPRESSED_QUERY = 165,
    MARIADB_COMPRESSED_ROWS_V1 = 166,
    MARIADB_COMPRESSED_ROWS = 169,
};

/*
 * Event flags. ARTIFICIAL: the server made the event up for this stream. IGNORABLE: a reader that
 * does not know the event may skip it.
 */
#define ARTIFICIAL 0x20
#define IGNORABLE 0x80

#define MARIADB_STANDALONE 1
#define CHECKSUM_SIZE 4

/* The CRC-32 of any bytes that end with their own CRC-32. */
#define CHECKSUM_RESIDUE 0x2144DF1C

static void take_unpacked(void *decoder, struct span text);

struct decoder *decoder_new(const struct entities *entities)
{
    struct decoder *decoder = NEW(struct decoder, 1);
    decoder->journal = journal_new(entities);
    decoder->toucher.entities = entities;
    decoder->payload = (struct payload){take_unpacked, .argument = decoder};
    watchers_init(&decoder->toucher.watchers, entities->source_count);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    touch_free(&decoder->toucher);
    unpack_end(&decoder->payload);
    buf_free(&decoder->body);
    xa_free(&decoder->xa);
    journal_free(decoder->journal);
    free(decoder);
}

static void note_end(struct decoder *decoder, bool is_of_transaction)
{
    int64_t end = decoder->journal->end;
    decoder->ends[decoder->end_count++ % COUNT_OF(decoder->ends)] = is_of_transaction ? end : -end;
}

enum ending decoder_ending(const struct decoder *decoder, int64_t number)
{
    for (size_t age = 1; age <= MIN(decoder->end_count, COUNT_OF(decoder->ends)); age++) {
        int64_t end = decoder->ends[(decoder->end_count - age) % COUNT_OF(decoder->ends)];
        if (imaxabs(end) == number)
            return end > 0 ? ENDING_TRANSACTION : ENDING_OTHER;
    }
    return ENDING_UNKNOWN;
}

void decoder_restart(struct decoder *decoder, int64_t from)
{
    journal_restart(decoder->journal, from);
    decoder->end_count = 0;
    note_end(decoder, false);
    xa_free(&decoder->xa);
    decoder_resume(decoder, 0);
}

void decoder_resume(struct decoder *decoder, int64_t nonce)
{
    touch_reset(&decoder->toucher);
    unpack_end(&decoder->payload);
    buf_clear(&decoder->body);
    decoder->missing = 0;
    decoder->at = decoder->journal->end;
    decoder->nonce = nonce;
    decoder->has_file = decoder->has_checksums = decoder->has_stopped = false;
    decoder->state = BETWEEN_TRANSACTIONS;
}

void decoder_set_subject(struct decoder *decoder, size_t source, struct subject subject)
{
    struct toucher *toucher = &decoder->toucher;
    if (subject.count && !decoder_has_subject(decoder, source))
        journal_add_flush(decoder->journal, &toucher->entities->items[source], CAUSE_SCHEMA);
    watchers_set(&toucher->watchers, source, subject);
    if (decoder->state != BETWEEN_TRANSACTIONS || decoder->payload.stream)
        touch_source(toucher, source, CAUSE_SCHEMA);
}

static void flush_unknown(const struct decoder *decoder, struct invalidations *out)
{
    const struct toucher *toucher = &decoder->toucher;
    for (size_t i = 0; toucher->watchers.unknown_count && i < toucher->entities->source_count; i++)
        if (!decoder_has_subject(decoder, i))
            change_flush(&toucher->entities->items[i], CAUSE_SCHEMA, out);
}

void decoder_read(const struct decoder *decoder, struct position head, struct page *page)
{
    journal_read(decoder->journal, head, page);
    flush_unknown(decoder, &page->invalidations);
}

static struct event read_header(struct span text)
{
    struct event event = {.body = {text, false}};
    event.time = bytes_little(&event.body, 4);
    event.type = bytes_little(&event.body, 1);
    event.server = bytes_little(&event.body, 4);
    event.length = (uint32_t)bytes_little(&event.body, 4);
    event.end = (uint32_t)bytes_little(&event.body, 4);
    event.flags = bytes_little(&event.body, 2);
    return event;
}

/*
 * Handles XA COMMIT and XA ROLLBACK. A commit takes its changes from the transaction that was held
 * at PREPARE. If none is held, for example because the PREPARE came before the journal began, the
 * changes are unknown and the commit flushes every entity.
 */
static void end_xa(struct decoder *decoder, const struct statement *statement)
{
    struct toucher *toucher = &decoder->toucher;
    struct invalidations prepared = {0};
    bool is_held = xa_take(&decoder->xa, statement->xid, &prepared);
    if (statement->kind == STATEMENT_XA_COMMIT) {
        xa_note_commit(&decoder->xa, statement->xid);
        if (is_held && !toucher->transaction.count && !toucher->transaction.cause) {
            toucher->transaction = prepared;
            return;
        }
        touch_everything(toucher, CAUSE_OTHER);
    }
    invalidations_free(&prepared);
}

static void take_query(struct decoder *decoder, struct event event)
{
    struct toucher *toucher = &decoder->toucher;
    struct bytes *body = &event.body;
    bytes_take(body, 8);
    uint64_t database_length = bytes_little(body, 1);
    bytes_take(body, 2);
    bytes_take(body, bytes_little(body, 2));
    struct span database = bytes_take(body, database_length);
    bytes_take(body, 1);
    if (event.type == MARIADB_COMPRESSED_QUERY)
        body->rest =
            unpack_event(&toucher->unpacked, *body) ? buf_span(&toucher->unpacked) : SPAN("");
    struct statement statement = statement_read(database, body->rest);
    if (event.is_cut) {
        statement.kind = STATEMENT_ANYTHING;
        statement.is_vague = true;
    }
    switch (statement.kind) {
    case STATEMENT_BEGIN:
        decoder->state = IN_TRANSACTION;
        break;
    case STATEMENT_XA_COMMIT:
    case STATEMENT_XA_ROLLBACK:
        end_xa(decoder, &statement);
        /* fall through */
    case STATEMENT_END:
        decoder->state = BETWEEN_TRANSACTIONS;
        break;
    default:
        touch_statement(toucher, &statement);
    }
    buf_free(&statement.tables);
    if (decoder->state == IN_STATEMENT)
        decoder->state = BETWEEN_TRANSACTIONS;
}

static void take_prepare(struct decoder *decoder, struct bytes body)
{
    bool is_one_phase = bytes_little(&body, 1);
    bytes_take(&body, 4);
    uint64_t first_length = bytes_little(&body, 4);
    struct span xid = bytes_take(&body, first_length + bytes_little(&body, 4));
    decoder->state = BETWEEN_TRANSACTIONS;
    if (is_one_phase)
        return;
    flush_unknown(decoder, &decoder->toucher.transaction);
    xa_prepare(&decoder->xa, statement_hash_xid(xid, first_length), &decoder->toucher.transaction);
}

static bool take_rows(struct decoder *decoder, struct event event)
{
    static const struct {
        uint64_t first;
        struct rows_type type;
    } families[] = {{EVENT_ROWS_V1, {0}},
                    {EVENT_ROWS, {.has_extra_data = true}},
                    {MARIADB_COMPRESSED_ROWS_V1, {.is_compressed = true}},
                    {MARIADB_COMPRESSED_ROWS, {.has_extra_data = true, .is_compressed = true}}};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (event.type - families[i].first <= ROWS_DELETED) {
            struct rows_type type = families[i].type;
            type.kind = (enum rows_kind)(event.type - families[i].first);
            type.is_cut = event.is_cut;
            touch_rows(&decoder->toucher, type, event.body);
            return true;
        }
    }
    return false;
}

/* Handles an event that can occur either in the stream or inside a compressed transaction. */
static void take_content(struct decoder *decoder, struct event event)
{
    struct toucher *toucher = &decoder->toucher;
    switch (event.type) {
    case EVENT_GTID:
    case EVENT_ANONYMOUS_GTID:
    case EVENT_TAGGED_GTID:
        decoder->transactions++;
        decoder->state = IN_STATEMENT;
        break;
    case MARIADB_GTID:
        bytes_take(&event.body, 12);
        decoder->state =
            bytes_little(&event.body, 1) & MARIADB_STANDALONE ? IN_STATEMENT : IN_TRANSACTION;
        break;
    case EVENT_QUERY:
    case MARIADB_COMPRESSED_QUERY:
        take_query(decoder, event);
        break;
    case EVENT_TABLE_MAP:
        touch_map(toucher, event.body);
        break;
    case EVENT_PARTIAL_UPDATE:
        touch_rows(toucher,
                   (struct rows_type){ROWS_UPDATED, true, .has_partial_json = true,
                                      .is_cut = event.is_cut},
                   event.body);
        break;
    case EVENT_XID:
        decoder->state = BETWEEN_TRANSACTIONS;
        break;
    case EVENT_XA_PREPARE:
        take_prepare(decoder, event.body);
        break;
    case EVENT_EXECUTE_LOAD:
        touch_everything(toucher, CAUSE_STATEMENT);
        break;
    case EVENT_INTVAR:
    case EVENT_APPEND_BLOCK:
    case EVENT_DELETE_FILE:
    case EVENT_RAND:
    case EVENT_USER_VAR:
    case EVENT_BEGIN_LOAD:
    case EVENT_ROWS_QUERY:
    case EVENT_PREVIOUS_GTIDS:
    case EVENT_VIEW_CHANGE:
    case MARIADB_ANNOTATE_ROWS:
    case MARIADB_CHECKPOINT:
    case MARIADB_GTID_LIST:
        break;
    default:
        if (take_rows(decoder, event) || event.flags & IGNORABLE)
            break;
        touch_everything(toucher, CAUSE_OTHER);
        if (decoder->state == IN_STATEMENT) /* as after an Incident */
            decoder->state = BETWEEN_TRANSACTIONS;
    }
}

static void take_unpacked(void *decoder, struct span text)
{
    struct event event = read_header(text);
    event.is_cut = text.length < event.length;
    take_content(decoder, event);
}

static void end_payload(struct decoder *decoder)
{
    if (!unpack_end(&decoder->payload) || decoder->state != BETWEEN_TRANSACTIONS)
        touch_everything(&decoder->toucher, CAUSE_OTHER);
    decoder->state = BETWEEN_TRANSACTIONS;
}

/*
 * Handles a Rotate event. A file that ends with neither a real Rotate nor a Stop was cut off by a
 * crash, or was copied from a running server. The tables may then lack changes that were cached, or
 * have changes that the file lacks, so the rotation flushes every entity.
 */
static bool take_rotation(struct decoder *decoder, struct event event)
{
    uint64_t offset = bytes_little(&event.body, 8);
    int64_t next = place_number(&event.body.rest, offset);
    if (!decoder->has_file || place_file(next) == place_file(decoder->at))
        return true;
    if (next < decoder->at)
        return false;
    if (event.flags & ARTIFICIAL && !decoder->has_stopped)
        touch_everything(&decoder->toucher, CAUSE_OTHER);
    decoder->at = next;
    decoder->nonce = 0;
    decoder->state = BETWEEN_TRANSACTIONS;
    return true;
}

/*
 * Handles the Format_description event that starts a file. Its last five bytes are the checksum
 * algorithm of the file's events, and the event's own checksum.
 */
static bool take_format(struct decoder *decoder, struct event event)
{
    struct span body = event.body.rest;
    int64_t nonce =
        (int64_t)(XXH3_64bits_withSeed(&event.time, sizeof event.time, event.server) >> 1 | 1);
    if (body.length <= CHECKSUM_SIZE || (decoder->nonce && nonce != decoder->nonce))
        return false;
    decoder->has_checksums = body.data[body.length - CHECKSUM_SIZE - 1];
    decoder->has_file = true;
    journal_add_file(decoder->journal, (struct position){decoder->at, nonce});
    return true;
}

static void end_transaction(struct decoder *decoder, bool has_content)
{
    struct journal *journal = decoder->journal;
    int64_t last = journal->last;
    journal->end = decoder->at;
    note_end(decoder, has_content);
    journal_add(journal, &decoder->toucher.transaction);
    decoder->records += journal->last != last;
    touch_reset(&decoder->toucher);
}

static bool is_ignored(uint64_t type)
{
    return type == EVENT_HEARTBEAT || type == EVENT_HEARTBEAT_V2 ||
           type == MARIADB_START_ENCRYPTION;
}

/*
 * A Stop event does not move the journal's end, so that a stream which resumes from that end
 * receives the Stop again, and does not mistake the shutdown for a crash.
 */
static bool take_event(struct decoder *decoder, struct event event)
{
    if (is_ignored(event.type))
        return true;
    if (event.type == EVENT_FORMAT && !take_format(decoder, event))
        return false;
    if (event.type == EVENT_ROTATE)
        return take_rotation(decoder, event);
    decoder->has_stopped = event.type == EVENT_STOP;
    if (!decoder->has_file || decoder->has_stopped)
        return decoder->has_file;
    if (event.type == EVENT_PAYLOAD)
        end_payload(decoder);
    else if (event.type != EVENT_FORMAT)
        take_content(decoder, event);
    if (event.flags & ARTIFICIAL || (event.type == EVENT_FORMAT && !event.end))
        return true;
    /* Since 11.4, MariaDB gives most events no end offset, so their lengths are added up. */
    decoder->at += event.end ? (uint32_t)(event.end - (uint32_t)decoder->at) : event.length;
    if (decoder->state == BETWEEN_TRANSACTIONS)
        end_transaction(decoder, decoder->was_inside);
    return true;
}

/* Adds a piece to the event's body. An event that comes in one piece is not copied. */
static void gather(struct decoder *decoder, struct span part, bool is_whole)
{
    struct event *event = &decoder->event;
    if (event->type == EVENT_PAYLOAD) {
        unpack_payload(&decoder->payload, (struct bytes){part, false});
    } else if (!is_whole) {
        size_t room = EVENT_MAX_BYTES - decoder->body.length;
        event->is_cut |= part.length > room;
        buf_add(&decoder->body, (struct span){part.data, MIN(part.length, room)});
    }
    event->body.rest = is_whole ? part : buf_span(&decoder->body);
}

bool decoder_take(struct decoder *decoder, struct span piece)
{
    struct event *event = &decoder->event;
    struct span part = piece;
    bool is_first = !decoder->missing;
    if (is_first) {
        *event = read_header(piece);
        part = event->body.rest;
        decoder->missing = event->length;
        decoder->checksum = 0;
        decoder->was_inside = decoder->state != BETWEEN_TRANSACTIONS;
    }
    size_t trailer =
        decoder->has_checksums && event->type != EVENT_FORMAT && !is_ignored(event->type)
            ? CHECKSUM_SIZE
            : 0;
    if (event->body.is_short || piece.length > decoder->missing ||
        event->length < EVENT_HEADER_SIZE + trailer)
        return false;
    decoder->missing -= piece.length;
    if (trailer)
        decoder->checksum = crc32_z(decoder->checksum, (const Bytef *)piece.data, piece.length);
    if (decoder->missing < trailer)
        part.length -= MIN(part.length, trailer - decoder->missing);
    gather(decoder, part, is_first && !decoder->missing);
    if (decoder->missing)
        return true;
    bool is_taken =
        (!trailer || decoder->checksum == CHECKSUM_RESIDUE) && take_event(decoder, *event);
    buf_clear(&decoder->body);
    return is_taken;
}
