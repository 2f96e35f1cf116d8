/* Takes a backtrace at every single step through some of its own functions and zlib's. Prints how many steps
 * there were in trampolines, and how many backtraces were cut short. The hooks themselves are stepped over,
 * as they block signals. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#define SEEN __attribute__((noinline)) static

enum { TRAP_FLAG = 0x100, MOST_FRAMES = 64, TEXT_BYTES = 600 };

static volatile int sink;
static volatile sig_atomic_t is_stepping;
static void *outermost[2];
static long in_trampolines, cut_short;

static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    cut_short += count < 2 || memcmp(frames + count - 2, outermost, sizeof outermost) != 0;
    Dl_info place;
    if (!dladdr((void *)registers[REG_RIP], &place)) {
        in_trampolines++;
    } else if (place.dli_sname && strstr(place.dli_sname, "__cygprof_frame_")) {
        registers[REG_RIP] = *(greg_t *)registers[REG_RSP];
        registers[REG_RSP] += sizeof(greg_t);
    }
    registers[REG_EFL] = is_stepping ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
}

SEEN int step_leaf(int value)
{
    return sink += value;
}

SEEN int step_calls_at_once(int value)
{
    return step_leaf(value) * value + step_leaf(sink);
}

SEEN int step_loops(int value)
{
    while (value-- > 0)
        if (step_calls_at_once(value) == 7)
            return 1;
    return 0;
}

SEEN void step_ends_with_a_call(int value)
{
    sink = value * 3 + sink;
    step_loops(value);
}

SEEN int step_through_zlib(void)
{
    unsigned char text[TEXT_BYTES];
    unsigned char packed[2 * TEXT_BYTES];
    for (int i = 0; i < TEXT_BYTES; i++)
        text[i] = (unsigned char)(i * i % 23);
    z_stream stream = {
        .next_in = text, .avail_in = sizeof text, .next_out = packed, .avail_out = sizeof packed};
    deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, 9, 1, Z_DEFAULT_STRATEGY);
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    uLongf bytes = sizeof text;
    return uncompress(text, &bytes, packed, stream.total_out);
}

int main(void)
{
    void *frames[MOST_FRAMES];
    memcpy(outermost, frames + backtrace(frames, MOST_FRAMES) - 2, sizeof outermost);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    is_stepping = 1;
    (void)raise(SIGTRAP);
    step_ends_with_a_call(5);
    int status = step_through_zlib();
    is_stepping = 0;
    printf("%ld %ld\n", in_trampolines, cut_short);
    return status;
}
