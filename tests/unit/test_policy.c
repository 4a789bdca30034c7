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

GROUP(policy, cmocka_unit_test(jitter_spans_its_window),
      cmocka_unit_test(a_waiting_reader_looks_ever_less_often_and_wakes_for_its_deadline))
