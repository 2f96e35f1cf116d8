#include "symbolizer/export/timeline.h"

#include <fcntl.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/dump/chunks.h"
#include "symbolizer/model/tags.h"

/* Twice the greatest depth, so that only calls whose callers never end can reach it. */
enum { MOST_RUNS = 1 << 17 };

/* Over a century, and safe to add to. */
static const uint64_t LATEST_NS = UINT64_C(1) << 62;

/* What the filters make of a node. */
struct fate {
    const struct trace_node *node;
    const struct function *heir; /* the nearest visible function at or above it */
    bool is_under, is_visible, is_chosen;
};

/* Calls that followed each other under one caller, which has yet to end. */
struct run {
    const struct function *caller;
    unsigned depth;
    uint64_t start_ns, end_ns, measured_end_ns;
    bool has_chosen;
};

struct lane {
    struct timeline_lane shown;
    bool is_chosen;
    GArray *runs; /* in order of time */
};

struct player {
    const struct trace *trace;
    const struct query *query;
    timeline_visitor *visit;
    void *data;
    double skipped_ns; /* by --since */
    GHashTable *fates; /* dump_ref -> struct fate */
    GHashTable *lanes;
    bool met_unsplit, met_stranger;
};

/* What the callees of an adoption have above them: the giver's path. */
static struct fate judge_giver(const struct query *query, const struct function *adoption)
{
    struct fate fate = {.is_under = !query->under};
    const struct function *callee = NULL; /* the latest visible one */
    bool is_chosen = false;
    for (;; adoption = adoption->above) {
        const struct function *function = adoption ? adoption->giver : NULL;
        if (!function || !(function->marks & MARK_HIDE)) {
            is_chosen |= callee && query_chooses(query, function, callee);
            fate.heir = fate.heir ? fate.heir : function;
            callee = function;
        }
        if (function ? function->marks & MARK_UNDER : !query->under) {
            fate.is_under = true;
            fate.is_chosen = is_chosen || (function && callee == function && !query->parent &&
                                           query_chooses(query, NULL, function));
        }
        if (!function)
            return fate;
    }
}

/* Of an unsplit node, only the caller is known. */
static struct fate judge(const struct query *query, const struct trace_node *node, const struct fate *parent)
{
    const struct function *caller = node->caller;
    struct fate above = parent ? *parent : (struct fate){.heir = caller};
    if (caller && caller->giver) {
        above = judge_giver(query, caller);
    } else if (node->unsplit && caller) {
        above.is_under = caller->marks & MARK_UNDER;
        above.is_chosen = !query->parent && (caller->marks & MARK_FUNCTION) && !(caller->marks & MARK_HIDE) &&
                          (!query->under || above.is_under);
    }
    struct fate fate = {.node = node};
    bool is_hidden = (node->function->marks & MARK_HIDE) || node->function->giver;
    fate.heir = is_hidden ? above.heir : node->function;
    fate.is_under = !query->under || above.is_under || (node->function->marks & MARK_UNDER);
    fate.is_visible = fate.is_under && !is_hidden;
    fate.is_chosen = above.is_chosen || (fate.is_visible && query_chooses(query, above.heir, node->function));
    return fate;
}

static void lane_free(void *lane)
{
    g_array_unref(((struct lane *)lane)->runs);
    g_free(lane);
}

static struct lane *find_lane(const struct player *player, const struct trace_tree *tree, uint32_t tid)
{
    uintptr_t handlers = tree->is_of_handlers ? (uintptr_t)tree : 0;
    struct lane *lane = PAIRS_GET(player->lanes, tid, handlers);
    if (lane)
        return lane;
    const struct globs *threads = player->query->thread;
    g_autofree char *digits = g_strdup_printf("%u", tid);
    lane = g_new(struct lane, 1);
    *lane = (struct lane){.shown = {.tid = tid,
                                    .name = tid == tree->tid || tree->has_one_name ? tree->name : NULL,
                                    .is_of_handlers = tree->is_of_handlers},
                          .is_chosen =
                              !threads || globs_match(threads, digits) || globs_match(threads, tree->name),
                          .runs = ARRAY_NEW(run, NULL)};
    PAIRS_PUT(player->lanes, tid, handlers, lane);
    return lane;
}

