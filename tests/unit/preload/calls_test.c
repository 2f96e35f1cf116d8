/* Plays random call sequences through the hooks, and compares the dump's records with a plain model, exactly.
 * Each sequence runs twice: on a scripted clock, and on the real counter, where the model takes the times
 * that the hooks read. A new kind of sequence is one line in SHAPES. */
#include <setjmp.h>

#include "preload/tree/tree.h"
#include "tests/unit/preload/model.h"
#include "tests/unit/preload/reading.h"
#include "tests/unit/preload/recording.h"
#include "tests/unit/preload/suites.h"

enum { SEEDS = 3, CHECKS_ON_THE_WAY = 4, LAYER_WIDTH = 8, MOST_STEP_BITS = 36 };
enum { PAST_MOST_DEPTH = TREE_MOST_DEPTH + 500, DEEP = 5000 };

static GRand *dice;

static unsigned roll(unsigned sides)
{
    return (unsigned)g_rand_int_range(dice, 0, (int)sides);
}

static unsigned any_of(unsigned functions, unsigned caller)
{
    (void)caller;
    return 1 + roll(functions);
}

static unsigned next_in_ring(unsigned functions, unsigned caller)
{
    return caller % functions + 1;
}

static unsigned mostly_next_in_ring(unsigned functions, unsigned caller)
{
    return roll(50) ? next_in_ring(functions, caller) : any_of(functions, caller);
}

static unsigned any_in_next_layer(unsigned functions, unsigned caller)
{
    (void)caller;
    return model_depth() * LAYER_WIDTH % functions + 1 + roll(LAYER_WIDTH);
}

static const struct shape {
    const char *name;
    unsigned (*callee)(unsigned functions, unsigned caller);
    unsigned functions;
    unsigned most_depth;
    unsigned calls;
    unsigned steps_per_jump; /* on average; 0 for no longjmp */
    uint32_t reaches;        /* flags that some node must get, or the shape misses its purpose */
} SHAPES[] = {
    {"few paths", any_in_next_layer, 24, 3, 20000, 0, 0},
    {"deep recursion", next_in_ring, 1, DEEP, 50000, 0, DUMP_NODE_REPEAT},
    {"mutual recursion", next_in_ring, 3, 200, 20000, 0, DUMP_NODE_REPEAT},
    {"shallow irregular recursion", any_of, 3, 8, 20000, 0, DUMP_NODE_REPEAT},
    {"nearly regular recursion", mostly_next_in_ring, 5, 300, 30000, 0, DUMP_NODE_REPEAT},
    {"past the cap on recursion", any_of, 6, 60, 80000, 0, DUMP_NODE_UNSPLIT | DUMP_NODE_EDGE_NESTED},
    {"past the cap on nodes", any_in_next_layer, 96, 12, 90000, 0, DUMP_NODE_UNSPLIT},
    {"past the cap on depth", next_in_ring, TREE_MOST_DEPTH + 100, 2 * PAST_MOST_DEPTH, 50000, 0,
     DUMP_NODE_UNSPLIT},
    {"jumps", any_in_next_layer, 32, 4, 20000, 10, 0},
    {"jumps out of recursion", any_of, 2, 40, 30000, 50, DUMP_NODE_REPEAT},
    {"jumps past the cap", any_of, 6, 60, 80000, 100, DUMP_NODE_UNSPLIT | DUMP_NODE_EDGE_NESTED},
};

static const struct shape *shape;
static unsigned calls_left;
static unsigned goal_depth = 1;
static jmp_buf landings[DEEP + 1];

/* The stack wanders towards a goal, which moves when it is reached. */
static bool calls_again(void)
{
    unsigned depth = model_depth();
    if (depth == goal_depth)
        goal_depth = 1 + roll(shape->most_depth);
    return calls_left && depth < shape->most_depth && roll(5) < (depth < goal_depth ? 4U : 1U);
}

/* Mostly short times, as in programs; now and then a minute. */
static void pass_time(void)
{
    recording_step((int64_t)random_magnitude(dice, roll(100) ? 8 : MOST_STEP_BITS));
}

