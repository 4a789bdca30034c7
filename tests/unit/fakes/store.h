/* Replaces feed/store.c: a cluster of two primaries, in which an id is its own slot. */
#pragma once

#include "feed/store.h"

#define FAKE_PRIMARIES 2
#define FAKE_IDS 4
#define FAKE_ENTITIES 3
#define FAKE_SCOPES 8

/* What a snapshot holds. An entity is known by its index, which all the tests' files agree on. */
struct fake_data {
    uint64_t token;
    struct fake_scope {
        uint64_t scope;
        char checkpoint[128];
        int64_t beats_until;
    } scopes[FAKE_SCOPES];
    struct lease leases[FAKE_ENTITIES];
    struct fake_entry {
        uint64_t version; /* of its row; 0 if there is no entry */
        uint64_t epoch;
    } entries[FAKE_ENTITIES][FAKE_IDS];
};

extern struct fake_store {
    struct fake_data primaries[FAKE_PRIMARIES];
    uint64_t serials[FAKE_PRIMARIES]; /* add one to end every connection */
    size_t owners[FAKE_IDS];
    size_t calls;
    size_t lease_reads;
    /* Runs before each call, and may do anything. If it returns false, the call fails. */
    bool (*before_call)(void);
    /* Runs after each commit. If it returns false, the reply is lost. */
    bool (*after_commit)(void);
} fake_store;

struct fake_scope *fake_store_scope(size_t primary, uint64_t scope);
