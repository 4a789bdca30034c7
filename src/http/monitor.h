/*
 * The routes for load balancers and monitoring. Each runs on the event loop, asks neither Redis nor
 * MySQL, and ends the request before it returns.
 */
#pragma once

#include "worker/fastcgi.h"

/* /healthz: always 200, which shows only that a worker responds. */
void monitor_health(struct request *request);

/*
 * /readyz: 503 if MySQL is down and no entity can be read from Redis, or if any entity's table has
 * not been described. Otherwise 200, with the state of Redis, MySQL and the feed.
 */
void monitor_readiness(struct request *request);

/* /metrics, in Prometheus's text format. */
void monitor_metrics(struct request *request);

/* Health and metrics as JSON, for the dashboard and "shopcache status". The caller authorizes. */
void monitor_status(struct request *request);

/*
 * For "shopcache reload": asks the master for a reload, and responds without waiting. "asked" in
 * the response is the number of this reload, which is over once "ended" has reached that number.
 * The response has the path of the configuration file, so the caller checks
 * `request->is_from_command`.
 */
void monitor_reload(struct request *request);

/* Responds as monitor_reload does, and needs the same check, but asks for no reload. */
void monitor_reloads(struct request *request);
