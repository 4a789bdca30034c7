/* Which job gets a loader thread, and when. */
#include "reads.h"

#include "shm/counters.h"

#define LOCKED_PAUSE 25
#define CROWDED_REST (5 * SECOND)
#define GATHER_TIME 25

static struct task {
    struct job job;
    enum job_outcome next; /* how its next run ends */
    size_t runs, ends;
} tasks[2 * ADMISSION_MAX_LOADS];
static size_t task_count;

static struct task *task_of(struct job *job)
{
    return CONTAINER_OF(job, struct task, job);
}

static void run_tasks(struct job *first, UNUSED struct backends *backends)
{
    for (struct job *job = first; job; job = TAILQ_NEXT(job, queue)) {
        struct task *task = task_of(job);
        assert_int_equal(job->outcome, JOB_DONE);
        assert_false(job->is_waiting || task->ends);
        task->runs++;
        job->outcome = task->next;
        task->next = JOB_DONE;
    }
}

static void end_task(struct job *job)
{
    assert_int_equal(task_of(job)->ends++, 0);
}

/* The loads of an entity share a run. Those of a query do not, nor those of these large lists. */
static void begin(size_t threads)
{
    load_note_size(world.worker.health, skus, SELECT_MAX_BYTES);
    load_note_size(world.worker.health, stock, SELECT_MAX_BYTES);
    load_note_size(world.worker.health, named, SELECT_MAX_BYTES);
    task_count = 0;
    set_threads(threads);
}

static struct task *submit_at(const struct entity *entity, enum work work, uint64_t row,
                              int64_t starts_at)
{
    assert_true(task_count < COUNT_OF(tasks));
    struct task *task = &tasks[task_count++];
    *task = (struct task){{work, run_tasks, end_task, entity, row, .starts_at = starts_at},
                          .next = JOB_DONE};
    admission_submit(world.worker.admission, &task->job);
    return task;
}

static struct task *submit_load(const struct entity *entity)
{
    return submit_at(entity, WORK_LOAD, 0, 0);
}

static struct task *submit_write(const struct entity *entity, uint64_t row)
{
    return submit_at(entity, WORK_OTHER, row, 0);
}

static void flood(const struct entity *entity, enum work work, size_t count)
{
    while (count--)
        submit_at(entity, work, 0, 0);
    turn_loop();
}

static size_t threads_of(const struct entity *entity, enum work work)
{
    size_t count = 0;
    for (const struct fake_run *run = fake_loaders.runs;
         run < fake_loaders.runs + fake_loaders.count; run++)
        count += run->job->entity == entity && run->job->work == work;
    return count;
}

#define NOWHERE SIZE_MAX

static size_t place_of(const struct task *task)
{
    for (size_t i = 0; i < fake_loaders.count; i++)
        for (const struct job *job = fake_loaders.runs[i].job; job; job = TAILQ_NEXT(job, queue))
            if (job == &task->job)
                return i;
    return NOWHERE;
}

static size_t thread_of(const struct task *task)
{
    turn_loop();
    return place_of(task) == NOWHERE ? NOWHERE : fake_loaders.runs[place_of(task)].thread;
}

static void end_run(struct task *task, enum job_outcome outcome)
{
    assert_int_not_equal(thread_of(task), NOWHERE);
    task->next = outcome;
    fake_loaders_run(place_of(task));
    turn_loop();
}

static void expect_all_to_end(void)
{
    settle();
    for (size_t i = 0; i < task_count; i++)
        assert_int_equal(tasks[i].ends, 1);
}

TEST(a_heavy_queue_gets_half_of_the_threads_and_the_next_half_of_the_rest)
{
    const struct entity *heavy[] = {skus, stock, named, offers};
    begin(16);
    for (size_t i = 0; i < COUNT_OF(heavy); i++) {
        flood(heavy[i], WORK_LOAD, 20);
        assert_int_equal(threads_of(heavy[i], WORK_LOAD), 8 >> i);
    }
    assert_int_equal(thread_of(submit_load(product)), LOADERS_EXPRESS);
    expect_all_to_end();
}

