/* How large requests share the loop and memory. */
#include "core.h"

#include "../clock/offset.h"

#define MIB ((size_t)1 << 20)
#define TURNS (&world.worker.turns)

static struct client {
    struct turn turn;
    size_t left; /* how many more turns it asks for */
    size_t growth;
    int64_t micros; /* that a turn takes */
    bool has_ended;
} clients[26];

/* A turn leaves its client's letter in the trace. */
static void take(struct turn *turn)
{
    struct client *client = CONTAINER_OF(turn, struct client, turn);
    trace_add((char[]){(char)('a' + (client - clients)), '\0'});
    clock_offsets->steady += client->micros;
    if (client->left) {
        client->left--;
        turns_wait(TURNS, turn, take, true);
    }
}

static struct turn *hold(int name, size_t bytes)
{
    struct client *client = &clients[name - 'a'];
    *client = (struct client){0};
    assert_true(turns_hold(TURNS, &client->turn, bytes));
    return &client->turn;
}

static void ask(int name, bool grows)
{
    turns_wait(TURNS, &clients[name - 'a'].turn, take, grows);
}

static void end(const char *names)
{
    for (; *names; names++)
        turns_end(TURNS, &clients[*names - 'a'].turn);
}

static void assert_turns(const char *expected)
{
    turn_loop();
    assert_trace(expected);
}

TEST(a_round_gives_each_request_one_turn_and_then_the_loop_polls)
{
    hold('a', 0);
    hold('b', 0);
    clients[0].left = 2;
    clients[1].left = 1;
    ask('a', true);
    ask('b', true);
    assert_trace("");
    for (int round = 0; round < 3; round++) {
        turn_loop_once();
        assert_trace(round < 2 ? "a b" : "a");
    }
}

TEST(a_round_ends_after_100_microseconds_and_the_next_goes_on_from_there)
{
    for (int name = 'a'; name <= 'c'; name++) {
        hold(name, 0);
        ask(name, true);
    }
    clients[0].left = 1;
    clients[0].micros = 99;
    clients[1].micros = 1;
    turn_loop_once();
    assert_trace("a b");
    assert_turns("c a");
}

TEST(a_request_grows_only_while_it_holds_less_than_is_free_unless_it_leads)
{
    hold('a', 32 * MIB);
    ask('a', true);
    assert_turns("a");
    assert_ptr_equal(TURNS->leader, &clients[0].turn);

    struct turn *second = hold('b', 16 * MIB - 1);
    ask('b', true);
    assert_turns("b");
    assert_true(turns_hold(TURNS, second, 16 * MIB));
    ask('b', true);
    ask('a', true);
    assert_turns("a");
    end("a");
    assert_turns("b");
    assert_null(TURNS->leader);
    end("b");
}

TEST(a_small_request_or_one_that_only_sends_is_never_parked)
{
    hold('a', TURNS_MEMORY);
    hold('b', TURN_BYTES - 1);
    hold('c', TURN_BYTES);
    hold('d', 8 * MIB);
    for (int name = 'a'; name <= 'd'; name++)
        ask(name, name != 'd');
    assert_turns("a b d");
    end("abd");
    assert_turns("c");
    end("c");
}

TEST(when_the_leader_ends_the_longest_parked_request_leads)
{
    for (int name = 'a'; name <= 'd'; name++) {
        hold(name, 32 * MIB);
        ask(name, true);
    }
    assert_turns("a");
    for (char name[] = "a"; *name < 'd';) {
        end(name);
        ++*name;
        assert_turns(name);
    }
    end("d");
}

TEST(memory_that_another_request_frees_ends_the_parking)
{
    hold('a', 30 * MIB);
    hold('b', 10 * MIB);
    hold('c', 20 * MIB);
    ask('a', true);
    ask('b', true);
    assert_turns("a");
    end("c");
    assert_turns("b");
    end("ab");
}

TEST(only_the_leader_and_small_requests_may_pass_the_hard_limit)
{
    struct turn *leader = hold('a', TURNS_MEMORY);
    struct turn *large = hold('b', TURNS_MEMORY);
    ask('a', true);
    assert_turns("a");
    assert_false(turns_hold(TURNS, large, TURNS_MEMORY + 1));
    assert_int_equal(TURNS->held, 2 * TURNS_MEMORY);
    assert_false(turns_hold(TURNS, hold('c', TURN_BYTES), TURN_BYTES + 1));
    assert_true(turns_hold(TURNS, leader, TURNS_MEMORY + 8 * MIB));
    assert_true(turns_hold(TURNS, large, TURNS_MEMORY - 1));
    end("abc");
}

static void grow(struct turn *turn)
{
    struct client *client = CONTAINER_OF(turn, struct client, turn);
    assert_false(client->has_ended);
    if (client->left-- && turns_hold(TURNS, turn, turn->held + client->growth)) {
        turns_wait(TURNS, turn, grow, true);
    } else {
        client->has_ended = true;
        turns_end(TURNS, turn);
    }
}

TEST(no_request_is_left_parked)
{
    size_t parked = 0;
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        for (struct client *client = clients; client < clients + COUNT_OF(clients); client++) {
            *client = (struct client){.left = draw_from(&seed, 30)};
            client->growth = draw_from(&seed, draw_from(&seed, 4) ? 2 * MIB : 4096);
            turns_wait(TURNS, &client->turn, grow, true);
            if (!draw_from(&seed, 3))
                turn_loop_once();
        }
        while (!TAILQ_EMPTY(&TURNS->ready)) {
            assert_true(evtimer_pending(TURNS->timer, NULL));
            turn_loop_once();
            parked += !TAILQ_EMPTY(&TURNS->parked);
        }
        for (size_t i = 0; i < COUNT_OF(clients); i++)
            assert_true(clients[i].has_ended);
        assert_int_equal(TURNS->held, 0);
    }
    assert_true(parked > 0);
}

GROUP(turns, STORY(a_round_gives_each_request_one_turn_and_then_the_loop_polls),
      STORY(a_round_ends_after_100_microseconds_and_the_next_goes_on_from_there),
      STORY(a_request_grows_only_while_it_holds_less_than_is_free_unless_it_leads),
      STORY(a_small_request_or_one_that_only_sends_is_never_parked),
      STORY(when_the_leader_ends_the_longest_parked_request_leads),
      STORY(memory_that_another_request_frees_ends_the_parking),
      STORY(only_the_leader_and_small_requests_may_pass_the_hard_limit),
      STORY(no_request_is_left_parked))
