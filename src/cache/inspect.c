#include "cache/inspect.h"

#include "base/clock.h"
#include "cache/agenda.h"
#include "cache/policy.h"

/* How many ids of an agenda are ranked. */
#define MAX_RANKED 10000

struct ranked {
    int64_t id;
    int64_t rate;
    enum agenda agenda;
};

static int by_rate(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    if (a->rate != b->rate)
        return a->rate > b->rate ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static bool rank(struct stores *stores, const struct entity *entity, struct ranked *ranked,
                 size_t *count)
{
    for (enum agenda agenda = AGENDA_PINNED; agenda <= AGENDA_PROMOTED; agenda++) {
        struct key key = agenda_key(entity, agenda);
        redis_queue(stores->redis, key.text, "ZRANGE %s 0 %d", key.text, MAX_RANKED - 1);
    }
    if (!stores_wait(stores))
        return false;
    int64_t now = clock_steady();
    for (enum agenda agenda = AGENDA_PINNED; agenda <= AGENDA_PROMOTED; agenda++) {
        const redisReply *ids = redis_reply(stores->redis, agenda);
        int64_t id = 0;
        for (size_t i = 0; i < ids->elements; i++)
            if (span_to_id(span_of(ids->element[i]->str), &id))
                ranked[(*count)++] = (struct ranked){
                    id, sketch_rate(node_sketch(stores->node, entity), id, now), agenda};
    }
    qsort(ranked, *count, sizeof *ranked, by_rate);
    *count = MIN(*count, INSPECT_MAX_HOT);
    return true;
}

static void queue_entry(struct stores *stores, const struct entity *entity, int64_t id)
{
    struct keys keys;
    keys_for(&keys, entity->config, id);
    redis_queue(stores->redis, keys.hot, "MGET %s %s", keys.hot, keys.plain);
}

/* Members for an object that is open already. */
static void add_entry(struct buf *out, const struct entry *entry, bool with_row)
{
    static const char *const states[] = {[ENTRY_MISSING] = "missing",
                                         [ENTRY_DAMAGED] = "damaged",
                                         [ENTRY_REVOKED] = "revoked",
                                         [ENTRY_NO_ROW] = "no row",
                                         [ENTRY_ROW] = "row"};
    buf_printf(out, "\"state\":\"%s\"", states[entry->state]);
    if (entry_answers(entry) && entry->expires_at)
        buf_printf(out, ",\"expiresIn\":%" PRId64, entry->expires_at - clock_wall());
    if (with_row && entry->state == ENTRY_ROW)
        buf_printf(out, ",\"row\":%.*s", SPAN_FORMAT(buf_span(&entry->row)));
}

static bool list_hot_ids(struct stores *stores, const struct entity *entity, struct buf *out)
{
    struct ranked *ranked = NEW(struct ranked, 2 * MAX_RANKED);
    struct entry entry = {0};
    size_t count = 0;
    bool done = rank(stores, entity, ranked, &count);
    for (size_t i = 0; i < count; i++)
        queue_entry(stores, entity, ranked[i].id);
    done = done && stores_wait(stores);

    for (size_t i = 0; done && i < count; i++) {
        policy_choose_entry(&entry, entity->table, ranked[i].id, redis_reply(stores->redis, i));
        /* Ids are strings, because JavaScript would round long ones. */
        buf_printf(out,
                   "%s{\"entity\":\"%s\",\"id\":\"%" PRId64 "\",\"kind\":\"%s\",\"rate\":%" PRId64
                   ",",
                   out->data[out->length - 1] == '[' ? "" : ",", entity->config->name, ranked[i].id,
                   ranked[i].agenda == AGENDA_PINNED ? "pinned" : "promoted", ranked[i].rate);
        add_entry(out, &entry, false);
        buf_add(out, SPAN("}"));
    }
    buf_free(&entry.row);
    free(ranked);
    return done;
}

bool inspect_hot_ids(struct stores *stores, struct entities *entities, struct buf *out)
{
    if (stores_must_spare(stores, FAULT_REDIS))
        return failure(&stores->error, "Redis is away");
    buf_add(out, SPAN("["));
    for (size_t i = 0; i < entities->count; i++)
        if (entities->items[i].table && !list_hot_ids(stores, &entities->items[i], out))
            return false;
    buf_add(out, SPAN("]"));
    return true;
}

static void add_local(struct buf *out, struct node *node, const struct local *local,
                      int64_t max_age, const struct entity *entity, int64_t id)
{
    struct entry entry = {0};
    struct local_stamp stamp;
    struct span row;
    if (local_get(local, (struct local_key){entity->space, id}, &entry.row, &stamp, &row)) {
        int64_t age = clock_steady() - stamp.taken_at;
        entry.row.length = row.length;
        entry.state = row.length ? ENTRY_ROW : ENTRY_NO_ROW;
        if (stamp.generation != node_generation(node, entity, id))
            entry.state = ENTRY_REVOKED;
        buf_printf(out, "\"age\":%" PRId64 ",\"current\":%s,", age,
                   age < max_age && entry_answers(&entry) ? "true" : "false");
    }
    add_entry(out, &entry, true);
    buf_free(&entry.row);
}

static bool add_redis(struct buf *out, struct stores *stores, const struct entity *entity,
                      int64_t id)
{
    struct entry entry = {0};
    struct keys keys;
    if (!entity->table || stores_must_spare(stores, FAULT_REDIS))
        return false;
    keys_for(&keys, entity->config, id);
    queue_entry(stores, entity, id);
    size_t plain_life = redis_queue(stores->redis, keys.plain, "PTTL %s", keys.plain);
    size_t hot_life = redis_queue(stores->redis, keys.hot, "PTTL %s", keys.hot);
    if (!stores_wait(stores))
        return false;

    policy_choose_entry(&entry, entity->table, id, redis_reply(stores->redis, 0));
    long long life = redis_reply(stores->redis, entry.is_hot ? hot_life : plain_life)->integer;
    buf_printf(out, "\"hot\":%s,", entry.is_hot ? "true" : "false");
    if (life >= 0)
        buf_printf(out, "\"ttl\":%lld,", life);
    add_entry(out, &entry, true);
    buf_free(&entry.row);
    return true;
}

static bool add_mysql(struct buf *out, struct stores *stores, struct entity *entity, int64_t id)
{
    struct load load = {id, .bypasses_redis = true};
    bool done = load_rows(stores, entity, (struct load_plan){.purpose = LOAD_MISS}, &load, 1);
    if (load.result == LOAD_TOO_LARGE)
        buf_add(out, SPAN("\"state\":\"too large\""));
    else if (done)
        add_entry(out, &load.entry, true);
    buf_free(&load.entry.row);
    return done;
}

void inspect_id(struct stores *stores, const struct local *local, int64_t max_age,
                struct entity *entity, int64_t id, struct buf *out)
{
    buf_add(out, SPAN("{\"local\":{"));
    add_local(out, stores->node, local, max_age, entity, id);
    buf_add(out, SPAN("},\"redis\":{"));
    if (!add_redis(out, stores, entity, id))
        buf_add(out, SPAN("\"state\":\"away\""));
    buf_add(out, SPAN("},\"mysql\":{"));
    if (!add_mysql(out, stores, entity, id))
        buf_add(out, SPAN("\"state\":\"away\""));
    buf_add(out, SPAN("}}"));
}
