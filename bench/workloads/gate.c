/* A service of a few functions, one of which takes -DEFFORT percent of its usual steps. Alone, or called from
 * a script in Duktape, among hundreds. Usage: gate native|script */
#include <stdio.h>
#include <string.h>

#include "duktape.h"

#define CALLED __attribute__((noinline))

#ifndef EFFORT
#define EFFORT 100
#endif

enum { REQUESTS = 10000, ROUNDS = 100 };

static const char script[] =
    "function round(seed) {\n"
    "  var rows = [], i;\n"
    "  for (i = 0; i < 50; i++) rows.push({ key: handle(seed + i), name: 'row-' + i });\n"
    "  rows.sort(function (a, b) { return a.key - b.key; });\n"
    "  return JSON.parse(JSON.stringify(rows))[0].name.match(/[0-9]+/)[0].length;\n"
    "}\n";

static unsigned char request[8192];

CALLED unsigned parse(unsigned seed)
{
    for (int i = 0; i < 2000; i++)
        seed = seed * seed + request[i];
    return seed;
}

CALLED unsigned checksum(unsigned sum)
{
    for (int i = 0; i < 60 * EFFORT; i++) {
        sum += request[i] * 7U ^ (unsigned)i;
        __asm__ volatile("" : "+r"(sum));
    }
    return sum;
}

CALLED unsigned reply(unsigned value)
{
    for (int i = 0; i < 30; i++)
        value += (unsigned)snprintf((char *)request, sizeof request, "%u %s", value, "row");
    return value;
}

CALLED unsigned handle(unsigned seed)
{
    return reply(checksum(parse(seed)));
}

static duk_ret_t handle_for_script(duk_context *engine)
{
    duk_push_uint(engine, handle(duk_get_uint(engine, 0)));
    return 1;
}

static unsigned run_script(void)
{
    unsigned sum = 0;
    duk_context *engine = duk_create_heap_default();
    duk_push_c_function(engine, handle_for_script, 1);
    duk_put_global_string(engine, "handle");
    duk_eval_string_noresult(engine, script);
    for (unsigned i = 0; i < ROUNDS; i++) {
        duk_get_global_string(engine, "round");
        duk_push_uint(engine, i);
        duk_call(engine, 1);
        sum += duk_get_uint(engine, -1);
        duk_pop(engine);
    }
    duk_destroy_heap(engine);
    return sum;
}

int main(int argc, char **argv)
{
    int is_script = strcmp(argv[argc - 1], "script") == 0;
    unsigned sum = is_script ? run_script() : 0;
    for (unsigned i = 0; !is_script && i < REQUESTS; i++)
        sum += handle(i);
    printf("%u\n", sum);
    return 0;
}
