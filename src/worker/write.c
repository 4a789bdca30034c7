#include "worker/write.h"

#include "base/etag.h"
#include "db/describe.h"
#include "db/fit.h"
#include "entity/row.h"
#include "shm/counters.h"
#include "worker/children.h"

#include <stdio.h>
#include <xxhash.h>

#define UNAVAILABLE "the database is unavailable; nothing was changed"
#define READ_ONLY "the database is read-only, or is a replica; nothing was changed"

static enum write_result refuse(struct write *write, enum write_result result, const char *text)
{
    failure(&write->error, "%s", text);
    return result;
}

static enum write_result explain_failure(struct write *write, struct backends *backends)
{
    enum db_fault fault = db_fault(backends->db);
    if (fault == DB_BAD_VALUE || fault == DB_CONFLICT) {
        modify_explain(backends->db, write->entity->table, &write->error);
        return fault == DB_CONFLICT ? WRITE_CONFLICT : WRITE_INVALID;
    }
    if (fault == DB_READ_ONLY)
        return refuse(write, WRITE_UNAVAILABLE, READ_ONLY);
    if (fault == DB_BUSY)
        return refuse(write, WRITE_UNAVAILABLE, "the row is locked; nothing was changed");
    backends_mysql_failed(backends);
    return refuse(write, WRITE_UNAVAILABLE,
                  db_is_unreachable(fault)
                      ? UNAVAILABLE
                      : "the database refused the change, for a reason that is in the log; nothing "
                        "was changed");
}

/* Sets `write->id` from the key in the body. An omitted AUTO_INCREMENT column takes `number`. */
static bool read_id(struct write *write, const struct table *table, const struct body *body,
                    uint64_t number)
{
    struct span values[COLUMNS_MAX_PARTS];
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    for (size_t i = 0; i < table->key.count; i++) {
        const struct column *column = table->key.columns[i];
        const struct field *field = body_field(body, column);
        if (!field && !(write->kind == MODIFY_INSERT && column->is_numbered))
            return failure(&write->error, "%s is required: it names the row", column->field);
        values[i] = field ? buf_span(&field->value) : span_of(digits);
    }
    return id_from_values(write->id, table, values, &write->error) == ID_MADE;
}

/*
 * A patch may repeat the key, as it does when a client sends back what it has read. `write->id` is
 * the URL's at first, and is spelled as the row is once that has been found.
 */
static bool check_key_stays(struct write *write, const struct table *table, const struct body *body)
{
    struct buf bytes = {0};
    struct buf id = {0};
    struct span values[COLUMNS_MAX_PARTS];
    bool stays = true;
    bool has_values = id_to_values(table, buf_text(write->id), &bytes, values);
    for (size_t i = 0; has_values && stays && i < table->key.count; i++) {
        const struct field *field = body_field(body, table->key.columns[i]);
        if (!field)
            continue;
        values[i] = field->is_null ? (struct span){0} : buf_span(&field->value);
        stays =
            (id_from_values(&id, table, values, &write->error) == ID_MADE &&
             span_equals(buf_span(&id), buf_span(write->id))) ||
            failure(&write->error, "%s names the row, and cannot be changed", field->column->field);
    }
    buf_free(&bytes);
    buf_free(&id);
    return stays;
}

/* Does MySQL have to be asked for a part of the new row's key? */
static bool lacks_default_key(const struct write *write, const struct table *table,
                              const struct body *body)
{
    for (size_t i = 0; write->kind == MODIFY_INSERT && i < table->key.count; i++)
        if (table->key.columns[i]->has_default && !body_field(body, table->key.columns[i]))
            return true;
    return false;
}

static bool read_body(struct write *write, const struct table *table, struct body *body)
{
    static const enum body_kind kinds[] = {
        [MODIFY_UPDATE] = BODY_PUT, [MODIFY_PATCH] = BODY_PATCH, [MODIFY_INSERT] = BODY_POST};
    if (write->kind == MODIFY_DELETE)
        return true;
    if (!body_parse(body, table, write->body, kinds[write->kind], &write->error))
        return false;
    return write->kind == MODIFY_PATCH
               ? table->is_collated || check_key_stays(write, table, body)
               : lacks_default_key(write, table, body) || read_id(write, table, body, 0);
}

/*
 * Has `write->touched` remember the row. The SELECT is skipped if the caller
 * does not want the row, the key is a number, and nothing else reads the table: then the id alone
 * names the only entry. Returns false if MySQL fails.
 */
static bool look_at_row(struct write *write, struct backends *backends, struct look *look)
{
    const struct entities *entities = write->worker->entities;
    look->id = buf_text(write->id);
    look->is_found = true;
    return (!look->row && !look->served && table_is_numbered(look->table) &&
            !touched_has_others(entities, write->entity)) ||
           touched_look(&write->touched, backends, entities, write->entity, look, write->id);
}

/*
 * Evaluates the preconditions (RFC 9110, section 13). `hash` is NULL if there is no row, and for a
 * POST. Contrary to the RFC, If-Match also accepts a weak tag: nginx's gzip weakens our ETags,
 * although the row that a tag stands for is identical byte for byte.
 */
