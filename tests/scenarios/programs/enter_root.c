/* Starts a program in another root folder with only the given variables, as a container's runtime does. The
 * chroot command cannot: it would have to run with those variables itself, LD_PRELOAD among them.
 * Usage: enter_root FOLDER PROGRAM [NAME=VALUE]... */
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc >= 3 && chroot(argv[1]) == 0 && chdir("/") == 0)
        execve(argv[2], (char *[]){argv[2], NULL}, argv + 3);
    perror("enter_root");
    return 2;
}
