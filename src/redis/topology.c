#include "redis/topology.h"

#include <stdio.h>

static bool read_address(struct span host, struct span port, struct address *address)
{
    char text[sizeof address->text];
    snprintf(text, sizeof text, memchr(host.data, ':', host.length) ? "[%.*s]:%.*s" : "%.*s:%.*s",
             SPAN_FORMAT(host), SPAN_FORMAT(port));
    return value_address(span_of(text), 0, address);
}

static bool read_endpoint(struct span endpoint, const struct address *asked,
                          struct address *address)
{
    const char *colon = memrchr(endpoint.data, ':', endpoint.length);
    if (!colon)
        return false;
    struct span host = {endpoint.data, (size_t)(colon - endpoint.data)};
    return read_address(host.length ? host : span_of(asked->host),
                        (struct span){colon + 1, endpoint.length - host.length - 1}, address);
}

void topology_of_one(struct topology *topology, const struct address *address)
{
    topology->primaries = NEW(struct address, 1);
    topology->primaries[topology->count++] = *address;
}

bool topology_from_sentinel(struct topology *topology, const redisReply *reply, struct error *error)
{
    struct address address;
    if (reply->elements != 2 || !reply->element[0]->str || !reply->element[1]->str ||
        !read_address(span_of(reply->element[0]->str), span_of(reply->element[1]->str), &address))
        return failure(error, "this sentinel knows no primary by the name in primary_name");
    topology_of_one(topology, &address);
    return true;
}

/* "id host:port@bus flags primary ping pong epoch link slot...". Leaves the slots in `line`. */
static bool read_primary(struct span *line, const struct address *asked, struct address *address)
{
    struct span fields[8];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = span_cut(line, ' ');
    /* One that has failed stays a primary in name, without slots, until it returns. */
    bool is_live =
        span_equals(fields[2], SPAN("master")) || span_equals(fields[2], SPAN("myself,master"));
    return memmem(fields[2].data, fields[2].length, "master", strlen("master")) &&
           (is_live || line->length) && read_endpoint(span_cut(&fields[1], '@'), asked, address);
}

static bool read_slots(struct topology *topology, struct span slots, size_t owner)
{
    bool has_any = slots.length;
    while (slots.length) {
        struct span last = span_cut(&slots, ' ');
        struct span first = span_cut(&last, '-');
        uint64_t from = 0;
        uint64_t to = 0;
        if (span_to_unsigned(first, TOPOLOGY_SLOTS - 1, &from) &&
            span_to_unsigned(last.length ? last : first, TOPOLOGY_SLOTS - 1, &to) && from <= to)
            memset(topology->owners + from, (int)owner, to - from + 1);
    }
    return has_any;
}

static int compare_addresses(const void *a, const void *b)
{
    return strcmp(((const struct address *)a)->text, ((const struct address *)b)->text);
}

static size_t index_of(const struct topology *topology, const struct address *address)
{
    const struct address *found =
        bsearch(address, topology->primaries, topology->count, sizeof *address, compare_addresses);
    return found ? (size_t)(found - topology->primaries) : topology->count;
}

bool topology_from_cluster(struct topology *topology, const redisReply *reply,
                           const struct address *asked, struct error *error)
{
    struct span all = span_of(reply->str ? reply->str : "");
    struct address address;
    topology->primaries = NEW(struct address, TOPOLOGY_MAX_PRIMARIES);
    topology->owners = NEW(uint8_t, TOPOLOGY_SLOTS);
    for (struct span lines = all; lines.length;) {
        struct span line = span_cut(&lines, '\n');
        if (!read_primary(&line, asked, &address))
            continue;
        if (topology->count == TOPOLOGY_MAX_PRIMARIES)
            return failure(error, "the cluster has more than %d primaries", TOPOLOGY_MAX_PRIMARIES);
        topology->primaries[topology->count++] = address;
    }
    bool has_slots = false;
    qsort(topology->primaries, topology->count, sizeof address, compare_addresses);
    for (struct span lines = all; lines.length;) {
        struct span line = span_cut(&lines, '\n');
        if (read_primary(&line, asked, &address))
            has_slots |= read_slots(topology, line, index_of(topology, &address));
    }
    return has_slots ||
           failure(error, "it knows of no slots, so it is not part of a working cluster");
}

void topology_free(struct topology *topology)
{
    free(topology->primaries);
    free(topology->owners);
    *topology = (struct topology){0};
}

bool topology_has_same_primaries(const struct topology *a, const struct topology *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (compare_addresses(&a->primaries[i], &b->primaries[i]))
            return false;
    return a->count == b->count;
}

/* CRC-16/XMODEM of the key, or of its hash tag. */
size_t topology_slot(const char *key)
{
    const char *open = strchr(key, '{');
    const char *close = open ? strchr(open, '}') : NULL;
    struct span text = close && close > open + 1
                           ? (struct span){open + 1, (size_t)(close - open - 1)}
                           : span_of(key);
    unsigned crc = 0;
    for (size_t i = 0; i < text.length; i++) {
        crc ^= (unsigned)(unsigned char)text.data[i] << 8;
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
    }
    return crc % TOPOLOGY_SLOTS;
}

size_t topology_find(const struct topology *topology, struct span endpoint,
                     const struct address *asked)
{
    struct address address;
    return read_endpoint(endpoint, asked, &address) ? index_of(topology, &address)
                                                    : topology->count;
}
