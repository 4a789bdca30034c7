#include "feed/binlog/stream.h"

#include "base/clock.h"
#include "feed/binlog/place.h"
#include "feed/binlog/wire.h"

#include <fcntl.h>
#include <mysqld_error.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* The thread stops reading while this many bytes are queued. */
#define QUEUE_SIZE (1 << 20)

/*
 * A read that takes at least WAITED microseconds has slept and been woken. FLOOD_WAKES such wakes
 * in a row, for small events and less than FLOOD microseconds apart, are a flood.
 */
#define WAITED 15
#define FLOOD 500
#define FLOOD_WAKES 4
#define SMALL_EVENT 256

#define MARIADB_NO_SUCH_FILE 29
#define CANNOT_READ_BINLOG 1236

struct stream {
    const struct mysql_config *config;
    uint64_t server;
    char file[600];
    uint64_t offset;
    pthread_t thread;
    int64_t woke_at;
    int64_t close_wakes; /* consecutive wakes that were less than FLOOD apart */

    pthread_mutex_t lock; /* guards the next five */
    pthread_cond_t has_changed;
    struct buf queue; /* pieces of events, each preceded by its length */
    int socket; /* a dup of the connection's socket, since the library may close its own; or -1 */
    bool is_closing;
    enum stream_state end;
    struct error error;

    /* Only the caller's thread uses these fields. */
    struct buf taken;
    struct span rest;
    enum stream_state state;
};

/*
 * Asks for heartbeats, so that an idle stream stays open and only a dead one times out. The
 * checksum setting NONE applies only to the first event; after that, each file says which checksum
 * its events have.
 */
static bool introduce(MYSQL *mysql, int64_t timeout)
{
    char sql[300];
    int64_t nanoseconds = MIN(timeout / 4, SECOND) * 1000000;
    snprintf(sql, sizeof sql,
             "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', "
             "@mariadb_slave_capability = 4, @master_heartbeat_period = %" PRId64
             ", @source_heartbeat_period = %" PRId64,
             nanoseconds, nanoseconds);
    return mysql_query(mysql, sql) == 0;
}

/* False once the stream is being closed. */
static bool enqueue(struct stream *stream, struct span event)
{
    pthread_mutex_lock(&stream->lock);
    while (stream->queue.length >= QUEUE_SIZE && !stream->is_closing)
        pthread_cond_wait(&stream->has_changed, &stream->lock);
    buf_add(&stream->queue, (struct span){(const char *)&event.length, sizeof event.length});
    buf_add(&stream->queue, event);
    bool goes_on = !stream->is_closing;
    pthread_mutex_unlock(&stream->lock);
    pthread_cond_signal(&stream->has_changed);
    return goes_on;
}

static bool offer_socket(struct stream *stream, const struct session *session)
{
    pthread_mutex_lock(&stream->lock);
    stream->socket = fcntl(session_socket(session), F_DUPFD_CLOEXEC, 0);
    bool goes_on = !stream->is_closing;
    pthread_mutex_unlock(&stream->lock);
    return goes_on;
}

/*
 * Waking this thread for every commit of a flood also costs the server. So in a flood, sleep for 1
 * ms and let the events gather.
 */
static struct span fetch_sparingly(struct stream *stream, struct wire *wire)
{
    int64_t began = clock_micros();
    struct span piece = wire_read(wire);
    int64_t now = clock_micros();
    if (now - began >= WAITED && piece.length <= SMALL_EVENT) {
        stream->close_wakes = now - stream->woke_at < FLOOD ? stream->close_wakes + 1 : 0;
        if (stream->close_wakes >= FLOOD_WAKES)
            clock_sleep(1);
        stream->woke_at = clock_micros();
    }
    return piece;
}

