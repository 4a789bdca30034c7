#include "redis/scripts.h"

/* A failure shows when the command that needs the script is sent again. */
static void on_loaded(struct link_call *call, struct link *link, redisReply *reply)
{
    (void)link;
    freeReplyObject(reply);
    redisFreeCommand((char *)call->command.data);
    free(call);
}

void scripts_load(struct link *link, struct span evalsha)
{
    const struct script *const *script = scripts;
    while (!memmem(evalsha.data, MIN(evalsha.length, 80), (*script)->sha, strlen((*script)->sha)))
        script++;
    char *command = NULL;
    int length = redisFormatCommand(&command, "SCRIPT LOAD %s", (*script)->source);
    struct link_call *call = NEW(struct link_call, 1);
    call->command = (struct span){must_have(command), (size_t)length};
    call->done = on_loaded;
    link_send(link, call);
}
