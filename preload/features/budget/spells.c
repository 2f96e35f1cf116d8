#include "preload/features/budget/spells.h"

#include <sys/single_threaded.h>

#include "format/percent.h"
#include "preload/arch/x86_64_code.h"
#include "preload/code/resting.h"
#include "preload/code/unwind.h"
#include "preload/core/gate.h"
#include "preload/features/budget/crowd.h"
#include "preload/features/budget/judge.h"
#include "preload/features/budget/paths.h"
#include "preload/recorder/retire.h"
#include "preload/tree/annexes.h"
#include "preload/tree/durations.h"

enum {
    MOST_MEMBERS = 8,
    /* A spell slows the program by about this much, and by more only for a single function. */
    MOST_SLOWDOWN_PERCENT = 15,
    /* Exit hooks that would add more than this are on only in one of so many spells. */
    CHEAP_PERCENT = 3,
    SPELLS_PER_TIMING = 4,
    /* What a hook that the filter sends back costs, in steps of the counter; and a probe. */
    FILTER_COUNTS = 11,
    PROBE_NS = 150,
    /* So many probes are aimed at. After twice as many, the chance of one is halved. */
    PROBES = 24,
    LEAST_SPELL_NS = 2000000,
    LEAST_REST_NS = 16000000,
    HELD_NS = 200000000,
    DROPPING_NS = 100000,
    /* The parts of the budget for spells of the most frequent functions, and for those of all in turn. */
    HOT_DIVISOR = 4,
    COLD_DIVISOR = 8, /* both parts are doubled while the budget has that to spare */
    /* The first spells follow each other at once, on the budget of this much CPU time, so that a short run
       has estimates too. */
    ADVANCE_NS = 200000000,
    MOST_LOOKED_AT = 256,
    LEAST_SPELLS = 3, /* for an estimate */
    RATE_MEMORY = 7,  /* in spells */
    /* A function comes back after so many spells in a row in which it would have taken no more than this part
       of the spare budget, and no sooner than this. Each return doubles that time. */
    QUIET_SPELLS = 3,
    SPARE_DIVISOR = 8,
    LEAST_RETIRED_NS = 500000000,
    MOST_DOUBLINGS = 10,
    NS_PER_S = 1000000000,
};

struct member {
    struct function *function;
    uint32_t index;
    bool has_exits, is_on;
    bool is_long, is_short; /* some probe has been */
    uint32_t probes;
    uint64_t seen;
};

bool spells_on;
uint32_t spells_factor;
struct spell_slot spells_slots[1 << SPELLS_SLOT_BITS];
_Thread_local struct spell_probe spells_probe;

/* Guarded by modules_lock, but that probes count in the members. */
static struct {
    uint32_t serial;
    unsigned count;
    struct member members[MOST_MEMBERS];
    struct ledger *book;
    bool is_hot;
    uint32_t stops, clears, resting_changes;
    uint64_t start_ns; /* on the ledger's clock */
    uint64_t start_cpu_ns, sampled_ns;
    uint64_t cost_ns;
    uint64_t slowdown_ppm;
} spell;

static struct {
    struct table counts; /* function -> struct dump_spell_count */

    uint64_t rest_ns;
    uint64_t first_cpu_ns, sampled_ns; /* at the process's first tick, and of its ticks since */
} account;

void spells_start(void)
{
    account = (__typeof__(account)){0};
    spells_abandon();
}

static uint64_t filter_ns(uint64_t hooks)
{
    return clock_ns_in(clock_ticks_of(hooks * FILTER_COUNTS));
}

static struct dump_node *node_for(struct recorder *recorder, struct function *function, uintptr_t call_site)
{
    uint64_t key = retire_key(&(struct call){.function = (uintptr_t)function, .site = call_site});
    struct dump_node *node = table_get(&recorder->probes, key);
    if (node)
        return node;
    struct module *module = modules_known(call_site - 1);
    struct function *caller =
        module ? functions_known(module, unwind_function_at(call_site - 1).low - module->image.bias) : NULL;
    dump_ref ref = functions_record(function);
    node = ref ? tree_edge_measure(&recorder->tree, caller ? functions_record(caller) : 0, ref,
                                   DUMP_MEASURE_SPELL)
               : NULL;
    if (node)
        table_set(&recorder->probes, key, node);
    return node;
}

static struct dump_spell *annex_of(struct recorder *recorder, struct dump_node *node)
{
    return node ? annexes_get(&recorder->tree, node, DUMP_ANNEX_SPELL, sizeof(struct dump_spell)) : NULL;
}

