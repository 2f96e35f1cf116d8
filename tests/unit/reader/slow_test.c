#include <math.h>
#include <string.h>

#include "symbolizer/explain/incidents.h"
#include "symbolizer/views/sections.h"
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
     .reason = "100 ms for at least 1,000 calls of probe (usually 2), mostly blocked, under fetch"},
    {{.calls = 1, .self_ticks = STALL / 10}, .reason = "100 ms computing in fetch"},
    {{.calls = 1, .self_ticks = STALL / 10}, .flags = DUMP_HEADER_NO_USAGE, .reason = "cause unknown"},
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
     .reason = "35.0 ms computing in table, under command; 64.0 ms preempted; 1.02 ms for the rest"},
    {{{1, 1, 0, 0, 0}, {1, 30, 30, 0, 0}, {1, 39, 39, 0, 0}, {1, 30, 30, 0, 0}},
     .reason =
         "39.0 ms preempted in entry, under command; 60.0 ms preempted elsewhere; 1.02 ms for the rest"},
    {{{1, 1, 0, 0, 0}, {1, 12, 0, 0, 0}, {1, 86, 86, 0, 0}, {1, 1, 0, 0, 0}},
     .reason = "86.0 ms preempted in entry, under command; 12.0 ms computing in table itself; 2.02 ms for "
               "the rest"},
    {{{1, 1, 0, 0, 0}, {1, 40, 0, 40, 0}, {1, 58, 0, 58, 0}, {1, 1, 0, 0, 0}},
     .reason = "58.0 ms blocked in entry, under command; 40.0 ms blocked in table; 2.02 ms for the rest"},
    /* One of the 16 tables had all the entries. */
    {{{1, 1, 0, 0, 0}, {16, 40, 0, 0, 98}, {100000, 30, 0, 0, 0}, {100000, 29, 0, 0, 0}},
     .reason = "59.0 ms for at least 100,000 calls of entry (usually none), under command; 40.0 ms computing "
               "in table itself; 1.02 ms for the rest"},
    {{{1, 1, 0, 0, 0}, {16, 40, 0, 0, 0}, {100000, 30, 0, 0, 0}, {100000, 29, 0, 0, 0}},
     .reason = "99.0 ms for at least 16 calls of table (usually none), under command; 1.02 ms for the rest"},
    {{{1, 10, 0, 0, 0}, {1, 10, 0, 0, 0}, {1, 60, 0, 0, 0}, {1, 20, 0, 0, 0}},
     .reason =
         "80.0 ms computing in entry, under command; 10.0 ms in command itself; 10.0 ms in table itself"},
    /* One call of hash took most of the time of all 8,648, though not of the command. */
    {{{1, 21, 0, 0, 0}, {1, 20, 0, 0, 0}, {1, 19, 0, 0, 0}, {8648, 40, 0, 0, 39}},
     .reason = "40.0 ms computing in hash, under command; 21.0 ms in command itself; 20.0 ms in table "
               "itself; 19.0 ms in entry itself"},
};

START_TEST(the_sentence_accounts_for_a_stall_in_many_functions)
{
    g_autoptr(draft_t) draft = draft_new();
    add_command(draft, COMMANDS[_i].works);
    g_autofree char *words = words_of(draft);
    ck_assert_str_eq(strstr(words, "): ") + 3, COMMANDS[_i].reason);
}
END_TEST

/* Whatever the mix of work and waits, no time is in two parts or in none. */
START_TEST(the_parts_add_up_to_the_duration)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    struct work works[LEVELS];
    for (int i = 0, left = STALL / MS; i < LEVELS; i++) {
        int self = i + 1 < LEVELS ? g_rand_int_range(random, 0, left) : left;
        int preempted = g_rand_boolean(random) ? g_rand_int_range(random, 0, self + 1) : 0;
        int blocked = g_rand_boolean(random) ? g_rand_int_range(random, 0, self - preempted + 1) : 0;
        works[i] = (struct work){i && g_rand_boolean(random) ? 1000 : 1, self, preempted, blocked, 0};
        left -= self;
    }
    g_autoptr(draft_t) draft = draft_new();
    add_command(draft, works);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    g_autoptr(incidents_t) slow = incidents_find(profile, &EVERYTHING);
    const struct verdict *verdict = &g_array_index(slow->incidents, struct verdict, 0);
    double sum_ns = verdict->rest_ns;
    for (unsigned i = 0; i < verdict->part_count; i++)
        sum_ns += verdict->parts[i].ns;
    ck_assert_double_eq(sum_ns, STALL + USUAL);
    /* The usual work is in no part, so a part that was cut to fit would have taken it. */
    ck_assert_double_ge(verdict->rest_ns, USUAL);
}
END_TEST

