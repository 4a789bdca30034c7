/* Finds Redis's primaries for a worker generation, and opens and closes their circuit breakers. */
#pragma once

#include "config/config.h"
#include "shm/health.h"

struct survey;

/* A survey has its own Redis client, and is for one thread. The arguments must outlive it. */
struct survey *survey_new(const struct config *config, struct health *health);
void survey_free(struct survey *survey);

/*
 * Finds the current primaries, publishes them in `health`, and probes each with a write. A primary
 * that is down, or is not known to be one server (cache/layout.h), gets its breaker opened. Any
 * other gets its breaker closed, unless another thread has opened it since the probe began. If no
 * primaries are found, or Redis's entries do not fit the configured layout, every breaker is
 * opened. It blocks on Redis. `now` is by clock_steady.
 */
void survey_run(struct survey *survey, int64_t now);
