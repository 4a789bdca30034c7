#include "cli/check_relations.h"

#include "base/finding.h"
#include "db/match.h"
#include "entity/relation.h"

#define SAMPLE 1000

#define MISMATCH "%s: the relation %s %s: %s is %s, and %s of %s is %s"
#define MISMATCH_ADVICE ADVICE "Name the columns that hold the other row's key, in its order."

/* Names the column's family of types. Columns of one family encode their values the same way. */
static const char *family_of(const struct column *column)
{
    static const char *const families[] = {[COLUMN_TEXT] = "text",
                                           [COLUMN_BINARY] = "binary",
                                           [COLUMN_JSON] = "JSON",
                                           [COLUMN_DATE] = "a date",
                                           [COLUMN_DATETIME] = "a date and time",
                                           [COLUMN_TIME] = "a time",
                                           [COLUMN_INSTANT] = "a time with an offset"};
    return column_is_number(column) ? "a number"
           : column->is_uuid        ? "a UUID"
                                    : families[column->kind];
}

/* A BINARY(16) holds no value of another length. */
static bool has_room_for(const struct column *column, size_t length)
{
    return column->kind != COLUMN_BINARY || !column->size || column->size == length;
}

struct sample {
    const struct table *target;
    const struct column *other;
    size_t rows;
    size_t ids;
};

static void take_row(const struct span *cells, void *argument)
{
    struct sample *sample = argument;
    struct buf id = {0};
    sample->rows++;
    sample->ids += id_add_part(&id, sample->target, sample->other, cells[0], &(struct error){0}) &&
                   has_room_for(sample->other, cells[0].length);
    buf_free(&id);
}

/*
 * A text column can hold any kind of key, as WordPress's meta_value holds ids. Only a sample of its
 * values can show whether the relation matches.
 */
static bool take_sample(struct db *db, const struct table *table, const struct column *own,
                        struct sample *sample)
{
    struct match match = {0};
    buf_add(&match.sql, SPAN("SELECT "));
    match_add_id_value(&match.sql, "", own);
    buf_printf(&match.sql, " FROM %s WHERE LENGTH(%s)", table->sql_name, own->sql_name);
    match_add_where(&match.sql, table);
    buf_printf(&match.sql, " LIMIT %d", SAMPLE);
    return match_execute(db, &match,
                         &(struct db_statement){.on_row = take_row, sample, .zone = table->zone});
}

static bool check_part(struct db *db, const struct table *table, const struct call *relation,
                       const struct table *target, const struct parts *from, size_t part)
{
    const struct column *own = from->columns[part];
    const struct column *other = target->params.columns[relation->terms[part].place];
    if (!own || (own->kind == COLUMN_INSTANT && other->kind == COLUMN_DATETIME &&
                 target->config->kind == KIND_QUERY))
        return true;
    bool is_free_form = (own->kind == COLUMN_TEXT && !own->is_uuid) || own->kind == COLUMN_JSON ||
                        (own->kind == COLUMN_BINARY && other->kind == COLUMN_TEXT);
    bool leads_to_text =
        other->kind == COLUMN_TEXT && !other->is_uuid && own->kind != COLUMN_BINARY;
    bool is_alike = strcmp(family_of(own), family_of(other)) == 0;
    if ((is_alike && (!own->size || has_room_for(other, own->size))) || leads_to_text)
        return true;
    if (is_free_form && table->config->kind == KIND_QUERY)
        return true; /* it has no table to sample */
    struct sample sample = {target, .other = other};
    if (is_free_form && !take_sample(db, table, own, &sample))
        return finding_report(FAILED, "%s: %s", table->config->name, db_error(db));
    bool is_unknown = is_free_form && !sample.rows;
    return sample.ids ||
           finding_report(is_unknown ? WARNING : FAILED, MISMATCH "." MISMATCH_ADVICE,
                          table->config->name, relation->label,
                          is_unknown     ? "may never match"
                          : is_free_form ? "can never match the values that were sampled"
                                         : "can never match",
                          own->sql_name, family_of(own), other->sql_name, relation->name,
                          is_alike ? "of another length" : family_of(other));
}

bool check_relations(struct db *db, const struct entities *entities, const struct entity *entity)
{
    const struct calls *relations = &entity->config->relations;
    const struct table *table = entity->table;
    bool is_healthy = true;
    for (size_t i = 0; table && i < relations->count; i++) {
        const struct table *target = entities->items[relations->items[i].target].table;
        struct parts from = {0};
        if (!target ||
            !relation_bind(table, &relations->items[i], target, &from, &(struct error){0}))
            continue; /* check_table or check_lists has reported the cause */
        for (size_t part = 0; part < from.count; part++)
            is_healthy &= check_part(db, table, &relations->items[i], target, &from, part);
    }
    return is_healthy;
}
