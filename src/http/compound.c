/*
 * A compound response is built from the cache entries of its parts, one level at a time: first the
 * ids that were asked for, then the rows that those relate to, and so on. Each part is an ordinary
 * query_by_id, so the parts of one level share a trip to Redis and a SELECT. Redis holds nothing
 * composed.
 *
 * A level keeps its parts in the order in which the response needs them. So write_part takes them
 * in sequence, and parts need no pointers to each other.
 */
#include "http/compound.h"

#include "base/json.h"
#include "entity/row.h"
#include "http/auth.h"
#include "http/described.h"
#include "http/include.h"
#include "http/reply.h"
#include "http/rows.h"
#include "http/url.h"
#include "worker/responses.h"

/* The most memory that one worker's unfinished compound responses may hold in total. */
#define ALL_COMPOUNDS_BYTES (128 << 20)

struct part {
    struct reader reader;
    struct compound *compound;
    const struct branch *branch;
    const char *id; /* NULL if the parent's row has none, as with a NULL */
    size_t at;      /* the offset of its rows in `compound->text` */
    size_t length;
    size_t count;
    bool has_more; /* it is a list with rows past its limit */
};

struct level {
    struct part *parts;
    size_t count;
    size_t written;
};

struct compound {
    struct request *request;
    bool is_batch;
    bool reports_more;
    size_t offset; /* `offset` and `size` select the page of a list at the root */
    size_t size;
    bool is_direct; /* the root's page is read from MySQL, not from the cached list */
    bool rereads_root;
    bool has_more;

    struct texts ids;
    struct buf text;
    size_t rows;
    size_t held; /* its share of the worker's compound_bytes */
    struct level levels[INCLUDE_MAX_DEPTH + 1];
    size_t depth;   /* of the level that is being read */
    size_t pending; /* how many of that level's parts have no result yet */

    struct read_result result; /* combines the parts: any failure, the worst source */
    enum status refusal;       /* 0 unless a limit has been exceeded */
    struct error error;
    struct include include;
};

static void advance(struct compound *compound);

static struct rows rows_of(const struct compound *compound, const struct part *part)
{
    return (struct rows){
        {buf_span(&compound->text).data + part->at, part->length}, part->count, false};
}

/* Makes `advance` read the root again, selecting only the requested page from MySQL. */
static void go_direct(struct compound *compound)
{
    compound->is_direct = true;
    compound->rereads_root = true;
}

/*
 * Picks the rows of a read's result that the part shows. If the requested page reaches past the
 * cached rows, it switches to a direct read and returns no rows.
 */
static struct rows choose_rows(struct compound *compound, const struct part *part,
                               struct span value)
{
    const struct entity_config *config = part->branch->entity->config;
    if (config->kind == KIND_ENTITY)
        return (struct rows){value, value.length > 0, false};
    if (config->kind == KIND_LOOKUP || part->branch->depth || compound->is_batch)
        return row_read_list(value, (size_t)config->limit);

    struct rows rows =
        row_read_list(value, compound->is_direct ? compound->size : (size_t)config->limit);
    size_t skipped = compound->is_direct ? 0 : compound->offset;
    if (rows.has_more && skipped + compound->size > rows.count) {
        go_direct(compound);
        return (struct rows){.text = SPAN("")};
    }
    for (; skipped && rows.count; skipped--)
        row_take(&rows);
    compound->has_more = rows.has_more || rows.count > compound->size;
    if (rows.count <= compound->size)
        return rows;
    struct rows rest = rows;
    for (rows.count = 0; rows.count < compound->size; rows.count++)
        row_take(&rest);
    rows.text.length -= rest.text.length + strlen(",");
    return rows;
}

/* Accounts for memory about to be used. Past ALL_COMPOUNDS_BYTES, sets a refusal and fails. */
static bool reserve_memory(struct compound *compound, size_t bytes)
{
    struct worker *worker = compound->request->worker;
    if (worker->compound_bytes + bytes > ALL_COMPOUNDS_BYTES) {
        compound->refusal = STATUS_UNAVAILABLE;
        return failure(&compound->error, "too many large responses are waiting for their parts");
    }
    worker->compound_bytes += bytes;
    compound->held += bytes;
    return true;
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
    } else if (compound->text.length + rows.text.length > COMPOUND_MAX_BYTES) {
        compound->refusal = STATUS_BAD_REQUEST;
        failure(&compound->error,
                "the response is larger than %d MiB; ask for fewer rows, or include less",
                COMPOUND_MAX_BYTES >> 20);
    } else if (reserve_memory(compound, rows.text.length)) {
        part->at = compound->text.length;
        part->length = rows.text.length;
        part->count = rows.count;
        part->has_more = rows.has_more && part->branch->entity->config->kind == KIND_LIST;
        compound->has_more |= part->has_more && compound->is_batch && !part->branch->depth;
        buf_add(&compound->text, rows.text);
    }
}

static void on_level_read(UNUSED evutil_socket_t none, UNUSED short what, void *compound)
{
    advance(compound);
}

