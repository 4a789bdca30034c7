#include "feed/store.h"

#include "cache/load.h"
#include "redis/scripts.h"

#include <sodium.h>
#include <stdio.h>

/* More ids than this would hold Redis up for too long in one script. */
#define SCRIPT_MAX_IDS 2000

void store_open(struct view *view, struct backends *backends, const struct entities *entities,
                size_t primary)
{
    *view = (struct view){backends, entities, primary,
                          .leases = NEW(struct viewed_lease, entities->count)};
}

void store_close(struct view *view)
{
    buf_free(&view->token);
    buf_free(&view->checkpoint);
    free(view->leases);
}

size_t store_count(struct backends *backends)
{
    return redis_topology(backends->redis)->count;
}

bool store_has(struct backends *backends, size_t primary)
{
    return redis_topology(backends->redis)->primaries[primary].has_slots;
}

static const struct topology *topology_of(const struct view *view)
{
    return redis_topology(view->backends->redis);
}

const char *store_address(const struct view *view)
{
    return topology_of(view)->primaries[view->primary].address.text;
}

static const struct redis_config *config_of(const struct view *view)
{
    return view->entities->items[0].config->redis;
}

static void add_word(struct texts *words, const char *word)
{
    texts_add(words, span_of(word));
}

static struct key token_key(const struct view *view)
{
    return keys_for_all(config_of(view), topology_of(view), view->primary, "token");
}

static struct key checkpoint_of(const struct view *view, uint64_t scope)
{
    return checkpoint_key(config_of(view), topology_of(view), view->primary, scope);
}

static struct key lease_of(const struct view *view, size_t entity)
{
    return lease_key(view->entities->items[entity].config, topology_of(view), view->primary);
}

/* Runs the command on the view's line, and frees the words. Returns the reply, or NULL. */
static const redisReply *run(struct view *view, struct texts *words)
{
    redis_queue_words(view->backends->redis, view->line, words->items, words->count);
    texts_free(words);
    return backends_wait(view->backends) ? redis_reply(view->backends->redis, 0) : NULL;
}

static void replace(struct buf *buf, struct span text)
{
    buf_clear(buf);
    buf_add(buf, text);
}

/* Returns the token, the checkpoint and the first `count` leases, or NULL. */
static redisReply *const *read_keys(struct view *view, uint64_t scope, size_t count)
{
    struct texts words = {0};
    add_word(&words, "MGET");
    add_word(&words, token_key(view).text);
    add_word(&words, checkpoint_of(view, scope).text);
    for (size_t i = 0; i < count; i++)
        add_word(&words, lease_of(view, i).text);
    const redisReply *reply = run(view, &words);
    if (!reply)
        return NULL;
    view->scope = scope;
    replace(&view->checkpoint, redis_text(reply->element[1]));
    return reply->element;
}

bool store_read_checkpoint(struct view *view, uint64_t scope)
{
    return read_keys(view, scope, 0);
}

bool store_read(struct view *view, uint64_t scope)
{
    struct redis_line line = redis_line(view->backends->redis, view->primary);
    bool may_be_valid = view->is_valid && line.serial == view->line.serial;
    view->line = line;
    view->is_valid = false;
    slots_of(&view->owned, topology_of(view), view->primary);
    redisReply *const *values = may_be_valid ? read_keys(view, scope, 0) : NULL;
    if (may_be_valid && !values)
        return false;
    if (!values || !span_equals(redis_text(values[0]), buf_span(&view->token))) {
        if (!(values = read_keys(view, scope, view->entities->count)))
            return false;
        replace(&view->token, redis_text(values[0]));
        for (size_t i = 0; i < view->entities->count; i++) {
            view->leases[i].is_dirty = false;
            lease_read(&view->leases[i].lease, redis_text(values[2 + i]));
        }
    }
    return view->is_valid = true;
}

bool store_beat(struct view *view, uint64_t scope, uint64_t server)
{
    struct redis *redis = view->backends->redis;
    struct buf text = {0};
    buf_printf(&text, "%" PRIu64 " %s", server, view->entities->items[0].config->mysql->database);
    redis_queue_on(
        redis, view->line, "SET %s %s PX %d",
        lease_heartbeat_key(config_of(view), topology_of(view), view->primary, scope).text,
        buf_text(&text), LEASE_TTL);
    buf_free(&text);
    return backends_wait(view->backends) || redis_outcome(redis, 0) == REDIS_REFUSED;
}

bool store_find_heartbeat(struct view *view, uint64_t scope, bool *is_beating)
{
    struct texts words = {0};
    add_word(&words, "EXISTS");
    add_word(&words,
             lease_heartbeat_key(config_of(view), topology_of(view), view->primary, scope).text);
    const redisReply *reply = run(view, &words);
    *is_beating = reply && reply->integer;
    return reply;
}

static void keep_own_ids(const struct view *view, struct store_ids *share)
{
    struct texts own = {0};
    for (size_t i = 0; i < share->ids.count; i++) {
        struct keys keys;
        keys_for(&keys, share->entity->config, share->ids.items[i]);
        if (slots_has(&view->owned, topology_slot(topology_of(view), keys.lock)))
            add_word(&own, share->ids.items[i]);
    }
    texts_free(&share->ids);
    share->ids = own;
}

