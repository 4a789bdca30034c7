#include "redis/topology.h"

#include <stdio.h>
#include <xxhash.h>

static bool read_address(struct span host, struct span port, struct address *address)
{
    char text[sizeof address->text];
    memset(address, 0, sizeof *address); /* topologies are compared as bytes */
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

size_t topology_size(const struct topology *topology)
{
    return offsetof(struct topology, primaries) + topology->count * sizeof *topology->primaries;
}

void topology_of_one(struct topology *topology, const struct address *address)
{
    topology->count = 1;
    topology->primaries[0].address = *address;
    topology->primaries[0].has_slots = true;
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

enum endpoint_type topology_endpoint_type(const redisReply *reply)
{
    if (!reply->elements || reply->element[0]->elements < 3)
        return ENDPOINT_IP;
    /*
     * A node is its endpoint, port and id, then name-value pairs. The pairs include "ip" only if
     * the endpoint is not the IP address.
     */
    const redisReply *node = reply->element[0]->element[2];
    const redisReply *pairs = node->elements > 3 ? node->element[3] : NULL;
    for (size_t i = 0; pairs && i < pairs->elements; i += 2)
        if (pairs->element[i]->str && strcmp(pairs->element[i]->str, "ip") == 0)
            return node->element[0]->len ? ENDPOINT_HOSTNAME : ENDPOINT_UNKNOWN;
    return ENDPOINT_IP;
}

/* Reads "ip:port@bus,hostname". Of the two names, the one that is not used becomes the alias. */
static bool read_names(struct span names, const struct address *asked, enum endpoint_type type,
                       struct topology_primary *primary)
{
    struct address by_ip;
    if (!read_endpoint(span_cut(&names, '@'), asked, &by_ip))
        return false;
    span_cut(&names, ',');
    struct span hostname = span_cut(&names, ',');
    struct span host = type == ENDPOINT_UNKNOWN                       ? span_of(asked->host)
                       : type == ENDPOINT_HOSTNAME && hostname.length ? hostname
                                                                      : span_of(by_ip.host);
    char port[8];
    snprintf(port, sizeof port, "%d", by_ip.port);
    memset(primary, 0, sizeof *primary);
    snprintf(primary->alias, sizeof primary->alias, "%.*s",
             SPAN_FORMAT(type == ENDPOINT_IP ? hostname : span_of(by_ip.host)));
    return read_address(host, span_of(port), &primary->address);
}

/* A line of CLUSTER NODES is "id names flags primary ping pong epoch link slot...". */
#define NODE_FIELDS 8

static void cut_fields(struct span *line, struct span fields[static NODE_FIELDS])
{
    for (size_t i = 0; i < NODE_FIELDS; i++)
        fields[i] = span_cut(line, ' ');
}

/* Parses a node's line, and leaves the slots in `line`. Returns false unless it is a primary. */
static bool read_primary(struct span *line, const struct address *asked, enum endpoint_type type,
                         struct topology_primary *primary)
{
    struct span fields[NODE_FIELDS];
    cut_fields(line, fields);
    /* A primary that has failed over is listed as "master", with no slots, until it returns. */
    bool is_live =
        span_equals(fields[2], SPAN("master")) || span_equals(fields[2], SPAN("myself,master"));
    return span_has(fields[2], SPAN("master")) && (is_live || line->length) &&
           read_names(fields[1], asked, type, primary);
}

struct topology_self topology_self(struct span lines)
{
    while (lines.length) {
        struct span line = span_cut(&lines, '\n');
        struct span fields[NODE_FIELDS];
        cut_fields(&line, fields);
        if (span_take(&fields[2], SPAN("myself,")))
            return (struct topology_self){XXH3_64bits(fields[0].data, fields[0].length),
                                          XXH3_64bits(line.data, line.length)};
    }
    return (struct topology_self){0};
}

static void read_slots(struct topology *topology, struct span slots, size_t owner)
{
    while (slots.length) {
        struct span last = span_cut(&slots, ' ');
        struct span first = span_cut(&last, '-');
        uint64_t from = 0;
        uint64_t to = 0;
        if (span_to_unsigned(first, TOPOLOGY_SLOTS - 1, &from) &&
            span_to_unsigned(last.length ? last : first, TOPOLOGY_SLOTS - 1, &to) && from <= to)
            memset(topology->owners + from, (int)owner, to - from + 1);
    }
}

static size_t index_of(const struct topology *topology, const char *address, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(topology->primaries[i].address.text, address) == 0)
            return i;
    return TOPOLOGY_NOWHERE;
}

/*
 * Returns `type`, or ENDPOINT_IP instead of ENDPOINT_UNKNOWN if two primaries share a port, since
 * they cannot both be reached at the host that was asked.
 */
static enum endpoint_type usable_type(struct span lines, const struct address *asked,
                                      enum endpoint_type type)
{
    int ports[TOPOLOGY_MAX_PRIMARIES];
    size_t count = 0;
    struct topology_primary primary;
    while (type == ENDPOINT_UNKNOWN && lines.length && count < COUNT_OF(ports)) {
        struct span line = span_cut(&lines, '\n');
        if (!read_primary(&line, asked, type, &primary))
            continue;
        for (size_t i = 0; i < count; i++)
            if (ports[i] == primary.address.port)
                return ENDPOINT_IP;
        ports[count++] = primary.address.port;
    }
    return type;
}

/*
 * With `places_known`, puts each primary of `lines` that `before` has at its old index. Without it,
 * puts each new primary at the first free index, and fails if there is none.
 */
static bool place_primaries(struct topology *topology, struct span lines,
                            const struct address *asked, const struct topology *before,
                            bool places_known, struct error *error)
{
    struct topology_primary primary;
    while (lines.length) {
        struct span line = span_cut(&lines, '\n');
        if (!read_primary(&line, asked, topology->endpoint_type, &primary))
            continue;
        size_t index = index_of(before, primary.address.text, before->count);
        if (places_known != (index != TOPOLOGY_NOWHERE))
            continue;
        size_t twin = index_of(topology, primary.address.text, topology->count);
        if (line.length && twin != TOPOLOGY_NOWHERE &&
            memchr(topology->owners, (int)twin, TOPOLOGY_SLOTS))
            return failure(error, "two primaries are at %s. " TOPOLOGY_HIDDEN_SHARDS,
                           primary.address.text);
        index = places_known ? index : index_of(topology, "", TOPOLOGY_MAX_PRIMARIES);
        if (index == TOPOLOGY_NOWHERE)
            return failure(error, "the cluster has more than %d primaries", TOPOLOGY_MAX_PRIMARIES);
        memcpy(&topology->primaries[index], &primary, sizeof primary);
        topology->count = MAX(topology->count, index + 1);
        read_slots(topology, line, index);
    }
    return true;
}

/*
 * Sets each primary's tag to the lowest number that hashes to one of its slots. Returns false if no
 * primary has any slots.
 */
static bool choose_tags(struct topology *topology)
{
    size_t wanted = 0;
    for (size_t i = 0; i < topology->count; i++)
        wanted += memchr(topology->owners, (int)i, TOPOLOGY_SLOTS) != NULL;
    for (uint32_t tag = 0, found = 0; found < wanted; tag++) {
        char text[16];
        snprintf(text, sizeof text, "%" PRIu32, tag);
        size_t owner = topology_owner(topology, text);
        if (owner != TOPOLOGY_NOWHERE && !topology->primaries[owner].has_slots) {
            topology->primaries[owner].has_slots = true;
            topology->primaries[owner].tag = tag;
            found++;
        }
    }
    return wanted;
}

bool topology_from_cluster(struct topology *topology, const redisReply *reply,
                           const struct address *asked, struct error *error)
{
    struct span lines = span_of(reply->str ? reply->str : "");
    struct topology *found = NEW(struct topology, 1);
    found->is_cluster = true;
    found->endpoint_type = usable_type(lines, asked, topology->endpoint_type);
    memset(found->owners, TOPOLOGY_NOWHERE, sizeof found->owners);
    bool is_read = place_primaries(found, lines, asked, topology, true, error) &&
                   place_primaries(found, lines, asked, topology, false, error) &&
                   (choose_tags(found) ||
                    failure(error, "it knows of no slots, so it is not part of a working cluster"));
    if (is_read)
        memcpy(topology, found, topology_size(found));
    free(found);
    return is_read;
}

/* CRC-16/XMODEM of the key, or of its hash tag. */
size_t topology_slot(const struct topology *topology, const char *key)
{
    if (!topology->is_cluster)
        return 0;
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

size_t topology_owner(const struct topology *topology, const char *key)
{
    return topology->count ? topology->owners[topology_slot(topology, key)] : TOPOLOGY_NOWHERE;
}

size_t topology_follow(struct topology *topology, struct span redirection,
                       const struct address *asked, bool has_moved)
{
    uint64_t slot = 0;
    struct address address;
    if (!span_to_unsigned(span_cut(&redirection, ' '), TOPOLOGY_SLOTS - 1, &slot))
        return TOPOLOGY_NOWHERE;
    /*
     * Redis gives the host as "?" if host names are preferred and the node has none. Such a node is
     * known here by its IP address, as both its host and its alias.
     */
    bool is_nameless = span_take(&redirection, SPAN("?"));
    if (!read_endpoint(redirection, asked, &address))
        return TOPOLOGY_NOWHERE;
    size_t index =
        is_nameless ? TOPOLOGY_NOWHERE : index_of(topology, address.text, topology->count);
    for (size_t i = 0; i < topology->count && index == TOPOLOGY_NOWHERE; i++) {
        const struct topology_primary *each = &topology->primaries[i];
        if (each->address.port == address.port &&
            strcmp(each->alias, is_nameless ? each->address.host : address.host) == 0)
            index = i;
    }
    if (has_moved && index != TOPOLOGY_NOWHERE)
        topology->owners[slot] = (uint8_t)index;
    return index;
}