static __attribute__((noinline)) void call(unsigned function)
{
    pass_time();
    RECORDING_ENTER(function);
    model_enter(function, recording_now());
    if (calls_left-- % (shape->calls / CHECKS_ON_THE_WAY) == 1)
        model_assert_recorded(shape->name);

    const unsigned depth = model_depth();
    if (setjmp(landings[depth])) {
        while (model_depth() > depth)
            model_exit(recording_now());
    }
    while (calls_again())
        call(shape->callee(shape->functions, function));

    pass_time();
    if (shape->steps_per_jump && depth > 1 && !roll(shape->steps_per_jump))
        longjmp(landings[1 + roll(depth - 1)], 1);
    RECORDING_EXIT(function);
    model_exit(recording_now());
}

static void play(int seed, enum recording_clock clock)
{
    dice = g_rand_new_with_seed((guint32)seed);
    shape = &SHAPES[(size_t)seed % G_N_ELEMENTS(SHAPES)];
    recording_start(clock);
    for (calls_left = shape->calls; calls_left;)
        call(shape->callee(shape->functions, 0));

    model_assert_recorded(shape->name);
    ck_assert_msg(reading_node_count(shape->reaches), "%s: no node has flags %#x", shape->name,
                  shape->reaches);
    ck_assert_uint_le(reading_node_count(0) - reading_node_count(DUMP_NODE_UNSPLIT), TREE_MOST_RENEWED_NODES);
    for (int kind = 0; kind < DUMP_CAVEAT_KINDS; kind++)
        EXPECT(!recording_header()->caveats[kind], "%s: a caveat of kind %d", shape->name, kind);
}

START_TEST(figures_equal_the_model_on_a_scripted_clock)
{
    play(_i, RECORDING_SCRIPTED);
}
END_TEST

START_TEST(figures_equal_the_model_on_the_usual_path)
{
    play(_i, RECORDING_COUNTER);
}
END_TEST

static __attribute__((noinline)) void descend(unsigned function, unsigned ring, unsigned levels)
{
    RECORDING_ENTER(function);
    if (levels)
        descend(next_in_ring(ring, function), ring, levels - 1);
    RECORDING_EXIT(function);
}

START_TEST(deeper_recursion_takes_no_more_nodes)
{
    unsigned ring = (unsigned)_i;
    recording_start(RECORDING_SCRIPTED);
    descend(1, ring, 3 * ring);
    unsigned nodes = reading_node_count(0);
    descend(1, ring, DEEP);
    ck_assert_uint_eq(reading_node_count(0), nodes);
    ck_assert_uint_eq(reading_node_count(DUMP_NODE_UNSPLIT), 0);
}
END_TEST

static __attribute__((noinline)) void call_from_afar(unsigned function)
{
    recording_call(function, 0);
    IN_ORDER();
}

/* Function 1, which calls `callee` from one of two distances. */
static __attribute__((noinline)) void call_through_first(unsigned callee, bool is_far)
{
    RECORDING_ENTER(1);
    if (is_far)
        call_from_afar(callee);
    else
        recording_call(callee, 0);
    RECORDING_EXIT(1);
}

START_TEST(a_path_keeps_its_calls_when_its_edge_is_also_past_the_cap)
{
    enum { FIRST_FILLER = 10, FILLERS = 200 };
    recording_start(RECORDING_COUNTER);
    call_through_first(2, false);
    const struct dump_node *on_path = recording_at(recording_thread()->nodes);
    for (unsigned outer = FIRST_FILLER; outer < FIRST_FILLER + FILLERS; outer++) {
        RECORDING_ENTER(outer);
        for (unsigned inner = FIRST_FILLER; inner < FIRST_FILLER + FILLERS; inner++)
            recording_call(inner, 0);
        RECORDING_EXIT(outer);
    }
    RECORDING_ENTER(3);
    call_through_first(2, true);
    RECORDING_EXIT(3);
    call_through_first(4, false);
    const struct dump_node *first = recording_at(on_path->parent);
    ck_assert(first->flags & DUMP_NODE_CUT);

    call_through_first(2, true);
    ck_assert_uint_eq(on_path->calls, 2);
}
END_TEST

TCase *calls_tests(void)
{
    TCase *tests = tcase_create("calls");
    tcase_add_loop_test(tests, figures_equal_the_model_on_a_scripted_clock, 0, SEEDS * G_N_ELEMENTS(SHAPES));
    tcase_add_loop_test(tests, figures_equal_the_model_on_the_usual_path, 0, SEEDS * G_N_ELEMENTS(SHAPES));
    tcase_add_loop_test(tests, deeper_recursion_takes_no_more_nodes, 1, 6);
    tcase_add_test(tests, a_path_keeps_its_calls_when_its_edge_is_also_past_the_cap);
    return tests;
}
