#include "feed/binlog/statement.h"

#include "base/buf.h"

#include <ctype.h>
#include <strings.h>
#include <xxhash.h>

#define FILLS_TABLE (STATEMENT_DATABASE + 1)

/* A statement's kind, by its first words. The first match wins. */
static const struct {
    const char *words;
    int kind;
} openings[] = {
    {"BEGIN", STATEMENT_BEGIN},
    {"COMMIT", STATEMENT_END},
    {"ROLLBACK TO", STATEMENT_NOTHING},
    {"ROLLBACK", STATEMENT_END}, /* changes that could not be rolled back have taken effect */
    {"SAVEPOINT", STATEMENT_NOTHING},
    {"XA START", STATEMENT_BEGIN},
    {"XA END", STATEMENT_NOTHING},
    {"XA COMMIT", STATEMENT_XA_COMMIT},
    {"XA ROLLBACK", STATEMENT_XA_ROLLBACK},
    {"ANALYZE TABLE", STATEMENT_NOTHING},
    {"ANALYZE TABLES", STATEMENT_NOTHING},
    {"FLUSH", STATEMENT_NOTHING},
    {"GRANT", STATEMENT_NOTHING},
    {"REVOKE", STATEMENT_NOTHING},
    {"SET PASSWORD", STATEMENT_NOTHING},
    {"SET DEFAULT ROLE", STATEMENT_NOTHING},
    {"DROP DATABASE", STATEMENT_DATABASE},
    {"DROP SCHEMA", STATEMENT_DATABASE},
    {"CREATE OR REPLACE DATABASE", STATEMENT_DATABASE},
    {"CREATE OR REPLACE SCHEMA", STATEMENT_DATABASE},
    {"CREATE TABLE", FILLS_TABLE},
    {"CREATE TEMPORARY TABLE", FILLS_TABLE},
    {"CREATE OR REPLACE TABLE", FILLS_TABLE},
    {"CREATE OR REPLACE TEMPORARY TABLE", FILLS_TABLE},
    {"ALTER", STATEMENT_TABLES},
    {"CREATE", STATEMENT_TABLES},
    {"DROP", STATEMENT_TABLES},
    {"OPTIMIZE", STATEMENT_TABLES},
    {"RENAME", STATEMENT_TABLES},
    {"REPAIR", STATEMENT_TABLES},
    {"TRUNCATE", STATEMENT_TABLES},
};

