/*
 * A page is composed from the entries of its parts, a level at a time: the ids that were asked for,
 * then what their rows relate to, and so on. Each part is an ordinary query_by_id, so those of one
 * level share a trip to Redis and a SELECT. Redis holds nothing composed.
 *
 * A level has its parts in the order in which the answer needs them, so none points at another.
 */
#include "http/page.h"

#include "base/json.h"
#include "entity/row.h"
#include "http/auth.h"
#include "http/described.h"
#include "http/include.h"
#include "http/reply.h"
#include "http/rows.h"
#include "http/url.h"
#include "worker/shelve.h"

/* What a worker's unfinished pages may hold between them. */
#define ALL_PAGES_BYTES (128 << 20)

struct part {
    struct reader reader;
    struct page *page;
    const struct branch *branch;
    const char *id; /* NULL if the parent's row has none, as with a NULL */
    size_t at;      /* where its rows lie in the page's text */
    size_t length;
    size_t count;
    bool has_more; /* it is a list with rows past its limit */
};

struct level {
    struct part *parts;
    size_t count;
    size_t written;
};

struct page {
    struct request *request;
    bool is_batch;
    bool tells_of_more;
    size_t offset; /* of the rows that are wanted of a list at the root */
    size_t size;
    bool is_direct; /* the cached rows do not reach that far */
    bool asks_again;
    bool has_more;

    struct texts ids;
    struct buf text;
    size_t rows;
    size_t held; /* its share of the worker's page_bytes */
    struct level levels[INCLUDE_MAX_DEPTH + 1];
    size_t depth;   /* of the level that is being read */
    size_t pending; /* of its parts */

    struct answer answer; /* that of the part which fared worst */
    enum status refusal;  /* 0 unless a limit has been passed */
    struct error error;
    struct include include;
};

static void go_on(struct page *page);

static struct rows rows_of(const struct page *page, const struct part *part)
{
    return (struct rows){{buf_span(&page->text).data + part->at, part->length}, part->count, false};
}

/* Has go_on ask MySQL for just the rows that are wanted of the list at the root. */
static void go_direct(struct page *page)
{
    page->is_direct = true;
    page->asks_again = true;
}

/* The rows of an answer that the part is to show. */
static struct rows choose_rows(struct page *page, const struct part *part, struct span value)
{
    const struct entity_config *config = part->branch->entity->config;
    if (config->kind == KIND_ENTITY)
        return (struct rows){value, value.length > 0, false};
    if (config->kind == KIND_LOOKUP || part->branch->depth || page->is_batch)
        return row_read_list(value, (size_t)config->limit);

    struct rows rows = row_read_list(value, page->is_direct ? page->size : (size_t)config->limit);
    size_t skipped = page->is_direct ? 0 : page->offset;
    if (rows.has_more && skipped + page->size > rows.count) {
        go_direct(page);
        return (struct rows){.text = SPAN("")};
    }
    for (; skipped && rows.count; skipped--)
        row_take(&rows);
    page->has_more = rows.has_more || rows.count > page->size;
    if (rows.count <= page->size)
        return rows;
    struct rows rest = rows;
    for (rows.count = 0; rows.count < page->size; rows.count++)
        row_take(&rest);
    rows.text.length -= rest.text.length + strlen(",");
    return rows;
}

/* Counts memory that the page is about to take. False, with the page refused, if there is none. */
static bool hold(struct page *page, size_t bytes)
{
    struct worker *worker = page->request->worker;
    if (worker->page_bytes + bytes > ALL_PAGES_BYTES) {
        page->refusal = STATUS_UNAVAILABLE;
        return failure(&page->error, "too many large answers are waiting for their parts");
    }
    worker->page_bytes += bytes;
    page->held += bytes;
    return true;
}

static void keep_rows(struct page *page, struct part *part, struct rows rows)
{
    page->rows += rows.count;
    if (page->rows > PAGE_MAX_ROWS) {
        page->refusal = STATUS_BAD_REQUEST;
        failure(
            &page->error,
            "the answer has too many rows: it can have %d at most; ask for fewer, or include less",
            PAGE_MAX_ROWS);
    } else if (page->text.length + rows.text.length > PAGE_MAX_BYTES) {
        page->refusal = STATUS_BAD_REQUEST;
        failure(&page->error,
                "the answer is larger than %d MiB; ask for fewer rows, or include less",
                PAGE_MAX_BYTES >> 20);
    } else if (hold(page, rows.text.length)) {
        part->at = page->text.length;
        part->length = rows.text.length;
        part->count = rows.count;
        part->has_more = rows.has_more && part->branch->entity->config->kind == KIND_LIST;
        page->has_more |= part->has_more && page->is_batch && !part->branch->depth;
        buf_add(&page->text, rows.text);
    }
}

static void on_level_read(UNUSED evutil_socket_t none, UNUSED short what, void *page)
{
    go_on(page);
}

