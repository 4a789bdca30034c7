#include "unit.h"

#include "cache/policy.h"

TEST(jitter_spans_its_window)
{
    assert_int_equal(policy_jitter(1000, 10, 0), 1000);
    assert_int_equal(policy_jitter(1000, 10, UINT32_MAX / 2 + 1), 1050);
    assert_int_equal(policy_jitter(1000, 10, UINT32_MAX), 1100);
    assert_int_equal(policy_jitter(1000, 0, UINT32_MAX), 1000);
}

TEST(a_waiting_reader_looks_ever_less_often_and_wakes_for_its_deadline)
{
    assert_int_equal(policy_retry_pause(0, 500), 2);
    assert_int_equal(policy_retry_pause(20, 500), 10);
    assert_int_equal(policy_retry_pause(400, 500), 25);
    assert_int_equal(policy_retry_pause(497, 500), 3);
}

TEST(probes_are_spaced_ever_wider_until_things_calm_down)
{
    struct pace pace = {0};
    int probes = 0;
    for (int64_t now = 10000; now < 20000; now++)
        probes += policy_may_probe(&pace, now);
    assert_int_equal(probes, 29);
    assert_true(policy_may_probe(&pace, 30000) && policy_may_probe(&pace, 30025));
}

TEST(misses_gather_only_during_a_flood)
{
    struct flood flood = {0};
    int64_t now = 1000;
    for (; now < 9000; now += 10) {
        policy_count_absent(&flood, 1, now);
        assert_int_equal(policy_gather_time(&flood, now), 0);
    }
    policy_count_absent(&flood, 100000, now);
    assert_int_equal(policy_gather_time(&flood, now), 25);
    assert_int_equal(policy_gather_time(&flood, now + 300), 0);
}

GROUP(policy, cmocka_unit_test(probes_are_spaced_ever_wider_until_things_calm_down),
      cmocka_unit_test(misses_gather_only_during_a_flood),
      cmocka_unit_test(jitter_spans_its_window),
      cmocka_unit_test(a_waiting_reader_looks_ever_less_often_and_wakes_for_its_deadline))
