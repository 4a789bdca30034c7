#include "cli/session.h"

void session_open(struct session *session, const struct config *config)
{
    db_library_start();
    session->entities = entities_new(config);
    stores_open(&session->stores, config, node_new(), STORES_KEEPER);
}

void session_close(struct session *session)
{
    stores_close(&session->stores);
    node_free(session->stores.node);
    entities_free(session->entities);
    db_library_stop();
}
