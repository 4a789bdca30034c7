#include "unit.h"

#include "shm/events.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static struct recent_event found[EVENTS_MAX];

TEST(a_repeat_is_counted_and_pushes_nothing_out)
{
    events_share();
    events_add(EVENT_RELOAD, EVENT_NO_NAMES, NULL, "rare");
    for (int i = 0; i < 3 * EVENTS_MAX; i++)
        events_add(EVENT_REPAIR, EVENT_NO_NAMES, i % 2 ? "last" : "other", "frequent");
    assert_int_equal(events_read(found), 2);
    assert_int_equal(found[0].count, 3 * EVENTS_MAX);
    assert_string_equal(found[0].id, "last");
    assert_string_equal(found[1].topic.text, "rare");
}

TEST(the_event_that_was_seen_longest_ago_makes_room)
{
    events_share();
    for (int i = 0; i < EVENTS_MAX; i++)
        events_add(EVENT_FLUSH, EVENT_NO_NAMES, NULL, "%d", i);
    events_add(EVENT_FLUSH, EVENT_NO_NAMES, NULL, "0");
    events_add(EVENT_FLUSH, EVENT_NO_NAMES, NULL, "new");
    assert_int_equal(events_read(found), EVENTS_MAX);
    assert_string_equal(found[0].topic.text, "new");
    assert_int_equal(found[0].count, 1);
    assert_string_equal(found[1].topic.text, "0");
    assert_string_equal(found[EVENTS_MAX - 1].topic.text, "2");
}

TEST(names_that_do_not_fit_are_counted)
{
    struct event_names names = {0};
    for (int i = 0; i < 100; i++)
        events_add_name(&names, "product");
    assert_int_equal(strlen(names.text) / strlen("product ") + names.more, 100);
    assert_true(names.more);
}

static _Noreturn void write_for_ever(void)
{
    for (unsigned i = 0;; i++) {
        char id[16];
        snprintf(id, sizeof id, "%u", i);
        events_add(EVENT_PURGE, EVENT_NO_NAMES, id, "%s", id);
    }
}

TEST(a_writer_that_is_killed_leaves_no_torn_event_and_blocks_no_other)
{
    events_share();
    for (uint64_t round = 1; round <= 20; round++) {
        pid_t writer = fork();
        assert_true(writer >= 0);
        if (!writer)
            write_for_ever();
        usleep(2000);
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        events_add(EVENT_RELOAD, EVENT_NO_NAMES, "after", "after");
        size_t count = events_read(found);
        assert_string_equal(found[0].id, "after");
        for (size_t i = 0; i < count; i++)
            assert_string_equal(found[i].id, found[i].topic.text);
    }
}

GROUP(events, cmocka_unit_test(a_repeat_is_counted_and_pushes_nothing_out),
      cmocka_unit_test(the_event_that_was_seen_longest_ago_makes_room),
      cmocka_unit_test(names_that_do_not_fit_are_counted),
      cmocka_unit_test(a_writer_that_is_killed_leaves_no_torn_event_and_blocks_no_other))
