#include "hmdp/cli/check_java.h"

#include "base/finding.h"

void check_java_settings(const struct entity_config *entity)
{
    if (entity->layout == LAYOUT_LOGICAL && entity->names != NAMES_CAMEL)
        finding_report(WARNING, "%s: Java expects names = camel in these entries", entity->name);
    if (entity->time_zone && config_is_standard(entity))
        finding_report(WARNING,
                       "%s: time_zone is for entries that Java writes, and the standard dialect "
                       "shares none." ADVICE "Set dialect = hm-dianping, or take time_zone out.",
                       entity->name);
}

void check_java_table(const struct table *table, size_t published)
{
    if (table->config->layout == LAYOUT_LOGICAL && published < table->column_count)
        finding_report(
            WARNING,
            "%s: Java will find only the published fields in these entries, and expects them all",
            table->config->name);
}
