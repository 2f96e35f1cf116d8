/* The trampolines of one function. Each moved instruction keeps the unwind rule that it had, so a backtrace
 * from there is as from its old place. */
#include <dwarf.h>
#include <string.h>

#include "format/plan.h"
#include "symbolizer/patch/sites.h"
#include "symbolizer/patch/writer.h"

enum {
    SITE_ALIGNMENT = 16,
    CALL = 0xe8,
    JUMP = 0xe9,
    POP_BIT = 8,
    RETURN = 0xc3,
    TRAP = 0xcc,
    SHORT_BRANCH = 0x70,
    LONG_BRANCH = 0x80
};

/* A hook overwrites the red zone, where the table may still have the saved registers. */
static const struct frame_rule FRAMELESS = {DWARF_STACK_POINTER, sizeof(uint64_t), {0}};

struct pen {
    struct writer *writer;
    const struct survey *survey;
    const struct fragment *part;
    GHashTable *copies;  /* the address of an absorbed label -> the offset of its copy */
    GArray *inner_jumps; /* the offsets of distances that still hold the address of such a label */
    struct frame_rule rule;
    uint32_t rule_offset; /* in the code, from which it holds */
};

#define PUT(bytes, ...)                                                                                      \
    g_byte_array_append(bytes, (const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void put_number(GByteArray *bytes, uint32_t number)
{
    g_byte_array_append(bytes, (const uint8_t *)&number, sizeof number);
}

static void put_leb128(GByteArray *bytes, uint32_t number)
{
    for (; number >= 0x80; number >>= 7)
        PUT(bytes, (uint8_t)(number | 0x80));
    PUT(bytes, (uint8_t)number);
}

static void set_rule(struct pen *pen, const struct frame_rule *rule)
{
    GByteArray *frames = pen->writer->frames;
    uint32_t distance = pen->writer->code->len - pen->rule_offset;
    if (!memcmp(rule, &pen->rule, sizeof *rule))
        return;
    if (distance < DW_CFA_advance_loc)
        PUT(frames, (uint8_t)(DW_CFA_advance_loc | distance));
    else
        put_number(PUT(frames, DW_CFA_advance_loc4), distance);
    put_leb128(PUT(frames, DW_CFA_def_cfa, (uint8_t)rule->base), rule->offset);
    for (int i = 0; i < SAVED_REGISTERS; i++) {
        if (rule->saved_words[i] && rule->saved_words[i] != pen->rule.saved_words[i])
            put_leb128(PUT(frames, DW_CFA_offset | SAVED_REGISTER_NUMBERS[i]), rule->saved_words[i]);
        else if (!rule->saved_words[i] && pen->rule.saved_words[i])
            PUT(frames, DW_CFA_restore | SAVED_REGISTER_NUMBERS[i]);
    }
    pen->rule = *rule;
    pen->rule_offset = pen->writer->code->len;
}

static void set_rule_of(struct pen *pen, uint32_t address)
{
    struct frame_rule rule;
    if (target_rule_at(pen->survey->target, address, &rule))
        set_rule(pen, &rule);
}

/* The instruction that was written last has, at `field`, its distance from an address in the module. */
static void aim(struct writer *writer, uint32_t field, uint32_t address)
{
    uint32_t distance = address - writer->code->len;
    memcpy(writer->code->data + field, &distance, sizeof distance);
    g_array_append_val(writer->fixups, field);
}

static void put_destination(struct writer *writer, uint32_t address)
{
    put_number(writer->code, 0);
    aim(writer, writer->code->len - sizeof address, address);
}

static void put_jump(struct writer *writer, uint32_t address)
{
    PUT(writer->code, JUMP);
    put_destination(writer, address);
}

static void put_label(struct pen *pen, uint32_t address)
{
    const struct instruction *label = survey_find(pen->survey, pen->part, address);
    if (!label || !(label->traits & IS_ABSORBED))
        return put_destination(pen->writer, address);
    g_array_append_val(pen->inner_jumps, pen->writer->code->len);
    put_number(pen->writer->code, address);
}

static void finish_inner_jumps(const struct pen *pen)
{
    FOR_EACH_ROW (const uint32_t, field, pen->inner_jumps) {
        uint32_t number;
        memcpy(&number, pen->writer->code->data + *field, sizeof number);
        number = GPOINTER_TO_UINT(g_hash_table_lookup(pen->copies, GUINT_TO_POINTER(number))) -
                 (*field + sizeof number);
        memcpy(pen->writer->code->data + *field, &number, sizeof number);
    }
}

static void put_hook(struct pen *pen, size_t slot)
{
    GByteArray *code = pen->writer->code;
    uint32_t offset = code->len;
    set_rule(pen, &FRAMELESS);
    g_array_append_val(pen->writer->hooks, offset);
    put_number(PUT(code, 0xff, 0x15), (uint32_t)(PLAN_HEADER_OFFSET + slot) - (offset + PLAN_HOOK_BYTES));
}

static void put_instruction(struct pen *pen, const struct instruction *at)
{
    struct writer *writer = pen->writer;
    bool is_exit = at->traits & IS_EXIT;
    if (at->traits & IS_ABSORBED)
        g_hash_table_insert(pen->copies, GUINT_TO_POINTER(at->address), GUINT_TO_POINTER(writer->code->len));
    if (instruction_is_padding(at))
        return;
    set_rule_of(pen, at->address);
    if (is_exit && at->flow == FLOW_BRANCH)
        PUT(writer->code, SHORT_BRANCH | (at->condition ^ 1), PLAN_HOOK_BYTES + PLAN_JUMP_BYTES);
    if (is_exit)
        put_hook(pen, offsetof(struct plan_header, leave));
    if (at->flow == FLOW_RETURN) {
        PUT(writer->code, RETURN);
    } else if (at->flow == FLOW_BRANCH && !is_exit) {
        PUT(writer->code, 0x0f, LONG_BRANCH | at->condition);
        put_label(pen, at->address_used);
    } else if (instruction_jumps_directly(at)) {
        PUT(writer->code, JUMP);
        put_label(pen, at->address_used);
    } else {
        g_byte_array_append(writer->code, target_bytes(pen->survey->target, at->address, at->bytes),
                            at->bytes);
        if (at->traits & IS_RELATIVE)
            aim(writer, writer->code->len - at->bytes + at->field, at->address_used);
    }
}

static void align(GByteArray *code)
{
    while (code->len % SITE_ALIGNMENT)
        PUT(code, TRAP);
}

static void add_site(struct pen *pen, const struct instruction *at, const struct instruction *end,
                     uint8_t opcode)
{
    align(pen->writer->code);
    struct plan_site site = {at->address,
                             pen->writer->code->len,
                             instruction_end(end - 1) - at->address,
                             0,
                             opcode,
                             at->traits & HAS_ISLAND,
                             at->island};
    for (; at < end; at++)
        site.hash =
            plan_hash(site.hash, target_bytes(pen->survey->target, at->address, at->bytes), at->bytes);
    g_array_append_val(pen->writer->sites, site);
}

static void put_site(struct pen *pen, const struct instruction *at, const struct instruction *end,
                     bool is_entry)
{
    add_site(pen, at, end, JUMP);
    if (is_entry)
        put_hook(pen, offsetof(struct plan_header, enter));
    bool goes_on = true;
    for (; at < end; at++) {
        put_instruction(pen, at);
        goes_on = instruction_is_padding(at) ? goes_on || at->traits & IS_ABSORBED : instruction_goes_on(at);
    }
    if (!goes_on)
        return;
    set_rule_of(pen, instruction_end(end - 1));
    put_jump(pen->writer, instruction_end(end - 1));
}

static void take_back(struct pen *pen, const struct instruction *at)
{
    const uint8_t *code = target_bytes(pen->survey->target, at->address, at->bytes);
    set_rule_of(pen, instruction_end(at));
    if (at->traits & GROWS_STACK && at->bytes > 2)
        PUT(pen->writer->code, 0x48, 0x83, 0xc4, code[3]); /* add $N, %rsp */
    else if (at->traits & GROWS_STACK)
        PUT(g_byte_array_append(pen->writer->code, code, at->bytes - 1), code[at->bytes - 1] | POP_BIT);
}

/* The rule of a call, with so many words more on the stack. */
static void set_rule_in_call(struct pen *pen, const struct instruction *call, uint32_t words)
{
    struct frame_rule rule;
    if (!target_rule_at(pen->survey->target, call->address, &rule))
        return;
    rule.offset += rule.base == DWARF_STACK_POINTER ? words * sizeof(uint64_t) : 0;
    set_rule(pen, &rule);
}

/* The hook overwrites the call's return address, so that is then pushed anew. */
static void put_redirected_call(struct pen *pen, const struct instruction *start,
                                const struct instruction *call)
{
    GByteArray *code = pen->writer->code;
    add_site(pen, call, call + 1, CALL);
    set_rule_in_call(pen, call, 1);
    PUT(code, 0x48, 0x83, 0xc4, 8); /* add $8, %rsp */
    for (const struct instruction *at = call; at-- > start;)
        take_back(pen, at);
    put_hook(pen, offsetof(struct plan_header, enter));
    for (const struct instruction *at = start; at < call; at++)
        put_instruction(pen, at);
    for (uint32_t words = 0; words < 2; words++) {
        set_rule_in_call(pen, call, words);
        PUT(code, 0x50); /* push %rax */
    }
    set_rule_in_call(pen, call, 2);
    PUT(code, 0x48, 0x8d, 0x05); /* lea RETURN(%rip), %rax */
    put_destination(pen->writer, instruction_end(call));
    PUT(code, 0x48, 0x89, 0x44, 0x24, 8, 0x58); /* mov %rax, 8(%rsp); pop %rax */
    set_rule_in_call(pen, call, 1);
    put_jump(pen->writer, call->address_used);
}

static void put_sites(struct writer *writer, const struct survey *survey, struct fragment *entry)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) inner_jumps = array_new(sizeof(uint32_t), NULL);
    struct pen pen = {writer, survey, entry, copies, inner_jumps, FRAMELESS, writer->code->len};
    const struct instruction *start = exits_entry(survey, entry);
    if (sites_redirected_call(start))
        put_redirected_call(&pen, start, sites_redirected_call(start));
    FOR_EACH_PART (part, entry) {
        const struct instruction *end = survey_at(survey, part->first);
        pen.part = part;
        FOR_EACH_INSTRUCTION (at, survey, part)
            if (at->traits & IS_MOVED && at >= end)
                put_site(&pen, at, end = sites_end(survey, at), at == start);
    }
    finish_inner_jumps(&pen);
    align(writer->code);
}

