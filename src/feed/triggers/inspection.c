#include "feed/triggers/inspection.h"

#include "db/match.h"
#include "feed/cascades.h"
#include "feed/triggers/lapses.h"
#include "feed/triggers/record.h"

#include <mysqld_error.h>
#include <stdio.h>
#include <xxhash.h>

struct looking {
    const struct entity *entity;
    struct inspection *inspection;
    struct trigger *trigger;
    struct buf definer; /* if it is another user */
};

static void add_to_hash(struct inspection *inspection, struct span part)
{
    inspection->hash = XXH3_64bits_withSeed(part.data, part.length, inspection->hash);
}

static void take_trigger(const struct span *cells, void *argument)
{
    struct looking *looking = argument;
    struct inspection *inspection = looking->inspection;
    struct trigger *trigger = looking->trigger;
    add_to_hash(inspection, cells[3]);
    inspection->newest = MAX(inspection->newest, schema_number(cells[3]));
    /* A user who may only write to the table sees just the trigger's name and table on MariaDB. */
    if (!cells[0].data || !cells[1].data) {
        trigger->state = TRIGGER_UNVERIFIED;
        inspection->is_by_note = true;
        return;
    }
    /* MySQL may keep a script's semicolon at the end of the statement. */
    struct span action = span_trim(cells[0]);
    span_take_end(&action, SPAN(";"));
    bool is_own = trigger < inspection->triggers.items + EVENT_COUNT;
    trigger->differs = !span_equals(action, buf_span(&trigger->action));
    trigger->state =
        is_own && !trigger_serves(action, looking->entity) ? TRIGGER_OUTDATED : TRIGGER_FINE;
    if (trigger == &inspection->triggers.items[EVENT_UPDATE])
        buf_add(&inspection->tags, action);
    if (trigger->state == TRIGGER_FINE && !span_equals(cells[1], cells[2]))
        buf_add(&looking->definer, cells[1]);
}

static bool check_definer(struct db *db, struct trigger *trigger, const char *definer)
{
    int64_t accounts = 0;
    if (db_number(db, "SELECT COUNT(*) FROM mysql.user WHERE CONCAT(user, '@', host) = BINARY ?",
                  definer, &accounts))
        trigger->state = accounts ? TRIGGER_FINE : TRIGGER_ORPHANED;
    else if (db_fault(db) == DB_DENIED)
        trigger->state = TRIGGER_UNVERIFIED;
    else
        return false;
    return true;
}

/* Both servers look for the trigger before they check privileges, so "denied" means "exists". */
static bool find_by_name(struct db *db, const char *name, bool *exists)
{
    char sql[128];
    snprintf(sql, sizeof sql, "SHOW CREATE TRIGGER `%s`", name);
    *exists = db_run(db, sql) || db_fault(db) == DB_DENIED;
    return *exists || db_error_code(db) == ER_TRG_DOES_NOT_EXIST;
}

bool inspection_has_triggers(struct db *db, const struct entity *entity, bool *has_any)
{
    *has_any = false;
    for (enum trigger_event event = EVENT_INSERT; event < EVENT_COUNT && !*has_any; event++) {
        char name[TRIGGER_NAME_SIZE];
        trigger_name(name, entity->config->name, trigger_suffix(event));
        if (!find_by_name(db, name, has_any))
            return false;
    }
    return true;
}

static bool look_at(struct db *db, const struct entity *entity, struct inspection *inspection,
                    struct trigger *trigger)
{
    /* The query names the table too, or MariaDB would open every table. */
    struct db_value names[] = {{DB_TEXT, .text = span_of(trigger->table)},
                               {DB_TEXT, .text = span_of(trigger->name)}};
    struct looking looking = {entity, inspection, .trigger = trigger};
    struct db_statement statement = {
        "SELECT action_statement, definer, CURRENT_USER(), FLOOR(100 * UNIX_TIMESTAMP(created)) "
        "FROM information_schema.triggers "
        "WHERE event_object_schema = DATABASE() AND event_object_table = ? AND trigger_name = ?",
        names, COUNT_OF(names), take_trigger, .argument = &looking};
    bool exists = false;
    bool done =
        db_execute(db, &statement) &&
        (!looking.definer.length || check_definer(db, trigger, buf_text(&looking.definer))) &&
        (trigger->state != TRIGGER_MISSING || find_by_name(db, trigger->name, &exists));
    if (exists)
        trigger->state = db_fault(db) == DB_DENIED ? TRIGGER_HIDDEN : TRIGGER_OUTDATED;
    inspection->is_by_note |= trigger->state == TRIGGER_HIDDEN;
    add_to_hash(inspection, trigger->state ? span_of(trigger->name) : SPAN(""));
    buf_free(&looking.definer);
    return done;
}

