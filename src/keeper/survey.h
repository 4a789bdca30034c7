/* Finds Redis's primaries for the whole crew, and opens and closes their breakers. It blocks. */
#pragma once

#include "config/config.h"
#include "shm/health.h"

struct survey;

struct survey *survey_new(const struct config *config, struct health *health);
void survey_free(struct survey *survey);

void survey_run(struct survey *survey, int64_t now);