static enum stream_state read_events(struct stream *stream, struct session *session,
                                     struct error *error)
{
    wire_prepare();
    if (!session_open(session, stream->config, (struct session_limits){0}, &(unsigned){0}, error))
        return STREAM_BROKEN;
    MYSQL *mysql = session->mysql;
    if (stream->server && session->server != stream->server) {
        failure(error, "its address has led to another server");
        return STREAM_BROKEN;
    }
    if (stream->offset > UINT32_MAX) {
        failure(error, "no stream can start beyond 4 GiB into a file");
        return STREAM_REFUSED;
    }
    if (!offer_socket(stream, session) || !introduce(mysql, stream->config->timeout)) {
        failure(error, "%s", mysql_error(mysql));
        return STREAM_BROKEN;
    }
    struct wire *wire = wire_open(session, stream->file, stream->offset, stream->config->timeout);
    for (struct span piece;
         (piece = fetch_sparingly(stream, wire)).length && enqueue(stream, piece);)
        continue;
    unsigned code = wire_close(wire, error);
    return code == CANNOT_READ_BINLOG || code == MARIADB_NO_SUCH_FILE ? STREAM_REFUSED
           : code == ER_SPECIFIC_ACCESS_DENIED_ERROR || code == ER_ACCESS_DENIED_ERROR
               ? STREAM_DENIED
               : STREAM_BROKEN;
}

static void *run(void *argument)
{
    struct stream *stream = argument;
    struct session session = {0};
    struct error error;
    mysql_thread_init();
    enum stream_state end = read_events(stream, &session, &error);
    pthread_mutex_lock(&stream->lock);
    if (stream->socket >= 0)
        close(stream->socket);
    stream->socket = -1;
    stream->end = end;
    stream->error = error;
    pthread_mutex_unlock(&stream->lock);
    pthread_cond_signal(&stream->has_changed);
    mysql_close(session.mysql);
    mysql_thread_end();
    return NULL;
}

struct stream *stream_open(const struct mysql_config *config, uint64_t server,
                           const struct binlog_end *from)
{
    struct stream *stream = NEW(struct stream, 1);
    *stream = (struct stream){config, server, .offset = place_offset(from->number),
                              .lock = PTHREAD_MUTEX_INITIALIZER, .socket = -1};
    snprintf(stream->file, sizeof stream->file, "%s.%06" PRId64, from->name,
             place_file(from->number));
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    if (pthread_cond_init(&stream->has_changed, &steady) ||
        pthread_create(&stream->thread, NULL, run, stream))
        abort();
    return stream;
}

void stream_close(struct stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    stream->is_closing = true;
    if (stream->socket >= 0)
        shutdown(stream->socket, SHUT_RDWR);
    pthread_mutex_unlock(&stream->lock);
    pthread_cond_signal(&stream->has_changed);
    pthread_join(stream->thread, NULL);
    pthread_cond_destroy(&stream->has_changed);
    buf_free(&stream->queue);
    buf_free(&stream->taken);
    free(stream);
}

/* Swaps the caller's used-up buffer with the queue, waiting up to `patience` ms for an event. */
static void take_queue(struct stream *stream, int64_t patience)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    int64_t nanoseconds = until.tv_nsec + patience * 1000000;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    struct buf empty = stream->taken;
    if (empty.capacity > 4 * QUEUE_SIZE)
        buf_free(&empty);
    empty.length = 0;

    pthread_mutex_lock(&stream->lock);
    while (patience > 0 && !stream->queue.length && !stream->end &&
           !pthread_cond_timedwait(&stream->has_changed, &stream->lock, &until))
        continue;
    stream->taken = stream->queue;
    stream->queue = empty;
    stream->state = stream->taken.length ? STREAM_OPEN : stream->end;
    pthread_mutex_unlock(&stream->lock);
    pthread_cond_signal(&stream->has_changed);
    stream->rest = buf_span(&stream->taken);
}

bool stream_wait(struct stream *stream, int64_t patience)
{
    if (!stream->rest.length)
        take_queue(stream, patience);
    return stream->rest.length;
}

struct span stream_take(struct stream *stream)
{
    size_t length = 0;
    memcpy(&length, span_take_front(&stream->rest, sizeof length).data, sizeof length);
    return span_take_front(&stream->rest, length);
}

enum stream_state stream_state(const struct stream *stream, const char **why)
{
    *why = stream->error.text;
    return stream->state;
}

enum stream_state stream_try(struct db *db, struct error *error)
{
    struct binlog_end end;
    if (!server_read_end(db, &end)) {
        failure(error, "%s", db_error(db));
        return STREAM_BROKEN;
    }
    struct stream *stream = stream_open(db_config(db), 0, &end);
    const char *why = NULL;
    while (!stream_state(stream, &why) && !stream_wait(stream, SECOND))
        continue;
    enum stream_state state = stream_state(stream, &why);
    failure(error, "%s", state ? why : "");
    stream_close(stream);
    return state;
}