static void on_part_read(struct reader *reader, const struct read_result *result)
{
    struct part *part = CONTAINER_OF(reader, struct part, reader);
    struct compound *compound = part->compound;
    if (result->kind == READ_TOO_LARGE && !compound->depth && !compound->is_batch &&
        !compound->is_direct && compound->size < (size_t)part->branch->entity->config->limit) {
        go_direct(compound);
    } else if (result->kind > READ_NO_ROW) {
        compound->result.kind = result->kind;
        compound->request->entity = part->branch->entity;
    } else if (!compound->refusal) {
        compound->result.source = MAX(compound->result.source, result->source);
        compound->result.may_be_stale |= result->may_be_stale;
        responses_note_part(compound->request, part->branch->entity, part->id, result);
        keep_rows(compound, part, choose_rows(compound, part, result->row));
    }
    /*
     * Continue on a later turn of the loop, because a reader's callback must not call query_by_id:
     * the flight is still delivering to its other readers.
     */
    if (!--compound->pending && event_base_once(compound->request->worker->loop, -1, EV_TIMEOUT,
                                                on_level_read, compound, NULL))
        abort();
}

/* A page of a list that is read from MySQL. */
struct window {
    size_t offset;
    size_t size;
    char id[ID_MAX_BYTES + 1];
};

static bool run_window(struct db *db, const struct table *table, struct span question,
                       struct selected *list)
{
    const struct window *window = (const void *)question.data;
    list->id = window->id;
    return select_page(db, table, list, window->offset, window->size);
}

static void read_part(struct compound *compound, struct part *part)
{
    struct worker *worker = compound->request->worker;
    struct entity *entity = part->branch->entity;
    part->reader = (struct reader){on_part_read, .is_part = compound->depth || compound->is_batch};
    compound->pending++;
    if (compound->depth || !compound->is_direct) {
        query_by_id(worker, entity, part->id, &part->reader);
        return;
    }
    struct window window = {compound->offset, .size = compound->size};
    size_t length = (size_t)(stpcpy(window.id, part->id) + 1 - (char *)&window);
    bool is_deep = compound->offset + compound->size > (size_t)entity->config->limit;
    direct_ask(
        worker,
        &(struct direct){
            is_deep ? LANE_PAGE : LANE_LIST, entity, run_window, {(const char *)&window, length}},
        &part->reader);
}

/*
 * Starts the read of each part of the current level. Returns true if all completed at once.
 * `pending` starts at 1 so that no callback sees it reach 0 while reads are still being started.
 */
static bool read_level(struct compound *compound)
{
    const struct level level = compound->levels[compound->depth];
    compound->pending = 1;
    for (size_t i = 0; i < level.count && !compound->refusal; i++)
        if (level.parts[i].id)
            read_part(compound, &level.parts[i]);
    return !--compound->pending;
}

/* Returns the id that the branch's relation leads to from `row`, or NULL. `id` is scratch space. */
static const char *relate(struct compound *compound, const struct branch *branch, struct span row,
                          struct buf *id)
{
    struct span values[COLUMNS_MAX_PARTS];
    struct error error;
    row_find_values(row, &branch->from, values);
    enum id_result result = id_from_json(id, branch->table, &branch->from, values, &error);
    if (result == ID_TOO_LONG) {
        compound->refusal = STATUS_BAD_REQUEST;
        failure(&compound->error, "include: for the relation %s of a row, %s",
                branch->relation->field, error.text);
    }
    return result == ID_MADE && reserve_memory(compound, id->length)
               ? texts_add(&compound->ids, buf_span(id))
               : NULL;
}

/* Builds the next level from this level's rows. False if there is none, or a limit is exceeded. */
static bool descend(struct compound *compound)
{
    const struct level *level = &compound->levels[compound->depth];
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
    struct level *next = &compound->levels[++compound->depth];
    struct buf id = {0};
    next->parts = NEW(struct part, count);
    for (const struct part *part = level->parts; part < level->parts + level->count; part++) {
        for (struct rows rows = rows_of(compound, part); rows.count && part->branch->first_child;) {
            struct span row = row_take(&rows);
            for (const struct branch *child = part->branch->first_child; child; child = child->next)
                next->parts[next->count++] = (struct part){
                    .compound = compound, child, .id = relate(compound, child, row, &id)};
        }
    }
    buf_free(&id);
    return true;
}

/* Appends the next part of a level as a value, with the parts of the levels below in its rows. */
static const struct part *write_part(struct compound *compound, size_t depth, struct buf *out)
{
    const struct part *part = &compound->levels[depth].parts[compound->levels[depth].written++];
    bool is_array = part->branch->entity->config->kind == KIND_LIST;
    struct rows rows = rows_of(compound, part);
    buf_add(out, is_array ? SPAN("[") : rows.count ? SPAN("") : SPAN("null"));
    if (!part->branch->first_child)
        buf_add(out, rows.text);
    while (part->branch->first_child && rows.count) {
        struct span row = row_take(&rows);
        buf_add(out, (struct span){row.data, row.length - strlen("}")});
        for (const struct branch *child = part->branch->first_child; child; child = child->next) {
            /* A relation's field needs no escapes. */
            json_add(out, JSON_UNNAMED, SPAN("\""));
            buf_add(out, span_of(child->relation->field));
            buf_add(out, SPAN("\":"));
            if (write_part(compound, depth + 1, out)->has_more)
                buf_printf(out, ",\"%s" TABLE_MORE "\":true", child->relation->field);
        }
        buf_add(out, rows.count ? SPAN("},") : SPAN("}"));
    }
    buf_add(out, is_array ? SPAN("]") : SPAN(""));
    return part;
}

