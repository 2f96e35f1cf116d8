#include "preload/features/waits/holders.h"

#include <sys/prctl.h>

enum { SLOTS = 256, LEAST_HOLD_NS = 10000 };

/* Locks that share a slot at one time lose their holders' names. */
static struct __attribute__((aligned(64))) slot {
    uintptr_t lock;
    uint64_t since_ticks; /* the present holder has held others up */

    /* The longest hold of late. */
    uint64_t serial; /* odd while it is written */
    uintptr_t held_lock;
    uint64_t start_ticks, end_ticks;
    struct holder holder;
} slots[SLOTS];

static struct slot *slot_of_lock(uintptr_t lock)
{
    return &slots[table_hash(lock) % SLOTS];
}

void holders_begin(uintptr_t lock, uint64_t now)
{
    struct slot *slot = slot_of_lock(lock);
    slot->since_ticks = now;
    IN_ORDER();
    slot->lock = lock;
}

/* An earlier hold matters to no waiter once the time since is as long as it was. */
uint64_t holders_end(uintptr_t lock, uint64_t now)
{
    const struct slot *slot = slot_of_lock(lock);
    uint64_t ticks = slot->lock == lock ? excess(now, slot->since_ticks) : 0;
    holders_begin(lock, now);
    uint64_t earlier_ticks = slot->end_ticks - slot->start_ticks;
    bool is_news = ticks >= earlier_ticks || now - slot->end_ticks >= earlier_ticks;
    return is_news && ticks >= clock_ticks_in(LEAST_HOLD_NS) ? ticks : 0;
}

/* The node that was running a quarter and three quarters of the way through the thread's last `ticks`, or the
 * nearest above both; 0 if the trail does not tell. A callee's node lies after its caller's. */
static dump_ref node_around(const struct recorder *recorder, uint64_t ticks)
{
    dump_ref late = 0;
    dump_ref early = 0;
    uint64_t passed_ticks = 0;
    struct trail_cursor cursor = {0};
    for (const struct trail_mark *mark;
         passed_ticks < ticks / 4 * 3 && (mark = trail_next(&recorder->trail, &cursor, 0));) {
        late = passed_ticks <= ticks / 4 ? mark->node : late;
        early = mark->at_ticks + ticks + mark->ticks / 2 >= recorder->thread->last_ticks ? mark->node : 0;
        passed_ticks += mark->ticks;
    }
    while (early && late && early != late) {
        dump_ref *deeper = early > late ? &early : &late;
        *deeper = tree_parent_of(&recorder->tree, *deeper);
    }
    return early == late ? early : 0;
}

/* The innermost call that was open for most of the thread's last `ticks`. It may have ended. */
static struct function *function_for(const struct recorder *recorder, uint64_t ticks)
{
    const struct tree *tree = &recorder->tree;
    uint64_t middle_ticks = excess(recorder->thread->last_ticks, ticks / 2);
    const struct shadow_frame *frame = recorder->top;
    while (frame > recorder->frames && frame->start_ticks > middle_ticks)
        frame--;
    dump_ref open = tree_ref(tree, frame->node);
    dump_ref ended = node_around(recorder, ticks);
    while (ended > open && tree_node_at(tree, ended)->max_ticks < ticks / 2)
        ended = tree_parent_of(tree, ended);
    const struct place *place = table_get(&tree->places, greatest(ended, open));
    while (place && place->edge->callee->function &&
           place->edge->callee->function->kind == DUMP_KIND_ADOPTION)
        place = place->parent;
    return place ? place->edge->callee->function : NULL;
}

void holders_leave_word(const struct recorder *recorder, uintptr_t lock, uint64_t now, uint64_t ticks)
{
    struct slot *slot = slot_of_lock(lock);
    struct holder holder = {.function = recorder ? function_for(recorder, ticks) : NULL};
    SYS(prctl, PR_GET_NAME, holder.thread);
    uint64_t serial = __atomic_load_n(&slot->serial, __ATOMIC_RELAXED) & ~UINT64_C(1);
    if (!REPLACE(&slot->serial, &serial, serial + 1))
        return;
    slot->held_lock = lock;
    slot->start_ticks = now - ticks;
    slot->end_ticks = now;
    slot->holder = holder;
    __atomic_store_n(&slot->serial, serial + 2, __ATOMIC_RELEASE);
}

struct holder holders_find(uintptr_t lock, uint64_t start_ticks, uint64_t end_ticks)
{
    const struct slot *slot = slot_of_lock(lock);
    uint64_t serial = __atomic_load_n(&slot->serial, __ATOMIC_ACQUIRE);
    struct slot copy = *slot;
    IN_ORDER();
    uint64_t shared_ticks = excess(least(copy.end_ticks, end_ticks), greatest(copy.start_ticks, start_ticks));
    bool is_whole = serial % 2 == 0 && serial == __atomic_load_n(&slot->serial, __ATOMIC_ACQUIRE);
    return is_whole && copy.held_lock == lock && shared_ticks >= (end_ticks - start_ticks) / 2
               ? copy.holder
               : (struct holder){0};
}
