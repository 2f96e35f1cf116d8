/* Usage: script ROUNDS
 * Duktape sorts, parses, matches, recurses, collects garbage, and throws by longjmp. */
#include <duktape.h>
#include <stdio.h>
#include <stdlib.h>

static const char source[] =
    "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
    "function round(seed) {\n"
    "  var rows = [], i;\n"
    "  for (i = 0; i < 300; i++) rows.push({key: seed = seed * 75 % 65537, name: 'n' + seed});\n"
    "  rows.sort(function (a, b) { return a.key - b.key; });\n"
    "  var text = JSON.stringify(rows);\n"
    "  var sum = JSON.parse(text).length + text.match(/n[0-9]*3/g).length + fib(14);\n"
    "  for (i = 0; i < 40; i++) {\n"
    "    try { rows.forEach(function () { throw new Error('e' + i); }); } catch (e) { sum++; }\n"
    "    try { JSON.parse('[[[{]'); } catch (e) { sum++; }\n"
    "  }\n"
    "  return sum;\n"
    "}\n";

int main(int argc, char **argv)
{
    duk_context *engine = duk_create_heap_default();
    duk_eval_string_noresult(engine, source);
    for (int seed = atoi(argv[argc - 1]); seed > 0; seed--) {
        duk_get_global_string(engine, "round");
        duk_push_int(engine, seed);
        duk_call(engine, 1);
        printf("%d\n", duk_get_int(engine, -1));
        duk_pop(engine);
    }
    duk_destroy_heap(engine);
    return 0;
}
