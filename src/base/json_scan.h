/*
 * Checks JSON strictly (RFC 8259, valid UTF-8) and says where its parts are, without building it.
 *
 * json-c quotes and decodes our strings, but it cannot do this job: it saturates long
 * integers, takes NaN and broken UTF-8, and would cost a cached read a fifth of its speed.
 */
#pragma once

#include "base/span.h"

#define JSON_MAX_DEPTH 32

/* Walks the members of one object, or the elements of one array. */
struct json_scan {
    struct span rest;    /* after a fault, this starts where the fault is */
    const char *problem; /* NULL unless the text is at fault */
    int depth_left;
    bool is_array;
    bool started;
    struct span name;  /* the member's name, with its quotes and escapes */
    struct span value; /* its value, whole and checked */
};

/* `text` has to be one object, nested `max_depth` deep at most, and nothing else. */
struct json_scan json_scan_object(struct span text, int max_depth);
struct json_scan json_scan_array(struct span text, int max_depth);

/* Steps to the next member. False at the end, and on a fault: look at `problem`. */
bool json_scan_next(struct json_scan *scan);

bool json_scan_is_value(struct span text, int max_depth);
bool json_scan_is_number(struct span text);

/* Takes the two escapes of a surrogate pair and returns their character, or takes none and returns
 * 0. */
long json_scan_take_pair(struct span *text);
