#include "config/sql.h"

#include "config/sql_uses.h"
#include "config/sql_words.h"

#include <ctype.h>

/* MySQL's own limit for a join. Each use of an input repeats its SELECT in the statement. */
#define MAX_TABLES 61

#define MAX_NAME 64

/* What is known inside one pair of parentheses. */
struct frame {
    bool is_query;  /* FROM is followed by a table here, unlike in EXTRACT(DAY FROM t) */
    bool in_from;   /* a comma is followed by a table */
    bool in_limit;  /* a parameter is a count of rows */
    bool in_exists; /* a star selects nothing */
    size_t select;
};

/* A token, and where its rewritten text starts. */
struct step {
    struct token token;
    size_t offset;
};

struct rewriting {
    struct sql *sql;
    const struct calls *inputs;
    const struct params *params;
    struct sql_names names;
    struct buf item_names; /* a struct sql_name for each of `sql->items` */
    size_t select_count;
    struct error *error;

    /* The rest is for one setting's text. */
    bool is_order;
    struct step *steps; /* one for each token but the comments */
    size_t count;
    size_t at;
    struct buf out;
    struct frame frames[TOKEN_MAX_DEPTH + 1];
    size_t depth;
    bool expects_table;
    /* While the first SELECT's list is being read: its depth, and the first token of its item. */
    size_t list_depth;
    size_t item_start;
};

/* Returns the token `distance` after the current one, or one of the kind TOKEN_END. */
static struct token peek(const struct rewriting *rewriting, int distance)
{
    size_t at = rewriting->at + (size_t)distance;
    return at < rewriting->count ? rewriting->steps[at].token : (struct token){TOKEN_END, SPAN("")};
}

static bool refuse(const struct rewriting *rewriting, const char *advice)
{
    struct span text = peek(rewriting, 0).text;
    return failure(rewriting->error, "%.*s %s", (int)MIN(text.length, MAX_NAME), text.data, advice);
}

static bool is_word(struct token token)
{
    return token.kind == TOKEN_WORD || token.kind == TOKEN_NAME;
}

static bool is_name(struct token token)
{
    return token.kind == TOKEN_NAME || (token.kind == TOKEN_WORD && !token_is(token, SQL_KEYWORDS));
}

static void add_marker(struct rewriting *rewriting, char marker, size_t index)
{
    buf_printf(&rewriting->out, "%c%c", marker, (char)(SQL_FIRST_INDEX + index));
}

/* Adds the current token as it is. */
static bool copy(struct rewriting *rewriting)
{
    buf_add(&rewriting->out, peek(rewriting, 0).text);
    return true;
}

/* Can an expression end with this token, so that a name after it is an alias? */
static bool ends_expression(struct token token)
{
    return token.kind > TOKEN_WORD ? token.kind != TOKEN_SYMBOL || token_is(token, " ) ")
                                   : is_name(token) || token_is(token, " NULL TRUE FALSE ");
}

/* Is the item's last word the END of a CASE, or the unit of an INTERVAL? */
static bool ends_in_keyword(const struct rewriting *rewriting)
{
    int depth = 0;
    int open_cases = 0;
    bool needs_unit = false;
    for (size_t i = rewriting->item_start; i + 1 < rewriting->at; i++) {
        struct token token = rewriting->steps[i].token;
        depth += token_is(token, " ( ") - token_is(token, " ) ");
        if (depth)
            continue;
        open_cases += token_is(token, " CASE ") - token_is(token, " END ");
        needs_unit = token_is(token, " INTERVAL ") ||
                     (needs_unit && !(token.kind == TOKEN_WORD &&
                                      ends_expression(rewriting->steps[i - 1].token)));
    }
    return needs_unit || open_cases > 0;
}

