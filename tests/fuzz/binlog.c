/*
 * A libFuzzer target for the binlog's decoder. An input is a sequence of pieces. Each piece has a
 * byte that selects how to send it (`way`), an event type, a length, and that many bytes. Most ways
 * put a valid prefix before the bytes, so that they get past the decoder's first checks.
 */
#include "../unit/events.h"
#include "../unit/version_names.h"
#include "entity/id.h"

#include <zlib.h>
#include <zstd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *names[] = {"i", "s", "d", "t", "h", "a", "e", "m", "b", "u", "y", "x"};

#define DESCRIPTION                                                                                \
    "[{},[\"i\",\"int\",\"PRI\"],[\"s\",\"varchar(4)\",\"\",\"\",\"latin1_bin\"],"                 \
    "[\"d\",\"decimal(12,10)\"],[\"t\",\"datetime(3)\"],[\"h\",\"time(5)\"],[\"a\",\"date\"],"     \
    "[\"e\",\"enum('a','b')\"],[\"m\",\"set('a','b')\"],[\"b\",\"binary(3)\"],[\"u\",\"uuid\"],"   \
    "[\"y\",\"year\"],[\"x\",\"bit(9)\"],[\"j\",\"json\"]]"

/* The table's columns in a TABLE_MAP: their count, types, metadata length and metadata. */
#define COLUMNS                                                                                    \
    "\15\3\17\366\22\23\12\376\376\376\376\15\20\365"                                              \
    "\21\4\0\14\12\3\5\367\1\370\1\376\3\376\20\1\1\4"

/* The table, with a list by each column but the last. */
static struct entities *entities(void)
{
    static struct config config = {.entity_count = 1 + COUNT_OF(names), .source_count = 1};
    static struct entities *made;
    if (made)
        return made;
    config.entities[0] = (struct entity_config){"t", .table = "t", .source = config.entities};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        config.entities[1 + i] = (struct entity_config){{*names[i], 'l'},
                                                        KIND_LIST,
                                                        .table = "t",
                                                        .source = config.entities,
                                                        .by = {names + i, 1}};
    made = entities_new(&config);
    if (!entity_adopt(made->items, SPAN(DESCRIPTION), &(struct error){0}))
        abort();
    return made;
}

static void send_payload(struct decoder *decoder, uint8_t type, struct span bytes)
{
    char packed[1024];
    struct buf events = {0};
    events_add(&events, 0, TABLE_MAP, SPAN(EVENTS_TABLE EVENTS_NAMES), SPAN(COLUMNS));
    events_add(&events, 0, type, SPAN(""), bytes);
    buf_add(&events, bytes);
    size_t length = ZSTD_compress(packed, sizeof packed, events.data, events.length, 1);
    buf_clear(&events);
    events_add(&events, decoder->at, PAYLOAD, SPAN("\2\1\0\0"), (struct span){packed, length});
    events_send_pieces(decoder, buf_span(&events), 1 + type % 64);
    buf_free(&events);
}

static void send_compressed_rows(struct decoder *decoder, struct span bytes)
{
    char packed[512] = {(char)0x81, (char)bytes.length};
    uLongf length = sizeof packed - 2;
    compress((Bytef *)packed + 2, &length, (const Bytef *)bytes.data, bytes.length);
    events_send(decoder, COMPRESSED_INSERTED, SPAN(EVENTS_TABLE "\15\377\377"),
                (struct span){packed, 2 + length});
}

/* Scanning finds no table that a search for its name does not, and DML reaches only mysql's. */
static void check_statement(struct span sql)
{
    struct statement statement = statement_read(SPAN("db"), sql);
    const uint64_t *hashes = (const uint64_t *)statement.tables.data;
    for (size_t i = 0; i < statement.tables.length / sizeof *hashes; i++)
        assert(hashes[i] != subject_hash(SPAN("db"), SPAN("t")) ||
               (statement.kind != STATEMENT_ROWS &&
                statement_may_name(&statement, &(struct watched){"db", .table = "t"})));
    assert(statement.kind != STATEMENT_ROWS ||
           (span_has(sql, SPAN("mysql")) && statement.tables.length == sizeof *hashes));
    buf_free(&statement.tables);
}

