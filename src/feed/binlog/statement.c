#include "feed/binlog/statement.h"

#include "feed/binlog/lexer.h"

#include <ctype.h>
#include <strings.h>
#include <xxhash.h>

/* The statements whose first words say all. The first match wins. */
static const struct {
    const char *words;
    enum statement_kind kind;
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
};

/* After CREATE, ALTER or DROP, these words begin an object that holds no rows. */
#define NO_TABLE "VIEW TRIGGER FUNCTION PROCEDURE EVENT USER ROLE DEFINER ALGORITHM SQL AGGREGATE"

/*
 * In DDL, the name of a table that the statement changes follows one of these, outside parentheses.
 * LIKE and REFERENCES are not among them.
 */
#define BEFORE_TABLE "TABLE TABLES SEQUENCE EXISTS TRUNCATE RENAME TO AS ON , ="

/* These may stand before a "(" without calling a stored function. */
#define NO_CALL                                                                                    \
    "VALUES IN AND OR NOT WHERE CONCAT IFNULL NAME_CONST ROUND UNIX_TIMESTAMP CURRENT_TIMESTAMP "  \
    "UTC_TIMESTAMP"

static bool starts_with(struct span text, struct span start)
{
    return text.length >= start.length && strncasecmp(text.data, start.data, start.length) == 0;
}

/* Takes every token up to and including `keyword`. */
static bool take_through(struct lexer *lexer, const char *keyword)
{
    for (struct token token; (token = lexer_next(lexer)).kind;)
        if (lexer_is_any(token, keyword))
            return true;
    return false;
}

/* Does a word start at `at`? In a versioned comment, one may directly follow the digits. */
static bool starts_word(struct span sql, size_t at)
{
    size_t digits = at;
    while (digits && at - digits < strlen("100100") && isdigit((unsigned char)sql.data[digits - 1]))
        digits--;
    return !at || !lexer_is_letter(sql.data[at - 1]) || (digits && sql.data[digits - 1] == '!');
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
            (at + word.length == sql.length || !lexer_is_letter(sql.data[at + word.length])))
            return true;
    return false;
}

/*
 * Does a CREATE TABLE fill the table from a query? In row format the server removes the query
 * before logging, so one that remains was logged as a statement, and may call a function that
 * changes any table. In doubtful SQL, a SELECT counts even if it seems to be quoted.
 */
