/* Replaces worker/fastcgi.c. */
#include "fakes.h"

struct fake_fastcgi fake_fastcgi;

/* It frees the request as the real one does, so that a sanitizer sees any later use. */
void fastcgi_finish(struct request *request, struct span head, struct span body)
{
    fake_fastcgi.responses++;
    buf_clear(&fake_fastcgi.head);
    buf_add(&fake_fastcgi.head, head);
    buf_clear(&fake_fastcgi.body);
    buf_add(&fake_fastcgi.body, body);
    fake_fastcgi.status =
        span_take(&head, SPAN("Status: ")) ? (int)strtol(head.data, NULL, 10) : 200;
    turns_end(&request->worker->turns, &request->turn);
    buf_free(&request->id);
    buf_free(&request->label);
    free(request);
}
