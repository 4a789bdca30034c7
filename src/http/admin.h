/* The dashboard's API. The request has been admitted already. */
#pragma once

#include "worker/fastcgi.h"

enum admin_action {
    ADMIN_LOOK_UP,
    ADMIN_PIN,
    ADMIN_COOL,
    ADMIN_PURGE,
    ADMIN_LIST_HOT
};

void admin_list_hot(struct request *request);

/* Acts on `request->id` of `request->entity`. */
void admin_act(struct request *request, enum admin_action action);
