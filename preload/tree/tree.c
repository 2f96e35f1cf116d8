#include "preload/tree/tree.h"

enum { SHALLOW_FRAMES = 16 };

static const uint32_t nesting_flags[TREE_NESTINGS] = {0, DUMP_NODE_FUNCTION_NESTED,
                                                      DUMP_NODE_FUNCTION_NESTED | DUMP_NODE_EDGE_NESTED};

/* How a new call relates to the path that leads to it. */
struct ancestry {
    uint32_t flags;
    uint32_t depth;
    bool is_recursive; /* some function is on the path twice */
    dump_ref fold;     /* the repeat that takes the call, or 0 */
};

static uint64_t pair(dump_ref high, dump_ref low)
{
    return (uint64_t)high << 32 | low;
}

/* Several functions share each bit. Where it is clear, it spares a look into a table that no cache holds. */
static uint16_t callee_bit(dump_ref function)
{
    return (uint16_t)(1U << (table_hash(function) >> 28));
}

dump_ref tree_add_record(struct tree *tree, size_t bytes)
{
    return tree_is_own(tree) ? store_add(&tree->space, bytes) : 0;
}

static struct callee *callee_of(struct tree *tree, dump_ref function)
{
    struct callee *callee = table_get(&tree->callees, function);
    if (callee || !(callee = arena_get(&tree->arena, sizeof *callee)))
        return callee;
    callee->ref = function;
    return table_set(&tree->callees, function, callee) ? callee : NULL;
}

/* A function that the dump has no room for is remembered too, so that its calls can be counted for the
 * budget. */
static struct callee *callee_at(struct tree *tree, const struct call *call)
{
    static struct callee unknown;
    struct callee *known = table_get(&tree->addresses, call_function(call));
    if (known && (known->ref || store_is_full()))
        return known;
    struct function *function = tree_is_own(tree) ? functions_find(call) : NULL;
    dump_ref ref = function ? functions_record(function) : 0;
    struct callee *callee = ref     ? callee_of(tree, ref)
                            : known ? known
                                    : arena_get(&tree->arena, sizeof *callee);
    if (!callee)
        return &unknown;
    callee->function = function;
    table_set(&tree->addresses, call_function(call), callee);
    return callee;
}

struct function *tree_function(struct tree *tree, const struct call *call)
{
    return callee_at(tree, call)->function;
}

void tree_drop(struct tree *tree, const struct call *call)
{
    callee_at(tree, call)->unseen_calls++;
    tree->has_unseen_calls = true;
    store_count_caveat(DUMP_CAVEAT_NO_ROOM, 1);
}

struct edge *tree_edge(struct tree *tree, dump_ref caller, dump_ref function)
{
    struct edge *edge = table_get(&tree->edges, pair(caller, function));
    if (edge)
        return edge;
    struct callee *callee = callee_of(tree, function);
    if (!callee || !(edge = arena_get(&tree->arena, sizeof *edge)))
        return NULL;
    edge->callee = callee;
    edge->caller = caller;
    return table_set(&tree->edges, pair(caller, function), edge) ? edge : NULL;
}

static struct place *add_unlisted_node(struct tree *tree, struct edge *edge, dump_ref parent, uint32_t flags)
{
    dump_ref ref = tree_add_record(tree, sizeof(struct dump_node));
    struct place *place = ref ? arena_get(&tree->arena, sizeof *place) : NULL;
    if (!place || !table_set(&tree->places, ref, place))
        return NULL;
    place->node = tree_node_at(tree, ref);
    place->edge = edge;
    place->node->min_ticks = UINT64_MAX;
    place->node->older = tree->thread->nodes;
    place->node->parent = parent;
    place->node->function = edge->callee->ref;
    place->node->flags = (uint16_t)flags;
    place->parent = flags & DUMP_NODE_UNSPLIT ? NULL : table_get(&tree->places, parent);
    IN_ORDER();
    tree->thread->nodes = ref;
    return place;
}

/* Only the nodes of the thread's own calls are among their parents' children, where walks find them. */
static struct place *add_node(struct tree *tree, struct edge *edge, dump_ref parent, uint32_t flags)
{
    struct place *place = add_unlisted_node(tree, edge, parent, flags);
    if (!place)
        return NULL;
    struct place **siblings = place->parent ? &place->parent->children : &tree->roots;
    place->sibling = *siblings;
    IN_ORDER();
    *siblings = place;
    return place;
}

struct dump_node *tree_measure(struct tree *tree, const struct dump_node *parent, dump_ref function,
                               enum dump_measure measure)
{
    dump_ref above = parent ? tree_ref(tree, parent) : 0;
    uint64_t key = pair(above + measure, function);
    struct place *place = table_get(&tree->children, key);
    struct edge *edge = place ? NULL : tree_edge(tree, parent ? parent->function : 0, function);
    if (edge && (place = add_unlisted_node(tree, edge, above, measure << DUMP_MEASURE_SHIFT)))
        table_set(&tree->children, key, place);
    return place ? place->node : NULL;
}

