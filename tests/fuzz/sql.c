/*
 * A libFuzzer target for sql_rewrite. What it accepts is scanned again, without config/token.c, for
 * anything by which MySQL could read more than the inputs.
 */
#include "config/sql.h"

#include "config/sql_words.h"

#include <ctype.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct call input_items[] = {{.label = "r", .name = "review"},
                                    {.label = "u", .name = "user", .is_table = true}};
static struct param param_items[] = {{.name = "n"}};
static const struct calls inputs = {input_items, COUNT_OF(input_items)};
static const struct params params = {param_items, COUNT_OF(param_items)};

struct scan {
    enum {
        IN_EXPRESSION,
        IN_SELECT,
        IN_FROM
    } places[TOKEN_MAX_DEPTH + 1];
    size_t depth;
    bool expects_table;
    char previous;      /* the first byte of the last token */
    bool follows_alias; /* that token stands after an input, so it cannot name a function */
};

static const char *skip_quoted(const char *at)
{
    char quote = *at++;
    for (; *at != quote || at[1] == quote; at++) {
        at += *at == quote || (*at == '\\' && quote != '`');
        assert(*at && !strchr(SQL_MARKERS, *at));
    }
    return at + 1;
}

static const char *skip_marker(const char *at)
{
    size_t index = (size_t)(at[1] - SQL_FIRST_INDEX);
    assert(at[1] && (*at == SQL_NOW || index < (*at == SQL_INPUT ? inputs.count : params.count)));
    return at + 2;
}

static bool is_among(struct span word, const char *words)
{
    char padded[32] = " ";
    assert(word.length < sizeof padded - 2);
    for (size_t i = 0; i < word.length; i++)
        padded[1 + i] = (char)toupper((unsigned char)word.data[i]);
    padded[1 + word.length] = ' ';
    return strstr(words, padded);
}

/* A word outside quotes is a number, the x of x'1F', or one that is known. */
static const char *skip_word(struct scan *scan, const char *at)
{
    struct span word = {at, 0};
    while (isalnum((unsigned char)at[word.length]) || at[word.length] == '_')
        word.length++;
    const char *end = at + word.length;
    if (isdigit((unsigned char)*at) || (word.length == 1 && *end == '\'')) {
        assert(!scan->expects_table);
        return end;
    }
    assert(is_among(word, *end == '(' ? SQL_FUNCTIONS "JSON_TABLE "
                                      : SQL_KEYWORDS SQL_SOFT_WORDS "LATERAL "));
    assert(!scan->expects_table || is_among(word, " SELECT DUAL JSON_TABLE LATERAL "));
    scan->expects_table = is_among(word, " JOIN STRAIGHT_JOIN LATERAL ") ||
                          (scan->places[scan->depth] && is_among(word, " FROM "));
    if (scan->expects_table)
        scan->places[scan->depth] = IN_FROM;
    else if (is_among(word, scan->places[scan->depth] ? " SELECT WHERE GROUP HAVING ORDER LIMIT "
                                                      : " SELECT "))
        scan->places[scan->depth] = IN_SELECT;
    return end;
}

static const char *skip_symbol(struct scan *scan, const char *at)
{
    assert(strchr("<=>!+-*/%&|^~,().", *at));
    assert(!(at[0] == '-' && at[1] == '-') && !(at[0] == '/' && at[1] == '*'));
    if (*at == '(') {
        assert((scan->previous != '`' || scan->follows_alias) && scan->depth < TOKEN_MAX_DEPTH);
        scan->places[++scan->depth] = scan->expects_table ? IN_FROM : IN_EXPRESSION;
        return at + 1;
    }
    assert(!scan->expects_table && (*at != ')' || scan->depth));
    assert(*at != '.' || isdigit((unsigned char)at[1]) ||
           (scan->previous == '`' && (at[1] == '`' || at[1] == '*')));
    scan->depth -= *at == ')';
    scan->expects_table = *at == ',' && scan->places[scan->depth] == IN_FROM;
    return at + 1;
}

static void check(const char *at)
{
    struct scan scan = {0};
    while (*(at += strspn(at, " "))) {
        char first = *at;
        if (first == '`' || first == '\'' || first == '"') {
            assert(!scan.expects_table);
            at = skip_quoted(at);
        } else if (strchr(SQL_MARKERS, first)) {
            assert(scan.expects_table == (first == SQL_INPUT));
            scan.expects_table = false;
            at = skip_marker(at);
        } else {
            at = (isalnum((unsigned char)first) ? skip_word : skip_symbol)(&scan, at);
        }
        scan.follows_alias = scan.previous == SQL_INPUT;
        scan.previous = first;
    }
    assert(!scan.depth && !scan.expects_table);
}

/* The input is what follows SELECT, and after a NUL an order. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span rest = {(const char *)data, size};
    struct buf text = {0};
    buf_add(&text, size && *data == '(' ? SPAN("") : SPAN("SELECT "));
    buf_add(&text, span_cut(&rest, '\0'));
    struct sql sql = {.text = {buf_text(&text), .line = 1}};
    struct sql_text order = {rest.length ? span_copy(rest) : NULL, .line = 1};
    struct error error = {""};
    int line = 1;
    if (sql_rewrite(&sql, &(struct sql_text *){&order}, 1, &inputs, &params, &line, &error)) {
        check(sql.text.rewritten);
        check(order.written ? order.rewritten : "");
        assert(sql.list_end <= strlen(sql.text.rewritten) && !sql.uses[1].has_star);
        for (size_t i = 0; i < sql.item_count; i++)
            assert(strstr(sql.text.rewritten, sql.items[i].expression));
    } else {
        assert(*error.text && line >= 1 && (size_t)line <= 1 + size);
    }
    sql_free(&sql);
    sql_free_text(&order);
    return 0;
}
