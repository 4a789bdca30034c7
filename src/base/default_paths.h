/* The paths on which shopcache and nginx's module agree without being configured. */
#pragma once

#define DEFAULT_SOCKET "/run/shopcache/shopcache.sock"

/*
 * The response cache of the instance that listens on DEFAULT_SOCKET. It is named after the socket,
 * so that no other instance is likely to have been given this path.
 */
#define DEFAULT_RESPONSE_FILE DEFAULT_SOCKET ".responses"
