#include "preload/recorder/tags.h"

#include "preload/tree/durations.h"

enum {
    MOST_TAGS = 16,
    MOST_ENDED_OF_A_NAME = 2,
    NUMBER_BYTES = 24,
    CANDIDATES = 256,
    /* A pooled value is costly with so many calls, and this fraction of the pool's time. */
    COSTLY_CALLS = 3,
    COSTLY_PART = 64,
};

/* Of the pooled values that hash to one place, the one that has taken more time than the others together. */
struct candidate {
    uint32_t hash, calls;
    uint64_t lead_ticks;
};

struct slot {
    struct function *name;
    struct dump_node *node;
    uint64_t start_ticks;
    uint64_t end_ticks; /* 0 until the call is heard to end */
    uint32_t depth;
};

struct tags {
    uint32_t count;
    uint32_t open;      /* a bit for each slot whose call has not been heard to end */
    struct table nodes; /* a tag's hash and a function -> the node of those calls */
    struct slot slots[MOST_TAGS];
    union any_tag values[MOST_TAGS];
    struct candidate candidates[CANDIDATES];
};

/* A call may also leave the stack unheard, as at a stop. */
static bool is_open(const struct recorder *recorder, const struct slot *slot)
{
    return !slot->end_ticks && slot->depth <= recorder_depth(recorder) &&
           recorder->frames[slot->depth].start_ticks == slot->start_ticks &&
           recorder->frames[slot->depth].node == slot->node;
}

/* The tag of a call that has ended can be the main one inside a slow call for as long again as its call took.
 */
static uint64_t expiry_of(const struct slot *slot)
{
    return slot->end_ticks ? 2 * slot->end_ticks - slot->start_ticks : 0;
}

