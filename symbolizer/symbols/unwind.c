#include "symbolizer/symbols/unwind.h"

#include <libunwind.h>
#include <string.h>

#include "symbolizer/symbols/code.h"

enum { MOST_FRAMES = 512 };

/* libunwind exports this for remote unwinders, but has it in no public header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                                       unw_proc_info_t *info, int needs_unwind_info, void *context);

struct walk {
    const struct dump_sample_stack *stack;
    const struct code *code; /* of the frame that is being left */
    uint64_t bias;
    bool has_reached_call;
};

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int needs_unwind_info,
                          void *context)
{
    const struct walk *walk = context;
    struct code_unwind_table table = code_unwind_table(walk->code);
    unw_dyn_info_t place = {.start_ip = ip, .end_ip = ip + 1, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    place.u.rti.segbase = walk->bias + table.base;
    place.u.rti.table_data = walk->bias + table.start;
    place.u.rti.table_len = table.count;
    /* On UNW_ENOINFO, libunwind would guess. */
    bool found = table.count && ip != UINT64_MAX &&
                 UNW_OBJ(dwarf_search_unwind_table)(space, ip, &place, info, needs_unwind_info, context) == 0;
    return found ? 0 : -UNW_EINVAL;
}

static void keep_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space, (void)info, (void)context;
}

static int find_no_list(unw_addr_space_t space, unw_word_t *list, void *context)
{
    (void)space, (void)context;
    *list = 0;
    return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
                       void *context)
{
    (void)space, (void)writes;
    struct walk *walk = context;
    const struct dump_sample_stack *stack = walk->stack;
    if (walk->code && code_read(walk->code, address - walk->bias, value, sizeof *value))
        return 0;
    uint64_t offset = address - (stack->registers[DUMP_SAMPLE_SP] - DUMP_SAMPLE_RED_ZONE);
    walk->has_reached_call |= address >= stack->call_sp;
    if (offset > stack->bytes || stack->bytes - offset < sizeof *value)
        return -UNW_EINVAL;
    memcpy(value, (const char *)stack->words + offset, sizeof *value);
    return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
                         void *context)
{
    (void)space, (void)writes;
    if (number < 0 || number >= DUMP_SAMPLE_REGISTERS)
        return -UNW_EBADREG;
    *value = ((const struct walk *)context)->stack->registers[number];
    return 0;
}

/* A program that is not position-independent has a bias of 0, so the nearest is the one. */
static int module_at(const struct dump_sample_stack *stack, uint64_t address)
{
    int found = -1;
    for (int i = 0; i < DUMP_SAMPLE_MODULES; i++) {
        const struct dump_sample_module *module = &stack->modules[i];
        if (module->module && address - module->bias < module->end &&
            (found < 0 || module->bias > stack->modules[found].bias))
            found = i;
    }
    return found;
}

static bool walk_up(GArray *frames, unw_cursor_t *cursor, struct walk *walk,
                    struct symbols_module *const *modules)
{
    const struct dump_sample_stack *stack = walk->stack;
    for (unw_word_t ip, sp; frames->len < MOST_FRAMES;) {
        if (unw_get_reg(cursor, UNW_REG_IP, &ip) || unw_get_reg(cursor, UNW_REG_SP, &sp))
            return false;
        ip -= frames->len > 0;
        int index = module_at(stack, ip);
        if (index < 0)
            return false;
        struct stack_frame frame = {modules[index], ip - stack->modules[index].bias};
        g_array_append_val(frames, frame);
        if (sp >= stack->call_sp)
            return sp == stack->call_sp;
        *walk = (struct walk){stack, symbols_code(frame.module), stack->modules[index].bias, false};
        bool has_caller = walk->code && unw_step(cursor) > 0;
        if (walk->has_reached_call || !has_caller)
            return walk->has_reached_call && symbols_is_instrumented(frame.module);
    }
    return false;
}

bool unwind_stack(GArray *frames, const struct dump_sample_stack *stack,
                  struct symbols_module *const *modules)
{
    unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                 .put_unwind_info = keep_procedure,
                                 .get_dyn_info_list_addr = find_no_list,
                                 .access_mem = read_memory,
                                 .access_reg = read_register};
    struct walk walk = {.stack = stack};
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    unw_cursor_t cursor;
    bool is_whole =
        space && unw_init_remote(&cursor, space, &walk) == 0 && walk_up(frames, &cursor, &walk, modules);
    unw_destroy_addr_space(space);
    return is_whole;
}
