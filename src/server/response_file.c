#include "server/response_file.h"

#include "base/buf.h"
#include "base/clock.h"
#include "base/log.h"
#include "shm/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* nginx is in the group, and records its hits in the file. */
#define MODE 0660

struct response_file {
    const char *path;
    int descriptor; /* its lock shows nginx and other instances that the file is in use */
    struct stat status;
    struct mapping mapping;
    struct response_cache cache;
    int64_t enabled_until;
    bool is_abandoned;
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/*
 * Renames a file that is not a response cache. It is not deleted, because the setting may name
 * someone's file by mistake. Nor is it an error, because a damaged file must not prevent a start.
 */
static bool set_aside(const char *path, struct error *error)
{
    struct buf aside = {0};
    buf_printf(&aside, "%s.%" PRId64, path, clock_wall());
    bool done = !rename(path, buf_text(&aside)) || failure(error, "%s", strerror(errno));
    if (done)
        log_warning("[local] file: %s was not shopcache's, or was damaged; it is now %s", path,
                    buf_text(&aside));
    buf_free(&aside);
    return done;
}

/* May the file at `path` be replaced? An unrecognized file is moved aside first. */
static bool clear_way(const char *path, const struct response_file *previous, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) || (previous && is_same_file(&status, &previous->status)))
        return true;
    if (!S_ISREG(status.st_mode))
        return failure(error, "something that is not a plain file is in the way");
    int probe = open(path, O_RDONLY | O_CLOEXEC);
    if (probe < 0)
        return failure(error, "%s", strerror(errno));
    char name[sizeof RESPONSE_CACHE_NAME];
    bool is_free = flock(probe, LOCK_SH | LOCK_NB) == 0;
    bool is_response_cache = read(probe, name, sizeof name) == sizeof name &&
                             !memcmp(name, RESPONSE_CACHE_NAME, sizeof name);
    close(probe);
    if (!is_free)
        return failure(error, "another instance is using it");
    return is_response_cache || !status.st_size || set_aside(path, error);
}

static bool allocate(struct response_file *file, size_t size)
{
    return !(errno = posix_fallocate(file->descriptor, 0, (off_t)size)) &&
           !fstat(file->descriptor, &file->status) &&
           mapping_open(&file->mapping, file->descriptor, size);
}

/*
 * Frees the previous file's space, and tries again. The reload would disable the previous file
 * anyway, so only its own workers still write there. Truncating it frees the space at once, and
 * shm/mapping.c gives those workers private pages instead.
 */
static bool allocate_instead_of(struct response_file *previous, struct response_file *file,
                                size_t size)
{
    if (!previous)
        return false;
    response_file_disable(previous);
    return !ftruncate(previous->descriptor, 0) && allocate(file, size);
}

/*
 * Builds the file under the name `draft`, with all its space allocated, and then renames it. So
 * nginx never opens a partial file.
 */
static enum response_file_result create(struct response_file *file, const char *draft, size_t size,
                                        struct response_file *previous, struct error *error)
{
    unlink(draft);
    int descriptor = file->descriptor = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    enum response_file_result result =
        descriptor < 0 && errno == ENOSPC ? RESPONSE_FILE_NO_ROOM : RESPONSE_FILE_REFUSED;
    if (descriptor >= 0 && !fchown(descriptor, (uid_t)-1, getegid()) && !fchmod(descriptor, MODE) &&
        !flock(descriptor, LOCK_EX))
        result = allocate(file, size) || allocate_instead_of(previous, file, size)
                     ? RESPONSE_FILE_MADE
                     : RESPONSE_FILE_NO_ROOM;
    if (result == RESPONSE_FILE_MADE) {
        file->cache = response_cache_over(file->mapping.memory, size);
        response_cache_format(&file->cache);
        if (!rename(draft, file->path))
            return result;
        result = RESPONSE_FILE_REFUSED;
    }
    failure(error, "%s", strerror(errno));
    unlink(draft);
    return result;
}

enum response_file_result response_file_new(struct response_file **made,
                                            const struct local_config *config,
                                            struct response_file *previous, struct error *error)
{
    struct response_file *file = *made = NEW(struct response_file, 1);
    struct buf draft = {0};
    *file = (struct response_file){config->file, .descriptor = -1};
    buf_printf(&draft, "%s.shopcache-draft", file->path);
    enum response_file_result result =
        clear_way(file->path, previous, error)
            ? create(file, buf_text(&draft), RESPONSE_CACHE_LEAST_SIZE + (size_t)config->size,
                     previous, error)
            : RESPONSE_FILE_REFUSED;
    if (result != RESPONSE_FILE_MADE) {
        failure(error, "[local] file: cannot make %s: %s", file->path, error->text);
        response_file_free(file);
        *made = NULL;
    }
    buf_free(&draft);
    return result;
}

void response_file_free(struct response_file *file)
{
    struct stat status;
    if (!lstat(file->path, &status) && is_same_file(&status, &file->status))
        unlink(file->path);
    if (file->mapping.memory)
        mapping_close(&file->mapping);
    if (file->descriptor >= 0) {
        /* Free the space now: an idle nginx worker, or our next workers, may hold the file open. */
        fallocate(file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                  file->status.st_size);
        close(file->descriptor);
    }
    free(file);
}

const struct response_cache *response_file_cache(const struct response_file *file)
{
    return &file->cache;
}

/* Is the file still at its path, with the size, signature and deadline that the master gave it? */
static bool is_intact(const struct response_file *file)
{
    struct stat status;
    return !lstat(file->path, &status) && is_same_file(&status, &file->status) &&
           status.st_size == file->status.st_size && response_cache_has_signature(&file->cache) &&
           file->cache.header->enabled_until == file->enabled_until;
}

void response_file_enable(struct response_file *file, int64_t now)
{
    if (file->is_abandoned)
        return;
    if (!is_intact(file)) {
        log_warning("[local] file: %s has been removed, replaced or damaged, so nginx passes every "
                    "read on; reload shopcache to make it again",
                    file->path);
        file->is_abandoned = true;
        response_file_disable(file);
        return;
    }
    /*
     * While the cache was disabled, another worker generation may have written rows without
     * invalidating it.
     */
    if (!file->enabled_until)
        response_cache_invalidate_all(&file->cache);
    file->cache.header->enabled_until = file->enabled_until = now + RESPONSE_CACHE_ENABLE_TIME;
}

void response_file_disable(struct response_file *file)
{
    file->cache.header->enabled_until = file->enabled_until = 0;
}
