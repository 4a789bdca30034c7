/*
 * A compound response is built from the cache entries of its parts, one level at a time: first the
 * ids that were asked for, then the rows that those relate to, and so on. Each part is an ordinary
 * query_by_id, so the parts of one level share a trip to Redis and a SELECT. Redis holds nothing
 * composed.
 *
 * A level is read a slice at a time, and the response is written in turns (worker/turns.h). So one
 * request cannot fill a queue or hold the loop, and one that is over a limit stops near that limit.
 */
#include "http/compound.h"

#include "base/clock.h"
#include "base/etag.h"
#include "entity/relation.h"
#include "entity/row.h"
#include "http/auth.h"
#include "http/compose.h"
#include "http/described.h"
#include "http/reply.h"
#include "http/rows.h"
#include "http/url.h"
#include "worker/responses.h"

/* Near COMPOUND_MAX_ROWS, a slice may still have this many parts: its lists may well be short. */
#define LEAST_SLICE 10

/* What the read of a part costs the loop, as the number of bytes that would take as long to copy.
 */
#define PART_WORK 256

/* No slice starts after this many times mysql.timeout. */
#define PATIENCE 3

struct compound {
    struct request *request;
    bool reports_more;
    bool takes_defaults; /* the request has no `include` */
    /*
     * The page that the root asks for. It is cut from the first `limit` rows, which the pages among
     * those share, unless `is_exact`: the root's id then names that very page.
     */
    size_t current, size;
    bool is_exact;
    struct paging paging;

    struct texts ids;
    size_t rows;
    struct composition whole;
    size_t depth;   /* of the level that is being read */
    size_t pending; /* how many of that level's parts have been started, and have no result yet */
    size_t pending_rows; /* the most that those may bring */
    size_t work;         /* in this turn, in bytes */
    bool is_starting;    /* it is starting a slice, and goes on by itself */

    struct read_result result; /* combines the parts: any failure, the worst source */
    enum status refusal;       /* 0 unless a limit has been exceeded */
    struct error error;
    struct include include;
};

static void advance(struct compound *compound);

/* Returns the root's id with these of `given` that are set, or NULL after a refusal. */
static const char *amend_id(struct compound *compound, const char *id,
                            const struct arguments *given)
{
    const struct table *table = compound->include.branches->table;
    struct arguments arguments = {0};
    struct buf amended = {0};
    bool valid = !id || arguments_read(&arguments, table, span_of(id), true, &compound->error);
    for (size_t i = 0; valid && i < table->params.count; i++) {
        if (given->values[i].data && arguments.values[i].data)
            valid = failure(&compound->error, "the parameter %s is given twice",
                            table->params.columns[i]->name);
        else if (given->values[i].data)
            arguments.values[i] = given->values[i];
    }
    arguments.sort = given->sort ? given->sort : arguments.sort;
    arguments.current = compound->is_exact ? compound->current : arguments.current;
    arguments.size = compound->is_exact ? compound->size : arguments.size;
    valid = valid && arguments_to_id(&amended, table, &arguments, &compound->error) == ID_MADE;
    id = valid ? texts_add(&compound->ids, buf_span(&amended)) : NULL;
    compound->refusal = valid ? compound->refusal : STATUS_BAD_REQUEST;
    arguments_free(&arguments);
    buf_free(&amended);
    return id;
}

/* Makes `advance` read the root again, by the id of its exact page. */
static void reread_page(struct compound *compound, struct part *root)
{
    compound->is_exact = true;
    compound->whole.levels->started = 0;
    root->id = amend_id(compound, root->id, &(struct arguments){0});
}

static bool is_cut(const struct compound *compound)
{
    return !compound->depth && !compound->whole.is_batch && !compound->is_exact &&
           config_has_pages(compound->request->entity->config);
}

/* Cuts the root's page from its first rows. Returns false if the page reaches past them. */
static bool cut_page(const struct compound *compound, struct rows *rows)
{
    size_t skipped = (compound->current - 1) * compound->size;
    if (rows->has_more && skipped + compound->size > rows->count)
        return false;
    for (; skipped && rows->count; skipped--)
        row_take(rows);
    if (rows->count <= compound->size)
        return true;
    struct rows rest = *rows;
    for (rows->count = 0; rows->count < compound->size; rows->count++)
        row_take(&rest);
    rows->text.length -= rest.text.length + strlen(",");
    rows->has_more = true;
    return true;
}