/* Returns how many of the tokens before the current one are the item's alias, with its AS. */
static int count_alias_tokens(const struct rewriting *rewriting)
{
    struct token last = peek(rewriting, -1);
    struct token previous = peek(rewriting, -2);
    if (rewriting->at - rewriting->item_start < 2)
        return 0;
    if (token_is(previous, " AS "))
        return 2;
    bool fits =
        last.kind == TOKEN_STRING
            ? previous.kind != TOKEN_STRING && !token_is(previous, " DATE TIME TIMESTAMP ESCAPE ")
            : is_name(last) && !ends_in_keyword(rewriting) && !token_is(previous, " OVER ");
    return fits && (ends_expression(previous) || token_is(peek(rewriting, -3), " . "));
}

/* Names an item after its own text, as MySQL would have before the text was rewritten. */
static char *add_alias(struct rewriting *rewriting, struct token first, struct token last)
{
    struct buf name = {0};
    for (const char *c = first.text.data;
         c < last.text.data + last.text.length && name.length < MAX_NAME; c++)
        if (isgraph((unsigned char)*c) && *c != '`')
            buf_add(&name, (struct span){c, 1});
    buf_printf(&rewriting->out, "AS `%s` ", buf_text(&name));
    return buf_text(&name);
}

/* Records the item of the first SELECT's list that ends before the current token. */
static void end_item(struct rewriting *rewriting)
{
    struct sql *sql = rewriting->sql;
    int alias = count_alias_tokens(rewriting);
    const struct step *first = &rewriting->steps[rewriting->item_start];
    size_t count = rewriting->at - rewriting->item_start - (size_t)alias;
    if (!count)
        return;
    const struct step *last = first + count - 1;
    bool is_plain = count == 1 || (count == 3 && token_is(first[1].token, " . "));
    bool is_star = is_plain && token_is(last->token, " * ");
    is_plain &= count == 3 || is_name(last->token);
    size_t end = is_star ? last->offset : alias ? last[1].offset : rewriting->out.length;
    const struct step *call = count > 3 && token_is(first[1].token, " SELECT ") ? first + 2 : first;
    struct sql_item item = {
        .expression =
            span_copy((struct span){rewriting->out.data + first->offset, end - first->offset}),
        .column = is_plain && !is_star ? token_unquote(last->token) : NULL,
        .is_json = token_is(call->token, SQL_JSON_FUNCTIONS) && token_is(last->token, " ) ")};
    if (alias || item.column)
        item.name = token_unquote(peek(rewriting, -1));
    else if (!is_star)
        item.name = add_alias(rewriting, first->token, last->token);
    sql->items = must_have(reallocarray(sql->items, sql->item_count + 1, sizeof item));
    sql->items[sql->item_count++] = item;
    sql_uses_note(
        &rewriting->item_names,
        (struct sql_name){count == 3 ? first->token : (struct token){0}, last->token, .select = 1});
}

/* Call it before each token is written, and at the end. */
static void follow_list(struct rewriting *rewriting)
{
    struct token token = peek(rewriting, 0);
    if (!rewriting->item_start || rewriting->depth != rewriting->list_depth ||
        token_is(peek(rewriting, -1), " . "))
        return;
    if (rewriting->at == rewriting->item_start && token_is(token, " DISTINCT ALL ")) {
        rewriting->sql->is_distinct = token_is(token, " DISTINCT ");
        rewriting->item_start++;
    } else if (token_is(token, " , ")) {
        end_item(rewriting);
        rewriting->item_start = rewriting->at + 1;
    } else if (!token.kind ||
               (token_is(token, " FROM WHERE GROUP HAVING UNION EXCEPT INTERSECT ) ") &&
                !token_is(peek(rewriting, 1), " . "))) {
        end_item(rewriting);
        rewriting->item_start = 0;
        rewriting->sql->list_end = rewriting->out.length;
    }
}

static bool refuse_table(const struct rewriting *rewriting)
{
    const struct calls *inputs = rewriting->inputs;
    if (token_is(peek(rewriting, 1), " . "))
        return refuse(rewriting, "would name a database; read the inputs in from, by their names");
    refuse(rewriting, inputs->count ? "is no input; from has" : "is no input");
    for (size_t i = 0; i < inputs->count; i++)
        failure(rewriting->error, "%s%s %s", rewriting->error->text, i ? "," : "",
                inputs->items[i].label);
    return failure(rewriting->error,
                   "%s. Add an entity or a `table` to from. For a view, paste its SELECT here",
                   rewriting->error->text);
}

