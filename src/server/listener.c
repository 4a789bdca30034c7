#include "server/listener.h"

#include <errno.h>
#include <libgen.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* nginx returns 502 when the backlog is full. The kernel caps this at net.core.somaxconn. */
#define BACKLOG 65535

#define CLIENT_TIMEOUT_SECONDS 10

struct endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_un path;
        struct sockaddr_storage room;
    };
    socklen_t size;
};

static bool resolve(const struct address *address, struct endpoint *endpoint, struct error *error)
{
    *endpoint = (struct endpoint){.path.sun_family = AF_UNIX, .size = sizeof endpoint->path};
    if (!address->port) {
        memcpy(endpoint->path.sun_path, address->host, strlen(address->host) + 1);
        return true;
    }
    char port[8];
    snprintf(port, sizeof port, "%d", address->port);
    struct addrinfo *found = NULL;
    int status =
        getaddrinfo(address->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status)
        return failure(error, "%s", gai_strerror(status));
    endpoint->size = found->ai_addrlen;
    memcpy(&endpoint->room, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

/* Puts errno in `error`, closes `socket` if it is open, and returns -1. */
static int give_up(int socket, struct error *error)
{
    failure(error, "%s", strerror(errno));
    if (socket >= 0)
        close(socket);
    return -1;
}

/* Makes a Unix socket's folder, and removes the socket of an instance that was killed. */
static bool clear_path(const struct endpoint *endpoint, const struct account *owner,
                       struct error *error)
{
    struct sockaddr_un copy = endpoint->path;
    const char *folder = dirname(copy.sun_path);
    /* /run is emptied at boot. `owner` gets the folder, in order to remove the socket at exit. */
    if (mkdir(folder, 0755) == 0 &&
        (chmod(folder, 0755) || chown(folder, owner->user, owner->group)))
        return failure(error, "%s", strerror(errno));
    struct stat status;
    if (lstat(endpoint->path.sun_path, &status))
        return true;
    if (!S_ISSOCK(status.st_mode))
        return failure(error, "a file that is not a socket is in the way");
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    int problem = connect(probe, &endpoint->any, endpoint->size) ? errno : 0;
    close(probe);
    if (!problem || problem == EAGAIN)
        return failure(error, "another instance is already listening there");
    if (problem != ECONNREFUSED || unlink(endpoint->path.sun_path))
        return failure(error, "%s", strerror(problem == ECONNREFUSED ? errno : problem));
    return true;
}

int listener_open(const struct server_config *config, const struct account *owner,
                  struct error *error)
{
    const struct address *address = &config->listen;
    struct endpoint endpoint;
    int listener = -1;
    if (resolve(address, &endpoint, error) &&
        (address->port || clear_path(&endpoint, owner, error))) {
        listener = socket(endpoint.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        mode_t usual_mask = umask(~(mode_t)config->socket_mode & 0777);
        if (listener < 0 ||
            setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
            bind(listener, &endpoint.any, endpoint.size) ||
            (!address->port && lchown(address->host, owner->user, owner->group)) ||
            listen(listener, BACKLOG))
            listener = give_up(listener, error);
        umask(usual_mask);
    }
    if (listener < 0)
        failure(error, "cannot listen on %s: %s", address->text, error->text);
    return listener;
}

int listener_connect(const struct address *address, struct error *error)
{
    struct timeval timeout = {.tv_sec = CLIENT_TIMEOUT_SECONDS};
    struct endpoint endpoint;
    if (!resolve(address, &endpoint, error))
        return -1;
    int client = socket(endpoint.any.sa_family, SOCK_STREAM, 0);
    if (client < 0 || setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) ||
        setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) ||
        connect(client, &endpoint.any, endpoint.size))
        return give_up(client, error);
    return client;
}

void listener_close(int listener, const struct server_config *config)
{
    if (!config->listen.port)
        unlink(config->listen.host);
    close(listener);
}