/* Accounts for memory about to be used. If there is none, sets a refusal and fails. */
static bool reserve_memory(struct compound *compound, size_t bytes)
{
    struct request *request = compound->request;
    compound->work += bytes;
    if (turns_hold(&request->worker->turns, &request->turn, request->turn.held + bytes))
        return true;
    compound->refusal = STATUS_UNAVAILABLE;
    return failure(&compound->error, "too many large responses are waiting for their parts");
}

static void keep_rows(struct compound *compound, struct part *part, struct rows rows)
{
    compound->rows += rows.count;
    if (compound->rows > COMPOUND_MAX_ROWS) {
        compound->refusal = STATUS_BAD_REQUEST;
        failure(&compound->error,
                "the response has too many rows: it can have %d at most; ask for fewer, or include "
                "less",
                COMPOUND_MAX_ROWS);
    } else if (compound->whole.text.length + rows.text.length > COMPOUND_MAX_BYTES) {
        compound->refusal = STATUS_BAD_REQUEST;
        failure(&compound->error,
                "the response is larger than %d MiB; ask for fewer rows, or include less",
                COMPOUND_MAX_BYTES >> 20);
    } else if (reserve_memory(compound, rows.text.length)) {
        part->at = compound->whole.text.length;
        part->length = rows.text.length;
        part->count = rows.count;
        part->has_more = rows.has_more;
        part->total = rows.total;
        compound->paging.has_more |= rows.has_more && compound->reports_more && !compound->depth;
        buf_add(&compound->whole.text, rows.text);
    }
}

static void take_turn(struct turn *turn)
{
    advance(CONTAINER_OF(turn, struct request, turn)->compound);
}

static void await_turn(struct compound *compound)
{
    turns_wait(&compound->request->worker->turns, &compound->request->turn, take_turn, true);
}

static size_t most_rows(const struct part *part)
{
    const struct entity_config *config = part->branch->entity->config;
    return config_has_pages(config) ? (size_t)config->limit : 1;
}

static void on_part_read(struct reader *reader, const struct read_result *result)
{
    struct part *part = CONTAINER_OF(reader, struct part, reader);
    struct compound *compound = part->compound;
    const struct entity *entity = part->branch->entity;
    struct rows rows = entity_is_query(entity)
                           ? row_read_list(result->row.data ? result->row : SPAN(""))
                           : (struct rows){result->row, .count = result->row.length > 0};
    if (is_cut(compound) &&
        (result->kind == READ_TOO_LARGE
             ? compound->size < (size_t)entity->config->limit || compound->current > 1
             : !cut_page(compound, &rows))) {
        reread_page(compound, part);
    } else if (result->kind > READ_NO_ROW) {
        compound->result.kind = result->kind;
        compound->request->entity = part->branch->entity;
    } else if (!compound->refusal) {
        compound->result.source = MAX(compound->result.source, result->source);
        compound->result.may_be_stale |= result->may_be_stale;
        responses_note_part(compound->request, entity, result);
        keep_rows(compound, part, rows);
    }
    compound->pending_rows -= most_rows(part);
    /*
     * Continue on a later turn of the loop, because a reader's callback must not call query_by_id:
     * the flight is still delivering to its other readers.
     */
    if (!--compound->pending && !compound->is_starting)
        await_turn(compound);
}

/* A query with no SQL needs neither backend. */
static void read_part(struct compound *compound, struct part *part)
{
    if (config_is_empty_query(part->branch->entity->config)) {
        keep_rows(compound, part, (struct rows){SPAN("{}"), .count = 1});
        return;
    }
    part->reader = (struct reader){.done = on_part_read};
    compound->pending++;
    compound->pending_rows += most_rows(part);
    compound->work += PART_WORK;
    query_by_id(compound->request->worker, part->branch->entity, part->id, &part->reader);
}

static bool has_failed(const struct compound *compound)
{
    return compound->refusal || compound->result.kind != READ_ROW;
}

static bool fits_slice(const struct compound *compound, const struct part *part)
{
    return !compound->pending ||
           (compound->pending < query_room(compound->request->worker, part->branch->entity) &&
            (compound->pending < LEAST_SLICE ||
             compound->rows + compound->pending_rows + most_rows(part) <= COMPOUND_MAX_ROWS));
}

/* Starts the reads of the level's next parts. Those with a local copy end at once. */
static void read_slice(struct compound *compound, struct level *level)
{
    compound->is_starting = true;
    while (level->started < level->count && !has_failed(compound) && compound->work < TURN_BYTES &&
           fits_slice(compound, &level->parts[level->started])) {
        struct part *part = &level->parts[level->started++];
        if (part->id)
            read_part(compound, part);
    }
    compound->is_starting = false;
}