/*
 * Where possible one script both invalidates and replaces the checkpoint, which stays correct even
 * behind a proxy that hides a restart of Redis.
 */
bool store_invalidate(struct view *view, struct store_step *step)
{
    bool is_cluster = topology_of(view)->is_cluster;
    bool fits_script = !is_cluster;
    size_t total = 0;
    struct store_ids *end = step->shares + step->share_count;
    for (struct store_ids *share = step->shares; share < end; share++) {
        if (is_cluster)
            keep_own_ids(view, share);
        share->outcomes = NEW(enum invalidated, share->ids.count);
        total += share->ids.count;
        fits_script &=
            total <= SCRIPT_MAX_IDS &&
            MIN(share->ids.count, LOAD_MAX_IDS) <= load_room(view->backends->health, share->entity);
    }
    step->are_invalidated = !fits_script;
    for (struct store_ids *share = step->shares; !fits_script && share < end; share++) {
        if (!invalidate_on_line(view->backends, view->line, share->entity, share->ids.items,
                                share->ids.count, NULL, share->outcomes))
            return false;
        for (size_t i = 0; i < share->ids.count; i++)
            share->is_redirected |= share->outcomes[i] == INVALIDATED_NOT_HERE;
    }
    return true;
}

/* The keys and the values of advance.lua. */
struct script_call {
    struct texts keys;
    struct texts values;
};

static void add_pair(struct script_call *call, struct key key, struct span value)
{
    add_word(&call->keys, key.text);
    texts_add(&call->values, value);
}

/* Adds the dirty leases, and a new token with them. Leaves the view as it is once they are written.
 */
static void add_leases(struct script_call *call, struct view *view)
{
    struct buf text = {0};
    for (size_t i = 0; i < view->entities->count; i++) {
        if (!view->leases[i].is_dirty)
            continue;
        view->leases[i].is_dirty = false;
        buf_clear(&text);
        lease_write(&view->leases[i].lease, &text);
        add_pair(call, lease_of(view, i), buf_span(&text));
    }
    if (text.length) {
        buf_clear(&view->token);
        buf_printf(&view->token, "%08" PRIx32 "%08" PRIx32, randombytes_random(),
                   randombytes_random());
        add_pair(call, token_key(view), buf_span(&view->token));
    }
    buf_free(&text);
}

static void add_ids(struct script_call *call, const struct store_ids *share)
{
    for (size_t i = 0; i < share->ids.count; i++) {
        struct keys keys;
        keys_for(&keys, share->entity->config, share->ids.items[i]);
        add_word(&call->keys, keys.lock);
        add_word(&call->keys, keys.plain);
        add_word(&call->keys, keys.hot);
    }
}

static const redisReply *run_script(struct view *view, const struct script_call *call)
{
    size_t count = 3 + call->keys.count + call->values.count;
    const char **words = NEW(const char *, count);
    char key_count[24];
    snprintf(key_count, sizeof key_count, "%zu", call->keys.count);
    words[0] = "EVALSHA";
    words[1] = script_advance.sha;
    words[2] = key_count;
    memcpy(mempcpy(words + 3, call->keys.items, call->keys.count * sizeof *words),
           call->values.items, call->values.count * sizeof *words);
    redis_queue_words(view->backends->redis, view->line, words, count);
    free(words);
    return backends_wait(view->backends) ? redis_reply(view->backends->redis, 0) : NULL;
}

static void rebuild_hot_ids(struct view *view, struct store_step *step, const redisReply *reply)
{
    struct store_ids *end = step->shares + step->share_count;
    size_t at = 1;
    for (struct store_ids *share = step->shares; share < end; share++)
        for (size_t i = 0; i < share->ids.count && at < reply->elements; i++)
            share->outcomes[i] =
                reply->element[at++]->integer ? INVALIDATED_HOT : INVALIDATED_PLAIN;
    for (struct store_ids *share = step->shares; share < end; share++)
        invalidate_rebuild_later(view->backends, share->entity, share->ids.items, share->outcomes,
                                 share->ids.count, 0);
}

enum store_result store_commit(struct view *view, struct store_step *step)
{
    struct script_call call = {0};
    add_pair(&call, token_key(view), buf_span(&view->token));
    add_pair(&call, checkpoint_of(view, view->scope), buf_span(&view->checkpoint));
    add_leases(&call, view);
    /* The script gives the checkpoint that it has compared a TTL, unless it also sets that. */
    bool has_work = call.keys.count > 2 || step->checkpoint.length;
    if (step->checkpoint.length) {
        view->scope = step->scope;
        replace(&view->checkpoint, buf_span(&step->checkpoint));
    }
    if (view->checkpoint.length)
        add_pair(&call, checkpoint_of(view, view->scope), buf_span(&view->checkpoint));
    for (size_t i = 0; !step->are_invalidated && i < step->share_count; i++)
        add_ids(&call, &step->shares[i]);
    const redisReply *reply = has_work ? run_script(view, &call) : NULL;
    texts_free(&call.keys);
    texts_free(&call.values);
    if (!has_work)
        return STORE_DONE;
    view->is_valid = reply && reply->elements;
    if (!view->is_valid)
        return reply ? STORE_RACED : STORE_FAILED;
    rebuild_hot_ids(view, step, reply);
    return STORE_DONE;
}
