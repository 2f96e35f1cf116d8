#include "preload/base/sandbox.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

/* Past these, nothing is allowed. Filters are usually one or two, of a few hundred instructions. */
enum { MOST_FILTERS = 64, MOST_INSTRUCTIONS = 2 * BPF_MAXINSNS };

enum state { ABSENT, COPIED, UNKNOWN };

bool sandbox_is_on;

static struct sock_filter instructions[MOST_INSTRUCTIONS];
static uint32_t instruction_count, filter_count;
static struct {
    enum state state;
    uint32_t first, count;
} filters[MOST_FILTERS];

unsigned sandbox_add(const struct sock_fprog *filter)
{
    uint32_t number = __atomic_fetch_add(&filter_count, 1, __ATOMIC_RELAXED);
    uint32_t count = filter ? filter->len : 0;
    uint32_t first = __atomic_fetch_add(&instruction_count, count, __ATOMIC_RELAXED);
    bool fits = filter && first + count <= MOST_INSTRUCTIONS;
    if (fits)
        __builtin_memcpy(instructions + first, filter->filter, count * sizeof *instructions);
    if (number < MOST_FILTERS) {
        filters[number].first = first;
        filters[number].count = count;
        __atomic_store_n(&filters[number].state, fits ? COPIED : UNKNOWN, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&sandbox_is_on, true, __ATOMIC_SEQ_CST);
    return number;
}

void sandbox_withdraw(unsigned number)
{
    if (number < MOST_FILTERS)
        filters[number].state = ABSENT;
}

static uint32_t compute(unsigned operation, uint32_t a, uint32_t operand)
{
    switch (operation) {
    case BPF_ADD:
        return a + operand;
    case BPF_SUB:
        return a - operand;
    case BPF_MUL:
        return a * operand;
    case BPF_DIV:
        return operand ? a / operand : 0;
    case BPF_OR:
        return a | operand;
    case BPF_AND:
        return a & operand;
    case BPF_XOR:
        return a ^ operand;
    case BPF_LSH:
        return a << operand % 32;
    case BPF_RSH:
        return a >> operand % 32;
    default:
        return -a;
    }
}

static bool holds(unsigned test, uint32_t a, uint32_t operand)
{
    return test == BPF_JEQ   ? a == operand
           : test == BPF_JGT ? a > operand
           : test == BPF_JGE ? a >= operand
                             : a & operand;
}

/* Classic BPF. The kernel may not have checked the filter yet, so it is trusted with no index. */
static uint32_t run(const struct sock_filter *code, uint32_t count, const struct seccomp_data *call)
{
    uint32_t a = 0, x = 0, words[BPF_MEMWORDS] = {0};
    for (uint64_t at = 0; at < count; at++) {
        struct sock_filter step = code[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.k;
        uint32_t *word = &words[step.k % BPF_MEMWORDS];
        uint32_t loaded = BPF_MODE(step.code) == BPF_MEM   ? *word
                          : BPF_MODE(step.code) == BPF_LEN ? sizeof *call
                                                           : step.k;
        if (step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k <= sizeof *call - sizeof loaded)
            __builtin_memcpy(&loaded, (const char *)call + step.k, sizeof loaded);
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            a = loaded;
            break;
        case BPF_LDX:
            x = loaded;
            break;
        case BPF_ST:
        case BPF_STX:
            *word = BPF_CLASS(step.code) == BPF_ST ? a : x;
            break;
        case BPF_ALU:
            a = compute(BPF_OP(step.code), a, operand);
            break;
        case BPF_JMP:
            at += BPF_OP(step.code) == BPF_JA            ? step.k
                  : holds(BPF_OP(step.code), a, operand) ? step.jt
                                                         : step.jf;
            break;
        case BPF_RET:
            return BPF_RVAL(step.code) == BPF_A ? a : step.k;
        default:
            a = x = BPF_MISCOP(step.code) == BPF_TAX ? a : x;
        }
    }
    return SECCOMP_RET_KILL_PROCESS;
}

static bool is_harmless(uint32_t verdict)
{
    /* An error of 0 would pass for success. */
    return (verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ALLOW ||
           (verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_LOG ||
           ((verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO && verdict & SECCOMP_RET_DATA);
}

static struct seccomp_data call_of(long number)
{
    return (struct seccomp_data){
        .nr = (int)number, .arch = AUDIT_ARCH_X86_64, .instruction_pointer = (uintptr_t)sys_call};
}

bool sandbox_filter_allows(const struct sock_fprog *filter, long number)
{
    struct seccomp_data call = call_of(number);
    return filter && is_harmless(run(filter->filter, filter->len, &call));
}

bool sandbox_allows(long number, const long arguments[6])
{
    struct seccomp_data call = call_of(number);
    __builtin_memcpy(call.args, arguments, sizeof call.args);
    uint32_t count = __atomic_load_n(&filter_count, __ATOMIC_RELAXED);
    for (uint32_t i = 0; i < count && i < MOST_FILTERS; i++) {
        enum state state = __atomic_load_n(&filters[i].state, __ATOMIC_ACQUIRE);
        if (state == UNKNOWN ||
            (state == COPIED && !is_harmless(run(instructions + filters[i].first, filters[i].count, &call))))
            return false;
    }
    return count <= MOST_FILTERS;
}