/* on_readable > dispatch > one of get, set and flush, or with fewer callees no dispatcher. */
static const struct {
    unsigned gets, sets;
    uint64_t flush_ms;
    const char *heading;
} DISPATCHES[] = {
    {REQUESTS - 101, 100, 100, "flush"},
    {REQUESTS - 2, 1, 100, "flush"},
    {REQUESTS - 101, 100, 60, "flush"},
    {REQUESTS - 101, 100, 40, "on_readable"},
    /* An `if` and its `else`. */
    {REQUESTS - 1, 0, 100, "on_readable"},
    /* Every call does the same, and one also flushes. */
    {REQUESTS, REQUESTS, 100, "on_readable"},
    /* A few calls leave early. */
    {REQUESTS - 5, REQUESTS - 5, 100, "on_readable"},
};

static void add_dispatch(draft_t *draft, unsigned gets, unsigned sets, uint64_t flush_ticks)
{
    struct dump_thread *thread = draft_thread(draft, "server");
    struct dump_node *top = draft_node(draft, thread, NULL, draft_function(draft, "main"));
    struct dump_node *handler = draft_node(draft, thread, top, draft_function(draft, "on_readable"));
    struct dump_node *dispatch = draft_node(draft, thread, handler, draft_function(draft, "dispatch"));
    draft_calls(draft, top, 1, REQUESTS * USUAL + STALL);
    struct dump_node *wrappers[] = {handler, dispatch};
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        draft_calls(draft, wrappers[i], REQUESTS - 1, USUAL);
        draft_calls(draft, wrappers[i], 1, STALL);
    }
    top->self_ticks = handler->self_ticks = 0;
    dispatch->self_ticks -= (int64_t)(flush_ticks + (uint64_t)(gets + sets) * USUAL / 4);
    draft_calls(draft, draft_node(draft, thread, dispatch, draft_function(draft, "get")), gets, USUAL / 4);
    if (sets)
        draft_calls(draft, draft_node(draft, thread, dispatch, draft_function(draft, "set")), sets,
                    USUAL / 4);
    struct dump_node *flush = draft_node(draft, thread, dispatch, draft_function(draft, "flush"));
    struct dump_node *check = draft_node(draft, thread, flush, draft_function(draft, "check"));
    struct dump_node *clear = draft_node(draft, thread, flush, draft_function(draft, "clear"));
    draft_calls(draft, flush, 1, flush_ticks);
    draft_calls(draft, check, 1, US);
    draft_calls(draft, clear, 1, flush_ticks - US);
    flush->self_ticks = 0;

    struct dump_slow_call *outer = keep(draft, handler, MS, STALL),
                          *inner = keep(draft, flush, MS, flush_ticks);
    outer->depth = 1;
    inner->depth = 3;
    outer->items[0] = inner->items[0] =
        (struct dump_item){.node = draft_ref(draft, clear), .calls = 1, .self_ticks = flush_ticks - US};
    outer->items[1] = inner->items[1] =
        (struct dump_item){.node = draft_ref(draft, check), .calls = 1, .self_ticks = US};
}

START_TEST(a_row_is_headed_by_the_command_that_a_dispatcher_chose)
{
    g_autoptr(draft_t) draft = draft_new();
    add_dispatch(draft, DISPATCHES[_i].gets, DISPATCHES[_i].sets, DISPATCHES[_i].flush_ms * MS);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    g_autoptr(incidents_t) slow = incidents_find(profile, &EVERYTHING);
    ck_assert_uint_eq(slow->incidents->len, 1);
    const struct verdict *verdict = &g_array_index(slow->incidents, struct verdict, 0);
    ck_assert_str_eq(verdict->call->path->function->symbol.name, DISPATCHES[_i].heading);
    bool is_command = g_str_equal(DISPATCHES[_i].heading, "flush");
    ck_assert_double_eq(slow_call_ns(verdict->call), is_command ? DISPATCHES[_i].flush_ms * MS : STALL);
    ck_assert(is_command ? slow_call_ns(verdict->around) == STALL : !verdict->around);
}
END_TEST

