#include "case.h"

LEAF(serve)

NOINLINE void set_title(char *start, size_t bytes, const char *title)
{
    memset(start, 'x', bytes);
    strcpy(start, title);
}

int main(int argc, char **argv)
{
    char **last = argv + argc + 1;
    while (last[1])
        last++;
    size_t bytes = (size_t)(*last + strlen(*last) - argv[0]);
    for (char **entry = environ; *entry; entry++)
        *entry = strdup(*entry);
    set_title(argv[0], bytes, "server: master");
    REQUIRE(chdir("/") == 0);
    for (int worker = 0; worker < 3; worker++) {
        pid_t child = fork();
        if (!child) {
            set_title(argv[0], bytes, "server: worker");
            for (int i = 0; i < 10; i++)
                serve();
            return 0;
        }
        REQUIRE(ending_of(child) == 0);
    }
    return 0;
}
