#include <math.h>
#include <string.h>

#include "symbolizer/analysis/slow.h"
#include "tests/unit/reader/draft.h"
#include "tests/unit/reader/suites.h"

enum { US = 1000, MS = 1000000, REQUESTS = 500, USUAL = 20 * US, STALL = 100 * MS };

static const struct query EVERYTHING = {.wants_paths = true};

/* handle > fetch > probe twice, with one request STALL longer than the others. */
struct service {
    struct dump_thread *thread;
    struct dump_node *handle, *fetch, *probe;
    struct dump_slow_call *call;
};

static struct dump_slow_call *keep(draft_t *draft, const struct dump_node *node, uint64_t start,
                                   uint64_t ticks)
{
    struct dump_slow_call *call = draft_add(draft, sizeof *call);
    *call = (struct dump_slow_call){.serial = 1,
                                    .serial_again = 1,
                                    .older = draft->slow_calls,
                                    .node = draft_ref(draft, node),
                                    .start_ticks = start,
                                    .ticks = ticks};
    draft->slow_calls = draft_ref(draft, call);
    return call;
}

static void add_off_cpu(draft_t *draft, struct dump_node *node, uint64_t blocked, uint64_t preempted)
{
    struct dump_off_cpu *off = draft_add(draft, sizeof *off);
    *off = (struct dump_off_cpu){{node->annexes, DUMP_ANNEX_OFF_CPU}, blocked, 0, preempted, blocked != 0};
    node->annexes = draft_ref(draft, off);
}

static struct service add_service(draft_t *draft, struct dump_item item)
{
    struct service it = {.thread = draft_thread(draft, "worker")};
    struct dump_node *top = draft_node(draft, it.thread, NULL, draft_function(draft, "main"));
    it.handle = draft_node(draft, it.thread, top, draft_function(draft, "handle"));
    it.fetch = draft_node(draft, it.thread, it.handle, draft_function(draft, "fetch"));
    it.probe = draft_node(draft, it.thread, it.fetch, draft_function(draft, "probe"));
    draft_calls(draft, top, 1, REQUESTS * USUAL + STALL);
    for (struct dump_node *node = it.handle; node; node = node == it.handle ? it.fetch : NULL) {
        draft_calls(draft, node, REQUESTS - 1, USUAL);
        draft_calls(draft, node, 1, USUAL + STALL);
        node->self_ticks = 0;
    }
    top->self_ticks = 0;
    draft_calls(draft, it.probe, 2 * REQUESTS, USUAL / 2);
    draft_calls(draft, it.probe, item.calls, STALL / item.calls);
    add_off_cpu(draft, it.probe, item.blocked_ticks, item.preempted_ticks);

    keep(draft, top, 0, REQUESTS * USUAL + STALL);
    keep(draft, it.fetch, MS, USUAL + STALL)->depth = 2;
    it.call = keep(draft, it.handle, MS, USUAL + STALL);
    it.call->depth = 1;
    it.call->usage = (struct dump_usage){item.blocked_ticks, 0, item.preempted_ticks, 0, item.faults};
    it.call->items[3] = item;
    it.call->items[3].node = draft_ref(draft, it.probe);
    return it;
}

static char *words_of(draft_t *draft)
{
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    g_autoptr(slow_t) slow = slow_find(profile, &EVERYTHING);
    ck_assert_uint_eq(slow->incidents->len, 1);
    return verdict_words(&g_array_index(slow->incidents, struct verdict, 0), 40);
}

static const struct {
    struct dump_item item;
    uint64_t system_ticks;
    uint32_t flags;
    const char *reason;
} CAUSES[] = {
    {{.calls = 1, .self_ticks = STALL, .blocked_ticks = STALL},
     .reason = "100 ms blocked in probe, under fetch"},
    {{.calls = 1, .self_ticks = STALL, .preempted_ticks = STALL},
     .reason = "100 ms preempted in probe, under fetch"},
    {{.calls = 1, .self_ticks = STALL}, .reason = "100 ms computing in probe, under fetch"},
    {{.calls = 1, .self_ticks = STALL, .preempted_ticks = STALL / 2},
     .reason = "50.0 ms computing in probe, under fetch; 50.0 ms preempted"},
    {{.calls = 1, .self_ticks = STALL, .faults = 60000},
     .reason = "100 ms with 60,000 page faults in probe, under fetch"},
    {{.calls = 1, .self_ticks = STALL, .faults = 200},
     .system_ticks = STALL,
     .reason = "100 ms with 200 page faults in probe, under fetch"},
    {{.calls = 1, .self_ticks = STALL, .faults = 200}, .reason = "100 ms computing in probe, under fetch"},
    {{.calls = 10000, .self_ticks = STALL},
     .reason = "100 ms for at least 10,000 calls of probe (usually 2), under fetch"},
    {{.calls = 1000, .self_ticks = STALL, .blocked_ticks = STALL},
     .reason = "100 ms for at least 1,000 calls of probe (usually 2), under fetch; 100 ms of it blocked"},
    {{.calls = 1, .self_ticks = STALL / 10}, .reason = "cause unknown"},
    {{.calls = 1, .self_ticks = STALL},
     .flags = DUMP_HEADER_NO_USAGE,
     .reason = "cause unknown, 100 ms in probe, under fetch"},
};