void spells_enter(const struct call *call)
{
    struct spell_slot *slot = spells_slot_for(call->function);
    uint32_t number = slot->member, serial = spell.serial;
    struct member *member = &spell.members[number];
    struct function *function = member->function;
    uint64_t weight = (UINT64_C(1) << 32) / ((uint64_t)slot->chance + 1);
    if (slot->key != call->function || !function)
        return;
    __atomic_add_fetch(&member->seen, weight, __ATOMIC_RELAXED);
    if (__atomic_add_fetch(&member->probes, 1, __ATOMIC_RELAXED) % (2 * PROBES) == 0)
        slot->chance /= 2;
    struct entry entry;
    if (gate_depth() || !gate_begin_hook(&entry, call->sp, call->sp, 0))
        return;
    struct dump_node *node = node_for(entry.recorder, function, call->call_site);
    struct dump_spell *annex = annex_of(entry.recorder, node);
    if (annex)
        annex->seen += weight;
    gate_end(entry);
    if (!annex || !member->has_exits || (spells_probe.serial == serial && spells_probe.sp > call->sp))
        return;
    spells_probe =
        (struct spell_probe){call->sp, spells_probe.dice, serial, number, call->call_site, node, 0};
    uint64_t paused_ticks = entry.recorder->thread->paused_ticks;
    spells_probe.start_ticks = clock_ticks() - paused_ticks;
}

void spells_exit(const struct call *call)
{
    uint64_t now = clock_ticks();
    struct spell_probe probe = spells_probe;
    /* An exit hook that is reached by a jump runs above its function's frame. */
    bool is_inner = call->site == call->call_site && call->sp == probe.sp;
    if (probe.call_site != call->call_site || probe.member != spells_slot_for(call->function)->member ||
        is_inner)
        return;
    spells_probe.sp = 0;
    struct recorder *recorder = gate_recorder();
    uint64_t ticks = recorder ? now - recorder->thread->paused_ticks - probe.start_ticks : 0;
    struct entry entry;
    if (probe.serial != spell.serial || !recorder || (int64_t)ticks < 0 || gate_depth() ||
        !gate_begin_hook(&entry, call->sp, call->sp, 0))
        return;
    if (!call_is_whole_frame(call) || !arch_hook_jump_target((const uintptr_t *)call->sp)) {
        durations_add(&recorder->tree, probe.node, ticks);
        spell.members[probe.member].is_long |= ticks >= clock_ticks_in(JUDGE_LONG_NS);
        spell.members[probe.member].is_short |= ticks < clock_ticks_in(JUDGE_LONG_NS);
    } else
        annex_of(recorder, probe.node)->jumped++;
    gate_end(entry);
}

/* Keeps the most frequent functions on a list. */
static void offer_as_hot(struct ledger *book, uint32_t index)
{
    uint32_t *coldest = NULL;
    uint32_t least_rate = book->entries[index].rate;
    for (uint32_t *hot = book->hot; hot < book->hot + LEDGER_HOT; hot++) {
        uint32_t rate = ledger_is_retired(book, *hot) || *hot == index ? book->entries[*hot].rate : 0;
        if (*hot == index)
            return;
        coldest = rate < least_rate ? hot : coldest;
        least_rate = (uint32_t)least(rate, least_rate);
    }
    if (coldest)
        *coldest = index;
}

void spells_enrol(struct ledger *book, uint32_t index)
{
    struct ledger_entry *entry = &book->entries[index];
    entry->retired_ns = entry->spelled_ns = entry->covered_ns = book->clock_ns;
    entry->quiet_spells = 0;
    entry->spells = 0;
    offer_as_hot(book, index);
}

static uintptr_t key_of(const struct function *function, const struct patch *patch)
{
    return patch->flags & PATCH_FRAME ? (uintptr_t)patch->opcode + patch->bytes : functions_start(function);
}

/* Its enter hooks must all have their slots, or calls would be missed. An exit hook that has none only loses
 * a probe. */
static bool can_join(const struct function *function)
{
    bool has_entry = false;
    for (const struct patch *patch = function->patches; patch; patch = patch->older) {
        if (!patch_is_in_place(patch) || patch->flags & PATCH_EXIT)
            continue;
        if (patch->flags & PATCH_ALIAS || spells_slot_for(key_of(function, patch))->key)
            return false;
        has_entry = true;
    }
    return has_entry &&
           (function->flags & (DUMP_FUNCTION_RETIRED | DUMP_FUNCTION_SKIPPED)) == DUMP_FUNCTION_RETIRED;
}