TEST(each_kind_of_work_has_a_queue_of_its_own)
{
    begin(16);
    for (enum work work = 0; work < WORK_KINDS; work++) {
        flood(skus, work, 20);
        assert_int_equal(threads_of(skus, work), 8 >> work);
    }
    flood(NULL, WORK_OTHER, 20);
    assert_int_equal(threads_of(NULL, WORK_OTHER), 2);
    expect_all_to_end();
}

TEST(a_lone_thread_takes_every_kind_of_work)
{
    begin(1);
    struct task *write = submit_write(product, 1);
    struct task *load = submit_load(product);
    end_run(write, JOB_DONE);
    assert_int_equal(thread_of(load), 0);
    expect_all_to_end();
}

TEST(the_express_thread_takes_only_loads_of_a_queue_that_has_no_thread)
{
    begin(2);
    assert_int_equal(thread_of(submit_load(skus)), 0);
    assert_int_equal(thread_of(submit_load(skus)), NOWHERE);
    assert_int_equal(thread_of(submit_write(product, 1)), NOWHERE);
    assert_int_equal(thread_of(submit_load(product)), LOADERS_EXPRESS);
    expect_all_to_end();
}

TEST(what_the_express_thread_gives_up_goes_to_another_thread_with_no_pause)
{
    begin(2);
    struct task *write = submit_write(product, 1);
    struct task *slow = submit_load(skus);
    assert_int_equal(thread_of(slow), LOADERS_EXPRESS);
    end_run(slow, JOB_TURNED_AWAY);
    assert_int_equal(thread_of(slow), NOWHERE);
    assert_int_equal(thread_of(submit_load(brand)), LOADERS_EXPRESS);
    end_run(write, JOB_DONE);
    assert_int_equal(thread_of(slow), 0);
    expect_all_to_end();
    assert_int_equal(slow->job.outcome, JOB_DONE);
}

TEST(a_job_that_only_the_express_thread_gave_up_is_not_taken_for_locked)
{
    begin(2);
    submit_write(product, 1);
    struct task *slow = submit_load(skus);
    end_run(slow, JOB_TURNED_AWAY);
    pass_time(MYSQL_TIMEOUT);
    admission_tick(world.worker.admission);
    assert_int_equal(slow->ends, 1);
    assert_int_equal(slow->job.outcome, JOB_NOT_RUN);
    expect_all_to_end();
}

TEST(a_locked_table_holds_no_thread_during_its_pause_however_many_wait)
{
    begin(4);
    struct task *locked = submit_load(product);
    end_run(locked, JOB_TURNED_AWAY);
    flood(product, WORK_LOAD, LOAD_MAX_IDS);
    pass_time(LOCKED_PAUSE - 1);
    turn_loop();
    assert_int_equal(fake_loaders.count, 0);
    pass_time(1);
    assert_int_equal(thread_of(locked), 0);
    expect_all_to_end();
}

TEST(a_read_of_a_locked_table_is_tried_until_exactly_its_deadline)
{
    begin(1);
    fake_mysql.is_locked = true;
    struct read *read = read_from(product, "1");
    wait_for(MYSQL_TIMEOUT - 1);
    assert_result(read, "waiting");
    wait_for(1);
    assert_result(read, "locked");
    assert_trace("MGET");

    read = read_from(product, "1");
    fake_mysql.is_locked = false;
    wait_for(LOCKED_PAUSE);
    assert_result(read, "loaded no row");
}

TEST(a_statement_that_ran_out_of_time_fails_only_its_own_read)
{
    fake_mysql.is_slow = true;
    fake_mysql.fault = DB_BUSY;
    assert_result(read_from(offers, "1"), "too slow");
    fake_mysql.fault = DB_DOWN;
    assert_read("unavailable");
    assert_int_equal(fake_mysql.selects, 2);
    fake_mysql.fault = DB_FINE;
    assert_read("loaded no row");
}

