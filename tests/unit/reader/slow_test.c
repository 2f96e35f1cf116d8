#include <math.h>
#include <string.h>

#include "symbolizer/explain/incidents.h"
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
    g_autoptr(incidents_t) slow = incidents_find(profile, &EVERYTHING);
    ck_assert_uint_eq(slow->incidents->len, 1);
    return verdict_sentence(&g_array_index(slow->incidents, struct verdict, 0), 40);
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

/* A command of STALL that one request ran beside its usual work: handle > command > table > entry > hash. */
enum { COMMAND, TABLE, ENTRY, HASH, LEVELS };

struct work {
    uint64_t calls, self_ms, preempted_ms, blocked_ms;
    uint64_t longest_ms; /* of its calls, if one stands out */
};

struct command {
    struct dump_node *nodes[LEVELS];
    struct dump_slow_call *call;
};

static struct command add_command(draft_t *draft, const struct work *works)
{
    static const char *const names[] = {"command", "table", "entry", "hash"};
    struct dump_thread *thread = draft_thread(draft, "worker");
    struct dump_node *top = draft_node(draft, thread, NULL, draft_function(draft, "main"));
    struct dump_node *handle = draft_node(draft, thread, top, draft_function(draft, "handle"));
    draft_calls(draft, top, 1, REQUESTS * USUAL + STALL);
    draft_calls(draft, handle, REQUESTS - 1, USUAL);
    draft_calls(draft, handle, 1, USUAL + STALL);
    top->self_ticks = 0;
    handle->self_ticks -= STALL;
    struct command it = {.call = keep(draft, handle, MS, USUAL + STALL)};
    it.call->depth = 1;
    it.call->stack[0] = draft_ref(draft, top);
    uint64_t left = STALL;
    for (int i = 0; i < LEVELS; i++) {
        const struct work *work = &works[i];
        struct dump_node *node = it.nodes[i] =
            draft_node(draft, thread, i ? it.nodes[i - 1] : handle, draft_function(draft, names[i]));
        uint64_t longest = work->longest_ms ? work->longest_ms * MS : left / work->calls;
        draft_calls(draft, node, 1, longest);
        if (work->calls > 1)
            draft_calls(draft, node, work->calls - 1, (left - longest) / (work->calls - 1));
        node->self_ticks = (int64_t)work->self_ms * MS;
        left -= work->self_ms * MS;
        add_off_cpu(draft, node, work->blocked_ms * MS, work->preempted_ms * MS);
        it.call->usage.blocked_ticks += work->blocked_ms * MS;
        it.call->usage.preempted_ticks += work->preempted_ms * MS;
        it.call->items[i] = (struct dump_item){.node = draft_ref(draft, node),
                                               .calls = work->calls,
                                               .self_ticks = work->self_ms * MS,
                                               .blocked_ticks = work->blocked_ms * MS,
                                               .preempted_ticks = work->preempted_ms * MS};
    }
    return it;
}

static const struct {
    struct work works[LEVELS];
    const char *reason;
} COMMANDS[] = {
    /* Preemption does not choose the culprit of a call that did much work. */
    {{{1, 1, 0, 0, 0}, {1, 35, 5, 0, 0}, {1, 44, 40, 0, 0}, {1, 20, 19, 0, 0}},
     .reason = "30.0 ms computing in table, under command; 64.0 ms preempted"},
    {{{1, 1, 0, 0, 0}, {1, 30, 30, 0, 0}, {1, 39, 39, 0, 0}, {1, 30, 30, 0, 0}},
     .reason = "39.0 ms preempted in entry, under command; 99.0 ms preempted in all"},
    {{{1, 1, 0, 0, 0}, {1, 12, 0, 0, 0}, {1, 86, 86, 0, 0}, {1, 1, 0, 0, 0}},
     .reason = "86.0 ms preempted in entry, under command; 14.0 ms computing"},
    {{{1, 1, 0, 0, 0}, {1, 40, 0, 40, 0}, {1, 58, 0, 58, 0}, {1, 1, 0, 0, 0}},
     .reason = "58.0 ms blocked in entry, under command; 98.0 ms blocked in all"},
    /* One of the 16 tables had all the entries. */
    {{{1, 1, 0, 0, 0}, {16, 40, 0, 0, 98}, {100000, 30, 0, 0, 0}, {100000, 29, 0, 0, 0}},
     .reason = "99.0 ms for at least 100,000 calls of entry (usually none), under command"},
    {{{1, 1, 0, 0, 0}, {16, 40, 0, 0, 0}, {100000, 30, 0, 0, 0}, {100000, 29, 0, 0, 0}},
     .reason = "100 ms for at least 16 calls of table (usually none), under command"},
    {{{1, 10, 0, 0, 0}, {1, 10, 0, 0, 0}, {1, 60, 0, 0, 0}, {1, 20, 0, 0, 0}},
     .reason = "60.0 ms computing in entry, under command; 100 ms computing in all"},
};

START_TEST(the_sentence_accounts_for_a_stall_in_many_functions)
{
    g_autoptr(draft_t) draft = draft_new();
    add_command(draft, COMMANDS[_i].works);
    g_autofree char *words = words_of(draft);
    ck_assert_str_eq(strstr(words, "): ") + 3, COMMANDS[_i].reason);
}
END_TEST