static bool has_query(struct span sql)
{
    struct lexer lexer = {.rest = sql};
    for (struct token token; (token = lexer_next(&lexer)).kind;)
        if (lexer_is_any(token, "SELECT") ||
            (lexer_is_any(token, "VALUES") && !lexer_take_any(&lexer, "LESS IN"))) /* partitions */
            return true;
    return lexer.is_doubtful && has_name(sql, "SELECT");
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

static bool is_name(struct token token)
{
    return token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED;
}

/* Takes `table` or `database`.`table`, and adds it. Returns its database, or an empty span. */
static struct span take_table(struct statement *statement, struct lexer *lexer)
{
    struct span database = statement->database;
    struct token name = lexer_next(lexer);
    /* MariaDB reads TABLE .product as product, in the default database. */
    lexer->is_doubtful |= lexer_is_any(name, ".");
    if (is_name(name) && lexer_take_any(lexer, ".")) {
        database = name.text;
        name = lexer_next(lexer);
    }
    if (!is_name(name))
        return SPAN("");
    uint64_t hash = subject_hash(database, name.text);
    buf_add(&statement->tables, (struct span){(const char *)&hash, sizeof hash});
    return database;
}

/* Adds whatever stands where DDL has a table that it changes, up to any of the tokens `ends`. */
static void find_tables(struct statement *statement, struct lexer lexer, const char *ends)
{
    size_t depth = 0;
    for (struct token token; (token = lexer_next(&lexer)).kind;) {
        if (lexer_is_any(token, ends))
            break;
        depth += lexer_is_any(token, "(");
        depth -= depth && lexer_is_any(token, ")");
        if (depth || !lexer_is_any(token, BEFORE_TABLE))
            continue;
        struct lexer ahead = lexer;
        take_table(statement, &ahead);
        statement->is_vague |= ahead.is_doubtful;
    }
    statement->is_vague |= lexer.is_doubtful;
}

static enum statement_kind read_ddl(struct statement *statement, struct lexer *lexer)
{
    struct lexer start = *lexer;
    struct token verb = lexer_next(lexer);
    bool creates = lexer_is_any(verb, "CREATE");
    bool replaces = creates && lexer_take_all(lexer, "OR REPLACE");
    if (lexer_is_any(verb, "CREATE ALTER DROP")) {
        if (lexer_take_any(lexer, NO_TABLE))
            return STATEMENT_NOTHING;
        if (lexer_take_any(lexer, "DATABASE SCHEMA")) {
            statement->is_vague = replaces || lexer_is_any(verb, "DROP");
            return statement->is_vague ? STATEMENT_DATABASE : STATEMENT_NOTHING;
        }
    }
    bool makes_table =
        creates && (lexer_take_all(lexer, "TABLE") || lexer_take_all(lexer, "TEMPORARY TABLE"));
    find_tables(statement, start, makes_table ? "( LIKE" : "");
    if (creates && (makes_table || statement->is_vague) && has_query(statement->sql))
        return STATEMENT_ANYTHING;
    return lexer_is_any(verb, "TRUNCATE") ? STATEMENT_TRUNCATE : STATEMENT_TABLES;
}

/* May the rest of some DML call a stored function, or use another table, which may be a view? */
static bool reaches_further(struct lexer *lexer)
{
    struct token earlier = {0};
    struct token previous = {0};
    for (struct token token; (token = lexer_next(lexer)).kind;
         earlier = previous, previous = token) {
        if (lexer_is_any(token, "SELECT TABLE FROM USING JOIN ;"))
            return true;
        if (!lexer_is_any(token, "(") || !is_name(previous))
            continue;
        /* With a space before its "(", NOW is the name of a stored function. */
        bool is_now = lexer_is_any(previous, "NOW") &&
                      previous.text.data + previous.text.length == token.text.data;
        if (lexer_is_any(earlier, ".") || !(is_now || lexer_is_any(previous, NO_CALL)))
            return true;
    }
    return false;
}

/*
 * DML runs its table's triggers, which this user may be unable to see. So its reach is known only
 * in the schema `mysql`, where the server allows no triggers. Amazon RDS writes its heartbeat
 * there.
 */
static enum statement_kind read_dml(struct statement *statement, struct token verb,
                                    struct lexer *lexer)
{
    while (lexer_take_any(lexer, "LOW_PRIORITY HIGH_PRIORITY DELAYED IGNORE"))
        continue;
    bool is_insertion = lexer_is_any(verb, "INSERT REPLACE");
    bool is_update = lexer_is_any(verb, "UPDATE");
    bool is_simple = (is_update || lexer_take_any(lexer, is_insertion ? "INTO" : "FROM")) &&
                     span_equals(take_table(statement, lexer), SPAN("mysql"));
    struct lexer ahead = *lexer;
    struct token next = lexer_next(&ahead);
    is_simple &=
        is_insertion || (is_update ? lexer_is_any(next, "SET")
                                   : !next.kind || lexer_is_any(next, "WHERE ORDER LIMIT"));
    if (is_simple && !reaches_further(lexer) && !lexer->is_doubtful)
        return STATEMENT_ROWS;
    buf_free(&statement->tables);
    return STATEMENT_ANYTHING;
}

/* Leaves `lexer` after the tokens that have decided the kind. */
static enum statement_kind read_kind(struct statement *statement, struct lexer *lexer)
{
    if (lexer_take_all(lexer, "SET STATEMENT"))
        take_through(lexer, "FOR");
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (lexer_take_all(lexer, openings[i].words))
            return openings[i].kind;
    struct lexer ahead = *lexer;
    struct token verb = lexer_next(&ahead);
    if (lexer_is_any(verb, "INSERT REPLACE UPDATE DELETE")) {
        *lexer = ahead;
        return read_dml(statement, verb, &ahead);
    }
    if (lexer_is_any(verb, "ALTER CREATE DROP OPTIMIZE RENAME REPAIR TRUNCATE"))
        return read_ddl(statement, lexer);
    statement->is_vague = true;
    return STATEMENT_ANYTHING;
}

struct statement statement_read(struct span database, struct span sql)
{
    struct statement statement = {.database = database, .sql = sql};
    struct lexer lexer = {.rest = sql};
    statement.kind = read_kind(&statement, &lexer);
    if (lexer.is_doubtful) {
        statement.kind = STATEMENT_ANYTHING;
        statement.is_vague = true;
    }
    if (statement.kind == STATEMENT_XA_COMMIT || statement.kind == STATEMENT_XA_ROLLBACK)
        statement.xid = read_xid(lexer.rest);
    return statement;
}

bool statement_may_name(const struct statement *statement, const struct watched *table)
{
    return (span_is_word(statement->database, table->database) ||
            has_name(statement->sql, table->database)) &&
           (statement->kind == STATEMENT_DATABASE || has_name(statement->sql, table->table));
}
