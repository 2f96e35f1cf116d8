#include <stdio.h>

#define NOINLINE __attribute__((noinline))

namespace geo
{
namespace detail
{
int scale(int x)
{
    return 3 * x;
}
int scale(double x)
{
    return static_cast<int>(5 * x);
}
} // namespace detail

struct Named {
    virtual int tag() const = 0;
};
struct Sized {
    virtual int area() const = 0;
};

struct Box final : Named, Sized {
    explicit Box(int s) : side(detail::scale(s))
    {
    }
    ~Box()
    {
        side = 0;
        __asm__ volatile(""); // or the call may be dropped
    }
    int tag() const override
    {
        return 7;
    }
    int area() const override
    {
        return detail::scale(side * 1.0);
    }
    int operator()(int x) const
    {
        return side + x;
    }
    static int count()
    {
        return 1;
    }
    int side;
};

NOINLINE int measure(const Sized *volatile s)
{
    return s->area();
}
} // namespace geo

int main()
{
    int sum = 0;
    for (int i = 0; i < 6; i++) {
        geo::Box box(i);
        sum += box.tag() + box(2) + geo::Box::count() + geo::measure(&box);
    }
    printf("%d\n", sum);
    return 0;
}
