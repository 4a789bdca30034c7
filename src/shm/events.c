/*
 * A writer copies a whole event into a slot, and then its checksum. A reader copies the slot out,
 * and skips it unless the checksum is right. So a writer that is killed half way, or two that meet
 * in one slot, cost that slot's event and nothing else.
 */
#include "shm/events.h"

#include "base/clock.h"
#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

#define WORDS (sizeof(struct recent_event) / sizeof(uint64_t))

struct events {
    _Atomic uint64_t last_order;
    struct slot {
        _Atomic uint64_t order; /* the slot with the lowest is reused next */
        _Atomic uint64_t topic; /* a hash, by which a repeat finds the slot */
        _Atomic uint64_t checksum;
        _Atomic uint64_t words[WORDS];
    } slots[EVENTS_MAX];
};

static struct events private_events;
static struct events *events = &private_events;

void events_share(void)
{
    events = shared_new(sizeof *events);
}

void events_add_name(struct event_names *names, const char *name)
{
    size_t length = strlen(names->text);
    if (names->more || length + strlen(name) + 1 >= sizeof names->text)
        names->more++;
    else
        stpcpy(stpcpy(names->text + length, name), " ");
}

struct event_names events_name(const char *name)
{
    struct event_names names = EVENT_NO_NAMES;
    events_add_name(&names, name);
    return names;
}

static bool read_slot(const struct slot *slot, struct recent_event *event)
{
    uint64_t words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        words[i] = slot->words[i];
    memcpy(event, words, sizeof words);
    return slot->checksum == XXH3_64bits(words, sizeof words);
}

static void write_slot(struct slot *slot, const struct recent_event *event)
{
    uint64_t words[WORDS];
    memcpy(words, event, sizeof words);
    for (size_t i = 0; i < WORDS; i++)
        slot->words[i] = words[i];
    slot->checksum = XXH3_64bits(words, sizeof words);
}

/* Takes the topic's slot, or else the oldest. */
static struct slot *take_slot(uint64_t topic, uint64_t order)
{
    for (;;) {
        struct slot *oldest = NULL;
        uint64_t lowest = UINT64_MAX;
        for (struct slot *slot = events->slots; slot < events->slots + EVENTS_MAX; slot++) {
            uint64_t own = slot->order;
            if (slot->topic == topic) {
                slot->order = order;
                return slot;
            }
            if (!oldest || own < lowest) {
                oldest = slot;
                lowest = own;
            }
        }
        if (atomic_compare_exchange_strong(&oldest->order, &lowest, order)) {
            oldest->topic = topic;
            return oldest;
        }
    }
}

void events_add(enum event_kind kind, struct event_names names, const char *id, const char *format,
                ...)
{
    struct recent_event event = {clock_wall(), 1, ++events->last_order, .topic = {kind, names}};
    snprintf(event.id, sizeof event.id, "%s", id ? id : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(event.topic.text, sizeof event.topic.text, format, arguments);
    va_end(arguments);

    struct slot *slot = take_slot(XXH3_64bits(&event.topic, sizeof event.topic), event.order);
    struct recent_event earlier;
    if (read_slot(slot, &earlier) && !memcmp(&earlier.topic, &event.topic, sizeof event.topic))
        event.count += earlier.count;
    write_slot(slot, &event);
}

void events_log(enum event_kind kind, const char *level, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    events_add(kind, EVENT_NO_NAMES, NULL, "%s", text);
    log_line(level, "%s", text);
}

static int latest_first(const void *left, const void *right)
{
    const struct recent_event *a = left;
    const struct recent_event *b = right;
    return (a->order < b->order) - (a->order > b->order);
}

size_t events_read(struct recent_event out[static EVENTS_MAX])
{
    size_t count = 0;
    for (size_t i = 0; i < EVENTS_MAX; i++)
        count += read_slot(&events->slots[i], &out[count]);
    qsort(out, count, sizeof *out, latest_first);
    return count;
}
