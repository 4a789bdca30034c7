#include "cli/draft.h"

#include "cli/draft_where.h"
#include "cli/sensitive.h"
#include "db/describe.h"
#include "hmdp/cli/init_java.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define UNWRITABLE "`\"\r\n"

static bool read_indexes(struct db *db, struct draft_table *own)
{
    return indexes_read(db, own->config.table, &own->indexes) || db_fault(db) == DB_DENIED;
}

/* Tries each unique index as the key. If none works, reports the primary key's original error. */
static bool describe_by_index(struct db *db, struct draft_table *own, struct entity *entity)
{
    struct error first;
    failure(&first, "%s", db_error(db));
    if (!read_indexes(db, own))
        return false;
    for (size_t i = 0; i < own->indexes.count; i++) {
        const struct index *index = &own->indexes.items[i];
        if (!index->is_unique || index->columns.count > COLUMNS_MAX_PARTS)
            continue;
        texts_free(&own->config.key);
        for (size_t part = 0; part < index->columns.count; part++)
            texts_add(&own->config.key, span_of(index->columns.items[part]));
        if (describe_table(db, entity))
            return true;
        if (db_fault(db) != DB_OTHER)
            return false;
    }
    return db_fail(db, DB_OTHER, first.text);
}

/* The table is first described with names = column, under which no two fields can clash. */
static bool describe(struct db *db, struct draft_table *own)
{
    struct entity entity = {.config = &own->config, .source = &entity};
    own->config.names = NAMES_COLUMN;
    bool done = describe_table(db, &entity)
                    ? read_indexes(db, own)
                    : db_fault(db) == DB_OTHER && describe_by_index(db, own, &entity);
    own->table = entity.table;
    if (!done)
        return false;
    own->config.names = NAMES_CAMEL;
    struct table *camel =
        table_new(&own->config, span_of(own->table->description), &(struct error){0});
    if (camel) {
        table_free(own->table);
        own->table = camel;
    } else {
        own->config.names = NAMES_COLUMN;
    }
    return true;
}

static bool check_expressible(struct db *db, const struct table *table)
{
    bool is_expressible = !strpbrk(table->config->table, "\r\n");
    for (size_t i = 0; i < table->key.count; i++)
        is_expressible &= !strpbrk(table->key.columns[i]->name, UNWRITABLE);
    return is_expressible || db_fail(db, DB_OTHER, "this file cannot express its name or its key");
}

/* A key is always published, and is in every URL and list. */
static bool check_key(struct db *db, const struct table *table)
{
    for (size_t i = 0; i < table->key.count; i++)
        if (sensitive_is_secret(table->key.columns[i]))
            return db_fail(db, DB_OTHER,
                           "its key looks like a secret, and a key is always published");
    return true;
}

static void choose_what_to_omit(struct draft_table *own)
{
    const struct table *table = own->table;
    own->omissions = NEW(const char *, table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!table_is_in_key(table, column))
            own->omissions[i] = strpbrk(column->name, UNWRITABLE) ? "this file cannot express"
                                : column->is_invisible            ? "is INVISIBLE"
                                : column->dependency
                                    ? "is VIRTUAL, and does not depend on its row alone"
                                : sensitive_is_secret(column) ? "looks like a secret"
                                                              : NULL;
    }
}

bool draft_is_free_name(const struct draft *draft, const char *name)
{
    for (size_t i = 0; i < draft->section_count; i++)
        if (strcmp(draft->sections[i].name, name) == 0)
            return false;
    return config_check_name(span_of(name), &(struct error){0});
}

/*
 * tb_tea_type becomes tea-type. A name that cannot be a route, or is taken, becomes table_NUMBER.
 */
static void add_entity(struct draft *draft, struct draft_table *own, size_t number)
{
    const char *table = own->config.table;
    size_t prefix = !strncasecmp(table, "tb_", 3) ? 3 : !strncasecmp(table, "t_", 2) ? 2 : 0;
    char *name = span_copy(span_of(table + prefix));
    for (char *c = name; *c; c++)
        *c = *c == '_' ? '-' : (char)tolower((unsigned char)*c);
    struct draft_section *entity = &draft->sections[draft->section_count];
    *entity = (struct draft_section){.kind = KIND_ENTITY, own, own->table->key};
    if (draft_is_free_name(draft, name))
        snprintf(entity->name, sizeof entity->name, "%s", name);
    else
        snprintf(entity->name, sizeof entity->name, "table_%zu", number);
    own->entity = entity;
    draft->section_count++;
    free(name);
}

static void free_table(struct draft_table *own)
{
    for (size_t i = 0; i < own->relation_count; i++)
        free(own->relations[i].field);
    free(own->relations);
    free(own->omissions);
    buf_free(&own->where);
    foreign_keys_free(&own->foreign_keys);
    indexes_free(&own->indexes);
    table_free(own->table);
    texts_free(&own->config.key);
    free(own->config.table);
}

bool draft_add_table(struct draft *draft, struct db *db, const char *name, size_t number)
{
    assert(draft->section_count < CONFIG_MAX_SECTIONS);
    struct draft_table *own = &draft->tables[draft->table_count];
    *own = (struct draft_table){.config = {.is_draft = true, .table = value_table(span_of(name))}};
    name = own->config.table;
    own->config.dialect = init_java_dialect(draft->is_hmdp, name);
    if (!describe(db, own) || !check_expressible(db, own->table) || !check_key(db, own->table) ||
        !hazards_find_engine(db, name, &own->engine) ||
        !foreign_keys_read(db, own->table->sql_name, &own->foreign_keys) ||
        !draft_where_guess(db, own->table, &own->where)) {
        free_table(own);
        return false;
    }
    choose_what_to_omit(own);
    add_entity(draft, own, number);
    draft->table_count++;
    return true;
}

void draft_free(struct draft *draft)
{
    for (size_t i = 0; i < draft->table_count; i++)
        free_table(&draft->tables[i]);
    free(draft);
}

bool draft_is_same_table(const struct draft *draft, const char *a, const char *b)
{
    return (draft->ignores_case ? strcasecmp : strcmp)(a, b) == 0;
}
