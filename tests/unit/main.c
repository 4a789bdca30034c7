#include "unit.h"

int main(void)
{
    return run_config() + run_entry() + run_json_scan() + run_local() + run_policy() != 0;
}