static void on_answer(struct reader *reader, const struct answer *answer)
{
    struct part *part = CONTAINER_OF(reader, struct part, reader);
    struct page *page = part->page;
    if (answer->kind == ANSWER_TOO_LARGE && !page->depth && !page->is_batch && !page->is_direct &&
        page->size < (size_t)part->branch->entity->config->limit) {
        go_direct(page);
    } else if (answer->kind > ANSWER_NO_ROW) {
        page->answer.kind = answer->kind;
        page->request->entity = part->branch->entity;
    } else if (!page->refusal) {
        page->answer.source = MAX(page->answer.source, answer->source);
        page->answer.is_unsure |= answer->is_unsure;
        shelve_note_part(page->request, part->branch->entity, part->id, answer);
        keep_rows(page, part, choose_rows(page, part, answer->row));
    }
    /* The next level waits for the loop, because this flight is still answering its readers. */
    if (!--page->pending &&
        event_base_once(page->request->worker->loop, -1, EV_TIMEOUT, on_level_read, page, NULL))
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

static void ask(struct page *page, struct part *part)
{
    struct worker *worker = page->request->worker;
    struct entity *entity = part->branch->entity;
    part->reader = (struct reader){on_answer, .is_part = page->depth || page->is_batch};
    page->pending++;
    if (page->depth || !page->is_direct) {
        query_by_id(worker, entity, part->id, &part->reader);
        return;
    }
    struct window window = {page->offset, .size = page->size};
    size_t length = (size_t)(stpcpy(window.id, part->id) + 1 - (char *)&window);
    bool is_deep = page->offset + page->size > (size_t)entity->config->limit;
    direct_ask(
        worker,
        &(struct direct){
            is_deep ? LANE_PAGE : LANE_LIST, entity, run_window, {(const char *)&window, length}},
        &part->reader);
}

/* Asks for each part of the level. True if all have been answered at once. */
static bool read_level(struct page *page)
{
    const struct level level = page->levels[page->depth];
    page->pending = 1;
    for (size_t i = 0; i < level.count && !page->refusal; i++)
        if (level.parts[i].id)
            ask(page, &level.parts[i]);
    return !--page->pending;
}

static const char *relate(struct page *page, const struct branch *branch, struct span row,
                          struct buf *id)
{
    struct span values[COLUMNS_MAX_PARTS];
    struct error error;
    row_find_values(row, &branch->from, values);
    enum id_result result = id_from_json(id, branch->table, &branch->from, values, &error);
    if (result == ID_TOO_LONG) {
        page->refusal = STATUS_BAD_REQUEST;
        failure(&page->error, "include: for the relation %s of a row, %s", branch->relation->field,
                error.text);
    }
    return result == ID_MADE && hold(page, id->length) ? texts_add(&page->ids, buf_span(id)) : NULL;
}

/* Makes the next level from the rows of this one. False if there is none. */
static bool descend(struct page *page)
{
    const struct level *level = &page->levels[page->depth];
    size_t count = 0;
    for (const struct part *part = level->parts; part < level->parts + level->count; part++)
        for (const struct branch *child = part->branch->first_child; child; child = child->next)
            count += part->count;
    if (!count)
        return false;
    if (count > PAGE_MAX_ROWS) {
        page->refusal = STATUS_BAD_REQUEST;
        failure(&page->error, "include leads to too many rows: an answer can have %d at most",
                PAGE_MAX_ROWS);
        return false;
    }
    if (!hold(page, count * sizeof(struct part)))
        return false;
    struct level *next = &page->levels[++page->depth];
    struct buf id = {0};
    next->parts = NEW(struct part, count);
    for (const struct part *part = level->parts; part < level->parts + level->count; part++) {
        for (struct rows rows = rows_of(page, part); rows.count && part->branch->first_child;) {
            struct span row = row_take(&rows);
            for (const struct branch *child = part->branch->first_child; child; child = child->next)
                next->parts[next->count++] =
                    (struct part){.page = page, child, .id = relate(page, child, row, &id)};
        }
    }
    buf_free(&id);
    return true;
}

/* Appends the next part of a level as a value, with the parts of the levels below in its rows. */
static const struct part *write_part(struct page *page, size_t depth, struct buf *out)
{
    const struct part *part = &page->levels[depth].parts[page->levels[depth].written++];
    bool is_array = part->branch->entity->config->kind == KIND_LIST;
    struct rows rows = rows_of(page, part);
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
            if (write_part(page, depth + 1, out)->has_more)
                buf_printf(out, ",\"%s" TABLE_MORE "\":true", child->relation->field);
        }
        buf_add(out, rows.count ? SPAN("},") : SPAN("}"));
    }
    buf_add(out, is_array ? SPAN("]") : SPAN(""));
    return part;
}

static void page_free(struct page *page, struct worker *worker)
{
    worker->page_bytes -= page->held;
    for (size_t depth = 0; depth <= page->depth; depth++)
        free(page->levels[depth].parts);
    texts_free(&page->ids);
    buf_free(&page->text);
    free(page);
}