/* Prefers the label that has the same letter case. Returns the count of inputs if none fits. */
static size_t find_input(const struct calls *inputs, struct token token)
{
    char *name = token_unquote(token);
    size_t found = inputs->count;
    for (size_t i = 0; i < inputs->count && is_word(token); i++)
        if (!strcmp(name, inputs->items[i].label) ||
            (found == inputs->count && span_is_word(span_of(name), inputs->items[i].label)))
            found = i;
    free(name);
    return found;
}

static bool open_frame(struct rewriting *rewriting)
{
    if (rewriting->depth == TOKEN_MAX_DEPTH)
        return failure(rewriting->error, "parentheses can be %d deep at most", TOKEN_MAX_DEPTH);
    size_t select = rewriting->frames[rewriting->depth].select;
    rewriting->frames[++rewriting->depth] =
        (struct frame){rewriting->expects_table, rewriting->expects_table,
                       .in_exists = token_is(peek(rewriting, -1), " EXISTS "), select};
    return copy(rewriting);
}

/* With a space before "(", MySQL would read some functions' names as those of stored functions. */
static bool add_function(struct rewriting *rewriting)
{
    copy(rewriting);
    rewriting->steps[++rewriting->at].offset = rewriting->out.length;
    rewriting->expects_table = false;
    return open_frame(rewriting);
}

/* Reads a token that stands where MySQL expects a table. */
static bool read_table(struct rewriting *rewriting)
{
    struct token token = peek(rewriting, 0);
    struct token next = peek(rewriting, 1);
    if (token_is(token, " ( "))
        return open_frame(rewriting);
    if (token_is(token, " JSON_TABLE ") && token_is(next, " ( "))
        return add_function(rewriting);
    if (token_is(token, " LATERAL ") && token_is(next, " ( ") &&
        token_is(peek(rewriting, 2), " SELECT "))
        return copy(rewriting);
    rewriting->expects_table = false;
    size_t input = find_input(rewriting->inputs, token);
    if (input == rewriting->inputs->count || token_is(next, " . "))
        return token_is(token, " DUAL ") && !token_is(next, " . ") ? copy(rewriting)
                                                                   : refuse_table(rewriting);
    if (rewriting->names.aliases.length == MAX_TABLES * sizeof(struct sql_name))
        return failure(rewriting->error, "it can read its inputs %d times at most", MAX_TABLES);
    add_marker(rewriting, SQL_INPUT, input);
    struct token alias = token_is(next, " AS ") ? peek(rewriting, 2) : next;
    if (!is_name(alias) || token_is(next, " WINDOW ")) {
        alias = token;
        token_add_name(&rewriting->out, token);
    }
    sql_uses_note(
        &rewriting->names.aliases,
        (struct sql_name){.name = alias, rewriting->frames[rewriting->depth].select, input});
    return true;
}

static void note_column(struct rewriting *rewriting)
{
    bool is_qualified = token_is(peek(rewriting, -1), " . ");
    sql_uses_note(&rewriting->names.columns,
                  (struct sql_name){is_qualified ? peek(rewriting, -2) : (struct token){0},
                                    peek(rewriting, 0),
                                    .select = rewriting->frames[rewriting->depth].select});
}

/* Is this word before "(" a part of the grammar, and not the call of a stored function? */
static bool opens_clause(const struct rewriting *rewriting)
{
    struct token word = peek(rewriting, 0);
    struct token previous = peek(rewriting, -1);
    return (token_is(word, " OVER ") && token_is(previous, " ) ")) ||
           (token_is(word, " COLUMNS ") && previous.kind == TOKEN_STRING) ||
           (token_is(word, " DATETIME ") && token_is(previous, " AS ")) ||
           (token_is(word, " ANY SOME ") && token_is(peek(rewriting, 2), " SELECT "));
}

