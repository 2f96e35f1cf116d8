/* Prints its pid, then each signal that it gets, with any value. A line on stdin is an order. SIGTSTP keeps
 * its default action unless there is an argument. */
#include "case.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

static void print_orphans_parent(void)
{
    if (fork() != 0)
        return;
    pid_t parent = getpid();
    if (fork() != 0)
        _exit(0);
    while (getppid() == parent)
        usleep(1000);
    printf("%d\n", getppid());
    _exit(0);
}

static void obey(char order)
{
    if (order == 'c')
        close(STDOUT_FILENO);
    if (order == 'g')
        printf("%d\n", setpgid(0, 0));
    if (order == 'o')
        print_orphans_parent();
    if (order == 'p')
        kill(getppid(), SIGUSR1);
    if (order == 'q')
        exit(0);
}

int main(int argc, char **argv)
{
    (void)argv;
    sigset_t heard;
    sigfillset(&heard);
    sigdelset(&heard, SIGCHLD);
    if (argc == 1)
        sigdelset(&heard, SIGTSTP);
    sigprocmask(SIG_SETMASK, &heard, NULL);
    struct pollfd sources[] = {{signalfd(-1, &heard, 0), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    setlinebuf(stdout);
    printf("%d\n", getpid());
    for (;;) {
        struct signalfd_siginfo signal;
        char order;
        if (poll(sources, 2, -1) <= 0)
            continue;
        if (sources[0].revents && read(sources[0].fd, &signal, sizeof signal) > 0)
            printf("%u %d\n", signal.ssi_signo, signal.ssi_int);
        else if (read(STDIN_FILENO, &order, 1) == 1)
            obey(order);
        else
            return 0;
    }
}