static char *details_of(draft_t *draft, int limit)
{
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    g_autoptr(incidents_t) slow = incidents_find(profile, &EVERYTHING);
    struct report report = {
        .profile = profile, .query = &EVERYTHING, .limit = limit, .screen = {.width = 120}};
    GString *out = g_string_new(NULL);
    slow_text_details(out, &report, 0, &g_array_index(slow->incidents, struct verdict, 0));
    return g_string_free(out, FALSE);
}

START_TEST(an_outline_leaves_out_steps_that_took_no_time)
{
    g_autoptr(draft_t) draft = draft_new();
    add_dispatch(draft, REQUESTS - 101, _i ? 100 : 0, STALL);
    g_autofree char *brief = details_of(draft, LIMIT_DEFAULT), *full = details_of(draft, LIMIT_NONE);
    ck_assert(strstr(brief, " clear") && !strstr(brief, " check") && !strstr(brief, " get"));
    ck_assert(strstr(full, " clear") && strstr(full, " check") && !strstr(full, " get"));
    ck_assert_int_eq(strstr(brief, "part of 100 ms in on_readable (usually 20.") != NULL, _i);
}
END_TEST

START_TEST(the_outline_has_each_figure_of_the_sentence)
{
    g_autoptr(draft_t) draft = draft_new();
    add_command(draft, COMMANDS[_i].works);
    g_autofree char *words = words_of(draft), *details = details_of(draft, LIMIT_DEFAULT);
    g_autoptr(GRegex) regex = g_regex_new("([\\d.]+ ms) [^;]*?(?:in|of) (\\w+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    ck_assert(g_regex_match(regex, strstr(words, "): "), 0, &match));
    do {
        g_autofree char *line = g_match_info_expand_references(match, "\\1.* \\2| \\2 .*\\1", NULL);
        ck_assert_msg(g_regex_match_simple(line, details, 0, 0), "%s in %s", line, details);
    } while (g_match_info_next(match, NULL));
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
    ck_assert_str_eq(strstr(words, "): ") + 3, "36.0 ms computing in command; 64.0 ms for the rest");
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

START_TEST(a_usual_count_that_the_stall_has_raised_is_what_fits_in_a_typical_call)
{
    g_autoptr(draft_t) draft = draft_new();
    struct dump_item *item =
        &add_service(draft, (struct dump_item){.calls = 10000, .self_ticks = STALL}).call->items[3];
    item->calls = 6100;
    item->self_ticks = (uint64_t)61 * MS;
    g_autofree char *words = words_of(draft);
    ck_assert_str_eq(
        strstr(words, "): ") + 3,
        "61.0 ms for at least 6,100 calls of probe (usually 2), under fetch; 39.0 ms for the rest");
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
    tcase_add_loop_test(tests, the_parts_add_up_to_the_duration, 0, 100);
    ADD_TABLE_TEST(tests, a_row_is_headed_by_the_command_that_a_dispatcher_chose, DISPATCHES);
    tcase_add_loop_test(tests, an_outline_leaves_out_steps_that_took_no_time, 0, 2);
    ADD_TABLE_TEST(tests, the_outline_has_each_figure_of_the_sentence, COMMANDS);
    tcase_add_test(tests, a_small_culprit_does_not_get_the_faults_of_the_whole_call);
    tcase_add_test(tests, what_is_not_itemised_is_neither_typical_nor_outside_a_kept_callee);
    tcase_add_test(tests, a_usual_count_that_the_stall_has_raised_is_what_fits_in_a_typical_call);
    tcase_add_test(tests, a_row_deep_in_a_rare_command_names_it);
    tcase_add_loop_test(tests, a_record_that_is_torn_or_cleared_is_left_out, 0, 3);
    tcase_add_test(tests, many_dumps_keep_no_more_calls_than_one);
    tcase_add_test(tests, off_cpu_time_is_null_where_the_cap_hides_whose_it_is);
    tcase_add_loop_test(tests, the_wait_under_way_counts_only_if_it_is_known_to_be_one, 0, 2);
    return tests;
}
