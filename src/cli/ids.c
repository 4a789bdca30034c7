#include "cli/ids.h"

#include "base/log.h"
#include "cache/description.h"
#include "cache/lease.h"
#include "cache/rival.h"
#include "feed/choice.h"
#include "feed/purge.h"
#include "hmdp/cache/java_layout.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_LIST_BYTES (32 << 20)
#define PROGRESS_EVERY 5000

static bool read_input(struct buf *text, struct error *error)
{
    while (!feof(stdin)) {
        text->length += fread(buf_reserve(text, BUFSIZ), 1, BUFSIZ, stdin);
        if (ferror(stdin))
            return failure(error, "cannot read standard input: %s", strerror(errno));
        if (text->length > MAX_LIST_BYTES)
            return failure(error, "the list is longer than %d MiB", MAX_LIST_BYTES >> 20);
    }
    return true;
}

static bool takes_numbers(const struct table *table)
{
    return !table || (table->id.count == 1 && table->id.columns[0]->kind == COLUMN_INTEGER);
}

/* A key that is not a number is a whole argument or a whole line. Its leading slash is optional. */
static void add_key(struct idset *set, struct span key)
{
    span_take(&key, SPAN("\uFEFF"));
    span_take(&key, SPAN("/"));
    if (key.length)
        texts_add(&set->keys, key);
}

static bool read_keys(struct idset *set, struct span lines, struct error *error)
{
    if (memchr(lines.data, '\0', lines.length))
        return failure(error, "the list has NUL bytes, as UTF-16 does; save it as UTF-8");
    while (lines.length && set->keys.count <= IDSET_MAX)
        add_key(set, span_trim(span_cut(&lines, '\n')));
    return set->keys.count <= IDSET_MAX ||
           failure(error, "that is more than %d ids, the limit for one list", IDSET_MAX);
}

static bool read_ids(const struct invocation *invocation, const struct entity *entity,
                     struct idset *ids, struct error *error)
{
    const struct table *table = entity->table;
    struct buf text = {0};
    bool valid = true;
    for (size_t i = 1; valid && i < invocation->argument_count; i++) {
        if (strcmp(invocation->arguments[i], "-") == 0)
            valid = read_input(&text, error);
        else if (takes_numbers(table))
            buf_add(&text, span_of(invocation->arguments[i]));
        else
            add_key(ids, span_of(invocation->arguments[i]));
        buf_add(&text, SPAN("\n"));
    }
    if (table && !table->id.count && invocation->argument_count == 1)
        add_key(ids, SPAN(ID_OF_ALL));
    valid = valid && (takes_numbers(table) ? idset_parse : read_keys)(ids, buf_span(&text), error);
    buf_free(&text);
    if (valid && !takes_numbers(table)) {
        texts_keep_distinct(&ids->keys);
        ids->count = ids->keys.count;
    }
    return valid && id_check_set(table, ids, error) &&
           (ids->count || failure(error, "no ids were given; name them after the entity"));
}

/* If MySQL is down, Redis may hold the description. Without one, the ids have to be numbers. */
static void describe(struct backends *backends, struct entity *entity)
{
    if (describe_table(backends->db, entity))
        return;
    for (size_t i = 0; i < entity->input_count; i++)
        if (!entity->inputs[i].source->table)
            description_recall(backends, entity->inputs[i].source);
    if (entity->config->kind == KIND_QUERY)
        description_recall(backends, entity);
}

static struct entity *read_entity(const struct invocation *invocation, struct entities *entities,
                                  struct error *error)
{
    const char *name = invocation->argument_count ? invocation->arguments[0] : "";
    struct entity *entity = entities_find(entities, span_of(name));
    if (!entity) {
        failure(error, "%s has no entity \"%s\"; name one before the ids:", invocation->config_path,
                name);
        for (size_t i = 0; i < entities->named_count; i++)
            failure(error, "%s %s", error->text, entities->items[i].config->name);
    }
    return entity;
}

static bool apply_to_all(const struct ids_action *action, struct backends *backends,
                         struct entity *entity, const struct idset *set)
{
    struct idset_cursor cursor = {0};
    size_t done = 0;
    size_t remarked[COUNT_OF(action->remarks)] = {0};
    for (size_t count = 0; done < set->count; done += count) {
        struct texts ids = {0};
        bool is_applied =
            id_take_from_set(entity->table, set, &cursor, &ids, LOAD_MAX_IDS, &backends->error) &&
            action->apply(backends, entity, ids.items, ids.count, action->argument, remarked);
        count = ids.count;
        texts_free(&ids);
        if (!is_applied) {
            log_error("%s (%s %zu of %zu ids)", backends->error.text, action->verb, done,
                      set->count);
            return false;
        }
        if ((done + count) / PROGRESS_EVERY > done / PROGRESS_EVERY)
            fprintf(stderr, "%s %zu of %zu%c", action->verb, done + count, set->count,
                    isatty(STDERR_FILENO) ? '\r' : '\n');
    }
    size_t changed = done - (action->skips_remarked ? remarked[0] + remarked[1] : 0);
    printf("%s %zu %s id%s", action->verb, changed, entity->config->name, changed == 1 ? "" : "s");
    for (size_t i = 0; i < COUNT_OF(remarked); i++)
        if (remarked[i])
            printf("; %zu %s", remarked[i], action->remarks[i]);
    puts(done >= PROGRESS_EVERY && isatty(STDOUT_FILENO) ? "\033[K" : "");
    return true;
}

/*
 * Checks that the keys in Redis belong to this database and layout. While MySQL is down nothing can
 * be loaded, so it is enough to compare the databases' names.
 */
static bool check_keys(const struct invocation *invocation, const struct entity *entity,
                       struct error *error)
{
    struct health *health = invocation->backends->health;
    struct primacy primacy = {0};
    enum feed_kind feed = FEED_AUTO;
    if (choice_read_server(invocation->backends->db, &feed, &primacy))
        health->sync_states[entity->index].table_hash =
            lease_database_bits(primacy.server, entity->config->mysql);
    health->feed = feed ? feed : (enum feed_kind)entity->config->mysql->feed;
    health->server = primacy.server;
    health->server_bypass = primacy.bypass;
    return java_layout_check(invocation->config, error) != LAYOUT_CLASHES &&
           rival_check(invocation->config, primacy.server, NULL, error);
}

struct entity *ids_entity(const struct invocation *invocation, struct idset *ids)
{
    struct error error;
    struct entity *entity = read_entity(invocation, invocation->entities, &error);
    if (entity)
        describe(invocation->backends, entity);
    if (entity && (!ids || read_ids(invocation, entity, ids, &error)) &&
        check_keys(invocation, entity, &error))
        return entity;
    log_error("%s", error.text);
    return NULL;
}

void ids_warn_if_mysql_is_down(const struct backends *backends)
{
    if (!backends->health->server)
        log_warning("MySQL is down, so until it is back, reads of what this drops get 503");
}

enum exit_status ids_run(const struct invocation *invocation, const struct ids_action *action)
{
    struct idset ids = {0};
    enum exit_status status = EXIT_USAGE;
    struct entity *entity = ids_entity(invocation, &ids);
    if (entity && action->drops_entries)
        ids_warn_if_mysql_is_down(invocation->backends);
    if (entity)
        status = apply_to_all(action, invocation->backends, entity, &ids) ? EXIT_DONE : EXIT_FAILED;
    if (entity && !purge_announce(invocation->backends, entity) && status == EXIT_DONE) {
        log_error("%s", invocation->backends->error.text);
        status = EXIT_FAILED;
    }
    idset_free(&ids);
    return status;
}
