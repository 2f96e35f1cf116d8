#include "preload/code/unwind.h"

#include "preload/base/text.h"
#include "preload/code/objects.h"

/* .eh_frame_hdr, in the one encoding that linkers write. Offsets are from its start. */
struct unwind_index {
    uint32_t version_and_encodings;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t function;
        int32_t description;
    } entries[];
};

struct unwind_description {
    uint32_t bytes;
    uint32_t common;
    int32_t function; /* from this field */
    uint32_t function_bytes;
};

enum { USUAL_VERSION_AND_ENCODINGS = 0x3b031b01 };

uint64_t unwind_read_leb128(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte = 0;
    do {
        byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift % 64;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* The function at `address`; or if there is none and `takes_next`, the first one after. */
static struct span find_from(uintptr_t address, bool takes_next, const struct unwind_description **found)
{
    struct object object = objects_find(address);
    struct image_segments segments =
        object.plan && span_has(object.plan->span, address) ? plan_segments(object.plan) : object.segments;
    const Elf64_Phdr *segment = image_segment(segments, PT_GNU_EH_FRAME, NULL);
    if (!segment)
        return (struct span){0};
    uintptr_t base = segments.bias + segment->p_vaddr;

    const struct unwind_index *index = (const struct unwind_index *)base;
    if (index->version_and_encodings != USUAL_VERSION_AND_ENCODINGS || !index->count)
        return (struct span){0};
    uint32_t low = 0;
    for (uint32_t high = index->count; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        *(base + index->entries[middle].function <= address ? &low : &high) = middle;
    }
    for (; low < index->count; low++) {
        const struct unwind_description *description = *found =
            (const void *)(base + index->entries[low].description);
        uintptr_t start = (uintptr_t)&description->function + description->function;
        struct span function = {start, start + description->function_bytes};
        if (start == base + index->entries[low].function && address < function.high &&
            (takes_next || address >= start))
            return function;
        if (!takes_next)
            break;
    }
    return (struct span){0};
}

static struct span find(uintptr_t address, const struct unwind_description **found)
{
    return find_from(address, false, found);
}

struct span unwind_function_from(uintptr_t address)
{
    return find_from(address, true, &(const struct unwind_description *){NULL});
}

struct span unwind_function_at(uintptr_t address)
{
    const struct plan *plan = plans_at(address);
    const struct plan_function *patched = plan ? plan_function_at(plan, address) : NULL;
    return find(patched ? plan->bias + patched->address : address,
                &(const struct unwind_description *){NULL});
}

/* Of DWARF's call frame instructions, those that bear on where a frame ends, and on the frame pointer. */
enum {
    ADVANCE = 0x40, /* these three have an operand in their low six bits */
    SAVED_AT = 0x80,
    RESTORE = 0xc0,
    ADVANCE_1 = 2,
    ADVANCE_4 = 4,
    UNDEFINED = 7,
    REMEMBER_STATE = 0xa,
    RESTORE_STATE = 0xb,
    DEFINE = 0xc,
    DEFINE_REGISTER = 0xd,
    DEFINE_OFFSET = 0xe,
    MOST_STATES = 8,
    RETURN_COLUMN = 16,
};

struct machine {
    uintptr_t place;
    unsigned depth;
    struct {
        uint64_t base, offset;
        uint64_t saved_words; /* how far below the frame's end the caller's frame pointer is; 0 if in place */
        bool is_outermost;
    } states[MOST_STATES];
};

/* How many numbers follow an instruction that is of no concern here; -1 for any other. The table holds that
 * number plus one, so that 0 stands for any other. */
static int operands_to_skip(uint8_t instruction)
{
    static const int8_t counts[] = {
        [0] = 1, [5] = 3, [6] = 2, [8] = 2, [9] = 3, [0x11] = 3, [0x14] = 3, [0x15] = 3, [0x2e] = 2};
    return instruction >= RESTORE        ? 0
           : instruction >= SAVED_AT     ? 1
           : instruction < sizeof counts ? counts[instruction] - 1
                                         : -1;
}

/* Runs the instructions that apply up to `place`. Returns false at one that it does not know, such as an
 * expression. */
static bool run(struct machine *machine, const uint8_t *at, const uint8_t *end, uintptr_t place)
{
    while (at < end && machine->place <= place) {
        uint8_t instruction = *at++;
        __typeof__(*machine->states) *state = &machine->states[machine->depth];
        if ((instruction & RESTORE) == ADVANCE) {
            machine->place += instruction - ADVANCE;
        } else if (instruction >= ADVANCE_1 && instruction <= ADVANCE_4) {
            for (unsigned i = 0; i < 1U << (instruction - ADVANCE_1); i++)
                machine->place += (uintptr_t)*at++ << 8 * i;
        } else if (instruction >= DEFINE && instruction <= DEFINE_OFFSET) {
            state->base = instruction == DEFINE_OFFSET ? state->base : unwind_read_leb128(&at, false);
            state->offset = instruction == DEFINE_REGISTER ? state->offset : unwind_read_leb128(&at, false);
        } else if (instruction == SAVED_AT + ARCH_DWARF_FRAME_POINTER) {
            state->saved_words = unwind_read_leb128(&at, false);
        } else if (instruction == RESTORE + ARCH_DWARF_FRAME_POINTER) {
            state->saved_words = 0;
        } else if (instruction == UNDEFINED) {
            state->is_outermost |= unwind_read_leb128(&at, false) == RETURN_COLUMN;
        } else if (instruction == REMEMBER_STATE && machine->depth + 1 < MOST_STATES) {
            machine->states[++machine->depth] = *state;
        } else if (instruction == RESTORE_STATE && machine->depth) {
            machine->depth--;
        } else if (operands_to_skip(instruction) < 0) {
            return false;
        } else {
            for (int i = operands_to_skip(instruction); i; i--)
                unwind_read_leb128(&at, false);
        }
    }
    return true;
}

static const uint8_t *after_augmentation(const uint8_t *at)
{
    uint64_t bytes = unwind_read_leb128(&at, false);
    return at + bytes;
}

static const uint8_t *common_part_of(const struct unwind_description *description)
{
    return (const uint8_t *)&description->common - description->common;
}

static const char *augmentation_of(const uint8_t *common)
{
    enum { VERSION_OFFSET = 8 };
    return (const char *)common + VERSION_OFFSET + 1;
}

bool unwind_has_no_handlers(uintptr_t return_address)
{
    const struct unwind_description *description = NULL;
    return find(return_address - 1, &description).low &&
           text_equal(augmentation_of(common_part_of(description)), "zR");
}

struct frame_end unwind_frame_end(uintptr_t return_address)
{
    const struct unwind_description *description = NULL;
    struct machine machine = {.place = find(return_address - 1, &description).low};
    if (!machine.place)
        return (struct frame_end){0};
    const uint8_t *common = common_part_of(description);
    const char *augmentation = augmentation_of(common);
    const uint8_t *at = (const uint8_t *)augmentation + text_length(augmentation) + 1;
    if (*augmentation != 'z' || unwind_read_leb128(&at, false) != 1)
        return (struct frame_end){0};
    unwind_read_leb128(&at, true);  /* the scale of saved registers' offsets */
    unwind_read_leb128(&at, false); /* the column of the return address */
    bool is_known = run(&machine, after_augmentation(at),
                        common + sizeof(uint32_t) + *(const uint32_t *)common, return_address - 1) &&
                    run(&machine, after_augmentation((const uint8_t *)(description + 1)),
                        (const uint8_t *)&description->common + description->bytes, return_address - 1);
    __typeof__(*machine.states) state = machine.states[machine.depth];
    uint64_t base = state.base;
    if (!is_known || state.is_outermost ||
        (base != ARCH_DWARF_STACK_POINTER && base != ARCH_DWARF_FRAME_POINTER))
        return (struct frame_end){0};
    return (struct frame_end){(uint32_t)least(state.offset, UINT32_MAX), base == ARCH_DWARF_FRAME_POINTER,
                              (uint16_t)(state.saved_words * ARCH_WORD_BYTES)};
}
