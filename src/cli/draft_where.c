#include "cli/draft_where.h"

#include "cli/words.h"

#include <ctype.h>
#include <regex.h>

/* These match names in snake case. */
#define FLAG(words) "^((is|has|if|flag|logic|soft)_?)?(" words ")(_?(flag|flg|mark|status|state))?$"
#define MOMENT(words) "^((gmt|date)_(" words ")|(" words ")_?(at|on|time|date))$"
#define GONE "del|deleted?|removed|archived|trashed|discarded|disabled"

/* What a column's name suggests about whether its row should be served. */
enum hint {
    HINT_HIDES,       /* deleted */
    HINT_SHOWS,       /* enabled */
    HINT_HIDES_SINCE, /* deleted_at */
    HINT_SHOWS_SINCE, /* published_at */
    HINT_STATUS,
    HINT_PROTECTED, /* post_password, with which WordPress shows a post only to those who know it */
    HINT_NONE
};

/* A candidate column, with the details from SHOW COLUMNS that struct column lacks. */
struct flag {
    const struct column *column;
    const char *name; /* as it is written in `where` */
    struct span type;
    struct span initial;
    bool is_nullable;
};

struct guessing {
    const struct table *table;
    struct buf *where;
};

static enum hint hint_of(const struct column *column)
{
    static const char *const patterns[HINT_NONE] = {
        [HINT_HIDES] = FLAG(GONE "|hidden|draft|inactive|private"),
        [HINT_SHOWS] = FLAG("active|enabled?|publish(ed)?|visible|show|on_?sale|public|"
                            "(comment_)?approved"),
        [HINT_HIDES_SINCE] = MOMENT(GONE),
        [HINT_SHOWS_SINCE] = MOMENT("published"),
        [HINT_STATUS] = "^([a-z0-9]+_)?(status|state|visibility)$",
        [HINT_PROTECTED] = "^post_password$",
    };
    static regex_t compiled[HINT_NONE]; /* once, since a schema has thousands of columns */
    static size_t count;
    for (; count < HINT_NONE; count++)
        if (regcomp(&compiled[count], patterns[count], REG_EXTENDED | REG_NOSUB))
            abort();

    char *snake = words_snake(column->name);
    enum hint hint = 0;
    while (hint < HINT_NONE && regexec(&compiled[hint], snake, 0, NULL, 0))
        hint++;
    free(snake);
    return hint;
}

static bool is_enum(const struct flag *flag)
{
    return span_take(&(struct span){flag->type.data, flag->type.length}, SPAN("enum("));
}

/*
 * Looks for `word` among an ENUM's labels, or as any other column's default, ignoring case. Returns
 * the column's own text for the word, or an empty span.
 */
static struct span find_value(const struct flag *flag, const char *word)
{
    if (!is_enum(flag))
        return span_is_word(flag->initial, word) ? flag->initial : SPAN("");
    for (struct span rest = flag->type; rest.length;) {
        struct span member = span_cut(&rest, '\'');
        if (span_is_word(member, word))
            return member;
    }
    return SPAN("");
}

static void test_status(struct buf *test, const struct flag *flag)
{
    static const char *const words[] = {"published", "publish", "public", "active", "enabled",
                                        "approved",  "visible", "live",   "online", "on_sale"};
    if (span_is_word(span_of(flag->name), "post_status") && !is_enum(flag)) { /* WordPress */
        buf_printf(test, "%s = 'publish'", flag->name);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(words) && !test->length; i++) {
        struct span value = find_value(flag, words[i]);
        if (value.length)
            buf_printf(test, "%s = '%.*s'", flag->name, SPAN_FORMAT(value));
    }
}

