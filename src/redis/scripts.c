#include "redis/scripts.h"

/* A failure shows when the command that needs the script is sent again. */
void scripts_load(struct link *link, struct span evalsha)
{
    const struct script *const *script = scripts;
    while (!memmem(evalsha.data, MIN(evalsha.length, 80), (*script)->sha, strlen((*script)->sha)))
        script++;
    link_ask(link, NULL, NULL, "SCRIPT LOAD %s", (*script)->source);
}