static void finish(struct page *page)
{
    struct request *request = page->request;
    struct worker *worker = request->worker;
    struct buf data = {0};
    if (page->answer.kind == ANSWER_ROW && !page->refusal) {
        buf_reserve(&data, page->text.length + page->text.length / 4);
        buf_add(&data, page->is_batch ? SPAN("[") : SPAN(""));
        for (size_t i = 0; i < page->levels[0].count; i++) {
            buf_add(&data, i ? SPAN(",") : SPAN(""));
            write_part(page, 0, &data);
        }
        buf_add(&data, page->is_batch ? SPAN("]") : SPAN(""));
        page->answer.row = buf_span(&data);
        if (span_equals(page->answer.row, SPAN("null")))
            page->answer.kind = ANSWER_NO_ROW;
    }
    if (page->refusal)
        reply_failure(request, page->refusal, SPAN(""), page->error.text);
    else
        rows_reply(request, &page->answer, page->has_more && page->tells_of_more);
    buf_free(&data);
    page_free(page, worker);
}

/* Goes on from a level that has been read, until one has to be waited for. */
static void go_on(struct page *page)
{
    while (page->answer.kind == ANSWER_ROW && !page->refusal) {
        if (page->asks_again)
            page->asks_again = false;
        else if (!descend(page))
            break;
        if (!read_level(page))
            return;
    }
    finish(page);
}

/* The tree is most of a page, and is set as far as it is used. */
static struct page *page_new(struct request *request)
{
    struct page *page = must_have(malloc(sizeof *page));
    memset(page, 0, offsetof(struct page, error));
    page->request = request;
    return page;
}

/* Reads the page's ids, which are those of the root. */
static void start(struct page *page)
{
    const struct entity *entity = page->request->entity;
    struct level *level = &page->levels[0];
    level->parts = NEW(struct part, page->ids.count);
    for (; level->count < page->ids.count; level->count++)
        level->parts[level->count] = (struct part){
            .page = page, page->include.branches, .id = page->ids.items[level->count]};
    /* Loading all of a list that is not cached would be a waste. */
    page->is_direct =
        entity->config->kind == KIND_LIST && !page->is_batch &&
        page->request->worker->health->standings[entity->index].trouble == TROUBLE_LIST_TRIGGERS;
    if (read_level(page))
        go_on(page);
}

static bool check_window(struct page *page, const struct parameters *parameters,
                         struct error *error)
{
    const struct entity_config *config = page->request->entity->config;
    page->size = parameters->size ? parameters->size : (size_t)config->limit;
    page->offset = (MAX(parameters->current, 1) - 1) * page->size;
    if (page->is_batch && !parameters->ids.count)
        return failure(error, "the id is missing: ask for /%s/{id}, or for /%s?id=...&id=...",
                       config->name, config->name);
    if (page->is_batch && (parameters->current || parameters->size))
        return failure(error, "current and size are for one list, not for a batch");
    return page->offset + page->size <= PAGE_MAX_DEPTH ||
           failure(error, "current is too high: a list can be read up to its row %d",
                   PAGE_MAX_DEPTH);
}

/* True if the request may have what it asks for. If not, it has been dealt with. */
static bool admit(struct page *page, struct parameters *parameters)
{
    struct request *request = page->request;
    struct include *include = &page->include;
    if (!url_read_query(parameters, request->entity->table, request->query, page->is_batch,
                        &page->error) ||
        !check_window(page, parameters, &page->error) ||
        !include_parse(include, request->worker->entities, request->entity,
                       buf_span(&parameters->include), &page->error)) {
        reply_failure(request, STATUS_BAD_REQUEST, SPAN(""), page->error.text);
        return false;
    }
    for (size_t i = 1; i < include->count; i++)
        if (!auth_admits_reader(request, include->branches[i].entity) ||
            !described_or_later(request, include->branches[i].entity))
            return false;
    if (include_bind(include, &page->error))
        return true;
    reply_refusal(request, STATUS_UNAVAILABLE, "%s; run \"shopcache check\"", page->error.text);
    return false;
}

void page_answer(struct request *request, bool has_id)
{
    struct worker *worker = request->worker;
    struct parameters parameters = {0};
    struct page *page = page_new(request);
    page->is_batch = !has_id;
    page->tells_of_more = true;
    if (admit(page, &parameters)) {
        page->ids = parameters.ids;
        parameters.ids = (struct texts){0};
        if (has_id)
            texts_add(&page->ids, buf_span(&request->id));
        start(page);
    } else {
        page_free(page, worker);
    }
    url_free(&parameters);
}

void page_answer_rows(struct request *request, size_t offset, size_t size)
{
    struct page *page = page_new(request);
    page->offset = offset;
    page->size = size;
    page->include.branches[0] = (struct branch){.entity = request->entity};
    texts_add(&page->ids, buf_span(&request->id));
    start(page);
}
