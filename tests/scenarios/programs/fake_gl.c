/* GPU zones on a made-up driver, whose times are exact and whose results come late. It ends the program at
 * any call that a real one would refuse, or would wait in. It prints how often it was called. It is C and
 * C++. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../scripted/script.h"
#include "cygprof_gl.h"

enum { FRAMES = 30, SLOW_FRAME = 12, MOST_QUERIES = 200000, MS = 1000000 };
enum { RESULT = 0x8866, COUNTER_BITS = 0x8864, VERSION = 0x1f02, RENDERER = 0x1f01 };

struct driver {
    const char *version;
    unsigned made, lag; /* in frames */
    uint64_t clock_ns;
    struct {
        uint64_t ns;
        unsigned frame;
    } queries[MOST_QUERIES];
};

static struct driver drivers[2], *driver;
static unsigned frame, calls;
static int may_wait;

static void require(int condition)
{
    calls++;
    if (!condition)
        abort();
}

static const char *get_string(unsigned name)
{
    require(name == VERSION || name == RENDERER);
    return name == VERSION ? driver->version : "made up";
}

static void get_integer(unsigned name, int *value)
{
    require(name == 0x821d);
    *value = 0;
}

static void make_queries(int count, unsigned *queries)
{
    require(driver->made + count < MOST_QUERIES);
    while (count-- > 0)
        *queries++ = ++driver->made;
}

static unsigned char is_query(unsigned query)
{
    return query <= driver->made;
}

static void stamp(unsigned query, unsigned target)
{
    require(target == 0x8e28 && query && query <= driver->made);
    driver->queries[query].ns = driver->clock_ns % (UINT64_C(1) << 30);
    driver->queries[query].frame = frame;
}

/* Its clock wraps every second or so. */
static void get_query(unsigned target, unsigned name, int *value)
{
    require(target == 0x8e28 && name == COUNTER_BITS);
    *value = 30;
}

static void get_result(unsigned query, unsigned name, uint64_t *value)
{
    int is_there = may_wait || frame >= driver->queries[query].frame + driver->lag;
    require(query && query <= driver->made && (is_there || name != RESULT));
    *value = name == RESULT ? driver->queries[query].ns : (uint64_t)is_there;
}

typedef void (*function)(void);

static function find(const char *name)
{
    static const struct {
        const char *name;
        function code;
    } all[] = {{"glGetString", (function)get_string},
               {"glGetIntegerv", (function)get_integer},
               {"glGenQueries", (function)make_queries},
               {"glIsQuery", (function)is_query},
               {"glQueryCounter", (function)stamp},
               {"glGetQueryiv", (function)get_query},
               {"glGetQueryObjectui64v", (function)get_result}};
    calls++;
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (strcmp(name, all[i].name) == 0)
            return all[i].code;
    return abort;
}

static void make_current(int index)
{
    driver = &drivers[index];
    cygprof_gl_context(driver, find, CYGPROF_GL_STATISTICS);
}

static void finish(void)
{
    may_wait = 1;
    cygprof_gl_finish();
    may_wait = 0;
}

/* A frame has its own number of milliseconds in shadows, and 32 besides. */
static void draw(void)
{
    CYGPROF_GL_ZONE("scene");
    driver->clock_ns += (uint64_t)2 * MS;
    for (int i = 0; i < 3; i++) {
        CYGPROF_GL_ZONE("mesh");
        driver->clock_ns += (uint64_t)10 * MS;
    }
    CYGPROF_GL_ZONE_IN("debug.gl", "all shadows");
    CYGPROF_GL_ZONE("shadows");
    driver->clock_ns += (uint64_t)(frame == SLOW_FRAME ? 400 : frame - 1) * MS;
}

static jmp_buf landing;

__attribute__((noinline)) static void jump_from_zone(void)
{
    CYGPROF_GL_ZONE("left");
    longjmp(landing, 1);
}

static void draw_in_trouble(void)
{
    CYGPROF_GL_ZONE("troubled");
    driver->clock_ns += MS;
    if (!setjmp(landing))
        jump_from_zone();
}

/* The GPU is busy for `share` of the time that the thread takes to compute or to sleep. */
static void draw_in_step(int computes, double share)
{
    CYGPROF_GL_ZONE("scene");
    if (computes)
        script_compute(2 * MS);
    else
        usleep(2000);
    driver->clock_ns += (uint64_t)(share * 2 * MS);
}

static void steer(const char *mode)
{
    if (strcmp(mode, "stop") == 0 && frame == 10)
        cygprof_stop();
    if (frame != 20)
        return;
    if (strcmp(mode, "stop") == 0)
        cygprof_start();
    if (strcmp(mode, "clear") == 0)
        cygprof_clear();
    if (strcmp(mode, "snapshot") == 0)
        require(cygprof_snapshot("then") == 0);
    if (strcmp(mode, "kill") == 0)
        (void)raise(SIGKILL);
    if (strcmp(mode, "fork") == 0 && fork())
        wait(NULL);
}

/* Before the first frame. */
static void load(const char *mode)
{
    if (strcmp(mode, "upload") == 0) {
        CYGPROF_GL_ZONE("upload");
        driver->clock_ns += (uint64_t)500 * MS;
    }
    if (strcmp(mode, "warm-up") == 0) {
        frame = SLOW_FRAME;
        draw();
    }
}

static void play_frame(const char *mode)
{
    const char *share = strchr(mode, '=');
    if (share) {
        draw_in_step(*mode == 'c', strtod(share + 1, NULL));
        return;
    }
    if (strcmp(mode, "seldom") == 0 && frame % 4) {
        usleep(1000);
        return;
    }
    steer(mode);
    if (strcmp(mode, "ticks") == 0)
        for (int i = 0; i < 2; i++) {
            CYGPROF_FRAME("tick");
            draw();
        }
    if (strcmp(mode, "flood") == 0 && frame == 5)
        for (int i = 0; i < 20000; i++) {
            CYGPROF_GL_ZONE("sprite");
        }
    if (strcmp(mode, "jump") == 0 && frame == 5)
        draw_in_trouble();
    if (strcmp(mode, "jump") == 0 && frame == 7) {
        {
            CYGPROF_GL_ZONE("switched");
            make_current(1);
        }
        make_current(0);
    }
    if (strcmp(mode, "reborn") == 0 && frame == 20) {
        driver->made = 0;
        make_current(0);
    }
    draw();
    if (strcmp(mode, "contexts") == 0) {
        make_current(1);
        draw();
        make_current(0);
    }
    if (frame == (strcmp(mode, "late") == 0 ? SLOW_FRAME + 2 : SLOW_FRAME))
        usleep(100000);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    drivers[0].version = drivers[1].version = argc > 2 ? argv[2] : "3.3";
    drivers[0].lag = 3;
    drivers[1].lag = 7;
    driver = drivers;
    if (strcmp(mode, "unnamed") != 0)
        make_current(0);
    for (int i = 0; i < 10; i++)
        load(mode);
    for (frame = 1; frame <= FRAMES; frame++) {
        if (strcmp(mode, "unmarked") != 0)
            CYGPROF_FRAME("render");
        play_frame(mode);
    }
    CYGPROF_FRAME("render");
    if (strcmp(mode, "unfinished") != 0)
        finish();
    make_current(1);
    finish();
    printf("%u\n", calls);
    return 0;
}
