#include "server/listener.h"

#include <errno.h>
#include <libgen.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* nginx answers 502 when the backlog is full. The kernel lowers this to net.core.somaxconn. */
#define BACKLOG 65535

#define CLIENT_PATIENCE_SECONDS 10

static int open_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int give_up(int listener, struct error *error)
{
    failure(error, "%s", strerror(errno));
    if (listener >= 0)
        close(listener);
    return -1;
}

/* Looks up an address. Returns a list for freeaddrinfo, or NULL on failure. */
static struct addrinfo *resolve(const struct address *address, struct error *error)
{
    char port[8];
    snprintf(port, sizeof port, "%d", address->port);
    struct addrinfo *found = NULL;
    int status =
        getaddrinfo(address->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status)
        failure(error, "%s", gai_strerror(status));
    return found;
}

static struct sockaddr_un name_of(const char *path)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    memcpy(name.sun_path, path, strlen(path));
    return name;
}

static int bind_tcp(const struct address *address, struct error *error)
{
    struct addrinfo *found = resolve(address, error);
    if (!found)
        return -1;
    int listener = open_socket(found->ai_family);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, found->ai_addr, found->ai_addrlen))
        listener = give_up(listener, error);
    freeaddrinfo(found);
    return listener;
}

/* Removes the socket of an instance that was killed, and nothing else. */
static bool clear_path(const struct sockaddr_un *name, struct error *error)
{
    struct stat status;
    if (lstat(name->sun_path, &status))
        return true;
    if (!S_ISSOCK(status.st_mode))
        return failure(error, "a file that is not a socket is in the way");
    int probe = open_socket(AF_UNIX);
    int problem = connect(probe, (const struct sockaddr *)name, sizeof *name) ? errno : 0;
    close(probe);
    if (!problem || problem == EAGAIN)
        return failure(error, "another instance is already listening there");
    if (problem != ECONNREFUSED || unlink(name->sun_path))
        return failure(error, "%s", strerror(problem == ECONNREFUSED ? errno : problem));
    return true;
}

static int bind_unix(const struct server_config *config, const struct account *owner,
                     struct error *error)
{
    const char *path = config->listen.host;
    struct sockaddr_un name = name_of(path);
    struct sockaddr_un copy = name;
    const char *folder = dirname(copy.sun_path);
    /* /run is emptied at boot. The folder is the owner's, who has to remove the socket at exit. */
    if (mkdir(folder, 0755) == 0 &&
        (chmod(folder, 0755) || chown(folder, owner->user, owner->group)))
        return give_up(-1, error);
    if (!clear_path(&name, error))
        return -1;

    int listener = open_socket(AF_UNIX);
    mode_t usual_mask = umask(~(mode_t)config->socket_mode & 0777);
    if (listener < 0 || bind(listener, (const struct sockaddr *)&name, sizeof name) ||
        lchown(path, owner->user, owner->group))
        listener = give_up(listener, error);
    umask(usual_mask);
    return listener;
}

int listener_open(const struct server_config *config, const struct account *owner,
                  struct error *error)
{
    int listener =
        config->listen.port ? bind_tcp(&config->listen, error) : bind_unix(config, owner, error);
    if (listener >= 0 && listen(listener, BACKLOG))
        listener = give_up(listener, error);
    if (listener < 0)
        failure(error, "cannot listen on %s: %s", config->listen.text, error->text);
    return listener;
}

static int connect_to(const struct sockaddr *name, socklen_t size, struct error *error)
{
    struct timeval patience = {.tv_sec = CLIENT_PATIENCE_SECONDS};
    int client = socket(name->sa_family, SOCK_STREAM, 0);
    if (client < 0 || setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) ||
        setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) ||
        connect(client, name, size))
        return give_up(client, error);
    return client;
}

int listener_connect(const struct address *address, struct error *error)
{
    if (!address->port) {
        struct sockaddr_un name = name_of(address->host);
        return connect_to((const struct sockaddr *)&name, sizeof name, error);
    }
    struct addrinfo *found = resolve(address, error);
    if (!found)
        return -1;
    int client = connect_to(found->ai_addr, found->ai_addrlen, error);
    freeaddrinfo(found);
    return client;
}

void listener_close(int listener, const struct server_config *config)
{
    if (!config->listen.port)
        unlink(config->listen.host);
    close(listener);
}