TEST(a_quick_queue_goes_ahead_of_a_slow_one_but_not_for_ever)
{
    begin(1);
    struct task *slow = submit_load(skus);
    struct task *next = submit_load(skus);
    flood(stock, WORK_LOAD, 100);
    pass_time(100);
    end_run(slow, JOB_DONE);
    size_t quick = 0;
    for (; thread_of(next) == NOWHERE; quick++) {
        pass_time(10);
        fake_loaders_run(0);
    }
    /* Two queues wait, so each is put off by three times its run: 300 ms, and 30 ms. */
    assert_int_equal(quick, 27);
    expect_all_to_end();
}

TEST(the_writes_of_a_row_run_one_at_a_time_and_in_order)
{
    begin(8);
    struct task *writes[] = {submit_write(product, 1), submit_write(product, 1),
                             submit_write(product, 1)};
    assert_int_not_equal(thread_of(submit_write(product, 3)), NOWHERE);
    assert_int_not_equal(thread_of(submit_write(brand, 1)), NOWHERE);
    end_run(writes[0], JOB_TURNED_AWAY);
    assert_int_equal(thread_of(writes[1]), NOWHERE);
    pass_time(LOCKED_PAUSE);
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        for (size_t later = i + 1; later < COUNT_OF(writes); later++)
            assert_int_equal(thread_of(writes[later]), NOWHERE);
        end_run(writes[i], JOB_DONE);
    }
    expect_all_to_end();
}

TEST(a_full_queue_refuses_at_once_and_the_gauges_show_what_waits)
{
    begin(1);
    flood(NULL, WORK_OTHER, 1);
    flood(product, WORK_LOAD, ADMISSION_MAX_LOADS - 1);
    flood(product, WORK_OTHER, ADMISSION_MAX_OTHERS - 1);
    for (size_t ends = 0; ends <= 1; ends++) {
        assert_int_equal(submit_load(product)->ends, ends);
        assert_int_equal(submit_write(product, 1)->ends, ends);
    }
    assert_int_equal(tasks[task_count - 1].job.outcome, JOB_NOT_RUN);
    assert_int_equal(submit_load(brand)->ends, 0);
    admission_tick(world.worker.admission);
    assert_int_equal(counter_total(COUNT_QUEUE_MISSES), ADMISSION_MAX_LOADS + 1);
    assert_int_equal(counter_total(COUNT_QUEUE_JOBS), ADMISSION_MAX_OTHERS);
    expect_all_to_end();
}

TEST(the_writes_behind_a_locked_row_leave_room_for_other_rows)
{
    begin(4);
    assert_int_equal(thread_of(submit_write(product, 1)), 0);
    for (size_t i = 0; i < ADMISSION_MAX_OTHERS; i++)
        assert_int_equal(submit_write(product, 1)->ends, 0);
    assert_int_equal(submit_write(product, 1)->ends, 1);
    assert_int_not_equal(thread_of(submit_write(product, 3)), NOWHERE);
    expect_all_to_end();
}

TEST(a_crowded_thread_rests_unless_it_is_the_last_that_takes_any_job)
{
    begin(3);
    fake_mysql.fault = DB_CROWDED;
    end_run(submit_write(product, 0), JOB_DONE);
    for (int i = 0; i < 2; i++) {
        struct task *write = submit_write(product, 0);
        assert_int_equal(thread_of(write), 2);
        end_run(write, JOB_DONE);
    }
    fake_mysql.fault = DB_FINE;
    pass_time(CROWDED_REST - 1);
    assert_int_equal(thread_of(submit_write(product, 0)), 2);
    struct task *write = submit_write(brand, 0);
    assert_int_equal(thread_of(write), NOWHERE);
    pass_time(1);
    admission_tick(world.worker.admission);
    assert_int_equal(thread_of(write), 0);
    expect_all_to_end();
}

TEST(loads_that_were_left_out_keep_their_order_at_the_head)
{
    begin(1);
    flood(product, WORK_LOAD, 3);
    struct task *late = submit_load(product);
    tasks[1].next = tasks[2].next = JOB_NOT_RUN;
    end_run(&tasks[0], JOB_DONE);
    assert_ptr_equal(fake_loaders.runs[0].job, &tasks[1].job);
    assert_ptr_equal(TAILQ_NEXT(&tasks[1].job, queue), &tasks[2].job);
    assert_ptr_equal(TAILQ_NEXT(&tasks[2].job, queue), &late->job);
    expect_all_to_end();
}

