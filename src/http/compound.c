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

#include "base/etag.h"
#include "base/json.h"
#include "entity/relation.h"
#include "entity/row.h"
#include "http/auth.h"
#include "http/described.h"
#include "http/flatten.h"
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
    bool has_more; /* it is a list with rows past its page */
    size_t total;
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
    bool takes_defaults; /* the request has no `include` */
    /*
     * The page that the root asks for. It is cut from the first `limit` rows, which the pages among
     * those share, unless `is_exact`: the root's id then names that very page.
     */
    size_t current, size;
    bool is_exact;
    bool rereads_root;
    struct paging paging;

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
    return (struct rows){{buf_span(&compound->text).data + part->at, part->length},
                         .count = part->count};
}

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
    compound->is_exact = compound->rereads_root = true;
    root->id = amend_id(compound, root->id, &(struct arguments){0});
}

static bool is_cut(const struct compound *compound)
{
    return !compound->depth && !compound->is_batch && !compound->is_exact &&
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
        part->has_more = rows.has_more;
        part->total = rows.total;
        compound->paging.has_more |= rows.has_more && compound->reports_more && !compound->depth;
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
    /*
     * Continue on a later turn of the loop, because a reader's callback must not call query_by_id:
     * the flight is still delivering to its other readers.
     */
    if (!--compound->pending && event_base_once(compound->request->worker->loop, -1, EV_TIMEOUT,
                                                on_level_read, compound, NULL))
        abort();
}

/* A query with no SQL needs neither backend. */
static void read_part(struct compound *compound, struct part *part)
{
    if (config_is_empty_query(part->branch->entity->config)) {
        keep_rows(compound, part, (struct rows){SPAN("{}"), .count = 1});
        return;
    }
    part->reader = (struct reader){on_part_read, .is_part = compound->depth || compound->is_batch};
    compound->pending++;
    query_by_id(compound->request->worker, part->branch->entity, part->id, &part->reader);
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
                    .compound = compound, child, .id = relate(compound, part, child, row, &id)};
        }
    }
    buf_free(&id);
    return true;
}

static const struct part *write_part(struct compound *compound, size_t depth, struct buf *out);

/* Appends a relation's fields to the open row that starts at `row_start`. A label needs no escapes.
 */
static void write_relation(struct compound *compound, const struct branch *child, size_t row_start,
                           struct buf *out)
{
    const char *label = child->relation->label;
    if (child->relation->is_flat) {
        struct buf related = {0};
        write_part(compound, child->depth, &related);
        flatten_add(out, row_start, child->parent, buf_span(&related));
        buf_free(&related);
        return;
    }
    json_add(out, JSON_UNNAMED, SPAN("\""));
    buf_add(out, span_of(label));
    buf_add(out, SPAN("\":"));
    const struct part *part = write_part(compound, child->depth, out);
    if (child->entity->config->total)
        buf_printf(out, ",\"%s" RELATION_TOTAL "\":%zu", label, part->total);
    if (part->has_more)
        buf_printf(out, ",\"%s" RELATION_MORE "\":true", label);
}

/* Appends the next part of a level as a value, with the parts of the levels below in its rows. */
static const struct part *write_part(struct compound *compound, size_t depth, struct buf *out)
{
    const struct part *part = &compound->levels[depth].parts[compound->levels[depth].written++];
    bool is_array = config_has_pages(part->branch->entity->config);
    struct rows rows = rows_of(compound, part);
    buf_add(out, is_array ? SPAN("[") : rows.count ? SPAN("") : SPAN("null"));
    if (!part->branch->first_child)
        buf_add(out, rows.text);
    while (part->branch->first_child && rows.count) {
        struct span row = row_take(&rows);
        size_t row_start = out->length;
        buf_add(out, (struct span){row.data, row.length - strlen("}")});
        for (const struct branch *child = part->branch->first_child; child; child = child->next)
            write_relation(compound, child, row_start, out);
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

static void describe_root(struct compound *compound, const struct part *root)
{
    const struct entity_config *config = root->branch->entity->config;
    if (compound->is_batch)
        return;
    compound->paging.has_total = config->total;
    compound->paging.total = root->total;
    if (config->writable && compound->takes_defaults && config->includes_by_default)
        compound->result.hash =
            etag_join(row_hash(rows_of(compound, root).text), row_hash(compound->result.row));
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
        describe_root(compound, &compound->levels->parts[0]);
    }
    if (compound->refusal)
        reply_failure(request, compound->refusal, SPAN(""), compound->error.text);
    else
        rows_reply(request, &compound->result, compound->paging);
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

/*
 * Starts to read the root level, which has a part for each of `ids`, or one for `given` alone if
 * there are none.
 */
static void start(struct compound *compound, const char *const *ids, size_t count,
                  const struct arguments *given, bool amends)
{
    const struct entity *entity = compound->request->entity;
    struct level *level = &compound->levels[0];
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
    if (read_level(compound))
        advance(compound);
}

static bool check_page(const struct compound *compound, const struct parameters *parameters,
                       struct error *error)
{
    const struct entity_config *config = compound->request->entity->config;
    const struct arguments *arguments = &parameters->arguments;
    if (compound->is_batch && !parameters->ids.count)
        return failure(error, "the id is missing: ask for /%s/{id}, or for /%s?id=...&id=...",
                       config->name, config->name);
    if (compound->is_batch && (arguments->current || arguments->size))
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
    compound->is_batch = !has_id && (table->config->kind != KIND_QUERY || parameters->ids.count);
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
    struct worker *worker = request->worker;
    struct parameters parameters = {0};
    struct compound *compound = compound_new(request);
    compound->reports_more = true;
    if (admit(compound, &parameters, has_id)) {
        const char *id = has_id ? buf_text(&request->id) : NULL;
        start(compound, has_id ? &id : parameters.ids.items, has_id ? 1 : parameters.ids.count,
              &parameters.arguments, parameters.given || parameters.arguments.sort);
    } else {
        compound_free(compound, worker);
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
