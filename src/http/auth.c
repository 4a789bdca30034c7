#include "http/auth.h"

#include "http/reply.h"

#include <sodium.h>

/* Compares in constant time. Hashing first hides the token's length too. */
static bool is_same_secret(struct span a, struct span b)
{
    unsigned char hashes[2][crypto_generichash_BYTES];
    crypto_generichash(hashes[0], sizeof *hashes, (const void *)a.data, a.length, NULL, 0);
    crypto_generichash(hashes[1], sizeof *hashes, (const void *)b.data, b.length, NULL, 0);
    return sodium_memcmp(hashes[0], hashes[1], sizeof *hashes) == 0;
}

/* Finds the token in the Authorization header. */
static bool find_token(const struct request *request, struct span *token)
{
    *token = request->authorization;
    bool is_bearer = span_is_word(span_cut(token, ' '), "Bearer");
    *token = span_trim(*token);
    return is_bearer;
}

enum access auth_access(const struct request *request)
{
    const struct server_config *server = &request->worker->config->server;
    struct span given;
    if (!find_token(request, &given))
        return ACCESS_ANYONE;
    if (server->token && is_same_secret(given, span_of(server->token)))
        return ACCESS_OWNER;
    return server->read_token && is_same_secret(given, span_of(server->read_token)) ? ACCESS_READER
                                                                                    : ACCESS_ANYONE;
}

bool auth_admits(struct request *request, enum access needed)
{
    const struct server_config *server = &request->worker->config->server;
    enum access access = auth_access(request);
    if (access >= needed)
        return true;
    const char *problem = "the token is wrong";
    if (!server->token && needed == ACCESS_OWNER)
        problem = "this route is off, because [server] sets no token";
    else if (!server->token && !server->read_token)
        problem = "this route is off, because [server] sets no read_token or token";
    else if (!find_token(request, &(struct span){0}))
        problem = "the token is missing: send the header \"Authorization: Bearer <token>\"";
    else if (access == ACCESS_READER)
        problem = "the token is wrong: read_token allows only reads";
    reply_failure(request, STATUS_UNAUTHORIZED, SPAN(""), problem);
    return false;
}

bool auth_admits_reader(struct request *request, const struct entity *entity)
{
    if (entity->config->readers == READERS_ANYONE)
        return true;
    request->is_private = true;
    return auth_admits(request, ACCESS_READER);
}
