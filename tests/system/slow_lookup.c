/* For LD_PRELOAD. "redis.test" is 127.0.0.1, but its lookup waits while the file $HOLD exists. */
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    const char *hold = getenv("HOLD");
    if (hold && name && strcmp(name, "redis.test") == 0) {
        while (access(hold, F_OK) == 0)
            usleep(5000);
        name = "127.0.0.1";
    }
    return ((__typeof__(getaddrinfo) *)dlsym(RTLD_NEXT, "getaddrinfo"))(name, service, hints,
                                                                        found);
}
