#include "hmdp/feed/java_triggers.h"

#include "base/finding.h"

void java_triggers_warn(const struct entity_config *entity)
{
    finding_report(WARNING,
                   "%s: /shop/of/type is read from MySQL until the triggers record type_id." ADVICE
                   "Run \"shopcache migrate\".",
                   entity->name);
}
