/* The routes for load balancers and monitoring. */
#pragma once

#include "worker/fastcgi.h"

void monitor_health(struct request *request);
void monitor_readiness(struct request *request);
void monitor_metrics(struct request *request);

/* Health and metrics as JSON, for the dashboard and "shopcache status". */
void monitor_status(struct request *request);

/* For "shopcache reload": the first asks for one, and both tell how far reloads have got. */
void monitor_reload(struct request *request);
void monitor_reloads(struct request *request);