static bool is_letter(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

/* Two dashes start a comment only before a space or a control character: 1--1 is 2. */
static bool take_dashes(struct span *sql)
{
    return sql->length > 2 && (unsigned char)sql->data[2] <= ' ' && span_take(sql, SPAN("--"));
}

/*
 * Takes the next word, skipping white space and comments. The server executes a versioned comment
 * as SQL, so only the delimiters and version of such a comment are skipped.
 */
static struct span take_word(struct span *sql)
{
    for (;;) {
        span_take_any(sql, " \t\r\n\f\v");
        if (span_take(sql, SPAN("/*!")) || span_take(sql, SPAN("/*M!"))) {
            span_take_digits(sql);
        } else if (span_take(sql, SPAN("/*"))) {
            const char *end = memmem(sql->data, sql->length, "*/", 2);
            span_take_front(sql, end ? (size_t)(end - sql->data) : sql->length);
        } else if (span_take(sql, SPAN("#")) || take_dashes(sql)) {
            span_cut(sql, '\n');
        } else if (!span_take(sql, SPAN("*/"))) {
            break;
        }
    }
    size_t length = 0;
    while (length < sql->length && is_letter(sql->data[length]))
        length++;
    return span_take_front(sql, length);
}

static bool starts_with(struct span text, struct span start)
{
    return text.length >= start.length && strncasecmp(text.data, start.data, start.length) == 0;
}

/* Takes everything up to and including `keyword`, where that is outside quotes and comments. */
static bool take_through(struct span *sql, const char *keyword)
{
    while (sql->length) {
        struct span word = take_word(sql);
        if (span_is_word(word, keyword))
            return true;
        if (word.length || !sql->length)
            continue;
        char quote = *span_take_front(sql, 1).data;
        for (bool is_quoted = quote == '\'' || quote == '"' || quote == '`';
             is_quoted && sql->length;) {
            char c = *span_take_front(sql, 1).data;
            is_quoted = c != quote;
            span_take_front(sql, c == '\\' && quote != '`' && sql->length);
        }
    }
    return false;
}

/* Does a word start at `at`? In a versioned comment, one may directly follow the digits. */
static bool starts_word(struct span sql, size_t at)
{
    size_t digits = at;
    while (digits && at - digits < strlen("100100") && isdigit((unsigned char)sql.data[digits - 1]))
        digits--;
    return !at || !is_letter(sql.data[at - 1]) || (digits && sql.data[digits - 1] == '!');
}

/*
 * May `sql` contain `name` as a word? A name with a quote or a non-ASCII character may be escaped,
 * or be in the client's character set. It cannot be searched for, so it matches any SQL.
 */
static bool has_name(struct span sql, const char *name)
{
    struct span word = span_of(name);
    for (const char *c = name; *c; c++)
        if ((unsigned char)*c >= 0x80 || *c == '`' || *c == '"')
            return true;
    for (size_t at = 0; at + word.length <= sql.length; at++)
        if (starts_with((struct span){sql.data + at, word.length}, word) && starts_word(sql, at) &&
            (at + word.length == sql.length || !is_letter(sql.data[at + word.length])))
            return true;
    return false;
}

/*
 * Does a CREATE TABLE fill the table from a query? In row format the server removes the query
 * before logging, so one that remains was logged as a statement, and may call a function that
 * changes any table. If the SQL has a backslash or a non-ASCII byte, where a quoted string ends
 * depends on sql_mode and the character set. A SELECT then counts even if it seems to be quoted.
 */
static bool has_query(struct span sql)
{
    for (struct span rest = sql; take_through(&rest, "VALUES");) {
        struct span next = take_word(&rest);
        if (!span_is_word(next, "LESS") && !span_is_word(next, "IN")) /* not a partition's */
            return true;
    }
    for (size_t i = 0; i < sql.length; i++)
        if (sql.data[i] == '\\' || (unsigned char)sql.data[i] >= 0x80)
            return has_name(sql, "SELECT");
    return take_through(&sql, "SELECT");
}

uint64_t statement_hash_xid(struct span data, uint64_t first_length)
{
    return XXH3_64bits_withSeed(data.data, data.length, first_length);
}

/* Returns the hash of a statement's XID, which the server writes as X'6162',X'',1. */
static uint64_t read_xid(struct span rest)
{
    struct buf data = {0};
    size_t lengths[2] = {0};
    for (size_t part = 0; part < COUNT_OF(lengths); part++) {
        span_cut(&rest, '\'');
        if (buf_add_from_hex(&data, span_cut(&rest, '\'')))
            lengths[part] = data.length;
    }
    uint64_t xid = statement_hash_xid(buf_span(&data), lengths[0]);
    buf_free(&data);
    return xid;
}

struct statement statement_read(struct span database, struct span sql)
{
    struct statement statement = {STATEMENT_ANYTHING, database, sql, 0};
    struct span words[5];
    struct span rest = sql;
    if (!span_is_word(take_word(&rest), "SET") || !span_is_word(take_word(&rest), "STATEMENT") ||
        !take_through(&rest, "FOR"))
        rest = sql;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = take_word(&rest);
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        struct span wanted = span_of(openings[i].words);
        bool fits = true;
        for (const struct span *word = words; fits && wanted.length; word++) {
            struct span next = span_cut(&wanted, ' ');
            fits = word->length == next.length && starts_with(*word, next);
        }
        if (!fits)
            continue;
        statement.kind = openings[i].kind != FILLS_TABLE ? (enum statement_kind)openings[i].kind
                         : has_query(sql)                ? STATEMENT_ANYTHING
                                                         : STATEMENT_TABLES;
        break;
    }
    if (statement.kind == STATEMENT_XA_COMMIT || statement.kind == STATEMENT_XA_ROLLBACK)
        statement.xid = read_xid(statement.sql);
    return statement;
}

bool statement_names(const struct statement *statement, const struct watched *table)
{
    return (span_is_word(statement->database, table->database) ||
            has_name(statement->sql, table->database)) &&
           (statement->kind == STATEMENT_DATABASE || has_name(statement->sql, table->table));
}
