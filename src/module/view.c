#include "module/view.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define REOPEN_PERIOD 10

/*
 * Maps the file, and returns NULL. Otherwise returns what is wrong, with errno set or 0. A running
 * master keeps its file locked, so a file with no lock is rejected: it is a copy, or is left from
 * an earlier run or from before a reboot.
 */
static const char *map(struct view *view, int file)
{
    struct stat status;
    if (file < 0 || fstat(file, &status))
        return "cannot be opened";
    errno = 0;
    if (!S_ISREG(status.st_mode) || status.st_size < (off_t)RESPONSE_CACHE_LEAST_SIZE)
        return "is not shopcache's, or has been cut short";
    if (flock(file, LOCK_SH | LOCK_NB) == 0)
        return "belongs to no running shopcache";
    if (!mapping_open(&view->mapping, file, (size_t)status.st_size))
        return "cannot be mapped";
    errno = 0;
    view->cache = response_cache_over(view->mapping.memory, view->mapping.size);
    return response_cache_has_signature(&view->cache) ? NULL
                                                      : "is damaged, or is from another version";
}

static bool is_enabled(const struct view *view, int64_t now)
{
    return view->mapping.memory && response_cache_is_enabled(&view->cache, now);
}

const struct response_cache *view_response_cache(struct view *view, int64_t now)
{
    if (is_enabled(view, now))
        return &view->cache;
    if (now < view->looks_at)
        return NULL;
    view->looks_at = now + REOPEN_PERIOD;
    if (view->mapping.memory)
        mapping_close(&view->mapping);
    int file = open(view->path, O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    view->problem = map(view, file);
    view->error = errno;
    if (file >= 0)
        close(file);
    return is_enabled(view, now) ? &view->cache : NULL;
}