struct dump_node *tree_edge_measure(struct tree *tree, dump_ref caller, dump_ref function,
                                    enum dump_measure measure)
{
    struct edge *edge = tree_edge(tree, caller, function);
    if (edge && !edge->measure)
        edge->measure =
            add_unlisted_node(tree, edge, caller, DUMP_NODE_UNSPLIT | measure << DUMP_MEASURE_SHIFT);
    return edge && edge->measure ? edge->measure->node : NULL;
}

static struct ancestry trace_ancestry(const struct tree *tree, dump_ref parent, const struct edge *edge)
{
    struct ancestry found = {0};
    bool in_repeats = true;
    bool below_new_function = true;
    for (dump_ref ref = parent; ref; ref = tree_node_at(tree, ref)->parent, found.depth++) {
        const struct dump_node *node = tree_node_at(tree, ref);
        in_repeats &= (node->flags & DUMP_NODE_REPEAT) != 0;
        if (node->function == edge->callee->ref) {
            found.flags |= DUMP_NODE_FUNCTION_NESTED;
            if (edge->caller == (node->parent ? tree_node_at(tree, node->parent)->function : 0)) {
                found.flags |= DUMP_NODE_EDGE_NESTED | (below_new_function ? DUMP_NODE_REPEAT : 0);
                if (in_repeats)
                    return (struct ancestry){.fold = ref};
            }
        }
        below_new_function &= (node->flags & DUMP_NODE_FUNCTION_NESTED) != 0;
        found.is_recursive |= ((node->flags | found.flags) & DUMP_NODE_FUNCTION_NESTED) != 0;
    }
    return found;
}

/* Returns NULL if the tree cannot take the call. */
static struct place *add_child(struct tree *tree, dump_ref parent, struct edge *edge)
{
    if (!tree_has_room(tree))
        return NULL;
    pause_begin();
    struct ancestry ancestry = trace_ancestry(tree, parent, edge);
    struct place *place = NULL;
    if (ancestry.fold) {
        place =
            table_get(&tree->children, pair(tree_node_at(tree, ancestry.fold)->parent, edge->callee->ref));
    } else if (ancestry.depth < TREE_MOST_DEPTH &&
               !(ancestry.is_recursive && tree->recursive_count >= TREE_MOST_RECURSIVE_NODES)) {
        place = add_node(tree, edge, parent, ancestry.flags);
        tree->node_count += place != NULL;
        tree->recursive_count += place && ancestry.is_recursive;
    }
    if (!place)
        return NULL;
    (parent ? tree_node_at(tree, parent) : &tree->floor)->callee_bits |= callee_bit(edge->callee->ref);
    IN_ORDER();
    table_set(&tree->children, pair(parent, edge->callee->ref), place);
    return place;
}

/* The hooks reuse a frame without clearing its edge. */
static const struct edge *edge_of(const struct shadow_frame *frame)
{
    return frame->edge_start_ticks == frame->start_ticks ? frame->edge : NULL;
}

static bool edge_is_open(const struct edge *edge, const struct shadow_frame *frames, uint32_t depth)
{
    return edge->outermost <= depth && edge_of(&frames[edge->outermost]) == edge;
}

static bool callee_is_open(const struct callee *callee, const struct shadow_frame *frames, uint32_t depth)
{
    const struct edge *edge = callee->outermost <= depth ? edge_of(&frames[callee->outermost]) : NULL;
    return edge && edge->callee == callee;
}

/* Outside the tree, no path says what is on the stack, so each function and edge notes where its outermost
 * frame is. Frames do that only when asked here, once each, and never take it back: the hooks pay nothing. */
static void note_open_frames(struct tree *tree, struct shadow_frame *frames, struct shadow_frame *top)
{
    struct shadow_frame *frame = top;
    while (frame > frames && !edge_of(frame))
        frame--;
    while (frame++ < top) {
        uint32_t depth = (uint32_t)(frame - frames);
        struct edge *edge = table_get(&tree->edges, pair(frame[-1].node->function, frame->node->function));
        if (!edge) /* The dump has been lost, and its nodes are zeros. */
            return;
        if (!edge_is_open(edge, frames, depth - 1))
            edge->outermost = depth;
        if (!callee_is_open(edge->callee, frames, depth - 1))
            edge->callee->outermost = depth;
        frame->edge = edge;
        frame->edge_start_ticks = frame->start_ticks;
    }
}

