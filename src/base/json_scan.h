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
    struct span rest;    /* the unread text; after an error, it starts at the error */
    const char *problem; /* why the text is invalid, or NULL */
    int depth_left;
    bool is_array;
    bool started;
    struct span name;  /* the member's name, with its quotes and escapes */
    struct span value; /* its value, whole and checked */
};

/*
 * These start a scan of `text`, which must be exactly one object or one array, nested at most
 * `max_depth` deep. The outermost level counts, so `max_depth` must be at least 1. The text is
 * borrowed, and is checked as the scan proceeds, so it is known to be valid only once
 * json_scan_next has returned false with no `problem`.
 */
struct json_scan json_scan_object(struct span text, int max_depth);
struct json_scan json_scan_array(struct span text, int max_depth);

/*
 * Moves to the next member or element, and sets `value` and, in an object, `name`. Returns false at
 * the end and on an error; `problem` is NULL only at the end.
 */
bool json_scan_next(struct json_scan *scan);

/* Is the whole of `text` one valid JSON value, or one valid JSON number? */
bool json_scan_is_value(struct span text, int max_depth);
bool json_scan_is_number(struct span text);

/*
 * If `text` starts with the two \u escapes of a surrogate pair, removes them and returns their code
 * point. Otherwise leaves `text` unchanged and returns 0.
 */
long json_scan_take_pair(struct span *text);