static uint64_t to_ns(const struct player *player, uint64_t ticks, double less_ns)
{
    return MIN(number_round((double)ticks * player->trace->ns_per_tick - less_ns), LATEST_NS);
}

/* Returns the first of the runs that the call holds, which are the lane's last. */
static unsigned find_callees(const GArray *lane, const struct timeline_call *call, unsigned depth,
                             uint64_t paused_ns)
{
    unsigned first = lane->len;
    for (unsigned i = lane->len; i-- > 0;) {
        const struct run *run = &g_array_index(lane, struct run, i);
        /* Each fiber counts its own depth, and runs within the thread's outermost call. A measured start is
         * late by the library's pauses within the call, so callees may seem to precede it. */
        if ((run->depth <= depth && depth > 0) ||
            run->start_ns + paused_ns + TIMELINE_MARGIN_NS < call->start_ns)
            break;
        bool is_direct = run->depth == depth + 1 && run->caller == call->function;
        bool is_within = run->measured_end_ns > call->start_ns + TIMELINE_MARGIN_NS &&
                         (run->depth > depth || run->start_ns >= call->start_ns);
        first = is_direct || is_within ? i : first;
    }
    return first;
}

/* Moves the call's ends to where it holds its callees and follows its siblings, and puts it in the place of
 * those callees. `own` comes with its caller, depth and choice. Returns whether the call or a callee is
 * chosen. */
static bool nest(GArray *lane, struct timeline_call *call, struct run own, uint64_t paused_ns)
{
    struct run *runs = (struct run *)lane->data;
    unsigned first = find_callees(lane, call, own.depth, paused_ns);
    for (unsigned i = first; i < lane->len; i++)
        own.has_chosen |= runs[i].has_chosen;
    struct run before = first ? runs[first - 1] : (struct run){0};
    call->overlaps = before.measured_end_ns > call->start_ns + TIMELINE_MARGIN_NS;
    if (call->overlaps)
        return own.has_chosen;

    /* There must be room before it for the callers that began in between, and have yet to end. */
    uint64_t room_ns = TIMELINE_MARGIN_NS * (1 + number_less(own.depth, before.depth));
    own.measured_end_ns = call->end_ns;
    own.start_ns = MAX(call->start_ns, before.end_ns + room_ns);
    uint64_t latest_ns = own.start_ns;
    if (first < lane->len) {
        own.start_ns = MIN(own.start_ns, number_less(runs[first].start_ns, TIMELINE_MARGIN_NS));
        latest_ns = runs[lane->len - 1].end_ns;
    }
    own.end_ns = MAX(call->end_ns, latest_ns + TIMELINE_MARGIN_NS);
    call->start_ns = own.start_ns;
    call->end_ns = own.end_ns;

    bool has_chosen = own.has_chosen;
    if (first && ((before.depth == own.depth && before.caller == own.caller) || first == MOST_RUNS)) {
        own.start_ns = before.start_ns;
        own.has_chosen |= before.has_chosen;
        first--;
    }
    g_array_set_size(lane, first + 1);
    g_array_index(lane, struct run, first) = own;
    return has_chosen;
}

static void play_call(struct player *player, const struct dump_trace_call *raw, GStrv tags, bool open)
{
    const struct trace *trace = player->trace;
    const struct fate *fate = g_hash_table_lookup(player->fates, GUINT_TO_POINTER(raw->node));
    /* A running process has gone on since its trees were copied. */
    player->met_stranger |= !fate && !trace->running;
    if (!fate)
        return;
    const struct trace_tree *tree = &g_array_index(trace->trees, struct trace_tree, fate->node->tree);
    struct lane *lane = find_lane(player, tree, raw->tid);
    struct timeline_call call = {
        .lane = &lane->shown,
        .function = fate->node->function,
        .end_ns = to_ns(player, number_less(raw->end_ticks, trace->zero_ticks), player->skipped_ns),
        .measured_ns = to_ns(player, trace_call_ticks(raw), 0),
        .tags = tags,
        .open = open};
    if (!lane->is_chosen || call.end_ns == 0 || (trace->running && raw->end_ticks > tree->end_ticks))
        return;
    call.start_ns = number_less(call.end_ns, call.measured_ns);
    if (call.function->kind == DUMP_KIND_SPAN) {
        call.is_stretch = raw->depth == DUMP_TRACE_IN_SPAN;
        call.is_span = !call.is_stretch;
        if (fate->is_visible && fate->is_chosen)
            player->visit(&call, player->data);
        return;
    }
    player->met_unsplit |= fate->node->unsplit;
    struct run own = {.caller = fate->node->caller, .depth = raw->depth, .has_chosen = fate->is_chosen};
    if (nest(lane->runs, &call, own, to_ns(player, tree->paused_ticks, 0)) && fate->is_visible)
        player->visit(&call, player->data);
}

