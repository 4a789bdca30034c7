#include "cli/check_queries.h"

#include "base/finding.h"
#include "db/select.h"
#include "db/statement.h"
#include "query/spelling.h"

#include <mysqld_error.h>

/* Up to this many rows, a scan takes about as long as the round trip to the server. */
#define SMALL_SCAN 1000

/* Appends, for example: a row of review whose product_id is :product is added or deleted, or ... */
static void explain_input(struct buf *out, const struct table *input)
{
    const struct call *call = input->config->input;
    uint32_t ignored = spelling_find_ignored(input);
    size_t count = 0;
    buf_printf(out, ADVICE "- %s row of %s", input->by.count ? "a" : "any",
               call->is_table ? input->sql_name : call->name);
    for (size_t i = 0; i < input->by.count; i++) {
        const struct term *term = &call->terms[i];
        if (!(ignored >> i & 1))
            buf_printf(out, term->kind == TERM_STRING ? " %s %s is '%s%s'%s" : " %s %s is %s%s%s",
                       count++ ? "and" : "whose", input->by.columns[i]->name,
                       term->kind == TERM_PARAMETER ? ":" : "", term->text,
                       input->config->optional >> i & 1 ? " (if that is given)" : "");
    }
    buf_add(out, SPAN(" is added or deleted"));
    count = 0;
    for (size_t i = 0; i < input->column_count; i++)
        if (input->columns[i].is_watched)
            buf_printf(out, "%s%s", count++ ? ", " : ", or changes in ", input->columns[i].name);
}

static void explain(const struct table *table)
{
    const struct entity_config *config = table->config;
    struct buf text = {0};
    for (size_t i = 0; i < table->input_count; i++)
        explain_input(&text, table->inputs[i]);
    if (config->sql.reads_clock)
        buf_printf(&text, ADVICE "- :now moves, every %" PRId64 " s", config->clock / 1000);
    finding_report(OK, "%s: a query%s%s", config->name,
                   text.length ? ". A result is invalidated when:" : " that reads no table",
                   buf_text(&text));
    buf_free(&text);
}

/* The servers' EXPLAINs have different columns. */
struct plan {
    size_t column_count;
    size_t table, type, rows;
    struct texts scans;
    uint64_t most_rows;
};

static void take_plan_column(const struct db_column *column, void *argument)
{
    struct plan *plan = argument;
    if (span_is_word(column->name, "table"))
        plan->table = plan->column_count;
    else if (span_is_word(column->name, "type"))
        plan->type = plan->column_count;
    else if (span_is_word(column->name, "rows"))
        plan->rows = plan->column_count;
    plan->column_count++;
}

/* A table in angle brackets is one that the statement has made itself. */
static void take_step(const struct span *cells, void *argument)
{
    struct plan *plan = argument;
    struct span table = cells[plan->table];
    uint64_t rows = 0;
    if (table.length && *table.data != '<' &&
        (span_is_word(cells[plan->type], "ALL") || span_is_word(cells[plan->type], "index")) &&
        span_to_unsigned(cells[plan->rows], UINT64_MAX, &rows) && rows > SMALL_SCAN) {
        texts_add(&plan->scans, table);
        plan->most_rows = MAX(plan->most_rows, rows);
    }
}

/* The plan is for a value of each parameter. A server that will not explain it is no fault. */
static void warn_of_scans(struct db *db, const struct table *table)
{
    struct question question;
    struct match match = {0};
    struct plan plan = {0};
    struct buf names = {0};
    statement_make_sample(&question, table->config);
    question.trusts_key = statement_starts_with_key(table);
    buf_add(&match.sql, db_is_mariadb(db) ? SPAN("EXPLAIN ") : SPAN("EXPLAIN FORMAT=TRADITIONAL "));
    statement_add_page(&match, table, &question, 0, false);
    bool is_explained =
        match_execute(db, &match,
                      &(struct db_statement){
                          .on_row = take_step, &plan, table->zone, .on_column = take_plan_column});
    texts_keep_distinct(&plan.scans);
    for (size_t i = 0; i < plan.scans.count; i++)
        buf_printf(&names, "%s`%s`", i ? " and " : "", plan.scans.items[i]);
    if (is_explained && plan.scans.count)
        finding_report(WARNING,
                       "%s: each load reads the whole table %s (a full scan of about %" PRIu64
                       " rows)." ADVICE "Add an index on the columns of its conditions and joins.",
                       table->config->name, buf_text(&names), plan.most_rows);
    texts_free(&plan.scans);
    buf_free(&names);
}

bool check_query(struct db *db, struct entity *query)
{
    const struct entity_config *config = query->config;
    for (size_t i = 0; i < query->input_count; i++)
        if (!query->inputs[i].source->table)
            return true; /* check_table has reported the cause */
    if (!select_try(db, query))
        return finding_report(FAILED, "%s: %s" ADVICE "Check [query %s], on line %d.%s",
                              config->name, db_error(db), config->name, config->line,
                              db_error_code(db) == ER_BAD_FIELD_ERROR
                                  ? " Its SQL sees only the columns that an entity publishes, and "
                                    "the order of a UNION only the result's names."
                                  : "");
    explain(query->table);
    if (query->input_count)
        warn_of_scans(db, query->table);
    return true;
}
