#include "tests/unit/preload/recording.h"

#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/base/clock.h"
#include "preload/config/launch.h"
#include "tests/unit/preload/suites.h"

#define DUMP_NAME "test.dump"

enum { NS_PER_SECOND = 1000000000 };

static char functions[RECORDING_MOST_FUNCTIONS][16];
static uint64_t scripted_ns = UINT64_C(1000) * NS_PER_SECOND;
static bool is_scripted;
static void (*interjection)(void);

static int read_script(clockid_t clock, struct timespec *time)
{
    (void)clock;
    void (*action)(void) = interjection;
    interjection = NULL;
    if (action)
        action();
    *time = (struct timespec){(time_t)(scripted_ns / NS_PER_SECOND), (long)(scripted_ns % NS_PER_SECOND)};
    return 0;
}

void recording_start(enum recording_clock clock)
{
    recording_start_with(clock, (const char *[]){NULL});
}

void recording_start_with(enum recording_clock clock, const char *const *settings)
{
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *path = g_build_filename(folder, DUMP_NAME, NULL);
    is_scripted = clock == RECORDING_SCRIPTED;
    clearenv();
    setenv("CYGPROF_OUTPUT", path, true);
    setenv("CYGPROF_CLOCK", is_scripted ? "monotonic" : "tsc", true);
    for (; *settings; settings++)
        putenv((char *)*settings);
    launch_capture();
    if (is_scripted)
        clock_start(read_script);
}

void recording_step(int64_t ticks)
{
    scripted_ns += (uint64_t)ticks;
}

void recording_interject(void (*action)(void))
{
    interjection = action;
}

__attribute__((noinline)) void recording_call(unsigned function, int64_t ticks)
{
    RECORDING_ENTER(function);
    recording_step(ticks);
    RECORDING_EXIT(function);
}

uint64_t recording_now(void)
{
    return is_scripted ? scripted_ns : recording_thread()->last_ticks;
}

void *recording_address(unsigned function)
{
    return functions[function];
}

unsigned recording_function(dump_ref ref)
{
    if (!ref)
        return 0;
    const struct dump_function *function = recording_at(ref);
    uintptr_t address = function->address + _r_debug.r_map->l_addr;
    uintptr_t number = (address - (uintptr_t)functions) / sizeof *functions;
    EXPECT(number && number < RECORDING_MOST_FUNCTIONS, "the dump has a function that was never called");
    return (unsigned)number;
}

const void *recording_at(dump_ref ref)
{
    static const char *dump;
    if (!dump) {
        int fd = open(DUMP_NAME, O_RDONLY);
        ck_assert_int_ge(fd, 0);
        dump = mmap(NULL, DUMP_MAX_BYTES, PROT_READ, MAP_SHARED, fd, 0);
        ck_assert_ptr_ne(dump, MAP_FAILED);
        close(fd);
    }
    return dump + ref;
}

const struct dump_header *recording_header(void)
{
    return recording_at(0);
}

const struct dump_thread *recording_thread(void)
{
    return recording_at(recording_header()->threads);
}
