#include "entity/virtual.h"

#include <stdio.h>

#define CLOCK "the clock"
#define ZONE "the session's time zone"
#define SESSION "the session"
#define WORD_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/*
 * MySQL and MariaDB both normalize an expression when they print it: each column is in backquotes,
 * and each function has one name, so that NOW() may appear as current_timestamp(). Each name in
 * this table has a space on both sides.
 */
static const struct {
    const char *names;
    const char *dependency;
} functions[] = {
    {" current_timestamp now curdate curtime sysdate utc_date utc_time utc_timestamp ", CLOCK},
    {" rand uuid uuid_short uuid_v4 uuid_v7 sys_guid random_bytes encrypt ", "chance"},
    {" from_unixtime unix_timestamp ", ZONE},
    {" user current_user session_user system_user current_role database schema connection_id "
     "version dayname monthname ",
     SESSION},
};

static const char *judge_function(struct span name, struct span arguments)
{
    char word[32];
    snprintf(word, sizeof word, " %.*s ", SPAN_FORMAT(name));
    if (span_is_word(name, "unix_timestamp") && span_take(&arguments, SPAN(")")))
        return CLOCK;
    /* Without a mode argument, WEEK depends on the session's default_week_format. */
    if (span_is_word(name, "week") && !span_has(span_cut(&arguments, ')'), SPAN(",")))
        return SESSION;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcasestr(functions[i].names, word))
            return functions[i].dependency;
    return NULL;
}

/*
 * Skips the rest of a string, after its opening quote. Returns ZONE if the string is 'SYSTEM',
 * which in CONVERT_TZ means whatever zone the server has at the time.
 */
static const char *take_string(struct span *text)
{
    bool is_system = span_is_word((struct span){text->data, MIN(text->length, 7)}, "system'");
    while (text->length && !span_take(text, SPAN("'")))
        span_take_front(text, text->data[0] == '\\' && text->length > 1 ? 2 : 1);
    return is_system ? ZONE : NULL;
}

static const struct column *take_column(const struct table *table, struct span *text)
{
    struct buf name = {0};
    const struct column *column =
        buf_take_quoted(&name, text, '`') ? table_column(table, buf_text(&name)) : NULL;
    buf_free(&name);
    return column;
}

/*
 * Skips the argument of unix_timestamp() if it is a stored TIMESTAMP column, because the result is
 * then the same in every zone.
 */
static bool take_timestamp(const struct table *table, struct span *text)
{
    struct span rest = *text;
    const struct column *column = take_column(table, &rest);
    if (!column || !column->is_timestamp || column->expression || !span_take(&rest, SPAN(")")))
        return false;
    *text = rest;
    return true;
}

static const char *judge_column(const struct table *table, struct span *text)
{
    const struct column *column = take_column(table, text);
    if (!column)
        return NULL;
    bool is_null_test = span_take(text, SPAN(" is null")) || span_take(text, SPAN(" is not null"));
    return column->is_timestamp && !column->expression && !is_null_test ? ZONE : column->dependency;
}

/* A TIME that is cast to a date, or compared with one, gets today's date. */
static bool dates_a_time(const struct table *table, const struct column *column)
{
    static const char *const combiners[] = {"timestamp(", "time(", "concat("};
    const char *text = column->expression;
    bool has_time = false;
    bool has_date = false;
    bool combines = false;
    for (const struct column *other = table->columns; other < table->columns + table->column_count;
         other++) {
        has_time |= other->kind == COLUMN_TIME && strstr(text, other->sql_name);
        has_date |= column_has_date(other) && strstr(text, other->sql_name);
    }
    for (size_t i = 0; i < COUNT_OF(combiners); i++)
        combines |= strcasestr(text, combiners[i]) != NULL;
    return has_time &&
           (has_date ? !combines : column_has_date(column) || strcasestr(text, " as date"));
}

static const char *judge(const struct table *table, const struct column *column)
{
    const char *found = dates_a_time(table, column) ? CLOCK : NULL;
    bool converts_zones = strcasestr(column->expression, "convert_tz(");
    for (struct span rest = span_of(column->expression); !found && rest.length;) {
        struct span word = span_take_any(&rest, WORD_BYTES);
        if (word.length) {
            if (span_take(&rest, SPAN("(")) &&
                !(span_is_word(word, "unix_timestamp") && take_timestamp(table, &rest)))
                found = judge_function(word, rest);
        } else if (rest.data[0] == '`') {
            found = judge_column(table, &rest);
        } else if (span_take(&rest, SPAN("'"))) {
            found = take_string(&rest);
            found = converts_zones ? found : NULL;
        } else if (span_take_front(&rest, 1).data[0] == '@') {
            found = SESSION;
        }
    }
    return found || !column->is_timestamp ? found : ZONE;
}

/* A generated column can refer only to earlier generated columns, so one pass is enough. */
void virtual_find_dependencies(struct table *table)
{
    for (struct column *column = table->columns; column < table->columns + table->column_count;
         column++)
        column->dependency = column->expression ? judge(table, column) : NULL;
}

/* Goes backwards, for the same reason. An expression that is not shown may use any column. */
void virtual_find_watched(struct table *table)
{
    struct column *end = table->columns + table->column_count;
    for (struct column *column = end; column-- > table->columns;) {
        column->is_watched |= column->is_used;
        if (!column->expression || !column->is_watched)
            continue;
        for (struct column *other = table->columns; other < end; other++)
            other->is_watched |=
                !*column->expression || strcasestr(column->expression, other->sql_name);
    }
    for (struct column *column = table->columns; column < end; column++)
        column->is_watched &= !column->expression;
}