/* Text has many ways to write no and yes. An ENUM's labels, or the default, show which is used. */
static void test_text(struct buf *test, const struct flag *flag, bool is_set)
{
    static const char *const pairs[][2] = {{"0", "1"},        {"N", "Y"}, {"no", "yes"},
                                           {"false", "true"}, {"F", "T"}, {"off", "on"}};
    for (size_t i = 0; i < COUNT_OF(pairs) && !test->length; i++) {
        struct span value = find_value(flag, pairs[i][is_set]);
        if (!value.length && !is_enum(flag) && find_value(flag, pairs[i][!is_set]).length)
            value = span_of(pairs[i][is_set]);
        if (value.length)
            buf_printf(test, "%s = '%.*s'", flag->name, SPAN_FORMAT(value));
    }
    if (!test->length)
        test_status(test, flag);
    if (!test->length && flag->column->length == 1)
        buf_printf(test, is_set ? "%s IN ('1', 'Y')" : "%s IN ('0', 'N')", flag->name);
}

static void test_moment(struct buf *test, const struct flag *flag, bool is_set)
{
    if (flag->is_nullable)
        buf_printf(test, is_set ? "%s IS NOT NULL" : "%s IS NULL", flag->name);
    else if (!is_set) /* "never" is then a zero date, or the epoch */
        buf_printf(test, "YEAR(%s) <= 1970", flag->name);
}

/* Writes the condition that a visible row meets in this column, or nothing if it is unclear. */
static void write_test(struct buf *test, const struct flag *flag, enum hint hint)
{
    enum column_kind kind = flag->column->kind;
    bool is_set = hint == HINT_SHOWS || hint == HINT_SHOWS_SINCE;
    if (hint == HINT_PROTECTED) {
        buf_printf(test, flag->is_nullable ? "COALESCE(%s, '') = ''" : "%s = ''", flag->name);
    } else if (hint == HINT_STATUS) {
        if (kind == COLUMN_TEXT)
            test_status(test, flag);
    } else if (column_has_date(flag->column)) {
        test_moment(test, flag, is_set);
    } else if (column_is_number(flag->column)) {
        buf_printf(test, "%s %s", flag->name, hint == HINT_SHOWS ? "= 1" : is_set ? "> 0" : "= 0");
    } else if (kind == COLUMN_TEXT) {
        test_text(test, flag, is_set);
    }
}

static bool is_plain_word(const char *name)
{
    while (isalnum((unsigned char)*name) || *name == '_')
        name++;
    return !*name;
}

static void take_column(const struct span *cells, void *argument)
{
    enum {
        FIELD,
        TYPE,
        NULLABLE,
        KEY,
        DEFAULT
    };
    const struct guessing *guessing = argument;
    char *name = span_copy(cells[FIELD]);
    const struct column *column = table_column(guessing->table, name);
    /* A name with a backquote, a quote or a control character could not stand in the setting. */
    bool is_usable = column && !column->dependency && !strpbrk(name, "`\"\r\n");
    enum hint hint = is_usable ? hint_of(column) : HINT_NONE;
    struct buf test = {0};
    if (hint != HINT_NONE) {
        struct flag flag = {column, is_plain_word(name) ? name : column->sql_name, cells[TYPE],
                            cells[DEFAULT], span_equals(cells[NULLABLE], SPAN("YES"))};
        write_test(&test, &flag, hint);
        if (test.length && guessing->where->length)
            buf_add(guessing->where, SPAN(" AND "));
        /* A row whose flag is still NULL has not been deleted. */
        if (test.length && flag.is_nullable && (hint == HINT_HIDES || hint == HINT_HIDES_SINCE) &&
            !column_is_time(column))
            buf_printf(guessing->where, "(%s OR %s IS NULL)", buf_text(&test), flag.name);
        else
            buf_add(guessing->where, buf_span(&test));
    }
    buf_free(&test);
    free(name);
}

bool draft_where_guess(struct db *db, const struct table *table, struct buf *where)
{
    bool has_hints = false;
    for (size_t i = 0; i < table->column_count && !has_hints; i++)
        has_hints = hint_of(&table->columns[i]) != HINT_NONE;
    if (!has_hints)
        return true;
    struct buf sql = {0};
    buf_printf(&sql, "SHOW COLUMNS FROM %s", table->sql_name);
    bool done = db_query(db, &(struct db_statement){buf_text(&sql), .on_row = take_column,
                                                    .argument = &(struct guessing){table, where}});
    buf_free(&sql);
    return done;
}