START_TEST(a_small_culprit_does_not_get_the_faults_of_the_whole_call)
{
    g_autoptr(draft_t) draft = draft_new();
    struct dump_slow_call *call =
        add_command(draft,
                    (struct work[]){{1, 21, 0, 0, 0}, {1, 1, 0, 0, 0}, {1, 1, 0, 0, 0}, {1, 77, 0, 0, 0}})
            .call;
    for (int i = HASH; i < DUMP_SLOW_ITEMS; i++) {
        struct dump_node *command = draft_at(draft, call->items[COMMAND].node);
        g_autofree char *name = g_strdup_printf("part%d", i);
        struct dump_node *part =
            draft_node(draft, draft_at(draft, draft->threads), command, draft_function(draft, name));
        draft_calls(draft, part, 1, MS);
        call->items[i] = (struct dump_item){.node = draft_ref(draft, part), .calls = 1, .self_ticks = MS};
    }
    call->usage = (struct dump_usage){.system_ticks = STALL / 10, .faults = 200};
    g_autofree char *words = words_of(draft);
    ck_assert_str_eq(strstr(words, "): ") + 3, "21.0 ms computing in command; 100 ms computing in all");
}
END_TEST

START_TEST(what_is_not_itemised_is_neither_typical_nor_outside_a_kept_callee)
{
    g_autoptr(draft_t) draft = draft_new();
    struct command it = add_command(
        draft,
        (struct work[]){{1, 1, 0, 0, 0}, {1, 1, 0, 0, 0}, {100000, 38, 0, 0, 0}, {100000, 60, 0, 0, 0}});
    it.call->items[ENTRY] = (struct dump_item){0};
    keep(draft, it.nodes[TABLE], (uint64_t)2 * MS, STALL - MS)->depth = 3;
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    g_autoptr(incidents_t) slow = incidents_find(profile, &EVERYTHING);
    const struct verdict *verdict = &g_array_index(slow->incidents, struct verdict, 0);
    ck_assert_uint_eq(verdict->outline->len, 1 + LEVELS);
    ck_assert_double_eq(verdict_step(verdict, 1 + ENTRY)->usual_calls, 0);
    ck_assert_double_eq(verdict_step(verdict, 1 + COMMAND)->total_ns, STALL);
    ck_assert_double_eq(verdict_step(verdict, 1 + ENTRY)->total_ns, 60 * MS);
    ck_assert_double_eq(verdict->unitemised_ns, 38 * MS + USUAL);
}
END_TEST

START_TEST(a_usual_count_that_the_stall_may_have_raised_is_an_upper_bound)
{
    g_autoptr(draft_t) draft = draft_new();
    struct dump_item *item =
        &add_service(draft, (struct dump_item){.calls = 10000, .self_ticks = STALL}).call->items[3];
    item->calls = 6100;
    item->self_ticks = (uint64_t)61 * MS;
    g_autofree char *words = words_of(draft);
    ck_assert_str_eq(strstr(words, "): ") + 3, "61.0 ms for at least 6,100 calls of probe (usually at most "
                                               "10), under fetch; 100 ms computing in all");
}
END_TEST

START_TEST(a_row_deep_in_a_rare_command_names_it)
{
    g_autoptr(draft_t) draft = draft_new();
    struct command it = add_command(
        draft, (struct work[]){{1, 0, 0, 0, 0}, {1, 0, 0, 0, 0}, {1, 0, 0, 0, 0}, {1, 100, 0, 0, 0}});
    *it.call = (struct dump_slow_call){.serial = 1,
                                       .serial_again = 1,
                                       .node = draft_ref(draft, it.nodes[ENTRY]),
                                       .ticks = STALL,
                                       .depth = 4,
                                       .stack = {it.call->items[TABLE].node, it.call->items[COMMAND].node},
                                       .items = {it.call->items[HASH]}};
    g_autofree char *words = words_of(draft);
    ck_assert_str_eq(words, "entry took 100 ms (its only call): 100 ms computing in hash, under command");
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
    ck_assert_uint_eq(profile->tree.slow_calls->len, (size_t)3 * DUMP_SLOW_PER_FUNCTION);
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
    g_autoptr(incidents_t) slow = incidents_find(profile, &EVERYTHING);
    double off_cpu_ns = figures_off_cpu_ns(&find_edge(profile, NULL, "serve")->figures);
    ck_assert(_i ? off_cpu_ns == STALL : isnan(off_cpu_ns));
    ck_assert_uint_eq(slow->waits->len, _i);
}
END_TEST

TCase *slow_tests(void)
{
    TCase *tests = tcase_create("slow");
    ADD_TABLE_TEST(tests, one_stall_is_one_row_with_its_cause, CAUSES);
    ADD_TABLE_TEST(tests, the_sentence_accounts_for_a_stall_in_many_functions, COMMANDS);
    tcase_add_test(tests, a_small_culprit_does_not_get_the_faults_of_the_whole_call);
    tcase_add_test(tests, what_is_not_itemised_is_neither_typical_nor_outside_a_kept_callee);
    tcase_add_test(tests, a_usual_count_that_the_stall_may_have_raised_is_an_upper_bound);
    tcase_add_test(tests, a_row_deep_in_a_rare_command_names_it);
    tcase_add_loop_test(tests, a_record_that_is_torn_or_cleared_is_left_out, 0, 3);
    tcase_add_test(tests, many_dumps_keep_no_more_calls_than_one);
    tcase_add_test(tests, off_cpu_time_is_null_where_the_cap_hides_whose_it_is);
    tcase_add_loop_test(tests, the_wait_under_way_counts_only_if_it_is_known_to_be_one, 0, 2);
    return tests;
}
