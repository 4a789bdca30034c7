#include "http/auth.h"

#include "http/reply.h"

#include <sodium.h>
#include <strings.h>

/* Compares in constant time. Hashing first hides the token's length too. */
static bool is_same_secret(struct span a, struct span b)
{
    unsigned char hashes[2][crypto_generichash_BYTES];
    crypto_generichash(hashes[0], sizeof *hashes, (const void *)a.data, a.length, NULL, 0);
    crypto_generichash(hashes[1], sizeof *hashes, (const void *)b.data, b.length, NULL, 0);
    return sodium_memcmp(hashes[0], hashes[1], sizeof *hashes) == 0;
}

bool auth_admits(struct request *request)
{
    const char *token = request->worker->config->server.token;
    struct span given = request->authorization;
    struct span scheme = span_cut(&given, ' ');
    const char *problem = NULL;
    if (!token)
        problem = "this route is off, because [server] sets no token";
    else if (scheme.length != strlen("Bearer") || strncasecmp(scheme.data, "Bearer", scheme.length))
        problem = "the token is missing: send the header \"Authorization: Bearer <token>\"";
    else if (!is_same_secret(span_trim(given), span_of(token)))
        problem = "the token is wrong";
    if (problem)
        reply_failure(request, STATUS_UNAUTHORIZED, SPAN(""), problem);
    return !problem;
}