static enum write_result check_conditions(struct write *write, const uint64_t *hash)
{
    char text[ETAG_SIZE];
    struct span tag = etag_write(text, hash ? *hash : 0);
    if (write->entity->config->includes_by_default)
        tag.length = ETAG_ROW_LENGTH;
    if (write->if_match.length && !hash)
        return refuse(write, WRITE_OUTDATED, "If-Match was sent, but there is no such row");
    if (write->if_match.length && !etag_is_named(tag, write->if_match))
        return refuse(write, WRITE_OUTDATED,
                      span_has(write->if_match, SPAN("\""))
                          ? "the row does not have the ETag in If-Match; read it again"
                          : "If-Match needs the ETag with its quotes");
    if (hash && etag_is_named(tag, write->if_none_match))
        return refuse(write, WRITE_OUTDATED,
                      "If-None-Match names the row as it is; nothing was changed");
    return hash || write->kind == MODIFY_INSERT ? WRITE_DONE : WRITE_NO_ROW;
}

/*
 * Locks the row, checks the preconditions, and finds the body's fields that would not change.
 * Returns false if MySQL fails; otherwise `*result` says whether the write may go on.
 */
static bool lock_row(struct write *write, struct backends *backends, const struct table *table,
                     struct body *body, enum write_result *result)
{
    struct buf row = {0};
    struct buf served = {0};
    bool has_conditions = write->if_match.length || write->if_none_match.length;
    struct look look = {table, .is_before = true, .row = body->count ? &row : NULL,
                        .served = has_conditions ? &served : NULL};
    bool stays = write->kind != MODIFY_PATCH || check_key_stays(write, table, body);
    bool done = write->kind == MODIFY_INSERT || look_at_row(write, backends, &look);
    uint64_t hash = served.length ? row_hash(buf_span(&served)) : 0;
    *result = stays || check_key_stays(write, table, body)
                  ? check_conditions(write, look.is_found ? &hash : NULL)
                  : WRITE_INVALID;
    body_compare(body, table, buf_span(&row));
    /* The key names the row, so a write in another spelling does not respell it. */
    for (size_t i = 0; write->kind != MODIFY_INSERT && i < body->count; i++)
        body->fields[i].is_unchanged |= table_is_in_key(table, body->fields[i].column);
    buf_free(&row);
    buf_free(&served);
    return done;
}

/*
 * Completes a new row's key, and checks the values that change. Returns false if MySQL fails;
 * otherwise `*result` says whether the write may go on.
 */
static bool check_values(struct write *write, struct db *db, const struct table *table,
                         struct body *body, struct fit *fit, enum write_result *result)
{
    bool is_insert = write->kind == MODIFY_INSERT;
    if (is_insert && !fit_add_default_key(db, table, body))
        return false;
    bool valid =
        (!is_insert || read_id(write, table, body, 0)) && body_check_changes(body, &write->error);
    if (valid && !fit_check(db, table, body, fit, &write->error))
        return false;
    *result = valid && !fit->is_refused ? WRITE_DONE : WRITE_INVALID;
    return true;
}

static bool settle(struct write *write, struct backends *backends)
{
    return touched_settle(&write->touched, backends, write->worker->entities, write->entity,
                          buf_text(write->id));
}

/*
 * Begins a transaction, changes the row and records the change, but does not commit. Returns false
 * if MySQL fails; otherwise it sets `*result`.
 */
static bool change(struct write *write, struct backends *backends, const struct table *table,
                   struct body *body, enum write_result *result)
{
    struct db *db = backends->db;
    struct fit fit = {0};
    bool is_found = false;
    uint64_t number = 0;
    if (!db_begin(db) || !lock_row(write, backends, table, body, result) ||
        (*result == WRITE_DONE && !check_values(write, db, table, body, &fit, result)))
        return false;
    if (*result != WRITE_DONE)
        return *result != WRITE_OUTDATED || settle(write, backends);
    if (!modify_row(db, table, write->kind, buf_text(write->id), body, fit.zone, &is_found,
                    &number))
        return false;
    if (!is_found || (write->kind == MODIFY_INSERT && !read_id(write, table, body, number))) {
        *result = is_found ? WRITE_INVALID : WRITE_NO_ROW;
        return true;
    }
    struct look look = {.table = table, .is_found = true};
    if (write->kind == MODIFY_UPDATE || write->kind == MODIFY_PATCH)
        look.served =
            bridge_begin(&write->bridge, write->worker, write->entity, table, buf_text(write->id));
    if (write->kind != MODIFY_DELETE && !look_at_row(write, backends, &look))
        return false;
    if (!look.is_found && !table_is_numbered(table)) {
        *result = refuse(write, WRITE_INVALID,
                         "MySQL would store the row under another key, as a trigger or ON UPDATE "
                         "may; nothing was changed");
        return true;
    }
    return settle(write, backends) && touched_record(&write->touched, backends);
}

/*
 * Does everything before the COMMIT. On WRITE_DONE the transaction is left open; otherwise it is
 * rolled back. If the first attempt finds the table altered, it describes the table and retries
 * once.
 */