static void play_chunk(struct player *player, const GArray *calls, uint64_t first_ticks)
{
    g_autoptr(GString) list = g_string_new(NULL);
    FOR_EACH_ROW (const struct dump_trace_call, call, calls) {
        if (call->end_ticks < first_ticks)
            continue;
        if (call->node == DUMP_TRACE_TAGS) {
            struct dump_trace_tags piece;
            memcpy(&piece, call, sizeof piece);
            g_string_append_len(g_string_append_len(list, piece.first, sizeof piece.first), piece.second,
                                sizeof piece.second);
            continue;
        }
        g_auto(GStrv) tags = list->len ? tags_parse(list->str, list->len) : NULL;
        g_string_truncate(list, 0);
        play_call(player, call, tags, false);
    }
}

static int earliest_first(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct chunk *)a)->first_ticks, ((const struct chunk *)b)->first_ticks);
}

static bool play_file(struct player *player, GError **error)
{
    const struct trace *trace = player->trace;
    struct stat status;
    struct dump_header header;
    g_auto(file_fd) fd = file_open(trace->path, O_RDONLY, &status, error);
    if (fd < 0)
        return false;
    if (file_read_at(fd, &header, sizeof header, 0) != sizeof header || header.run_id != trace->run_id ||
        header.start_ticks != trace->start_ticks)
        return error_set(error, "%s was replaced while it was read.", trace->path);
    bool whole, overwritten = header.control.clears != trace->clears;
    g_autoptr(GArray) chunks = chunks_find(fd, &header, &whole);
    g_array_sort(chunks, earliest_first);
    g_autoptr(GArray) calls = ARRAY_NEW(dump_trace_call, NULL);
    FOR_EACH_ROW (const struct chunk, chunk, chunks) {
        if (chunk->clears != trace->clears)
            continue;
        bool steady = chunks_read(chunk, fd, calls);
        overwritten |= !steady;
        if (steady)
            play_chunk(player, calls, chunk->first_ticks);
    }
    if (!whole || player->met_stranger)
        return error_set(error, "the trace in %s is damaged.", trace->path);
    return !overwritten || error_set(error,
                                     "the process overwrote some of its trace while it was read. To "
                                     "prevent that: cygprof ctl %s stop",
                                     trace->path);
}

bool timeline_visit(const struct process *process, const struct trace *trace, const struct query *query,
                    timeline_visitor *visit, void *data, GError **error)
{
    g_autofree struct fate *fates = SCRATCH_NEW(struct fate, trace->nodes->len);
    g_autoptr(GHashTable) index = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < trace->nodes->len; i++) {
        const struct trace_node *node = &g_array_index(trace->nodes, struct trace_node, i);
        fates[i] = judge(query, node, node->parent == RECORD_NONE ? NULL : &fates[node->parent]);
        g_hash_table_insert(index, GUINT_TO_POINTER(node->ref), &fates[i]);
    }
    g_autoptr(GHashTable) lanes = pairs_new(lane_free);
    struct player player = {.trace = trace,
                            .query = query,
                            .visit = visit,
                            .data = data,
                            .skipped_ns = process->start_unix_ns - trace->zero_unix_ns,
                            .fates = index,
                            .lanes = lanes};
    bool whole = play_file(&player, error);
    for (unsigned i = 0; i < trace->open_calls->len; i++)
        play_call(&player, &g_array_index(trace->open_calls, struct dump_trace_call, i), NULL, true);
    if (player.met_unsplit && (query->under || query->function || query->parent))
        return error_set(error,
                         "past the call tree's cap, only the direct callees of the chosen functions are "
                         "known to have run inside them.");
    return whole;
}