START_TEST(one_stall_is_one_row_with_its_cause)
{
    g_autoptr(draft_t) draft = draft_new();
    draft->flags = CAUSES[_i].flags;
    add_service(draft, CAUSES[_i].item).call->usage.system_ticks = CAUSES[_i].system_ticks;
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    g_autofree char *words = words_of(draft);
    ck_assert(g_str_has_prefix(words, "handle took 100 ms (usually 20."));
    ck_assert_str_eq(strstr(words, "): ") + 3, CAUSES[_i].reason);
    double off_cpu_ns = figures_off_cpu_ns(&find_edge(profile, "main", "handle")->figures);
    ck_assert(CAUSES[_i].flags
                  ? isnan(off_cpu_ns)
                  : off_cpu_ns == (double)(CAUSES[_i].item.blocked_ticks + CAUSES[_i].item.preempted_ticks));
}
END_TEST

START_TEST(a_record_that_is_torn_or_cleared_is_left_out)
{
    g_autoptr(draft_t) draft = draft_new();
    struct dump_slow_call *call = add_service(draft, CAUSES[0].item).call;
    uint32_t *fields[] = {&call->serial, &call->clears, &call->node};
    *fields[_i] += 8;
    g_autofree char *words = words_of(draft);
    ck_assert(g_str_has_prefix(words, "fetch took"));
}
END_TEST

START_TEST(many_dumps_keep_no_more_calls_than_one)
{
    g_autoptr(draft_t) draft = draft_new();
    add_service(draft, CAUSES[0].item);
    g_autoptr(profile_t) profile =
        draft_read_all((draft_t *[]){draft, draft, draft, draft, draft, draft, NULL}, NULL);
    ck_assert_uint_eq(profile->kept_calls->len, (size_t)3 * DUMP_SLOW_PER_FUNCTION);
}
END_TEST

/* main calls left and right, and either may have made the unsplit call that slept. */
START_TEST(off_cpu_time_is_null_where_the_cap_hides_whose_it_is)
{
    g_autoptr(draft_t) draft = draft_new();
    struct dump_thread *thread = draft_thread(draft, "main");
    struct dump_node *top = draft_node(draft, thread, NULL, draft_function(draft, "main"));
    draft_calls(draft, top, 1, (uint64_t)2 * STALL);
    top->self_ticks = 0;
    for (int i = 0; i < 2; i++) {
        struct dump_node *side = draft_node(draft, thread, top, draft_function(draft, i ? "left" : "right"));
        draft_calls(draft, side, 1, STALL);
        side->self_ticks = 0;
        side->flags = DUMP_NODE_CUT;
        struct dump_node *leaf = draft_node(draft, thread, NULL, draft_function(draft, i ? "nap" : "sum"));
        draft_calls(draft, leaf, 1, STALL);
        leaf->flags = DUMP_NODE_UNSPLIT;
        leaf->parent = side->function;
        add_off_cpu(draft, leaf, i ? STALL : 0, 0);
    }
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    ck_assert_double_eq(figures_off_cpu_ns(&find_edge(profile, NULL, "main")->figures), STALL);
    ck_assert_double_nan(figures_off_cpu_ns(&find_edge(profile, "main", "left")->figures));
    ck_assert_double_eq(figures_off_cpu_ns(&find_edge(profile, "left", "nap")->figures), STALL);
    ck_assert_double_eq(figures_off_cpu_ns(&find_edge(profile, "right", "sum")->figures), 0);
}
END_TEST

START_TEST(the_wait_under_way_counts_only_if_it_is_known_to_be_one)
{
    g_autoptr(draft_t) draft = draft_new();
    struct dump_thread *thread = draft_thread(draft, "main");
    struct dump_node *node = draft_node(draft, thread, NULL, draft_function(draft, "serve"));
    node->calls = node->entered_ticks = thread->last_ticks = 1;
    thread->current = draft_ref(draft, node);
    thread->waiting_ticks = _i;
    draft->end_ticks = 1 + STALL;
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    g_autoptr(slow_t) slow = slow_find(profile, &EVERYTHING);
    double off_cpu_ns = figures_off_cpu_ns(&find_edge(profile, NULL, "serve")->figures);
    ck_assert(_i ? off_cpu_ns == STALL : isnan(off_cpu_ns));
    ck_assert_uint_eq(slow->waits->len, _i);
}
END_TEST

TCase *slow_tests(void)
{
    TCase *tests = tcase_create("slow");
    ADD_TABLE_TEST(tests, one_stall_is_one_row_with_its_cause, CAUSES);
    tcase_add_loop_test(tests, a_record_that_is_torn_or_cleared_is_left_out, 0, 3);
    tcase_add_test(tests, many_dumps_keep_no_more_calls_than_one);
    tcase_add_test(tests, off_cpu_time_is_null_where_the_cap_hides_whose_it_is);
    tcase_add_loop_test(tests, the_wait_under_way_counts_only_if_it_is_known_to_be_one, 0, 2);
    return tests;
}
