#include "redis/lookup.h"

#include <netdb.h>
#include <pthread.h>

/* A name outlives the link that asked for it, so that the next link can use a late result. */
static struct name {
    char *host;
    struct lookup lookup;
    struct name *next;
} * names;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards `names` and their lookups */

static void *lookup_thread(void *argument)
{
    struct name *name = argument;
    struct addrinfo *found = NULL;
    /* With no hints glibc uses AI_ADDRCONFIG, which hides ::1 unless the host has other IPv6. */
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct lookup result = {.status = getaddrinfo(name->host, NULL, &hints, &found)};
    if (!result.status) {
        /* IPv4 goes first, as in hiredis, so that this thread and the others reach one server. */
        const struct addrinfo *chosen = found;
        while (chosen->ai_family != AF_INET && chosen->ai_next)
            chosen = chosen->ai_next;
        chosen = chosen->ai_family == AF_INET ? chosen : found;
        result.status = getnameinfo(chosen->ai_addr, chosen->ai_addrlen, result.ip,
                                    sizeof result.ip, NULL, 0, NI_NUMERICHOST);
        freeaddrinfo(found);
    }
    pthread_mutex_lock(&mutex);
    if (result.status == EAI_AGAIN)
        memcpy(result.ip, name->lookup.ip, sizeof result.ip);
    name->lookup = result;
    pthread_mutex_unlock(&mutex);
    return NULL;
}

struct lookup lookup_host(const char *host, bool afresh)
{
    pthread_mutex_lock(&mutex);
    struct name *name = names;
    while (name && strcmp(name->host, host) != 0)
        name = name->next;
    if (!name) {
        name = NEW(struct name, 1);
        *name = (struct name){span_copy(span_of(host)), .next = names};
        names = name;
    }
    pthread_t thread;
    if (afresh && !name->lookup.is_running) {
        name->lookup.is_running = true;
        if (pthread_create(&thread, NULL, lookup_thread, name) || pthread_detach(thread))
            abort();
    }
    struct lookup lookup = name->lookup;
    pthread_mutex_unlock(&mutex);
    return lookup;
}