/* Each byte stands for a token, so that the fuzzer finds its way deep into a statement. */
static void send_tokens(struct decoder *decoder, struct span bytes)
{
    static const char *const tokens[] = {"ALTER ",    "CREATE ",
                                         "DROP ",     "RENAME ",
                                         "TRUNCATE ", "INSERT INTO ",
                                         "UPDATE ",   "DELETE FROM ",
                                         "TABLE ",    "TO ",
                                         "LIKE ",     "VIEW ",
                                         "SET ",      "STATEMENT ",
                                         "FOR ",      "VALUES ",
                                         "SELECT ",   "WHERE ",
                                         "NOW",       "mysql.",
                                         "db",        "t",
                                         "p",         ".",
                                         ",",         "(",
                                         ")",         "`",
                                         "'",         "\"",
                                         "\\",        " ",
                                         "/*",        "/*!50000",
                                         "*/",        "-- ",
                                         "\n",        "1",
                                         "\x81"};
    struct buf sql = {0};
    for (size_t i = 0; i < bytes.length; i++)
        buf_add(&sql, span_of(tokens[(uint8_t)bytes.data[i] % COUNT_OF(tokens)]));
    check_statement(buf_span(&sql));
    events_send_query(decoder, buf_span(&sql));
    buf_free(&sql);
}

static void send_piece(struct decoder *decoder, uint64_t way, uint8_t type, struct span bytes)
{
    if (way == 0 && (!decoder_take(decoder, bytes) || decoder->missing))
        decoder_resume(decoder, 0);
    else if (way < 32)
        events_send(decoder, type, SPAN(""), bytes);
    else if (way < 48)
        events_send_query(decoder, bytes);
    else if (way < 64)
        send_tokens(decoder, bytes);
    else if (way < 96)
        events_send(decoder, TABLE_MAP, SPAN(EVENTS_TABLE EVENTS_NAMES),
                    type % 2 ? bytes : SPAN(COLUMNS));
    else if (way < 112)
        events_send(decoder, TABLE_MAP, SPAN(EVENTS_TABLE "\2db\0\1p\0"),
                    type % 2 ? bytes : SPAN("\1\3\0"));
    else if (way < 160)
        events_send(decoder, type, SPAN(EVENTS_TABLE), bytes);
    else if (way < 254)
        events_send(decoder, (uint8_t)(INSERTED + type % 3), SPAN(EVENTS_TABLE "\15"), bytes);
    else if (way == 254)
        send_compressed_rows(decoder, bytes);
    else
        send_payload(decoder, type, bytes);
}

/* For any input, the journal's end never moves back, and the journal holds only valid ids. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct decoder *decoder = events_start(entities());
    struct journal *journal = decoder->journal;
    events_send_query(decoder, SPAN("BEGIN"));
    events_send(decoder, TABLE_MAP, SPAN(EVENTS_TABLE EVENTS_NAMES), SPAN(COLUMNS));
    assert(decoder->toucher.maps[0].count == 1 + COUNT_OF(names));
    for (struct bytes input = {{(const char *)data, size}, false}; input.rest.length;) {
        int64_t before = journal->end;
        uint64_t way = bytes_little(&input, 1);
        uint8_t type = (uint8_t)bytes_little(&input, 1);
        uint64_t length = bytes_little(&input, 1);
        send_piece(decoder, way, type, bytes_take(&input, MIN(length, input.rest.length)));
        if (!decoder_has_subject(decoder, 0))
            events_set_subjects(decoder, "i", type % 2 ? RULE_CASCADE : RULE_SET);
        assert(journal->end >= before);
    }
    events_send(decoder, XID, SPAN(""), SPAN(""));
    struct page page = {.from = {EVENTS_START, 0}};
    decoder_read(decoder, journal_position(journal, journal->end), &page);
    for (size_t i = 0; i < page.invalidations.count; i++) {
        const struct invalidation *share = &page.invalidations.items[i];
        for (const char *id = NULL; (id = invalidations_next_id(share, id));)
            assert(share->entity ? names_version(id)
                                 : id_is_valid(entities()->items->table, span_of(id)));
    }
    invalidations_free(&page.invalidations);
    decoder_free(decoder);
    return 0;
}