/* How a call along `edge` lies inside the open ones: an index into nesting_flags. */
static int nesting_of(struct tree *tree, struct shadow_frame *frames, struct shadow_frame *top,
                      const struct edge *edge)
{
    uint32_t depth = (uint32_t)(top - frames);
    note_open_frames(tree, frames, top);
    return callee_is_open(edge->callee, frames, depth) + edge_is_open(edge, frames, depth);
}

static struct place *unsplit_place(struct tree *tree, struct shadow_frame *frames, struct shadow_frame *top,
                                   struct edge *edge)
{
    int nesting = nesting_of(tree, frames, top, edge);
    if (!edge->unsplit[nesting])
        edge->unsplit[nesting] =
            add_node(tree, edge, edge->caller, DUMP_NODE_UNSPLIT | nesting_flags[nesting]);
    return edge->unsplit[nesting];
}

/* Whether the tree has got more room since this node was refused a child. */
static bool may_ask_again(const struct tree *tree, const struct dump_node *node)
{
    const struct place *place = tree->renewals && tree_has_room(tree) && !(node->flags & DUMP_NODE_UNSPLIT)
                                    ? tree_place(tree, node)
                                    : NULL;
    return place && place->renewals != tree->renewals;
}

static struct place *find_place(struct tree *tree, struct shadow_frame *frames, struct shadow_frame *top,
                                dump_ref function)
{
    struct dump_node *caller = top->node;
    bool in_tree = !(caller->flags & DUMP_NODE_UNSPLIT);
    struct place *place = in_tree ? table_get(&tree->children, pair(tree_ref(tree, caller), function)) : NULL;
    if (place)
        return place;
    struct edge *edge = tree_edge(tree, caller->function, function);
    if (!edge)
        return NULL;
    /* A node that has been refused a child asks for no more, which spares walking its path on every call;
     * unless that may have been for want of room, and there is room again. */
    bool may_ask = !(caller->flags & DUMP_NODE_CUT) || (store_header.full_errno && !store_is_full()) ||
                   may_ask_again(tree, caller);
    if (in_tree && may_ask && (place = add_child(tree, tree_ref(tree, caller), edge)))
        return place;
    if (in_tree && may_ask && (place = tree_place(tree, caller)))
        place->renewals = tree->renewals;
    return unsplit_place(tree, frames, top, edge);
}

static struct place *use(struct tree *tree, struct place *place)
{
    if (place && !place->is_used) {
        place->earlier_calls = place->node->calls;
        place->earlier_ticks = tree_node_ticks(place->node);
        place->next_used = tree->used;
        place->is_used = true;
        IN_ORDER();
        tree->used = place;
    }
    if (place && !place->is_watched) {
        place->reviewed_calls = place->node->calls;
        place->reviewed_ticks = place->node->sum_ticks;
        place->next_watched = tree->watched;
        place->is_watched = true;
        IN_ORDER();
        tree->watched = place;
    }
    return place;
}

struct place *tree_descend(struct tree *tree, struct shadow_frame *frames, struct shadow_frame *top,
                           const struct call *call)
{
    if (top->node == &tree->dropped)
        return NULL;
    dump_ref function = callee_at(tree, call)->ref;
    struct place *place = function ? find_place(tree, frames, top, function) : NULL;
    if (!place || (place->node->flags & ~top->node->flags & DUMP_NODE_UNSPLIT))
        top->node->flags |= DUMP_NODE_CUT;
    return use(tree, place);
}

/* On a shallow stack, looking is quicker than noting. */
static bool is_surely_not_open(const struct shadow_frame *frames, const struct shadow_frame *top,
                               uintptr_t function)
{
    if (top - frames > SHALLOW_FRAMES)
        return false;
    bool is_open = false;
    for (; top > frames; top--)
        is_open |= call_function(&top->call) == function;
    return !is_open;
}

struct dump_node *tree_unsplit_node(struct tree *tree, struct shadow_frame *frames, struct shadow_frame *top,
                                    struct edge *edge)
{
    if ((top->node->callee_bits & callee_bit(edge->callee->ref)) &&
        table_get(&tree->children, pair(tree_ref(tree, top->node), edge->callee->ref)))
        return NULL;
    if (may_ask_again(tree, top->node))
        return NULL;
    int nesting =
        is_surely_not_open(frames, top, top[1].call.function) ? 0 : nesting_of(tree, frames, top, edge);
    const struct place *place = edge->unsplit[nesting];
    return place && place->is_used ? place->node : NULL;
}

void tree_release(struct tree *tree)
{
    table_clear(&tree->addresses);
    table_clear(&tree->children);
    table_clear(&tree->callees);
    table_clear(&tree->edges);
    table_clear(&tree->places);

    arena_release(&tree->arena);
}