TEST(a_flood_of_absent_ids_is_gathered_until_its_time_or_a_full_select)
{
    size_t id = 1;
    open_breaker(BREAKER_REDIS);
    while (id <= 21)
        assert_result(read_from(product, id_of(id++)), "loaded no row");
    fake_mysql.selects = 0;
    struct read *early = read_from(product, id_of(id++));
    wait_for(GATHER_TIME - 1);
    assert_result(early, "waiting");
    struct read *late = read_from(product, id_of(id++));
    wait_for(1);
    assert_result(late, "loaded no row");
    assert_int_equal(fake_mysql.selects, 1);

    for (size_t i = 1; i < LOAD_MAX_IDS; i++)
        assert_result(read_from(product, id_of(id++)), "waiting");
    assert_result(read_from(brand, "1"), "loaded no row");
    assert_result(read_from(product, id_of(id)), "loaded no row");
    assert_int_equal(fake_mysql.selects, 3);
}

/* `old` runs were going on before the last dispatch. */
static void check_new_runs(size_t threads, size_t old)
{
    for (size_t i = old; i < fake_loaders.count; i++) {
        struct job *job = fake_loaders.runs[i].job;
        size_t held = 0;
        for (size_t j = 0; j < i; j++) {
            const struct job *other = fake_loaders.runs[j].job;
            bool is_rival = other->entity == job->entity && other->work == job->work;
            held += is_rival;
            assert_false(is_rival && job->row && job->row == other->row);
        }
        assert_true(held < threads - i);
        if (fake_loaders.runs[i].thread == LOADERS_EXPRESS)
            assert_false(held || job->work == WORK_OTHER || job->is_slow);
        if (job->entity != product || job->work == WORK_OTHER)
            assert_null(TAILQ_NEXT(job, queue));
        for (const struct task *before = tasks; job->row && before < task_of(job); before++)
            assert_true(before->ends || before->job.entity != job->entity ||
                        before->job.row != job->row);
    }
}

static void take_random_step(uint64_t *seed)
{
    static const enum job_outcome outcomes[] = {JOB_DONE, JOB_DONE, JOB_NOT_RUN, JOB_TURNED_AWAY};
    const struct entity *entities[] = {product, skus, offers};
    uint64_t step = draw_from(seed, 10);
    if (step < 5) {
        const struct entity *entity = entities[draw_from(seed, COUNT_OF(entities))];
        enum work work = (enum work)draw_from(seed, WORK_KINDS);
        uint64_t number = draw_from(seed, 3);
        if (work == WORK_OTHER)
            submit_write(entity, number);
        else
            submit_at(entity, work, 0, number ? 0 : clock_steady() + GATHER_TIME);
    } else if (step < 9 && fake_loaders.count) {
        size_t place = draw_from(seed, fake_loaders.count);
        for (struct job *job = fake_loaders.runs[place].job; job; job = TAILQ_NEXT(job, queue))
            task_of(job)->next = outcomes[draw_from(seed, COUNT_OF(outcomes))];
        fake_mysql.fault = draw_from(seed, 30) ? DB_FINE : DB_CROWDED;
        fake_loaders_run(place);
        fake_mysql.fault = DB_FINE;
    } else {
        pass_time((int64_t)draw_from(seed, draw_from(seed, 10) ? 40 : MYSQL_TIMEOUT));
    }
}

TEST(whatever_happens_the_rules_hold_and_each_job_ends_once)
{
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        size_t threads = 1 + round % 8;
        begin(threads);
        for (int step = 0; step < 400; step++) {
            take_random_step(&seed);
            size_t old = fake_loaders.count;
            turn_loop();
            check_new_runs(threads, old);
        }
        for (int i = 0; i < 10; i++) {
            settle();
            pass_time(MYSQL_TIMEOUT / 2);
        }
        expect_all_to_end();
        for (const struct task *task = tasks; task < tasks + task_count; task++)
            assert_true(task->job.outcome == JOB_DONE ? task->runs > 0
                                                      : task->job.deadline <= clock_steady());
    }
}

