/*
 * Watches for the changes that no trigger records: a TRUNCATE, a trigger that was lost for a while,
 * an ALTER that left no trace. For each it inserts a record that flushes the entity, so that every
 * node flushes, and so does a Redis that is restored later. Each entity's coverage comes from here.
 *
 * The functions that return bool block, and return false if MySQL fails.
 */
#pragma once

#include "feed/triggers/stamp.h"

struct vigil;

/* It borrows both arguments. */
struct vigil *vigil_new(struct feed *feed, const struct stamp *stamp);
void vigil_free(struct vigil *vigil);

/* Decides which sources need examining, in a watch that began at `began`. */
MUST_CHECK bool vigil_watch(struct vigil *vigil, int64_t began);

/* Inspects a source's triggers. See `examine` in struct feed_ops. */
MUST_CHECK bool vigil_examine(struct vigil *vigil, const struct entity *source,
                              struct fingerprint fingerprint);

/* Probes the tables if there has been a watch, and records the flushes. Call it before stamping. */
MUST_CHECK bool vigil_verify(struct vigil *vigil);

/* Updates `feed->coverage`, and may ask for a watch. Call it after stamping. */
void vigil_publish(struct vigil *vigil);

/* Stops watching while there is no log, and bypasses every source for that reason. */
void vigil_suspend(struct vigil *vigil, enum bypass_reason reason);