static void fill_slots(const struct member *member, uint32_t chance, unsigned exit_flag)
{
    for (const struct patch *patch = member->function->patches; patch; patch = patch->older) {
        uintptr_t key = key_of(member->function, patch);
        if ((patch->flags & PATCH_EXIT) == exit_flag && patch_is_in_place(patch) &&
            !spells_slot_for(key)->key)
            *spells_slot_for(key) = (struct spell_slot){key, chance, (uint32_t)(member - spell.members)};
    }
}

/* The time that a spell stands for reaches halfway to where the next is expected, so that the estimate is as
 * likely to be ahead as behind whenever it is read. */
static uint64_t take_cover_ns(const struct ledger *book, struct ledger_entry *entry)
{
    uint64_t now_ns = book->clock_ns;
    uint64_t until_ns =
        now_ns + excess(now_ns, __atomic_exchange_n(&entry->spelled_ns, now_ns, __ATOMIC_RELAXED)) / 2;
    uint64_t covered_ns = entry->covered_ns;
    while (covered_ns < until_ns && !REPLACE(&entry->covered_ns, &covered_ns, until_ns))
        ;
    return excess(until_ns, greatest(covered_ns, book->cleared_ns));
}

/* Returns false if the spell is full. */
static bool add_member(struct ledger *book, uint32_t index, uint64_t period_ns)
{
    const struct ledger_entry *entry = &book->entries[index];
    uint64_t slowdown_ppm = filter_ns(entry->rate) / (NS_PER_S / (100 * PERCENT_PPM));
    bool has_exits = slowdown_ppm <= CHEAP_PERCENT * PERCENT_PPM || entry->spells % SPELLS_PER_TIMING == 1;
    slowdown_ppm *= 1 + has_exits;
    if (spell.count == MOST_MEMBERS ||
        (spell.count && spell.slowdown_ppm + slowdown_ppm > MOST_SLOWDOWN_PERCENT * PERCENT_PPM))
        return false;
    struct function *function = ledger_function(book, index);
    /* Its module is not in this process, so it has had no call in the time that the spell stands for. */
    if (!function && entry->module_id)
        take_cover_ns(book, &book->entries[index]);
    if (function && retire_if_resting(function))
        ledger_take_patches(book, index, function);
    if (!function || !can_join(function))
        return true;
    struct member *member = &spell.members[spell.count++];
    *member = (struct member){.function = function, .index = index, .has_exits = has_exits};
    spell.slowdown_ppm += slowdown_ppm;
    uint64_t calls_per_probe = greatest(entry->rate * period_ns / NS_PER_S / PROBES, 1);
    fill_slots(member, UINT32_MAX >> (63 - __builtin_clzll(calls_per_probe)), 0);
    return true;
}

/* The processes of a run share the cursor, so they take the functions in turn. */
static void choose_in_turn(struct ledger *book, uint64_t period_ns)
{
    uint32_t count = ledger_count(book), at = book->cursor;
    for (uint32_t left = count, looked_at = 0; left && looked_at < MOST_LOOKED_AT; left--, at++) {
        looked_at += ledger_is_retired(book, at % count);
        if (ledger_has_retired_function(book, at % count) && !add_member(book, at % count, period_ns))
            break;
    }
    book->cursor = at < count ? at : at - count;
}

/* By the time since the last spell, and with half that weight, by the rate. One that has had none comes
 * first. */
static void choose_hot(struct ledger *book, uint64_t period_ns)
{
    uint32_t indexes[LEDGER_HOT];
    unsigned urgencies[LEDGER_HOT];
    for (unsigned at = 0; at < LEDGER_HOT; at++) {
        const struct ledger_entry *entry = &book->entries[indexes[at] = book->hot[at]];
        uint64_t age_ns = excess(book->clock_ns, entry->spelled_ns) + (entry->spells ? 0 : NS_PER_S);
        urgencies[at] =
            ledger_is_retired(book, indexes[at]) ? 1 + slot_of(age_ns) + slot_of(entry->rate) / 2 : 0;
    }
    for (;;) {
        unsigned first = 0;
        for (unsigned at = 1; at < LEDGER_HOT; at++)
            first = urgencies[at] > urgencies[first] ? at : first;
        if (!urgencies[first] || !add_member(book, indexes[first], period_ns))
            return;
        urgencies[first] = 0;
    }
}