static bool find_subject(struct db *db, const struct entity *entity, struct inspection *inspection)
{
    struct subject *subject = &inspection->subject;
    if (!cascades_find(db, entity, subject, &inspection->hidden))
        return inspection->hidden.length;
    for (size_t i = 1; i < subject->count; i++) {
        if (strcmp(subject->tables[i].database, subject->tables[0].database) != 0) {
            column_quote(&inspection->foreign, subject->tables[i].database);
            buf_add(&inspection->foreign, SPAN("."));
            column_quote(&inspection->foreign, subject->tables[i].table);
            subject_free(subject);
        }
    }
    return true;
}

static bool find_procedure(struct db *db, struct inspection *inspection)
{
    int64_t created = 0;
    if (!db_is_mariadb(db) || !inspection_count_own(inspection))
        return true;
    bool done = db_number(db, "SELECT FLOOR(UNIX_TIMESTAMP(created))" LAPSES_FROM_PROCEDURE, NULL,
                          &created);
    inspection->lacks_procedure = !created;
    inspection->hash += (uint64_t)created;
    inspection->newest = MAX(inspection->newest, 100 * created);
    return done;
}

void inspection_add_creation_times(struct buf *sql, const struct triggers *triggers)
{
    buf_add(sql, SPAN("(SELECT FLOOR(SUM(UNIX_TIMESTAMP(create_time))) "
                      "FROM information_schema.tables "
                      "WHERE table_schema = DATABASE() AND table_name IN ("));
    for (size_t i = EVENT_COUNT - 1; i < triggers->count; i++) {
        match_add_text(sql, span_of(triggers->items[i].table));
        buf_add(sql, i + 1 < triggers->count ? SPAN(", ") : SPAN("))"));
    }
}

static void take_created(const struct span *cells, void *inspection)
{
    ((struct inspection *)inspection)->created = schema_number(cells[0]);
}

static bool read_creation_times(struct db *db, struct inspection *inspection)
{
    struct buf sql = {0};
    buf_add(&sql, SPAN("SELECT "));
    inspection_add_creation_times(&sql, &inspection->triggers);
    bool done = db_query(
        db, &(struct db_statement){buf_text(&sql), .on_row = take_created, .argument = inspection});
    buf_free(&sql);
    return done;
}

bool inspection_make(struct db *db, const struct entity *entity, struct inspection *inspection)
{
    *inspection = (struct inspection){0};
    if (!find_subject(db, entity, inspection))
        return false;
    trigger_list_wanted(entity, &inspection->subject, db_is_mariadb(db), &inspection->triggers);
    for (size_t i = 0; i < inspection->triggers.count; i++)
        if (!look_at(db, entity, inspection, &inspection->triggers.items[i]))
            return false;
    if (!hazards_find_engine(db, entity->config->table, &inspection->engine) ||
        !find_procedure(db, inspection) || !read_creation_times(db, inspection) ||
        !notes_read(db, entity->config->name, &inspection->note))
        return false;
    if (!inspection->tags.length)
        buf_add(&inspection->tags, buf_span(&inspection->note.tags));
    return true;
}

void inspection_free(struct inspection *inspection)
{
    subject_free(&inspection->subject);
    trigger_free_list(&inspection->triggers);
    buf_free(&inspection->hidden);
    buf_free(&inspection->foreign);
    buf_free(&inspection->tags);
    buf_free(&inspection->note.tags);
}

