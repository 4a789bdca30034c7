/* The routes for load balancers and monitoring. */
#pragma once

#include "http/request.h"

void monitor_health(struct request *request);
void monitor_readiness(struct request *request);
void monitor_metrics(struct request *request);
