#include "case.h"

LEAF(release)

LEAF(caught_int)

LEAF(caught_long)

LEAF(caught_char)

LEAF(inner_done)

LEAF(middle_done)

LEAF(outer_done)

LEAF(host_done)

struct Guard {
    ~Guard()
    {
        release();
    }
};

NOINLINE void raise_kind(int kind)
{
    if (kind == 1)
        throw 1;
    if (kind == 2)
        throw 2L;
    if (kind == 3)
        throw '3';
}

INLINE void inner(int kind)
{
    Guard guard;
    try {
        raise_kind(kind);
    } catch (int) {
        caught_int();
    }
    inner_done();
}

INLINE void middle(int kind)
{
    try {
        Guard guard;
        inner(kind);
    } catch (long) {
        caught_long();
    }
    middle_done();
}

INLINE void outer(int kind)
{
    try {
        middle(kind);
    } catch (char) {
        caught_char();
    }
    outer_done();
}

NOINLINE void host(int kind)
{
    outer(kind);
    host_done();
}

int main()
{
    for (int i = 0; i < 120; i++)
        host(i % 4);
}