static void begin(struct ledger *book, bool is_hot, uint64_t period_ns)
{
    uint64_t began_ticks = clock_ticks();
    __builtin_memset(spells_slots, 0, sizeof spells_slots);
    spells_factor = table_hash(began_ticks + spells_factor) | 1;
    spell = (__typeof__(spell)){.serial = spell.serial + 1,
                                .book = book,
                                .is_hot = is_hot,
                                .resting_changes = resting_changes,
                                .stops = store_header.control.stops,
                                .clears = store_header.control.clears};
    (is_hot ? choose_hot : choose_in_turn)(book, period_ns);
    for (const struct member *member = spell.members; member < spell.members + spell.count; member++)
        if (member->has_exits)
            fill_slots(member, 0, PATCH_EXIT);
    __atomic_store_n(&spells_on, spell.count, __ATOMIC_RELEASE);
    for (struct member *member = spell.members; member < spell.members + spell.count; member++) {
        member->function->is_lent = true;
        member->is_on = patches_set(member->function, member->has_exits ? PATCHES_ON : PATCHES_ENTRIES_ON);
    }
    spell.cost_ns = clock_ns_in(clock_ticks() - began_ticks);
    spell.start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

void spells_abandon(void)
{
    if (!spells_on)
        return;
    LOCK_SCOPE(&modules_lock);
    for (const struct member *member = spell.members; member < spell.members + spell.count; member++) {
        member->function->is_lent = false;
        if (member->function->flags & DUMP_FUNCTION_RETIRED && !modules_closing)
            patches_set(member->function, PATCHES_OFF);
        resting_renew(member->function);
    }
    if (resting_has_pages_to_drop())
        retire_patch(clock_ticks_in(DROPPING_NS), false);
    spell.serial++;
    spells_on = false;
}

static bool is_inlined(const struct function *function)
{
    struct span code = unwind_function_at(functions_start(function));
    for (const struct patch *patch = function->patches; patch; patch = patch->older)
        if (!(patch->flags & (PATCH_FRAME | PATCH_EXIT)) && !span_has(code, (uintptr_t)patch->opcode))
            return true;
    return false;
}

static struct dump_spell_count *count_of(struct function *function)
{
    struct dump_spell_count *count = table_get(&account.counts, (uintptr_t)function);
    if (count)
        return count;
    struct dump_spell_count record = {.head.kind = DUMP_ESTIMATE_COUNT,
                                      .function = functions_record(function),
                                      .flags =
                                          DUMP_COUNT_ROUGH | (is_inlined(function) ? DUMP_COUNT_INLINED : 0)};
    dump_ref ref = record.function ? paths_add_record(&record.head, sizeof record) : 0;
    count = ref ? (struct dump_spell_count *)(store_base() + ref) : NULL;
    return count && table_set(&account.counts, (uintptr_t)function, count) ? count : NULL;
}

static void consider_return(struct ledger *book, const struct member *member, uint64_t rate)
{
    uint32_t index = member->index;
    struct ledger_entry *entry = &book->entries[index];
    entry->quiet_spells =
        rate * SPARE_DIVISOR <= book->spare_rate ? (uint8_t)least(entry->quiet_spells + 1U, UINT8_MAX) : 0;
    if (entry->quiet_spells < QUIET_SPELLS + entry->returns ||
        book->clock_ns - entry->retired_ns < (uint64_t)LEAST_RETIRED_NS
                                                 << least(entry->returns, MOST_DOUBLINGS))
        return;
    /* It comes back at its next spell, once every process has its pages awake. */
    if (resting_covers(member->function)) {
        if (member->is_long && !member->is_short)
            crowd_wake(book, member->function);
        return;
    }
    entry->rests = false;
    book->spare_rate = excess(book->spare_rate, rate);
    entry->returns += entry->returns < MOST_DOUBLINGS;
    entry->spent_ticks = 0;
    ledger_set_retired(book, index, false);
}

static void estimate(struct ledger *book, const struct member *member, uint64_t program_ns)
{
    struct ledger_entry *entry = &book->entries[member->index];
    if (!member->is_on || !ledger_is_retired(book, member->index))
        return;
    uint64_t rate = least(member->seen * (NS_PER_S / 1000) / greatest(program_ns / 1000, 1), UINT32_MAX);
    struct dump_spell_count *count = count_of(member->function);
    uint64_t cover_ns = take_cover_ns(book, entry);
    if (count) {
        count->calls += (uint64_t)((unsigned __int128)rate * cover_ns / NS_PER_S);
        count->seen += member->seen;
        count->flags &= entry->spells + 1 >= LEAST_SPELLS ? ~(uint32_t)DUMP_COUNT_ROUGH : UINT32_MAX;
    }
    /* The rate at which it was retired is that of a burst. */
    uint64_t memory = least(entry->spells, RATE_MEMORY);
    entry->spells = entry->spells == UINT16_MAX ? RATE_MEMORY + 1 : entry->spells + 1;
    entry->rate =
        (uint32_t)(memory ? (entry->rate * memory + rate) / (memory + 1) : (entry->rate + 7 * rate) / 8);
    offer_as_hot(book, member->index);
    consider_return(book, member, rate);
}

/* The ledger's clock lacks the threads that have no timer, and the process's does not. */
static uint64_t sampled_part(uint64_t ns)
{
    uint64_t all_ns = excess(spell.start_cpu_ns, account.first_cpu_ns);
    bool is_known = !__libc_single_threaded && spell.sampled_ns >= LEAST_REST_NS && all_ns > spell.sampled_ns;
    return is_known ? (uint64_t)((unsigned __int128)ns * spell.sampled_ns / all_ns) : ns;
}

static void end(struct ledger *book, uint64_t cpu_ns)
{
    uint64_t began_ticks = clock_ticks();
    spells_abandon();
    uint64_t hooks_ns = 0;
    for (const struct member *member = spell.members; member < spell.members + spell.count; member++)
        hooks_ns += filter_ns(member->seen * (1 + member->has_exits)) + (uint64_t)member->probes * PROBE_NS;
    hooks_ns = least(hooks_ns, cpu_ns * 3 / 4);
    bool is_whole = spell.book == book && spell.resting_changes == resting_changes &&
                    spell.stops == store_header.control.stops && spell.clears == store_header.control.clears;
    for (const struct member *member = spell.members; is_whole && member < spell.members + spell.count;
         member++)
        estimate(book, member, sampled_part(cpu_ns - hooks_ns));
    uint64_t cost_ns = least(spell.cost_ns + hooks_ns + clock_ns_in(clock_ticks() - began_ticks), cpu_ns);
    if (__atomic_add_fetch(&book->spells_ns, cost_ns, __ATOMIC_RELAXED) <=
        (uint64_t)ADVANCE_NS * book->budget_ppm / (100 * PERCENT_PPM))
        cost_ns = 0;
    uint64_t divisor =
        (spell.is_hot ? HOT_DIVISOR : COLD_DIVISOR) * (1 + book->strain) / (book->has_slack ? 2 : 1);
    book->due_ns[spell.is_hot] = spell.start_ns + cost_ns * divisor * 100 * PERCENT_PPM / book->budget_ppm;
    account.rest_ns = cost_ns ? LEAST_REST_NS : 0;
}

/* Until the spell ends, and so for good if its process does, its kind is held for a while. */
static void begin_if_due(struct ledger *book)
{
    bool is_hot = book->due_ns[true] <= book->due_ns[false];
    uint64_t due_ns = book->due_ns[is_hot], now_ns = book->clock_ns;
    if (now_ns < due_ns || !REPLACE(&book->due_ns[is_hot], &due_ns, now_ns + HELD_NS))
        return;
    begin(book, is_hot, store_header.sample_period_ns);
    spell.start_ns = now_ns;
    spell.sampled_ns = account.sampled_ns;
    if (!spell.count)
        book->due_ns[is_hot] = now_ns + LEAST_REST_NS;
}

/* A process that is gone by its second tick could finish no spell, so none stands for its time. */
void spells_tick(struct ledger *book, const struct tick *tick)
{
    ASSERT(lock_is_held(&modules_lock));
    if (!account.first_cpu_ns) {
        account.first_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        return;
    }
    account.sampled_ns += tick->ns;
    if (tick->is_after_clear)
        book->cleared_ns = book->clock_ns;
    __atomic_add_fetch(&book->clock_ns, tick->ns, __ATOMIC_RELAXED);
    account.rest_ns = excess(account.rest_ns, tick->ns);
    if (modules_closing)
        return;
    if (spells_on) {
        uint64_t cpu_ns = excess(clock_ns(CLOCK_PROCESS_CPUTIME_ID), spell.start_cpu_ns);
        if (!spell.start_cpu_ns)
            spells_abandon();
        else if (cpu_ns >= LEAST_SPELL_NS)
            end(book, cpu_ns);
    } else if (store_header.retired_functions && !account.rest_ns && !resting_has_pages_to_drop()) {
        begin_if_due(book);
    }
}
