// A program in C++, which part.c calls back.
#include <cstdio>

#include "part.h"

static int calls;

static void callback()
{
    calls++;
}

int main()
{
    for (int i = 0; i < 10; i++)
        part_run(callback);
    std::printf("%d\n", calls);
}
