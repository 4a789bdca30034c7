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

/* nginx is in the group. It reads the responses, and writes only the hits. */
#define RESPONSES_MODE 0640
#define HITS_MODE 0660

/* A file that is built under the name `draft`, and then renamed, so nginx never opens a partial
 * one. */
struct mapped_file {
    struct buf path;
    struct buf draft;
    int descriptor; /* its lock shows nginx and other instances that the file is in use */
    struct stat status;
    struct mapping mapping;
};

struct response_file {
    struct mapped_file responses;
    struct mapped_file hits;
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

/*
 * Frees the space of a file that a killed master has left. Unlinking the file would free nothing,
 * because an idle nginx worker keeps its mapping. A file in use is locked, and is left alone.
 */
static void truncate_if_dead(const char *path)
{
    struct stat status;
    int descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return;
    if (!fstat(descriptor, &status) && status.st_nlink == 1 &&
        !flock(descriptor, LOCK_SH | LOCK_NB) && ftruncate(descriptor, 0))
        log_warning("[local] file: cannot free the space of %s: %s", path, strerror(errno));
    close(descriptor);
}

/* May the file at `path` be replaced? An unrecognized file is moved aside first. */
static bool clear_way(const char *path, const struct response_file *previous, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) || (previous && is_same_file(&status, &previous->responses.status)))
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

static void name_file(struct mapped_file *file, const char *path, const char *suffix)
{
    *file = (struct mapped_file){.descriptor = -1};
    buf_printf(&file->path, "%s%s", path, suffix);
    buf_printf(&file->draft, "%s%s.shopcache-draft", path, suffix);
}

/* Creates the draft, empty and locked. Returns false with errno set. */
static bool open_draft(struct mapped_file *file, mode_t mode)
{
    truncate_if_dead(buf_text(&file->path));
    unlink(buf_text(&file->draft));
    int descriptor = file->descriptor =
        open(buf_text(&file->draft), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return descriptor >= 0 && !flock(descriptor, LOCK_EX) &&
           !fchown(descriptor, (uid_t)-1, getegid()) && !fchmod(descriptor, mode);
}

static bool allocate_file(struct mapped_file *file, size_t size)
{
    mapping_close(&file->mapping);
    return !(errno = posix_fallocate(file->descriptor, 0, (off_t)size)) &&
           !fstat(file->descriptor, &file->status) &&
           mapping_open(&file->mapping, file->descriptor, size, PROT_READ | PROT_WRITE);
}

static bool allocate(struct response_file *file, size_t size)
{
    return allocate_file(&file->responses, size) &&
           allocate_file(&file->hits, sizeof *file->cache.hits);
}

/*
 * Frees the previous files' space, and tries again. The reload would disable the previous response
 * cache anyway, so only its own workers still write there. Truncating the files frees the space at
 * once, and shm/mapping.c gives those workers private pages instead.
 */
static bool allocate_instead_of(struct response_file *previous, struct response_file *file,
                                size_t size)
{
    if (!previous)
        return false;
    response_file_disable(previous);
    return !ftruncate(previous->responses.descriptor, 0) &&
           !ftruncate(previous->hits.descriptor, 0) && allocate(file, size);
}

static bool publish(struct mapped_file *file)
{
    return !rename(buf_text(&file->draft), buf_text(&file->path));
}

/* Sets errno on failure. */
static enum response_file_result create(struct response_file *file, size_t size,
                                        struct response_file *previous)
{
    if (!open_draft(&file->responses, RESPONSES_MODE) || !open_draft(&file->hits, HITS_MODE))
        return errno == ENOSPC ? RESPONSE_FILE_NO_ROOM : RESPONSE_FILE_REFUSED;
    if (!allocate(file, size) && !allocate_instead_of(previous, file, size))
        return RESPONSE_FILE_NO_ROOM;
    file->cache = response_cache_over(file->responses.mapping.memory, size);
    file->cache.hits = (void *)file->hits.mapping.memory;
    response_cache_format(&file->cache);
    /* nginx opens the hits second, so it never pairs the new responses with the old hits. */
    return publish(&file->hits) && publish(&file->responses) ? RESPONSE_FILE_MADE
                                                             : RESPONSE_FILE_REFUSED;
}

enum response_file_result response_file_new(struct response_file **made,
                                            const struct local_config *config,
                                            struct response_file *previous, struct error *error)
{
    struct response_file *file = *made = NEW(struct response_file, 1);
    name_file(&file->responses, config->file, "");
    name_file(&file->hits, config->file, RESPONSE_CACHE_HITS_SUFFIX);
    enum response_file_result result = RESPONSE_FILE_REFUSED;
    if (clear_way(config->file, previous, error)) {
        result = create(file, RESPONSE_CACHE_LEAST_SIZE + (size_t)config->size, previous);
        if (result == RESPONSE_FILE_MADE)
            return result;
        failure(error, "%s", strerror(errno));
    }
    failure(error, "[local] file: cannot make %s: %s", config->file, error->text);
    response_file_free(file);
    *made = NULL;
    return result;
}

static void unlink_if_same(struct buf *path, const struct stat *own)
{
    struct stat status;
    if (!lstat(buf_text(path), &status) && is_same_file(&status, own))
        unlink(buf_text(path));
}

static void remove_file(struct mapped_file *file)
{
    struct stat status;
    mapping_close(&file->mapping);
    if (file->descriptor >= 0 && !fstat(file->descriptor, &status)) {
        unlink_if_same(&file->path, &status);
        unlink_if_same(&file->draft, &status);
        /* Free the space now: an idle nginx worker, or our next workers, may hold the file open. */
        fallocate(file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, status.st_size);
        close(file->descriptor);
    }
    buf_free(&file->path);
    buf_free(&file->draft);
}

void response_file_free(struct response_file *file)
{
    remove_file(&file->responses);
    remove_file(&file->hits);
    free(file);
}

const struct response_cache *response_file_cache(const struct response_file *file)
{
    return &file->cache;
}

/* Is the file still at its path, with the size, signature and deadline that the master gave it? */
static bool is_intact(struct response_file *file)
{
    struct stat status;
    return !lstat(buf_text(&file->responses.path), &status) &&
           is_same_file(&status, &file->responses.status) &&
           status.st_size == file->responses.status.st_size &&
           response_cache_has_signature(&file->cache) &&
           file->cache.header->enabled_until == file->enabled_until;
}

void response_file_enable(struct response_file *file, int64_t now)
{
    if (file->is_abandoned)
        return;
    if (!is_intact(file)) {
        log_warning("[local] file: %s has been removed, replaced or damaged, so nginx passes every "
                    "read on; reload shopcache to make it again",
                    buf_text(&file->responses.path));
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
