#include "cache/stores.h"

#include "db/select.h"

void stores_open(struct stores *stores, const struct config *config, struct node *node)
{
    *stores = (struct stores){
        .node = node, .redis = redis_new(&config->redis, NULL), .db = db_new(&config->mysql)};
}

void stores_close(struct stores *stores)
{
    redis_free(stores->redis);
    db_free(stores->db);
}

bool stores_wait(struct stores *stores)
{
    return redis_wait(stores->redis) ||
           failure(&stores->error, "Redis: %s", redis_error(stores->redis));
}

bool stores_mysql_failed(struct stores *stores)
{
    return failure(&stores->error, "MySQL: %s", db_error(stores->db));
}

bool stores_describe(struct stores *stores, struct entity *entity)
{
    return entity->table || select_description(stores->db, entity) || stores_mysql_failed(stores);
}
