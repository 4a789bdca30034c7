#include "worker/turns.h"

#include "base/clock.h"

/* How long turns are given before the loop looks at its sockets again, in microseconds. */
#define ROUND_TIME 100

/* A timer, unlike event_active, lets the loop poll first. */
static void plan_round(struct turns *turns)
{
    if (!TAILQ_EMPTY(&turns->ready) && !evtimer_pending(turns->timer, NULL))
        event_add(turns->timer, CLOCK_TIMEVAL(0));
}

static bool is_admitted(struct turns *turns, const struct turn *turn)
{
    if (!turn->grows || turn->held < TURN_BYTES || turns->held + turn->held < TURNS_MEMORY)
        return true;
    turns->leader = turns->leader ? turns->leader : turn;
    return turns->leader == turn;
}

static void run_round(UNUSED evutil_socket_t none, UNUSED short what, void *argument)
{
    struct turns *turns = argument;
    int64_t ends_at = clock_micros() + ROUND_TIME;
    const struct turn *last = TAILQ_LAST(&turns->ready, turn_line);
    for (bool is_over = !last; !is_over;) {
        struct turn *turn = TAILQ_FIRST(&turns->ready);
        is_over = turn == last;
        TAILQ_REMOVE(&turns->ready, turn, line);
        if (is_admitted(turns, turn))
            turn->take(turn);
        else
            TAILQ_INSERT_TAIL(&turns->parked, turn, line);
        is_over |= clock_micros() >= ends_at;
    }
    plan_round(turns);
}

void turns_wait(struct turns *turns, struct turn *turn, void (*take)(struct turn *), bool grows)
{
    turn->take = take;
    turn->grows = grows;
    TAILQ_INSERT_TAIL(&turns->ready, turn, line);
    plan_round(turns);
}

bool turns_hold(struct turns *turns, struct turn *turn, size_t bytes)
{
    size_t total = turns->held - turn->held + bytes;
    if (total > 2 * TURNS_MEMORY && bytes > MAX(turn->held, TURN_BYTES) && turns->leader != turn)
        return false;
    turns->held = total;
    turn->held = bytes;
    return true;
}

void turns_end(struct turns *turns, struct turn *turn)
{
    if (turns->leader == turn)
        turns->leader = NULL;
    if (turn->held >= TURN_BYTES || !turns->leader) {
        TAILQ_CONCAT(&turns->ready, &turns->parked, line);
        plan_round(turns);
    }
    turns->held -= turn->held;
    turn->held = 0;
}

void turns_open(struct turns *turns, struct event_base *loop)
{
    *turns = (struct turns){.timer = must_have(evtimer_new(loop, run_round, turns))};
    TAILQ_INIT(&turns->ready);
    TAILQ_INIT(&turns->parked);
}

void turns_close(struct turns *turns)
{
    event_free(turns->timer);
}
