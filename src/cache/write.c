#include "cache/write.h"

#include "base/counters.h"
#include "cache/feed.h"

#include "db/changes.h"
#include "db/modify.h"

#define UNAVAILABLE "the database is unavailable; nothing was changed"

static enum write_result refuse(struct write *write, enum write_result result, const char *text)
{
    failure(&write->error, "%s", text);
    return result;
}

static enum write_result explain_failure(struct write *write, struct stores *stores)
{
    enum db_fault fault = db_fault(stores->db);
    if (fault == DB_BAD_VALUE || fault == DB_CONFLICT) {
        modify_explain(stores->db, write->entity->table, &write->error);
        return fault == DB_CONFLICT ? WRITE_CONFLICT : WRITE_INVALID;
    }
    if (fault == DB_BUSY)
        return refuse(write, WRITE_UNAVAILABLE, "the row is locked; nothing was changed");
    if (changes_are_out_of_reach(stores->db))
        return refuse(
            write, WRITE_UNAVAILABLE,
            "writes need the change table, and the right to use it: run \"shopcache migrate\"");
    stores_mysql_failed(stores);
    return refuse(write, WRITE_UNAVAILABLE,
                  fault == DB_AWAY || fault == DB_CROWDED
                      ? UNAVAILABLE
                      : "the database refused the change, for a reason that is in the log; nothing "
                        "was changed");
}

static bool read_body(struct write *write, const struct table *table, struct body *body)
{
    if (write->kind == WRITE_DELETE)
        return true;
    if (!body_parse(body, table, write->body, &write->error))
        return false;
    write->id = body->id;
    if (body->has_id || (write->kind == WRITE_INSERT && table->key->is_numbered))
        return true;
    return failure(&write->error, "%s is required: it names the row", table->key->field);
}

static bool change_row(struct write *write, struct db *db, const struct table *table,
                       const struct body *body, bool *found)
{
    *found = true;
    if (write->kind == WRITE_INSERT)
        return modify_insert(db, table, body, &write->id);
    if (write->kind == WRITE_UPDATE)
        return modify_update(db, table, body, found);
    return modify_delete(db, table, write->id, found);
}

/* On WRITE_DONE the transaction is still open. */
static enum write_result prepare(struct write *write, struct stores *stores)
{
    const struct table *table = write->entity->table;
    struct body body = {0};
    enum write_result result = WRITE_INVALID;
    bool found = false;
    if (read_body(write, table, &body)) {
        if ((!stores->health->lacks_feed || changes_try_rights(stores->db)) &&
            db_begin(stores->db) && change_row(write, stores->db, table, &body, &found) &&
            (!found || changes_record(stores->db, write->entity, write->id)))
            result = found ? WRITE_DONE : WRITE_NO_ROW;
        else
            result = explain_failure(write, stores);
    }
    if (result != WRITE_DONE)
        db_rollback(stores->db);
    body_free(&body);
    return result;
}

static void run_write(struct job *job, struct stores *stores)
{
    struct write *write = CONTAINER_OF(job, struct write, job);
    if (stores_must_spare(stores, FAULT_MYSQL))
        write->result = refuse(write, WRITE_UNAVAILABLE, UNAVAILABLE);
    else if (!stores_describe(stores, write->entity))
        write->result = explain_failure(write, stores);
    else
        write->result = prepare(write, stores);
    if (write->result != WRITE_DONE)
        return;
    if (db_commit(stores->db)) {
        counter_add(COUNT_WRITES, 1);
    } else {
        stores_mysql_failed(stores);
        write->result = refuse(write, WRITE_UNAVAILABLE,
                               "the database did not confirm the change; it may have been made");
    }
    /* Also when the COMMIT's fate is unknown. If this fails, the change feed makes up for it. */
    if (!feed_purge(stores, write->entity, &write->id, 1, &write->is_hot))
        counter_add(COUNT_REVOCATIONS_DEFERRED, 1);
}

static void finish_write(struct job *job)
{
    struct write *write = CONTAINER_OF(job, struct write, job);
    if (!job->has_run)
        write->result = refuse(write, WRITE_UNAVAILABLE,
                               "too many writes are waiting for the database; nothing was changed");
    if (write->is_hot)
        rebuilder_request(write->cache->rebuilder, write->entity, write->id, REBUILD_WRITTEN);
    write->done(write);
}

void write_start(struct cache *cache, struct write *write)
{
    write->cache = cache;
    write->is_hot = false;
    write->job = (struct job){LANE_WRITE, run_write, .done = finish_write};
    if (write->kind != WRITE_DELETE && !body_check_syntax(write->body, &write->error)) {
        write->result = WRITE_INVALID;
        write->done(write);
    } else if (!loaders_submit(cache->loaders, &write->job)) {
        finish_write(&write->job);
    }
}