static bool read_name(struct rewriting *rewriting)
{
    struct token name = peek(rewriting, 0);
    bool follows_dot = token_is(peek(rewriting, -1), " . ");
    bool precedes_dot = token_is(peek(rewriting, 1), " . ");
    if (follows_dot && precedes_dot)
        return refuse(rewriting, "stands between a database and a column; write INPUT.column");
    if (token_is(peek(rewriting, 1), " ( ") && (follows_dot || !opens_clause(rewriting)))
        return refuse(rewriting,
                      token_is(name, " RAND UUID UUID_SHORT ")
                          ? "gives another result each time; order by CRC32(CONCAT(id, :now))"
                          : "is not among the functions that a query may call, which the manual "
                            "lists; for a stored function, paste its expression");
    if (!precedes_dot && !token_is(peek(rewriting, -1), " AS "))
        note_column(rewriting);
    /* An alias that is named window cannot be followed by these. */
    if (token_is(name, " WINDOW ") && is_name(peek(rewriting, 1)) &&
        token_is(peek(rewriting, 2), " AS ") && token_is(peek(rewriting, 3), " ( "))
        rewriting->frames[rewriting->depth].in_from = false;
    if (token_is(name, SQL_SOFT_WORDS) && !follows_dot && !precedes_dot)
        return copy(rewriting);
    token_add_name(&rewriting->out, name);
    return true;
}

static void begin_select(struct rewriting *rewriting, struct frame *frame)
{
    *frame = (struct frame){true, .in_exists = frame->in_exists, ++rewriting->select_count};
    rewriting->expects_table = false;
    if (frame->select > 1)
        return;
    rewriting->list_depth = rewriting->depth;
    rewriting->item_start = rewriting->at + 1;
    rewriting->sql->is_union = rewriting->depth;
}

/* Only reserved words end a FROM: any other might be an alias, with more tables after it. */
static bool read_keyword(struct rewriting *rewriting)
{
    struct token word = peek(rewriting, 0);
    struct frame *frame = &rewriting->frames[rewriting->depth];
    if (!rewriting->depth && rewriting->is_order &&
        token_is(word, " ORDER LIMIT SELECT FROM UNION EXCEPT INTERSECT FOR "))
        return refuse(rewriting, "is no part of an order; write only what follows ORDER BY, and a "
                                 "column of that name in backquotes");
    if (!rewriting->depth && token_is(word, " ORDER "))
        return refuse(rewriting, token_is(peek(rewriting, 1), " = ")
                                     ? "is indented, which makes it a part of sql"
                                     : "BY belongs in the order setting");
    if (!rewriting->depth && token_is(word, " LIMIT "))
        return refuse(rewriting,
                      "belongs in the limit setting; clients page with current and size");
    if (token_is(word, " STRAIGHT_JOIN ") && !frame->in_from)
        return refuse(rewriting, "cannot be used here; write it in place of a JOIN");
    if (frame->is_query && token_is(word, " FOR "))
        return refuse(rewriting, "cannot be used here; a query locks nothing");
    if (token_is(word, " SELECT "))
        begin_select(rewriting, frame);
    rewriting->sql->is_union |= !rewriting->depth && token_is(word, " UNION EXCEPT INTERSECT ");
    rewriting->expects_table =
        token_is(word, " JOIN STRAIGHT_JOIN ") || (frame->is_query && token_is(word, " FROM "));
    frame->in_from &= !token_is(word, " WHERE GROUP HAVING ORDER LIMIT ");
    frame->in_from |= rewriting->expects_table;
    frame->in_limit |= token_is(word, " LIMIT ");
    return token_check_null(peek(rewriting, -1), word, rewriting->error) && copy(rewriting);
}

static bool read_word(struct rewriting *rewriting)
{
    struct token word = peek(rewriting, 0);
    struct token next = peek(rewriting, 1);
    if (token_is(peek(rewriting, -1), " . ") || token_is(next, " . "))
        return read_name(rewriting);
    for (size_t i = 0; i < COUNT_OF(sql_refusals); i++)
        if (token_is(word, sql_refusals[i].words))
            return refuse(rewriting, sql_refusals[i].advice);
    if (token_is(word, " UNIX_TIMESTAMP ") && token_is(peek(rewriting, 2), " ) "))
        return refuse(rewriting, "reads the clock; write UNIX_TIMESTAMP(:now)");
    if (token_is(word, SQL_FUNCTIONS) && token_is(next, " ( "))
        return add_function(rewriting);
    return (token_is(word, SQL_KEYWORDS) ? read_keyword : read_name)(rewriting);
}

