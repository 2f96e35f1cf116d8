#include <setjmp.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

static jmp_buf landing;
static volatile int sink, round_no;

NOINLINE void fail(void)
{
    if (sink >= 0)
        longjmp(landing, 1);
}
NOINLINE void recover(void)
{
    sink++;
}
INLINE void parse_item(void)
{
    fail();
}
INLINE void parse_list(void)
{
    parse_item();
}
INLINE void note(void)
{
    sink++;
}

NOINLINE void parser(void)
{
    for (round_no = 0; round_no < 5000; round_no++) {
        if (!setjmp(landing)) {
            parse_list();
        } else {
            note();
            recover();
        }
    }
}

static void op_add(void)
{
    sink += 2;
    fail();
}
static void op_sub(void)
{
    sink -= 1;
    fail();
}
static void (*volatile ops[2])(void) = {op_add, op_sub};

NOINLINE void dispatcher(void)
{
    for (round_no = 0; round_no < 10000; round_no++)
        if (!setjmp(landing))
            ops[round_no & 1]();
}

int main(void)
{
    parser();
    dispatcher();
    printf("%d\n", sink);
    return 0;
}