/* Returns the id that the branch's relation leads to from `row`, or NULL. `id` is scratch space. */
static const char *relate(struct compound *compound, const struct part *parent,
                          const struct branch *branch, struct span row, struct buf *id)
{
    struct arguments own = {0};
    struct error error;
    enum id_result result = relation_passes_parameters(branch->relation) &&
                                    !arguments_of_id(&own, parent->branch->table, parent->id)
                                ? ID_INVALID
                                : relation_follow(id, branch->relation, branch->table,
                                                  &branch->from, row, &own, &error);
    arguments_free(&own);
    if (result == ID_TOO_LONG) {
        compound->refusal = STATUS_BAD_REQUEST;
        failure(&compound->error, "include: for the relation %s of a row, %s",
                branch->relation->label, error.text);
    }
    return result == ID_MADE && reserve_memory(compound, id->length)
               ? texts_add(&compound->ids, buf_span(id))
               : NULL;
}

/* Builds the next level from this level's rows. False if there is none, or a limit is exceeded. */
static bool descend(struct compound *compound)
{
    const struct level *level = &compound->whole.levels[compound->depth];
    size_t count = 0;
    for (const struct part *part = level->parts; part < level->parts + level->count; part++)
        for (const struct branch *child = part->branch->first_child; child; child = child->next)
            count += part->count;
    if (!count)
        return false;
    if (count > COMPOUND_MAX_ROWS) {
        compound->refusal = STATUS_BAD_REQUEST;
        failure(&compound->error, "include leads to too many rows: a response can have %d at most",
                COMPOUND_MAX_ROWS);
        return false;
    }
    if (!reserve_memory(compound, count * sizeof(struct part)))
        return false;
    struct level *next = &compound->whole.levels[++compound->depth];
    struct buf id = {0};
    next->parts = NEW(struct part, count);
    for (const struct part *part = level->parts; part < level->parts + level->count; part++) {
        for (struct rows rows = compose_rows(&compound->whole, part);
             rows.count && part->branch->first_child;) {
            struct span row = row_take(&rows);
            for (const struct branch *child = part->branch->first_child; child; child = child->next)
                next->parts[next->count++] = (struct part){
                    .compound = compound, child, .id = relate(compound, part, child, row, &id)};
        }
    }
    buf_free(&id);
    return true;
}

static void compound_free(struct compound *compound)
{
    for (size_t depth = 0; depth <= compound->depth; depth++)
        free(compound->whole.levels[depth].parts);
    texts_free(&compound->ids);
    buf_free(&compound->whole.text);
    buf_free(&compound->whole.body);
    free(compound);
}

static void describe_root(struct compound *compound, const struct part *root)
{
    const struct entity_config *config = root->branch->entity->config;
    if (compound->whole.is_batch)
        return;
    compound->paging.has_total = config->total;
    compound->paging.total = root->total;
    if (config->writable && compound->takes_defaults && config->includes_by_default)
        compound->result.hash = etag_join(row_hash(compose_rows(&compound->whole, root).text),
                                          row_hash(compound->result.row));
}

static void finish(struct compound *compound)
{
    struct request *request = compound->request;
    if (!has_failed(compound)) {
        compound->result.row = reply_adopt(request, &compound->whole.body);
        if (span_equals(compound->result.row, SPAN("null")))
            compound->result.kind = READ_NO_ROW;
        describe_root(compound, &compound->whole.levels->parts[0]);
    }
    if (compound->refusal)
        reply_failure(request, compound->refusal, SPAN(""), compound->error.text);
    else
        rows_reply(request, &compound->result, compound->paging);
    compound_free(compound);
}

static bool is_overdue(const struct compound *compound)
{
    const struct request *request = compound->request;
    return (clock_micros() - request->arrived) / 1000 >
           PATIENCE * request->worker->config->mysql.timeout;
}

/* Takes a turn: goes on until a read has to wait, the turn is used up, or the response is sent. */
static void advance(struct compound *compound)
{
    const struct level *root = compound->whole.levels;
    for (compound->work = 0; !has_failed(compound) && root->written < root->count;) {
        struct level *level = &compound->whole.levels[compound->depth];
        if (compound->work >= TURN_BYTES) {
            await_turn(compound);
            return;
        }
        if (level->started == level->count) {
            if (compound->whole.body.length || (!descend(compound) && !has_failed(compound)))
                reserve_memory(compound, compose_step(&compound->whole));
        } else if (level->started && is_overdue(compound)) {
            compound->refusal = STATUS_UNAVAILABLE;
            failure(&compound->error,
                    "the parts of the response take too long to read; ask for fewer rows, or "
                    "include less");
        } else {
            read_slice(compound, level);
        }
        if (compound->pending)
            return;
    }
    finish(compound);
}