/* An entry of .eh_frame begins with its length. */
static void end_entry(GByteArray *frames, uint32_t start)
{
    while (frames->len % sizeof(uint64_t))
        PUT(frames, DW_CFA_nop);
    uint32_t bytes = frames->len - start - sizeof bytes;
    memcpy(frames->data + start, &bytes, sizeof bytes);
}

struct writer writer_new(void)
{
    struct writer writer = {.code = g_byte_array_append(g_byte_array_new(),
                                                        (const uint8_t[WRITER_CODE_OFFSET]){0},
                                                        WRITER_CODE_OFFSET),
                            .frames = g_byte_array_new(),
                            .descriptions = array_new(sizeof(uint32_t), NULL),
                            .functions = ARRAY_NEW(plan_function, NULL),
                            .sites = ARRAY_NEW(plan_site, NULL),
                            .hooks = array_new(sizeof(uint32_t), NULL),
                            .fixups = array_new(sizeof(uint32_t), NULL),
                            .symbols = g_array_set_size(array_new(sizeof(Elf64_Sym), NULL), 1),
                            .names = g_string_new_len("", 1)};
    /* The common part: version 1, steps of 1 byte and of -8, and a frame with only the return address. */
    put_number(writer.frames, 0);
    put_number(writer.frames, 0);
    PUT(writer.frames, 1, 'z', 'R', 0, 1, 0x78, DWARF_RETURN_ADDRESS, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4,
        DW_CFA_def_cfa, DWARF_STACK_POINTER, 8, DW_CFA_offset | DWARF_RETURN_ADDRESS, 1);
    end_entry(writer.frames, 0);
    return writer;
}

void writer_add(struct writer *writer, struct survey *survey, struct fragment *entry)
{
    struct plan_function function = {entry->low, writer->code->len, writer->sites->len, writer->hooks->len};
    g_array_append_val(writer->functions, function);
    uint32_t start = writer->frames->len;
    g_array_append_val(writer->descriptions, start);
    const uint32_t head[] = {0, start + sizeof start, function.code, 0};
    PUT(g_byte_array_append(writer->frames, (const uint8_t *)head, sizeof head), 0);

    put_sites(writer, survey, entry);

    uint32_t bytes = writer->code->len - function.code;
    memcpy(writer->frames->data + start + 3 * sizeof bytes, &bytes, sizeof bytes);
    end_entry(writer->frames, start);
    Elf64_Sym symbol = {
        (uint32_t)writer->names->len, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, function.code, bytes};
    g_array_append_val(writer->symbols, symbol);
    if (entry->symbols)
        g_string_append_printf(writer->names, "%s.patch",
                               (char *)entry->symbols->pdata[entry->symbols->len - 1]);
    else
        g_string_append_printf(writer->names, "0x%x.patch", entry->low);
    g_string_append_c(writer->names, '\0');
}