size_t inspection_count_own(const struct inspection *inspection)
{
    size_t count = 0;
    for (enum trigger_event event = EVENT_INSERT; event < EVENT_COUNT; event++)
        count += inspection->triggers.items[event].state != TRIGGER_MISSING;
    return count;
}

bool inspection_is_ttl_only(const struct inspection *inspection)
{
    return inspection->note.exists && inspection->note.triggers_for == NOTES_NO_TRIGGERS &&
           !inspection_count_own(inspection);
}

/*
 * A user with only column privileges sees no foreign key. It goes by the note, if that names no
 * parent and the table has not been altered since.
 */
static bool may_have_unseen_parent(const struct inspection *inspection)
{
    struct texts noted = {0};
    notes_list_parent_triggers(&inspection->note, &noted);
    bool has_any = noted.count;
    texts_free(&noted);
    return inspection->foreign.length ||
           (inspection->hidden.length &&
            (has_any || inspection->note.triggers_for != inspection->created));
}

enum bypass_reason inspection_judge(const struct inspection *inspection,
                                    const struct entity *entity)
{
    bool is_hidden = false;
    if (inspection_is_ttl_only(inspection))
        return BYPASS_NONE;
    if (may_have_unseen_parent(inspection))
        return BYPASS_PARENT;
    for (size_t i = 0; i < inspection->triggers.count; i++) {
        enum trigger_state state = inspection->triggers.items[i].state;
        if (state <= TRIGGER_OUTDATED)
            return i < EVENT_COUNT ? BYPASS_TRIGGERS : BYPASS_PARENT_TRIGGERS;
        is_hidden |= state == TRIGGER_HIDDEN;
    }
    if (!inspection->note.exists)
        return BYPASS_NO_HEAD;
    if (!record_covers(buf_span(&inspection->tags), entity->table))
        return BYPASS_TRIGGERS;
    if (*inspection->engine.name)
        return BYPASS_ENGINE;
    if (inspection->lacks_procedure)
        return BYPASS_NO_PROCEDURE;
    return is_hidden && inspection->note.triggers_for != inspection->created
               ? BYPASS_HIDDEN_TRIGGERS
               : BYPASS_NONE;
}

struct listing {
    const struct entities *entities;
    struct texts all;
    bool is_elsewhere[CONFIG_MAX_ENTITIES];
};

static bool is_on_table(struct span name, struct span ignores_case, const char *table)
{
    return span_equals(ignores_case, SPAN("0"))
               ? span_equals(name, span_of(table))
               : name.length == strlen(table) && !strncasecmp(name.data, table, name.length);
}

static void take_listed(const struct span *cells, void *argument)
{
    struct listing *listing = argument;
    const char *name = texts_add(&listing->all, cells[0]);
    const struct entity *entity = entities_find(listing->entities, trigger_owner(cells[0]));
    for (enum trigger_event event = EVENT_INSERT; entity && event < EVENT_COUNT; event++)
        if (strcmp(strrchr(name, '_') + 1, trigger_suffix(event)) == 0)
            listing->is_elsewhere[entity->index] |=
                !is_on_table(cells[1], cells[2], entity->config->table);
}

bool inspection_list_all(struct db *db, const struct entities *entities, struct texts *own,
                         struct texts *strays)
{
    struct listing listing = {.entities = entities};
    bool done = db_execute(
        db, &(struct db_statement){
                "SELECT trigger_name, event_object_table, @@lower_case_table_names "
                "FROM information_schema.triggers WHERE trigger_schema = DATABASE() "
                "AND trigger_name LIKE 'shopcache\\_%' "
                "AND (action_statement IS NULL OR action_statement LIKE '%" CHANGES_TABLE "%')",
                .on_row = take_listed, .argument = &listing});
    for (size_t i = 0; i < listing.all.count; i++) {
        struct span name = span_of(listing.all.items[i]);
        const struct entity *entity = entities_find(entities, trigger_owner(name));
        texts_add(entity && !entity_is_query(entity) && !listing.is_elsewhere[entity->index]
                      ? own
                      : strays,
                  name);
    }
    texts_free(&listing.all);
    return done;
}