static void compound_free(struct compound *compound, struct worker *worker)
{
    worker->compound_bytes -= compound->held;
    for (size_t depth = 0; depth <= compound->depth; depth++)
        free(compound->levels[depth].parts);
    texts_free(&compound->ids);
    buf_free(&compound->text);
    free(compound);
}

static void finish(struct compound *compound)
{
    struct request *request = compound->request;
    struct worker *worker = request->worker;
    struct buf data = {0};
    if (compound->result.kind == READ_ROW && !compound->refusal) {
        buf_reserve(&data, compound->text.length + compound->text.length / 4);
        buf_add(&data, compound->is_batch ? SPAN("[") : SPAN(""));
        for (size_t i = 0; i < compound->levels[0].count; i++) {
            buf_add(&data, i ? SPAN(",") : SPAN(""));
            write_part(compound, 0, &data);
        }
        buf_add(&data, compound->is_batch ? SPAN("]") : SPAN(""));
        compound->result.row = buf_span(&data);
        if (span_equals(compound->result.row, SPAN("null")))
            compound->result.kind = READ_NO_ROW;
    }
    if (compound->refusal)
        reply_failure(request, compound->refusal, SPAN(""), compound->error.text);
    else
        rows_reply(request, &compound->result, compound->has_more && compound->reports_more);
    buf_free(&data);
    compound_free(compound, worker);
}

/* Continues after a level has been read, until a read has to wait or the response has been sent. */
static void advance(struct compound *compound)
{
    while (compound->result.kind == READ_ROW && !compound->refusal) {
        if (compound->rereads_root)
            compound->rereads_root = false;
        else if (!descend(compound))
            break;
        if (!read_level(compound))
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
    return compound;
}

/* Starts to read the root level, which has a part for each of `compound->ids`. */
static void start(struct compound *compound)
{
    const struct entity *entity = compound->request->entity;
    struct level *level = &compound->levels[0];
    level->parts = NEW(struct part, compound->ids.count);
    for (; level->count < compound->ids.count; level->count++)
        level->parts[level->count] = (struct part){.compound = compound,
                                                   compound->include.branches,
                                                   .id = compound->ids.items[level->count]};
    /* If the list cannot be cached, loading all of it would be a waste. Select only the page. */
    compound->is_direct = entity->config->kind == KIND_LIST && !compound->is_batch &&
                          compound->request->worker->health->sync_states[entity->index].bypass ==
                              BYPASS_LIST_TRIGGERS;
    if (read_level(compound))
        advance(compound);
}

static bool check_window(struct compound *compound, const struct parameters *parameters,
                         struct error *error)
{
    const struct entity_config *config = compound->request->entity->config;
    compound->size = parameters->size ? parameters->size : (size_t)config->limit;
    compound->offset = (MAX(parameters->current, 1) - 1) * compound->size;
    if (compound->is_batch && !parameters->ids.count)
        return failure(error, "the id is missing: ask for /%s/{id}, or for /%s?id=...&id=...",
                       config->name, config->name);
    if (compound->is_batch && (parameters->current || parameters->size))
        return failure(error, "current and size are for one list, not for a batch");
    return compound->offset + compound->size <= COMPOUND_MAX_OFFSET ||
           failure(error, "current is too high: a list can be read up to its row %d",
                   COMPOUND_MAX_OFFSET);
}

/*
 * Parses and authorizes the request. After false, the request has been refused or will be routed
 * again, and the caller must not use it.
 */
static bool admit(struct compound *compound, struct parameters *parameters)
{
    struct request *request = compound->request;
    struct include *include = &compound->include;
    if (!url_read_query(parameters, request->entity->table, request->query, compound->is_batch,
                        &compound->error) ||
        !check_window(compound, parameters, &compound->error) ||
        !include_parse(include, request->worker->entities, request->entity,
                       buf_span(&parameters->include), &compound->error)) {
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
    struct worker *worker = request->worker;
    struct parameters parameters = {0};
    struct compound *compound = compound_new(request);
    compound->is_batch = !has_id;
    compound->reports_more = true;
    if (admit(compound, &parameters)) {
        compound->ids = parameters.ids;
        parameters.ids = (struct texts){0};
        if (has_id)
            texts_add(&compound->ids, buf_span(&request->id));
        start(compound);
    } else {
        compound_free(compound, worker);
    }
    url_free(&parameters);
}

void compound_respond_rows(struct request *request, size_t offset, size_t size)
{
    struct compound *compound = compound_new(request);
    compound->offset = offset;
    compound->size = size;
    compound->include.branches[0] = (struct branch){.entity = request->entity};
    texts_add(&compound->ids, buf_span(&request->id));
    start(compound);
}
