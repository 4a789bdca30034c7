/*
 * For LD_PRELOAD. "redis.test" is 127.0.0.1. Its lookup waits while the file $HOLD exists, and
 * fails if that is a folder. With AI_ADDRCONFIG, glibc's default, it fails as ::1 does on a host
 * that has no other IPv6 address.
 */
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    const char *hold = getenv("HOLD");
    if (hold && name && strcmp(name, "redis.test") == 0) {
        struct stat status;
        if (!hints || hints->ai_flags & AI_ADDRCONFIG)
            return EAI_ADDRFAMILY;
        if (stat(hold, &status) == 0 && S_ISDIR(status.st_mode))
            return EAI_AGAIN;
        while (access(hold, F_OK) == 0)
            usleep(5000);
        name = "127.0.0.1";
    }
    return ((__typeof__(getaddrinfo) *)dlsym(RTLD_NEXT, "getaddrinfo"))(name, service, hints,
                                                                        found);
}
