#include "store.h"

#include "base/clock.h"

#include <stdio.h>

struct fake_store fake_store;

struct fake_scope *fake_store_scope(size_t primary, uint64_t scope)
{
    struct fake_scope *found = fake_store.primaries[primary].scopes;
    while (found->scope && found->scope != scope)
        found++;
    assert(found < fake_store.primaries[primary].scopes + FAKE_SCOPES - 1);
    found->scope = scope;
    return found;
}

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

size_t store_count(UNUSED struct backends *backends)
{
    return FAKE_PRIMARIES;
}

bool store_has(UNUSED struct backends *backends, UNUSED size_t primary)
{
    return true;
}

const char *store_address(UNUSED const struct view *view)
{
    return "fake";
}

static bool call(const struct view *view)
{
    fake_store.calls++;
    return (!fake_store.before_call || fake_store.before_call()) &&
           view->line.serial == fake_store.serials[view->primary];
}

static struct span token_of(const struct view *view)
{
    return (struct span){(const char *)&fake_store.primaries[view->primary].token,
                         sizeof(uint64_t)};
}

static void copy_checkpoint(struct view *view, uint64_t scope)
{
    view->scope = scope;
    buf_clear(&view->checkpoint);
    buf_add(&view->checkpoint, span_of(fake_store_scope(view->primary, scope)->checkpoint));
}

static void copy_token(struct view *view)
{
    buf_clear(&view->token);
    buf_add(&view->token, token_of(view));
}

bool store_read(struct view *view, uint64_t scope)
{
    bool may_be_valid = view->is_valid && view->line.serial == fake_store.serials[view->primary];
    view->line.serial = fake_store.serials[view->primary];
    view->owned = (struct slots){0};
    for (size_t id = 0; id < FAKE_IDS; id++)
        view->owned.words[0] |= (uint64_t)(fake_store.owners[id] == view->primary) << id;
    if (!(view->is_valid = call(view)))
        return false;
    copy_checkpoint(view, scope);
    if (may_be_valid && span_equals(buf_span(&view->token), token_of(view)))
        return true;
    fake_store.lease_reads++;
    copy_token(view);
    for (size_t i = 0; i < view->entities->count; i++)
        view->leases[i] =
            (struct viewed_lease){fake_store.primaries[view->primary].leases[i], false};
    return true;
}

bool store_read_checkpoint(struct view *view, uint64_t scope)
{
    if (!call(view))
        return false;
    copy_checkpoint(view, scope);
    return true;
}

bool store_beat(struct view *view, uint64_t scope, UNUSED uint64_t server)
{
    if (!call(view))
        return false;
    fake_store_scope(view->primary, scope)->beats_until = clock_steady() + LEASE_TTL;
    return true;
}

bool store_find_heartbeat(struct view *view, uint64_t scope, bool *is_beating)
{
    if (!call(view))
        return false;
    *is_beating = fake_store_scope(view->primary, scope)->beats_until > clock_steady();
    return true;
}

bool store_invalidate(struct view *view, struct store_step *step)
{
    if (step->share_count && !call(view))
        return false;
    for (struct store_ids *share = step->shares; share < step->shares + step->share_count;
         share++) {
        for (size_t i = 0; i < share->ids.count; i++) {
            size_t id = strtoul(share->ids.items[i], NULL, 10);
            if (!slots_has(&view->owned, id))
                continue;
            if (fake_store.owners[id] == view->primary)
                fake_store.primaries[view->primary].entries[share->entity->index][id].version = 0;
            else
                share->is_redirected = true;
        }
    }
    return true;
}

enum store_result store_commit(struct view *view, struct store_step *step)
{
    static uint64_t tokens;
    struct fake_data *data = &fake_store.primaries[view->primary];
    bool has_leases = false;
    for (size_t i = 0; i < view->entities->count; i++)
        has_leases |= view->leases[i].is_dirty;
    if (!has_leases && !step->checkpoint.length)
        return STORE_DONE;
    view->is_valid = false;
    if (!call(view))
        return STORE_FAILED;
    if (!span_equals(buf_span(&view->token), token_of(view)) ||
        strcmp(buf_text(&view->checkpoint),
               fake_store_scope(view->primary, view->scope)->checkpoint))
        return STORE_RACED;
    for (size_t i = 0; i < view->entities->count; i++) {
        if (view->leases[i].is_dirty)
            data->leases[i] = view->leases[i].lease;
        view->leases[i].is_dirty = false;
    }
    data->token = has_leases ? ++tokens : data->token;
    copy_token(view);
    if (step->checkpoint.length) {
        struct fake_scope *scope = fake_store_scope(view->primary, step->scope);
        snprintf(scope->checkpoint, sizeof scope->checkpoint, "%s", buf_text(&step->checkpoint));
        copy_checkpoint(view, step->scope);
    }
    view->is_valid = !fake_store.after_commit || fake_store.after_commit();
    return view->is_valid ? STORE_DONE : STORE_FAILED;
}
