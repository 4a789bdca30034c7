#include "unit.h"

#include "redis/redis.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <unistd.h>

static void on_reply(UNUSED const redisReply *reply, UNUSED void *argument)
{
}

/* This process's socket that is connected to `port`, or -1. */
static int socket_to(in_port_t port)
{
    for (int socket = 0; socket < 256; socket++) {
        struct sockaddr_in peer = {0};
        if (getpeername(socket, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
            peer.sin_family == AF_INET && peer.sin_port == port)
            return socket;
    }
    return -1;
}

TEST(a_tcp_link_sends_without_delay)
{
    struct sockaddr_in name = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_false(bind(listener, (struct sockaddr *)&name, sizeof name) || listen(listener, 1) ||
                 getsockname(listener, (struct sockaddr *)&name, &(socklen_t){sizeof name}));
    struct redis_config config = {
        .address = {{{"127.0.0.1", ntohs(name.sin_port), "the listener"}}, 1, ""}, .timeout = 1000};
    struct event_base *loop = event_base_new();
    struct redis *redis = redis_new(&config, loop, NULL);
    redis_send(redis, on_reply, NULL, "key", "PING");
    int accepted = accept(listener, NULL, NULL);

    int is_set = 0;
    assert_false(getsockopt(socket_to(name.sin_port), IPPROTO_TCP, TCP_NODELAY, &is_set,
                            &(socklen_t){sizeof is_set}));
    assert_true(is_set);
    redis_free(redis);
    event_base_free(loop);
    close(accepted);
    close(listener);
}

GROUP(link, cmocka_unit_test(a_tcp_link_sends_without_delay))
