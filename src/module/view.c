#include "module/view.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define REOPEN_PERIOD 10
#define OPEN_FLAGS (O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static bool is_open_to_others(const struct stat *status)
{
    return !S_ISLNK(status->st_mode) && status->st_mode & (S_IWGRP | S_IWOTH);
}

/*
 * Can only root and `owner` change what the absolute `path` leads to? It cuts `path` short.
 *
 * In a sticky folder such as /dev/shm, nobody can replace another user's entry, but anybody can
 * take a name that is free. The file's own name is free whenever shopcache is stopped, so the
 * file's own folder must not be like that. A folder further up may be, unless nginx's user made the
 * entry.
 */
static bool is_path_closed(char *path, uid_t owner)
{
    struct stat status;
    bool may_be_sticky = false;
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (lstat(*path ? path : "/", &status) || (status.st_uid && status.st_uid != owner) ||
            (is_open_to_others(&status) && !(may_be_sticky && status.st_mode & S_ISVTX)))
            return false;
        may_be_sticky = !status.st_uid || status.st_uid != geteuid();
    }
    return true;
}

/*
 * Could nobody but root and the file's owner have put the file there? The owner is then taken to be
 * shopcache's user. That may be nginx's user too, if root has given that user the folder.
 */
static bool is_place_trusted(const struct view *view, uid_t owner)
{
    /* One user runs both programs, and can change nginx's configuration anyway. */
    if (owner == geteuid() && owner == view->starter)
        return true;
    char path[PATH_MAX];
    return realpath(view->path, path) && is_path_closed(path, owner) &&
           snprintf(path, sizeof path, "%s", view->path) < PATH_MAX && is_path_closed(path, owner);
}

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
    if (is_open_to_others(&status))
        return "can be written by other users than its owner";
    if (!is_place_trusted(view, status.st_uid)) {
        errno = 0;
        return "could have been put there by another user; move it to a folder that only "
               "shopcache's user can change, such as /run/shopcache";
    }
    if (!mapping_open(&view->responses, file, (size_t)status.st_size, PROT_READ))
        return "cannot be mapped";
    errno = 0;
    view->cache = response_cache_over(view->responses.memory, view->responses.size);
    return response_cache_has_signature(&view->cache) ? NULL
                                                      : "is damaged, or is from another version";
}

/* Responses are served even if this fails. Their hits then go uncounted. */
static void map_hits(struct view *view)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s" RESPONSE_CACHE_HITS_SUFFIX, view->path) >= PATH_MAX)
        return;
    int file = open(path, O_RDWR | OPEN_FLAGS);
    if (file < 0)
        return;
    if (mapping_open(&view->hits, file, sizeof *view->cache.hits, PROT_READ | PROT_WRITE))
        view->cache.hits = (void *)view->hits.memory;
    close(file);
}

static bool is_enabled(const struct view *view, int64_t now)
{
    return view->responses.memory && response_cache_is_enabled(&view->cache, now);
}

const struct response_cache *view_response_cache(struct view *view, int64_t now)
{
    if (is_enabled(view, now))
        return &view->cache;
    if (now < view->looks_at)
        return NULL;
    view->looks_at = now + REOPEN_PERIOD;
    mapping_close(&view->responses);
    mapping_close(&view->hits);
    int file = open(view->path, O_RDONLY | OPEN_FLAGS);
    view->problem = map(view, file);
    view->error = errno;
    if (file >= 0)
        close(file);
    if (!view->problem)
        map_hits(view);
    return is_enabled(view, now) ? &view->cache : NULL;
}