TEST(only_the_last_thread_but_the_express_one_asks_for_locks)
{
    begin(4);
    const struct entity *entities[] = {product, product, brand, sku};
    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        struct task *task = i < 3 ? submit_write(entities[i], i + 1) : submit_load(entities[i]);
        turn_loop();
        assert_int_equal(task->job.avoids_locks, i == 2);
    }
    assert_int_equal(fake_loaders.count, 4);
    expect_all_to_end();
}

TEST(a_load_that_fails_does_not_use_up_the_quota)
{
    fake_mysql.fault = DB_BUSY;
    for (int i = 0; i < 200; i++)
        assert_result(read_from(offers, "1"), "too slow");
    assert_true(load_has_allowance(world.worker.node, offers));
}

TEST(one_slow_write_does_not_shut_its_queue_out_beside_a_flood)
{
    begin(2);
    struct task *slow = submit_write(product, 1);
    turn_loop();
    flood(skus, WORK_OTHER, 1);
    pass_time(MYSQL_TIMEOUT * 2 / 3); /* it waits for a row's lock */
    end_run(slow, JOB_DONE);
    struct task *write = submit_write(product, 3);
    while (!write->ends) {
        flood(skus, WORK_OTHER, 1);
        pass_time(10);
        fake_loaders_run(0);
        turn_loop();
    }
    expect_all_to_end();
    assert_int_equal(write->job.outcome, JOB_DONE);
}

TEST(a_job_is_dropped_at_its_deadline_in_whatever_order_it_was_put_back)
{
    begin(4);
    struct task *early = submit_write(product, 1);
    turn_loop();
    pass_time(SECOND);
    struct task *late = submit_write(product, 3);
    end_run(early, JOB_TURNED_AWAY);
    end_run(late, JOB_TURNED_AWAY);
    pass_time(MYSQL_TIMEOUT - SECOND);
    admission_tick(world.worker.admission);
    size_t ends = early->ends;
    expect_all_to_end();
    assert_int_equal(ends, 1);
}

GROUP(admission, STORY(a_heavy_queue_gets_half_of_the_threads_and_the_next_half_of_the_rest),
      STORY(each_kind_of_work_has_a_queue_of_its_own),
      STORY(a_lone_thread_takes_every_kind_of_work),
      STORY(the_express_thread_takes_only_loads_of_a_queue_that_has_no_thread),
      STORY(what_the_express_thread_gives_up_goes_to_another_thread_with_no_pause),
      STORY(a_job_that_only_the_express_thread_gave_up_is_not_taken_for_locked),
      STORY(a_locked_table_holds_no_thread_during_its_pause_however_many_wait),
      STORY(a_read_of_a_locked_table_is_tried_until_exactly_its_deadline),
      STORY(a_statement_that_ran_out_of_time_fails_only_its_own_read),
      STORY(a_quick_queue_goes_ahead_of_a_slow_one_but_not_for_ever),
      STORY(the_writes_of_a_row_run_one_at_a_time_and_in_order),
      STORY(a_full_queue_refuses_at_once_and_the_gauges_show_what_waits),
      STORY(the_writes_behind_a_locked_row_leave_room_for_other_rows),
      STORY(a_crowded_thread_rests_unless_it_is_the_last_that_takes_any_job),
      STORY(loads_that_were_left_out_keep_their_order_at_the_head),
      STORY(a_flood_of_absent_ids_is_gathered_until_its_time_or_a_full_select),
      STORY(whatever_happens_the_rules_hold_and_each_job_ends_once),
      STORY(only_the_last_thread_but_the_express_one_asks_for_locks),
      STORY(a_load_that_fails_does_not_use_up_the_quota),
      STORY(one_slow_write_does_not_shut_its_queue_out_beside_a_flood),
      STORY(a_job_is_dropped_at_its_deadline_in_whatever_order_it_was_put_back))