static enum write_result prepare(struct write *write, struct backends *backends, bool is_first)
{
    const struct table *table = write->entity->table;
    struct body body = {0};
    enum write_result result = WRITE_INVALID;
    bool tries_again = false;
    if (read_body(write, table, &body) && !change(write, backends, table, &body, &result)) {
        tries_again = is_first && db_fault(backends->db) == DB_ALTERED &&
                      describe_table(backends->db, write->entity);
        result = tries_again ? WRITE_UNAVAILABLE : explain_failure(write, backends);
    }
    if (result != WRITE_DONE)
        db_rollback(backends->db);
    body_free(&body);
    return tries_again ? prepare(write, backends, false) : result;
}

/* Another entity of the table may have entries although this worker has not described it yet. */
static void describe_others(const struct write *write, struct backends *backends)
{
    const struct entities *entities = write->worker->entities;
    for (struct entity *each = entities->items; each < entities->items + entities->source_count;
         each++)
        if (entity_shares_table(each, write->entity) && !backends_describe(backends, each))
            continue; /* an entity that cannot be described has no entries in use */
}

/*
 * Runs on a loader thread. The order is commit, invalidate, acknowledge (in finish_write).
 *
 * Invalidating before the commit would allow a stale set:
 *
 *   1. The write invalidates the id.
 *   2. A reader misses, takes the lock, selects the old row and stores it.
 *   3. The write commits, and the old row stays cached.
 *
 * After the commit, the invalidation deletes both the entry and the lock. A load that selected the
 * old row has then either had its entry removed, or is refused when it tries to store.
 *
 * Acknowledging last gives read-your-writes: by then the id's generation has moved, so the client's
 * next read on this node uses no older local copy or flight.
 */
static void run_write(struct job *job, struct backends *backends)
{
    struct write *write = CONTAINER_OF(job, struct write, job);
    if (backends_mysql_is_down(backends))
        write->result = refuse(write, WRITE_UNAVAILABLE, UNAVAILABLE);
    else if (backends->health->server_bypass || backends->health->replica)
        write->result = refuse(write, WRITE_UNAVAILABLE, READ_ONLY);
    else if (backends->health->feed_bypass == BYPASS_NEW_FORMAT)
        write->result =
            refuse(write, WRITE_UNAVAILABLE,
                   "the change table is from a later version of shopcache; nothing was changed");
    else {
        describe_others(write, backends);
        write->result = prepare(write, backends, true);
    }
    /*
     * After a failed precondition, invalidate too. The client's ETag may come from an entry that is
     * stale, or that another program encoded differently, and rereading would give it the same
     * ETag.
     */
    if (write->result == WRITE_OUTDATED && !touched_invalidate(&write->touched, backends))
        return;
    if (write->result != WRITE_DONE)
        return;
    if (db_commit(backends->db)) {
        counter_add(COUNT_WRITES, 1);
    } else {
        backends_mysql_failed(backends);
        write->result = refuse(write, WRITE_UNAVAILABLE,
                               "the database did not confirm the change; it may have been made");
    }
    /* Invalidate even if the COMMIT's outcome is unknown. If Redis fails, the feed does it. */
    if (!touched_invalidate(&write->touched, backends))
        counter_add(COUNT_INVALIDATIONS_DEFERRED, 1);
    if (write->result == WRITE_DONE &&
        touched_is_hot(&write->touched, write->entity, buf_text(write->id)))
        bridge_keep(&write->bridge, write->worker, write->entity, buf_text(write->id));
    if (write->kind != MODIFY_INSERT)
        children_await(backends, write->worker->entities, write->entity->table,
                       write->kind == MODIFY_DELETE);
}

static void finish_write(struct job *job)
{
    struct write *write = CONTAINER_OF(job, struct write, job);
    if (job->outcome != JOB_DONE)
        write->result =
            refuse(write, WRITE_UNAVAILABLE,
                   job->outcome == JOB_TURNED_AWAY
                       ? "the table is locked; nothing was changed"
                       : "too many writes are waiting for the database; nothing was changed");
    touched_free(&write->touched);
    buf_free(&write->bridge.row);
    write->done(write);
}

/* Returns a nonzero hash of the row's id, or 0 if the id is unknown until the body is checked. */
static uint64_t hash_row_id(struct write *write)
{
    const struct table *table = write->entity->table;
    if (write->kind == MODIFY_UPDATE || write->kind == MODIFY_INSERT) {
        struct span values[COLUMNS_MAX_PARTS];
        row_find_values(write->body, &table->key, values);
        if (id_from_json(write->id, table, &table->key, values, &write->error) != ID_MADE)
            return 0;
    }
    return XXH3_64bits(write->id->data, write->id->length) | 1;
}

void write_start(struct worker *worker, struct write *write)
{
    write->worker = worker;
    if (write->kind != MODIFY_DELETE && !body_check_syntax(write->body, &write->error)) {
        write->result = WRITE_INVALID;
        write->done(write);
        return;
    }
    write->job = (struct job){WORK_OTHER, run_write, finish_write, .entity = write->entity,
                              .row = hash_row_id(write)};
    admission_submit(worker->admission, &write->job);
}