static bool read_parameter(struct rewriting *rewriting)
{
    struct span name = peek(rewriting, 0).text;
    span_take_front(&name, strlen(":"));
    size_t index = params_find(rewriting->params, name);
    bool is_clock = span_is_word(name, "now");
    if (index == rewriting->params->count && !is_clock)
        return refuse(rewriting, "is no parameter; add it to params, with its type");
    rewriting->sql->reads_clock |= is_clock;
    add_marker(rewriting,
               is_clock                                       ? SQL_NOW
               : rewriting->frames[rewriting->depth].in_limit ? SQL_ROW_COUNT
                                                              : SQL_PARAMETER,
               index);
    return true;
}

static bool read_symbol(struct rewriting *rewriting)
{
    struct token symbol = peek(rewriting, 0);
    struct token previous = peek(rewriting, -1);
    struct token next = peek(rewriting, 1);
    const struct frame *frame = &rewriting->frames[rewriting->depth];
    if (token_is(symbol, " ; "))
        return refuse(rewriting, "would start another statement; a query is one SELECT");
    if (token_is(symbol, " . ") &&
        !(is_word(previous) && (is_word(next) || token_is(next, " * ") || !next.kind)))
        return refuse(rewriting, "has to stand between an input and its column");
    if (token_is(symbol, " ( "))
        return open_frame(rewriting);
    if (token_is(symbol, " ) ") && !rewriting->depth--)
        return refuse(rewriting, "has no opening parenthesis");
    if (token_is(symbol, " * ") && token_is(previous, " SELECT DISTINCT ALL , . ") &&
        frame->is_query && !frame->in_exists)
        note_column(rewriting);
    rewriting->expects_table = frame->in_from && token_is(symbol, " , ");
    return copy(rewriting);
}

static bool read_token(struct rewriting *rewriting)
{
    struct token token = peek(rewriting, 0);
    bool starts_subquery = token_is(token, " SELECT WITH ") &&
                           token_is(peek(rewriting, -1), " ( ") &&
                           !token_is(peek(rewriting, 1), " . ");
    if (rewriting->expects_table && !starts_subquery)
        return read_table(rewriting);
    if (is_word(token))
        return (token.kind == TOKEN_WORD ? read_word : read_name)(rewriting);
    if (token.kind == TOKEN_PARAMETER || token.kind == TOKEN_SYMBOL)
        return (token.kind == TOKEN_SYMBOL ? read_symbol : read_parameter)(rewriting);
    if (*token.text.data == '"' && !token_is(peek(rewriting, -1), " AS "))
        texts_add(&rewriting->sql->strings,
                  (struct span){token.text.data + 1, token.text.length - 2});
    return copy(rewriting);
}

/* Fills in `steps`. On failure, `*at` is the text at fault. */
static bool split(struct rewriting *rewriting, struct span text, struct token *at)
{
    *at = (struct token){.text = text};
    rewriting->steps = NEW(struct step, MIN(text.length, SQL_MAX_BYTES));
    if (text.length > SQL_MAX_BYTES)
        return failure(rewriting->error, "it can have %d KiB at most", SQL_MAX_BYTES >> 10);
    if (strpbrk(text.data, SQL_MARKERS))
        return failure(rewriting->error, "it cannot have a control character");
    while (token_take(&text, at, rewriting->error)) {
        if (at->kind == TOKEN_END) {
            if (rewriting->count && token_is(rewriting->steps[rewriting->count - 1].token, " ; "))
                rewriting->count--;
            return true;
        }
        if (at->text.length > 1 && !memcmp(at->text.data, "#{", 2))
            return failure(rewriting->error, "#{ starts a comment; write a parameter as :name");
        if (at->kind != TOKEN_COMMENT)
            rewriting->steps[rewriting->count++].token = *at;
    }
    return *at->text.data == '?' &&
           failure(rewriting->error, "? has no name; write :name, and add it to params");
}

