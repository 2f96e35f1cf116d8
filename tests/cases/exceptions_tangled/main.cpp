#include "case.h"

#include <exception>
#include <pthread.h>

LEAF(recovered)

NOINLINE void fail()
{
    throw 1;
}

static int compare(const void *, const void *)
{
    fail();
    return 0;
}

NOINLINE void through_c()
{
    int values[] = {2, 1};
    try {
        qsort(values, 2, sizeof *values, compare);
    } catch (int) {
        recovered();
    }
}

struct Part {
    NOINLINE ~Part()
    {
        try {
            fail();
        } catch (int) {
            recovered();
        }
    }
};

struct Whole {
    Part part;
    NOINLINE Whole()
    {
        fail();
    }
};

NOINLINE void constructing()
{
    try {
        Whole whole;
    } catch (...) {
        recovered();
    }
}

static void *receiver(void *error)
{
    try {
        std::rethrow_exception(*(std::exception_ptr *)error);
    } catch (int) {
        recovered();
    }
    return nullptr;
}

NOINLINE void handing_over()
{
    try {
        fail();
    } catch (int) {
        std::exception_ptr error = std::current_exception();
        pthread_t thread;
        REQUIRE(pthread_create(&thread, nullptr, receiver, &error) == 0);
        pthread_join(thread, nullptr);
    }
}

int main()
{
    for (int i = 0; i < 20; i++) {
        through_c();
        constructing();
        handing_over();
    }
}