/* The include tree is most of the struct, so it is not zeroed. Only its used branches are set. */
static struct compound *compound_new(struct request *request)
{
    struct compound *compound = must_have(malloc(sizeof *compound));
    memset(compound, 0, offsetof(struct compound, error));
    compound->request = request;
    request->compound = compound;
    return compound;
}

/*
 * Starts to read the root level, which has a part for each of `ids`, or one for `given` alone if
 * there are none.
 */
static void start(struct compound *compound, const char *const *ids, size_t count,
                  const struct arguments *given, bool amends)
{
    const struct entity *entity = compound->request->entity;
    struct level *level = &compound->whole.levels[0];
    compound->current = MAX(given->current, 1);
    compound->size = given->size ? given->size : (size_t)entity->config->limit;
    /* If the result cannot be cached, loading all of its first rows would be a waste. */
    compound->is_exact =
        is_cut(compound) && (entity->config->is_search ||
                             compound->request->worker->health->sync_states[entity->index].bypass ==
                                 BYPASS_LIST_TRIGGERS);
    level->parts = NEW(struct part, count);
    for (; level->count < MAX(count, 1); level->count++) {
        const char *id = count ? ids[level->count] : NULL;
        level->parts[level->count] = (struct part){
            .compound = compound,
            compound->include.branches,
            .id = !id || amends || compound->is_exact ? amend_id(compound, id, given)
                                                      : texts_add(&compound->ids, span_of(id))};
    }
    advance(compound);
}

static bool check_page(const struct compound *compound, const struct parameters *parameters,
                       struct error *error)
{
    const struct entity_config *config = compound->request->entity->config;
    const struct arguments *arguments = &parameters->arguments;
    if (compound->whole.is_batch && !parameters->ids.count)
        return failure(error, "the id is missing: ask for /%s/{id}, or for /%s?id=...&id=...",
                       config->name, config->name);
    if (compound->whole.is_batch && (arguments->current || arguments->size))
        return failure(error, "current and size are for one list, not for a batch");
    return arguments_check_page(config, arguments, error);
}

static bool read_parameters(struct compound *compound, struct parameters *parameters, bool has_id)
{
    const struct request *request = compound->request;
    const struct table *table = request->entity->table;
    if (!url_read_query(parameters, table, request->query, !has_id && table->id.count,
                        &compound->error))
        return false;
    compound->whole.is_batch =
        !has_id && (table->config->kind != KIND_QUERY || parameters->ids.count);
    compound->takes_defaults = !parameters->has_include;
    return check_page(compound, parameters, &compound->error);
}

/*
 * Parses and authorizes the request. After false, the request has been refused or will be routed
 * again, and the caller must not use it.
 */
static bool admit(struct compound *compound, struct parameters *parameters, bool has_id)
{
    struct request *request = compound->request;
    struct include *include = &compound->include;
    if (!read_parameters(compound, parameters, has_id) ||
        !include_parse(include, request->worker->entities, request->entity,
                       (struct span){parameters->include.data, parameters->include.length},
                       &compound->error)) {
        reply_failure(request, STATUS_BAD_REQUEST, SPAN(""), compound->error.text);
        return false;
    }
    for (size_t i = 1; i < include->count; i++)
        if (!auth_admits_reader(request, include->branches[i].entity) ||
            !described_or_later(request, include->branches[i].entity))
            return false;
    if (include_bind(include, &compound->error))
        return true;
    reply_refusal(request, STATUS_UNAVAILABLE, "%s; run \"shopcache check\"", compound->error.text);
    return false;
}

void compound_respond(struct request *request, bool has_id)
{
    struct parameters parameters = {0};
    struct compound *compound = compound_new(request);
    compound->reports_more = true;
    if (admit(compound, &parameters, has_id)) {
        const char *id = has_id ? buf_text(&request->id) : NULL;
        start(compound, has_id ? &id : parameters.ids.items, has_id ? 1 : parameters.ids.count,
              &parameters.arguments, parameters.given || parameters.arguments.sort);
    } else {
        compound_free(compound);
    }
    url_free(&parameters);
}

void compound_respond_rows(struct request *request, const struct arguments *arguments)
{
    struct compound *compound = compound_new(request);
    compound->include.branches[0] =
        (struct branch){request->entity, .table = request->entity->table};
    start(compound, NULL, 0, arguments, true);
}