static bool read_tokens(struct rewriting *rewriting, struct token *at)
{
    if (!rewriting->is_order && !token_is(peek(rewriting, 0), " SELECT ( WITH "))
        return failure(rewriting->error, "it has to start with SELECT");
    for (; rewriting->at < rewriting->count; rewriting->at++) {
        *at = peek(rewriting, 0);
        follow_list(rewriting);
        rewriting->steps[rewriting->at].offset = rewriting->out.length;
        if (!read_token(rewriting))
            return false;
        if (!token_is(*at, " . ") && !token_is(peek(rewriting, 1), " . "))
            buf_add(&rewriting->out, SPAN(" "));
    }
    follow_list(rewriting);
    if (rewriting->expects_table || token_is(*at, " . "))
        return failure(rewriting->error, "it ends too early, after %.*s", SPAN_FORMAT(at->text));
    if (!rewriting->select_count)
        return failure(rewriting->error, "it has to start with SELECT");
    return !rewriting->depth || failure(rewriting->error, "a parenthesis is not closed");
}

/* Returns the token's line if the token is in `text`, and otherwise `line`. */
static int locate(const struct sql_text *text, struct token token, int line)
{
    if (!text->written || token.text.data < text->written ||
        token.text.data > strchr(text->written, '\0'))
        return line;
    line = text->line;
    for (const char *c = text->written; c < token.text.data; c++)
        line += *c == '\n';
    return line;
}

static bool rewrite(struct rewriting *rewriting, struct sql_text *text, struct token *at)
{
    memset(&rewriting->is_order, 0, sizeof *rewriting - offsetof(struct rewriting, is_order));
    rewriting->is_order = text != &rewriting->sql->text;
    bool valid = split(rewriting, span_of(text->written), at) && read_tokens(rewriting, at);
    text->rewritten = buf_text(&rewriting->out);
    free(rewriting->steps);
    return valid || failure(rewriting->error, "%s: %s", rewriting->is_order ? "order" : "sql",
                            rewriting->error->text);
}

bool sql_rewrite(struct sql *sql, struct sql_text *const *orders, size_t order_count,
                 const struct calls *inputs, const struct params *params, int *line,
                 struct error *error)
{
    struct rewriting rewriting = {sql, inputs, params, .error = error};
    struct token at = {0};
    bool valid = rewrite(&rewriting, &sql->text, &at);
    for (size_t i = 0; valid && i < order_count; i++)
        valid = !orders[i]->written || rewrite(&rewriting, orders[i], &at);
    valid = valid && (sql_uses_collect(&rewriting.names, inputs, sql, &at, error) ||
                      failure(error, "sql: %s", error->text));
    for (size_t i = 0; i < sql->item_count; i++)
        sql->items[i].inputs = sql_uses_resolve(
            &rewriting.names, (const struct sql_name *)rewriting.item_names.data + i);
    for (size_t i = 0; !valid && i <= order_count; i++)
        *line = locate(i < order_count ? orders[i] : &sql->text, at, *line);
    buf_free(&rewriting.names.aliases);
    buf_free(&rewriting.names.columns);
    buf_free(&rewriting.item_names);
    return valid;
}

void sql_free_text(struct sql_text *text)
{
    free(text->written);
    free(text->rewritten);
    *text = (struct sql_text){0};
}

void sql_free(struct sql *sql)
{
    sql_free_text(&sql->text);
    for (size_t i = 0; i < sql->item_count; i++) {
        free(sql->items[i].name);
        free(sql->items[i].expression);
        free(sql->items[i].column);
    }
    free(sql->items);
    texts_free(&sql->strings);
    for (size_t i = 0; i < SQL_MAX_INPUTS; i++)
        texts_free(&sql->uses[i].columns);
    *sql = (struct sql){0};
}