static struct slot *choose_slot(const struct recorder *recorder, const struct function *name)
{
    struct tags *tags = recorder->tags;
    struct slot *oldest = NULL;
    struct slot *oldest_namesake = NULL;
    unsigned namesakes = 0;
    for (struct slot *slot = tags->slots; slot < tags->slots + tags->count; slot++) {
        if (is_open(recorder, slot)) {
            if (slot->name == name && slot->depth == recorder_depth(recorder))
                return slot;
            continue;
        }
        oldest = !oldest || expiry_of(slot) < expiry_of(oldest) ? slot : oldest;
        if (slot->name == name && (!namesakes++ || expiry_of(slot) < expiry_of(oldest_namesake)))
            oldest_namesake = slot;
    }
    if (namesakes >= MOST_ENDED_OF_A_NAME)
        return oldest_namesake;
    return tags->count < MOST_TAGS ? &tags->slots[tags->count++] : oldest;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* A text is cut between two characters. */
static void copy_text(struct tag *tag, const char *text)
{
    uint32_t length = 0;
    uint64_t word = 0;
    for (; length < DUMP_TAG_MOST_BYTES && text[length]; length++) {
        word = word << 8 | (uint8_t)(tag->text[length] = text[length]);
        if (length % sizeof word == sizeof word - 1)
            tag->hash = mix(tag->hash, word);
    }
    bool is_cut = text[length];
    tag->hash = mix(mix(tag->hash, word), length + is_cut);
    for (int i = 0; is_cut && i < 3 && (text[length] & 0xc0) == 0x80; i++)
        length--;
    tag->text[length] = '\0';
    if (is_cut)
        __builtin_memcpy(tag->text + length, "…", sizeof "…");
    tag->text_bytes = length + (is_cut ? (uint32_t)sizeof "…" : 1);
}

const struct tag *tags_set(struct recorder *recorder, struct function *name, const char *text, int64_t number)
{
    struct shadow_frame *top = recorder->top;
    if (!recorder->tags && !(recorder->tags = memory_get(sizeof *recorder->tags)))
        return NULL;
    struct tags *tags = recorder->tags;
    struct slot *slot = choose_slot(recorder, name);
    if (!slot)
        return NULL;
    if (slot->node != top->node) {
        const struct place *place = tree_place(&recorder->tree, top->node);
        if (place && place->edge->callee->function)
            place->edge->callee->function->is_tagged = true;
    }
    struct tag *tag = &tags->values[slot - tags->slots].tag;
    *slot = (struct slot){name, top->node, top->start_ticks, 0, recorder_depth(recorder)};
    *tag = (struct tag){.name = name, .hash = name->address, .number = number};
    if (text)
        copy_text(tag, text);
    else
        tag->hash = mix(~tag->hash, (uint64_t)number);
    tags->open |= 1U << (slot - tags->slots);
    top->node->usual_end = 0;
    return tag;
}

static const char *text_of(const struct tag *tag, char digits[NUMBER_BYTES])
{
    if (tag->text_bytes)
        return tag->text;
    struct text text = text_in(digits, NUMBER_BYTES);
    text_add(&text, tag->number < 0 ? "-" : "");
    text_add_number(&text, tag->number < 0 ? -(uint64_t)tag->number : (uint64_t)tag->number, 10, 1);
    return digits;
}

/* Counts a call that would go to the pool. */
static bool has_proved_costly(struct tags *tags, const struct dump_node *pool, uint64_t hash, uint64_t ticks)
{
    struct candidate *known = &tags->candidates[(hash >> 32) % CANDIDATES];
    if (known->hash == (uint32_t)hash) {
        known->lead_ticks += ticks;
        return ++known->calls >= COSTLY_CALLS && known->lead_ticks >= (uint64_t)pool->sum_ticks / COSTLY_PART;
    }
    if (known->lead_ticks > ticks)
        known->lead_ticks -= ticks;
    else
        *known = (struct candidate){(uint32_t)hash, 1, ticks - known->lead_ticks};
    return false;
}

static struct dump_node *find_node(struct recorder *recorder, dump_ref function, const struct tag *tag,
                                   uint64_t ticks)
{
    struct tags *tags = recorder->tags;
    uint64_t pool_key = mix(tag->name->address, function) | 1;
    struct dump_node *pool = table_get(&tags->nodes, pool_key);
    bool is_costly = pool && has_proved_costly(tags, pool, tag->hash, ticks);
    if (pool && !is_costly && !functions_known(NULL, tag->hash | UINT64_C(1) << 63))
        return pool;
    char digits[NUMBER_BYTES];
    struct function *value = functions_of_value(tag->name, tag->hash, text_of(tag, digits), is_costly);
    dump_ref ref = value ? functions_record(value) : 0;
    struct dump_node *node = ref ? tree_edge_measure(&recorder->tree, function, ref, DUMP_MEASURE_TAG) : NULL;
    if (node)
        table_set(&tags->nodes, value->line == DUMP_TAG_POOL_LINE ? pool_key : mix(tag->hash, function) | 1,
                  node);
    return node;
}

void tags_count(struct recorder *recorder, dump_ref function, const struct tag *tag, uint64_t ticks)
{
    if (!recorder->tags && !(recorder->tags = memory_get(sizeof *recorder->tags)))
        return;
    struct dump_node *node = table_get(&recorder->tags->nodes, mix(tag->hash, function) | 1);
    if (!node && !(node = find_node(recorder, function, tag, ticks)))
        return store_count_caveat(DUMP_CAVEAT_TAG_DROPPED, 1);
    if (!durations_add_quickly(recorder->thread, node, ticks))
        durations_add(&recorder->tree, node, ticks);
}

static bool is_adoption(const struct recorder *recorder, dump_ref function)
{
    return ((const struct dump_function *)(recorder->tree.base + function))->kind == DUMP_KIND_ADOPTION;
}

void tags_end_call(struct recorder *recorder, const struct shadow_frame *frame, uint64_t ticks)
{
    struct tags *tags = recorder->tags;
    for (uint32_t left = tags->open; left; left &= left - 1) {
        unsigned index = (unsigned)__builtin_ctz(left);
        struct slot *slot = &tags->slots[index];
        /* In recursion an inner call of the same node has just let it take the usual path again. */
        if (is_open(recorder, slot)) {
            slot->node->usual_end = 0;
            continue;
        }
        tags->open &= ~(1U << index);
        if (slot->node != frame->node || slot->start_ticks != frame->start_ticks)
            continue;
        slot->end_ticks = recorder->thread->last_ticks;
        if (frame->node->function && !is_adoption(recorder, frame->node->function))
            tags_count(recorder, frame->node->function, &tags->values[index].tag, ticks);
    }
}

void tags_add_to_list(struct text *list, const struct tag *tag)
{
    char digits[NUMBER_BYTES];
    const char *name = tag->name ? tag->name->name : "";
    const char *value = text_of(tag, digits);
    if (list->length + text_length(name) + text_length(value) + 5 >= list->capacity)
        return;
    text_add_entry(list, name);
    text_add_bytes(list, &(char){tag->text_bytes ? DUMP_TAG_TEXT : DUMP_TAG_NUMBER}, 1);
    text_add_entry(list, value);
    list->chars[list->length + 1] = '\0';
}

/* How well a slot's tag describes the call; 0 if it has nothing to do with it. */
static uint64_t rank_of(const struct recorder *recorder, const struct slot *slot, uint32_t depth,
                        uint64_t start_ticks)
{
    if (is_open(recorder, slot))
        return slot->depth;
    if (!slot->end_ticks || slot->start_ticks < start_ticks || slot->depth < depth)
        return 0;
    return slot->depth == depth ? UINT64_MAX : (uint64_t)UINT32_MAX + (slot->end_ticks - slot->start_ticks);
}

void tags_list(const struct recorder *recorder, struct text *list, uint32_t depth, uint64_t start_ticks,
               bool with_others)
{
    const struct tags *tags = recorder->tags;
    for (uint32_t i = 0; tags && i < tags->count; i++) {
        uint64_t rank = rank_of(recorder, &tags->slots[i], depth, start_ticks);
        bool is_best = with_others ? rank != 0 : rank == UINT64_MAX;
        /* Of two that rank the same, the first is taken. */
        for (uint32_t j = 0; is_best && j < tags->count; j++)
            is_best = j == i || tags->slots[j].name != tags->slots[i].name ||
                      rank_of(recorder, &tags->slots[j], depth, start_ticks) <= rank - (j < i);
        if (is_best)
            tags_add_to_list(list, &tags->values[i].tag);
    }
}

void tags_release(struct recorder *recorder)
{
    if (recorder->tags)
        table_clear(&recorder->tags->nodes);
    memory_put(recorder->tags, sizeof *recorder->tags);
}
