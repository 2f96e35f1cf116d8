/* The layout of a dump, which the library writes and the reader turns into figures. The other headers here
 * have the records of single features. Scripts should read `cygprof report --format json` instead.
 *
 * A dump is one process's shared mapping: a header followed by extents, which hold records. All of it is
 * little-endian. Records refer to each other by their offsets in the file, so a dump is at most 4 GiB.
 *
 *     header -- functions -- name, module -- path, build id
 *            +- threads ---- nodes -- function, parent, histogram, annexes
 *            |            +- spreads
 *            +- slow calls, traces, samples, estimates, events, counters, switches
 *
 * A record is complete before anything refers to it, and an extent's header before `used_bytes` covers it. So
 * the file is valid at every instant, needs no closing step, and reads the same after `kill -9`.
 *
 * Times are in ticks, which the header's `ns_per_tick_q32` converts. The library measures that against
 * CLOCK_MONOTONIC while it creates the dump, and refines it during the first second.
 *
 * A reader refuses a `version` above its own. New data goes into new flags, new kinds of annex, and the
 * fields named `reserved`, which are zero and may be given a meaning for which zero is "absent". Older
 * readers skip all of those, so the version rises only when one of them would show a wrong number. */
#ifndef CYGPROF_FORMAT_DUMP_H
#define CYGPROF_FORMAT_DUMP_H

#include <stdint.h>

#include "format/slots.h"

#define DUMP_MAGIC "\177CYGPROF"
#define DUMP_MAX_BYTES UINT64_C(0xfffff000)

enum { DUMP_VERSION = 1, DUMP_HEADER_BYTES = 4096, DUMP_REQUEST_BYTES = 3072, DUMP_TITLE_BYTES = 128 };

/* A record's offset in the file, a multiple of 8, or 0 for none. Every `older` link leads to a lower
 * offset, so no list can loop. */
typedef uint32_t dump_ref;

/* A place in the dump as the writer's pointer, where a hook has no time for a dump_ref. The offset is this
 * less the header's `mapped_at`; one outside the dump means none. */
typedef uint64_t dump_address;

/* The writer holds an exclusive flock on the file for as long as it has it mapped. A locked dump is running,
 * whatever its state says. */
enum dump_state {
    DUMP_STATE_OPEN, /* running if the file is locked, else cut short */
    DUMP_STATE_EXITED,
    DUMP_STATE_REPLACED, /* by exec */
    DUMP_STATE_SNAPSHOT, /* a copy by cygprof_snapshot: the process was running at end_ticks */
};

enum dump_clock {
    DUMP_CLOCK_TSC,
    DUMP_CLOCK_MONOTONIC_CHOSEN,   /* CYGPROF_CLOCK asked for it */
    DUMP_CLOCK_MONOTONIC_FALLBACK, /* the kernel distrusts the counter */
    DUMP_CLOCK_TSC_DISTRUSTED,     /* it does, and CYGPROF_CLOCK asked for the counter anyway */
};

/* What the library could not record or could not know. Each is a count. */
enum dump_caveat {
    DUMP_CAVEAT_NO_ROOM,     /* calls dropped: the dump could not grow, or memory ran out */
    DUMP_CAVEAT_TOO_EARLY,   /* calls dropped: too many while the loader was still relocating */
    DUMP_CAVEAT_TOO_NESTED,  /* calls dropped: too many signal handlers interrupting each other's hooks */
    DUMP_CAVEAT_CLOCK_STEP,  /* backward steps of the clock, each taken as no time */
    DUMP_CAVEAT_UNSEEN_END,  /* calls left by a jump that the library did not see, timed to the next hook */
    DUMP_CAVEAT_UNSEEN_CALL, /* returns from calls that were not on the stack: parents near them may be wrong
                              */
    DUMP_CAVEAT_INLINED_CLEANUP, /* exceptions in clang's code whose destructors may show under an inlined
                                   callee */
    DUMP_CAVEAT_PREEMPTED,       /* switches of stacks by a signal handler that had interrupted a hook */
    DUMP_CAVEAT_UNDER_THRESHOLD, /* calls that CYGPROF_SLOWER_THAN left out, with all that ran under them */
    DUMP_CAVEAT_KEPT_EARLY,      /* calls that it kept before it could know how long they would take */
    DUMP_CAVEAT_TRACE_DROPPED,   /* calls that the trace has overwritten, or had no room for */
    DUMP_CAVEAT_MARK_DROPPED,    /* frame marks: of too many names, inside a hook, or with no room */
    DUMP_CAVEAT_GPU_BEHIND,      /* GPU zones dropped: too many were waiting for their results */
    DUMP_CAVEAT_GPU_UNTIMED,     /* GPU zones dropped: there was no context that could time them */
    DUMP_CAVEAT_VALUE_DROPPED,   /* values of counters for which the dump had no room */
    DUMP_CAVEAT_TAIL_UNSEEN,     /* calls with no duration: they ended in a tail call to code without hooks */
    DUMP_CAVEAT_TAIL_FOLDED,     /* calls with no duration: they were links of a long loop of tail calls */
    DUMP_CAVEAT_NAMESPACE, /* libraries opened with dlmopen in another namespace, whose calls are unseen */
    DUMP_CAVEAT_UNSAFE, /* calls dropped: the library's memory was overwritten, or it could not block signals
                         */
    DUMP_CAVEAT_UNSAMPLED, /* threads under a budget that got no samples, because those could have harmed them
                            */
    DUMP_CAVEAT_PATH_DROPPED, /* samples that stayed with a caller, as there was no room for their path */
    DUMP_CAVEAT_NO_SHARE, /* processes that recorded nothing, as the run's dumps had reached CYGPROF_MAX_TOTAL
                           */
    DUMP_CAVEAT_SPAN_STALE,   /* uses of a span that had ended, or was another process's */
    DUMP_CAVEAT_SPAN_DROPPED, /* spans with no duration: too many were open, or there was no room */
    DUMP_CAVEAT_TAG_DROPPED,  /* tags: there was no open call, or too many tags on the open ones */
    DUMP_CAVEAT_KINDS = 32,
};

/* What other processes ask of this one. They change a field, then add DUMP_EPOCH_STEP to `epoch`
 * atomically; each thread takes the change at its next hook.
 *
 * Until then, a reader takes it for the thread. One whose `clears` differs from these has no nodes and no
 * spreads. One that has missed a stop ends no later than `stop_ticks`, and one that has missed several ends
 * at its `last_ticks`. symbolizer/dump/live.h says how a reader uses `hold`. */
struct dump_control {
    uint32_t epoch; /* with DUMP_EPOCH_PAUSED */
    dump_ref
        hold; /* a thread that is to wait in its next hook, up to DUMP_HOLD_LIMIT_MS, while it is copied */
    uint32_t stops; /* how often recording has been paused */
    uint32_t clears;
    uint64_t stop_ticks; /* these two: when the latest was */
    uint64_t clear_ticks;
    uint32_t request_serial; /* odd while the header's `request` is being written */

    /* The process's answers. */
    uint32_t taken_serial;
    uint32_t taken_epoch;
    uint32_t reserved[5];
};

enum { DUMP_EPOCH_PAUSED = 1, DUMP_EPOCH_STEP = 2, DUMP_HOLD_LIMIT_MS = 10 };

enum dump_header_flag {
    DUMP_HEADER_TRACED = 1,
    DUMP_HEADER_NO_USAGE = 2, /* the kernel would not say what a thread had used: off-CPU time is unknown */
    DUMP_HEADER_UNSTEADY = 4, /* in a snapshot: a thread kept changing while it was copied */
    DUMP_HEADER_HAS_THRESHOLD = 8,  /* CYGPROF_SLOWER_THAN has had a rule, */
    DUMP_HEADER_THRESHOLD_MET = 16, /* and a function that it names has been called */
    DUMP_HEADER_COMMAND_CUT = 32,   /* `command` lacks the end of the command line */
    DUMP_HEADER_NO_CLOCK = 64,      /* recording stopped when the program forbade reading the clock */
    DUMP_HEADER_NO_CPU_TIME =
        128, /* the kernel stopped telling the process's CPU time, so cpu_ns is too low */
    DUMP_HEADER_WAITS_ESTIMATED = 256, /* the budget could not afford to ask the kernel about every wait */
};

/* Among a dump's settings, this begins a note on the functions of a module that could not be patched. */
#define DUMP_REFUSALS_PREFIX "REFUSED="

struct dump_header {
    char magic[8];
    uint32_t version;
    uint32_t used_bytes; /* where the last extent ends; the file may be longer */
    uint64_t run_id;     /* shared by a process and all that it starts */
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t state;     /* enum dump_state */
    uint32_t clock;     /* enum dump_clock */
    int32_t rank;       /* MPI rank, or -1 */
    int32_t full_errno; /* why the dump last failed to grow, or 0. DUMP_FULL_AT_MAX_SIZE is no errno */
    dump_ref command;   /* dump_text: the arguments, each ended by NUL */
    dump_ref host;      /* dump_text */
    dump_ref threads;   /* the newest dump_thread */
    dump_ref functions; /* the newest dump_function */

    struct dump_control control; /* a cache line of its own, which every hook reads */

    uint64_t ns_per_tick_q32; /* nanoseconds per tick, times 2^32 */
    uint64_t start_ticks;
    uint64_t start_unix_ns;
    uint64_t end_ticks; /* when the process ended, or 0 if nobody saw it */
    uint64_t mapped_at;
    uint64_t caveats[DUMP_CAVEAT_KINDS];

    uint32_t call_cost_q8;   /* ticks that the two hooks add to a call, times 256; 0 if not measured */
    uint32_t inside_cost_q8; /* the part of them that falls within the call's own duration */
    uint64_t cpu_ns;         /* the process's CPU time while recording, since any clear, up to cpu_at_ticks */
    uint64_t cpu_at_ticks;
    uint32_t budget_ppm; /* CYGPROF_OVERHEAD in parts per million, or 0 */
    uint32_t retired_functions;
    int32_t patch_errno; /* why the program's code cannot be patched, or 0 */
    dump_ref slow_calls; /* the newest dump_slow_call */
    dump_ref traces;     /* the newest dump_trace */
    dump_ref samples;    /* CYGPROF_SAMPLE's records, or 0 */
    dump_ref events;     /* CYGPROF_EVENTS's records, or 0 */
    dump_ref counters;   /* the newest dump_counter */
    dump_ref switches;   /* the page that zones test, or 0 */
    uint32_t flags;
    uint64_t trace_least_ns;
    dump_ref settings;   /* dump_text, or 0: the lists of globs in force, as NAME=VALUE, each ended by NUL */
    dump_ref categories; /* dump_text, or 0: the categories of all loaded zones, each ended by NUL */
    dump_ref estimates;  /* the newest record of format/estimates.h, or 0 */
    uint32_t estimates_clears; /* the control's; those records and the next two fields are void while they
                                  differ */
    uint64_t sampled_ns;       /* the CPU time that the samples stand for, while recording */
    uint64_t
        sampled_own_ns; /* the part of it that was the library's: its hooks, its pauses, and the sampling */
    uint64_t sample_period_ns; /* what one sample stands for at the full rate; 0 if none are taken */
    /* What the process has written over its arguments, as last seen; empty if nothing. It is rewritten in
     * place, so a copy may be torn, or lack the NUL. */
    char title[DUMP_TITLE_BYTES];
    uint8_t reserved[DUMP_HEADER_BYTES - DUMP_REQUEST_BYTES - DUMP_TITLE_BYTES - 536];

    /* All the settings that other processes have changed: NAME=VALUE, each ended by NUL. */
    char request[DUMP_REQUEST_BYTES];
};

enum { DUMP_FULL_AT_MAX_SIZE = -1 };

/* While hooks run, cpu_ns lags behind them by no more than the least lag plus this part of itself. */
enum { DUMP_CPU_LEAST_LAG_NS = 1000000, DUMP_CPU_LAG_DIVISOR = 8 };

/* call_cost_q8 is measured in a tight loop. The calls that a budget leaves are far apart, and find the caches
 * and the branch predictor cold: by perf's samples they cost this much of it. */
enum { DUMP_SPARSE_COST_PERCENT = 170 };
/* A call that is dropped never takes the usual path, and costs this many that do. */
enum { DUMP_DROPPED_COST_FACTOR = 3 };

/* Extents follow each other from DUMP_HEADER_BYTES to used_bytes. They let a reader copy one thread's
 * records at one instant without knowing what they are. */
struct dump_extent {
    uint32_t bytes; /* this header included; a multiple of 64 */
    dump_ref owner; /* the dump_thread that writes here, or 0 for the process's shared records */
    uint8_t reserved[56];
};

struct dump_text {
    uint32_t bytes;
    char text[]; /* `bytes` of them, in no known encoding, then a NUL */
};

enum dump_module_flag {
    DUMP_MODULE_INSTRUMENTED = 1, /* it calls hooks; others only lend an inlined function its address */
    DUMP_MODULE_PROGRAM = 2,      /* the executable */
    DUMP_MODULE_WHOLE_FRAMES = 4, /* it calls gcc's hooks after inlining */
    DUMP_MODULE_PATCHED = 8,      /* or CYGPROF_PATCH has made it call them */
};

struct dump_module {
    dump_ref path;     /* dump_text, absolute */
    dump_ref build_id; /* dump_text of raw bytes, or 0 */
    uint32_t flags;
    uint32_t names_hash; /* these three tell a rebuild where there is no build id; 0 if unknown */
    uint64_t file_bytes;
    uint64_t file_mtime_ns;
};

enum dump_function_flag {
    DUMP_FUNCTION_RETIRED = 1,  /* no longer timed: its later time is its caller's */
    DUMP_FUNCTION_SKIPPED = 2,  /* retired by CYGPROF_SKIP, not by the budget */
    DUMP_FUNCTION_HAS_GAPS = 4, /* retired now, or earlier and brought back */
};

enum dump_function_kind {
    DUMP_KIND_FUNCTION,
    /* These four have a dump_site, a plain name, and for an address a hash of what tells them apart. */
    DUMP_KIND_ZONE,
    DUMP_KIND_FRAME,
    DUMP_KIND_COUNTER,
    DUMP_KIND_GPU_ZONE,
    DUMP_KIND_ADOPTION, /* has only a dump_adoption */
    /* These have a dump_site too: see format/requests.h. */
    DUMP_KIND_SPAN,
    DUMP_KIND_TAG,
    DUMP_KIND_TAG_VALUE,
};

/* If two threads meet a function at once, it may get a second record, which no node refers to. */
struct dump_function {
    dump_ref older;
    dump_ref module; /* 0 if the address is in no module */
    dump_ref name;   /* dump_text: the symbol, still mangled; 0 if the process found none */
    uint32_t flags;
    uint64_t address; /* as in the module's ELF file */
    uint32_t kind;
    /* Of DUMP_KIND_FUNCTION: a dump_text of the other symbols at its address, each ended by NUL; or 0. They
     * are aliases, or functions that the linker has folded into one. */
    dump_ref detail;
};

/* Where a macro of cygprof.h stands. */
struct dump_site {
    dump_ref category; /* dump_text, or 0 */
    dump_ref file;     /* dump_text, as the compiler was given it */
    uint32_t line;
    uint32_t reserved;
};

/* A call of this made-up function is a stretch in which its thread worked for a path, often another thread's.
 * Its callees belong under that path, and its self time to its caller. */
struct dump_adoption {
    dump_ref giver; /* the dump_function at the end of the path: an older one, of another kind */
    dump_ref above; /* the older dump_function of this kind for the rest of the path, or 0 */
};

enum dump_thread_flag {
    DUMP_THREAD_ENDED = 1,
    DUMP_THREAD_MIXED_NAMES = 2, /* its tenants did not all have `name` */
};

/* One call tree and its writer. A thread that ends may leave it to a later thread, which adds to the
 * same nodes: those threads are its tenants. Times in it and in its nodes are on its own clock, which
 * is the process's clock less paused_ticks.
 *
 * Open calls are timed up to the *end*. That of a running process is now, and that of any other is the latest
 * of the header's `end_ticks` and each thread's `last_ticks + paused_ticks`. If `end_ticks` is 0, their times
 * are lower bounds. A thread that has ended has its `last_ticks` for an end.
 *
 * A signal handler that interrupts a hook cannot write to the half-updated tree. It writes to a second
 * dump_thread, whose `owner` is the first, which lies at a lower offset. There the interrupted path is
 * repeated in nodes with no calls, and the last of them has the handler's time as negative self time. So
 * adding the two trees path by path gives the thread's tree. If both have a `current` node, only the
 * handler's is running. */
struct dump_thread {
    uint64_t last_ticks;   /* the latest hook; it changes whenever any figure of this tree does */
    uint64_t paused_ticks; /* spent in the library's own long work */
    dump_address current;  /* the node whose self time has run since */
    dump_address pending;  /* a count in a histogram that is one short */
    dump_ref older;
    dump_ref nodes;   /* the newest dump_node */
    dump_ref spreads; /* the newest dump_spread */
    dump_ref owner;   /* if not 0, this tree holds that thread's signal handlers that interrupted a hook */
    uint32_t flags;
    uint32_t tid;     /* of the latest tenant */
    uint32_t tenants; /* at least 1 */
    char name[16];    /* of the latest tenant; may lack the NUL */
    uint32_t stops;   /* these two: the control's, as the thread last saw them */
    uint32_t clears;
    dump_ref pauses;           /* dump_pauses, or 0 if they were not counted */
    uint64_t own_ticks;        /* CPU time of the library's own long work, since any clear */
    uint64_t waiting_ticks;    /* equals last_ticks while it is in a wait for events */
    dump_address pending_node; /* only for the writer: whose count `pending` is */
    uint64_t wait_start_ticks; /* when that wait began; 0 for at its last hook */
    uint64_t window;           /* see format/windows.h; 0 if it has none */
};

enum { DUMP_PAUSE_OCTAVES = 40 };

/* The library's own long work in one tree's thread, since any clear. The program waits for it, but it is in
 * no duration. */
struct dump_pauses {
    uint64_t sum_ticks;
    uint64_t longest_ticks;
    uint64_t counts[DUMP_PAUSE_OCTAVES]; /* from 2 to this power of ticks; the last has all longer ones too */
};

enum dump_node_flag {
    DUMP_NODE_FUNCTION_NESTED = 1, /* its calls ran inside another call of the same function */
    DUMP_NODE_EDGE_NESTED = 2,     /* and inside another call along the same edge */
    DUMP_NODE_REPEAT = 4,          /* deeper recursion may be folded into it, so its calls may overlap */
    DUMP_NODE_UNSPLIT = 8,         /* outside the tree: one edge's calls from all paths past the cap */
    DUMP_NODE_CUT = 16,            /* some of its callees are in unsplit nodes, or were dropped */
    DUMP_NODE_IN_WINDOWS = 32,     /* see format/windows.h */
    /* Bits 8 to 10 are an enum dump_measure. */
};

/* The calls of one function along one path. Its parent lies at a lower offset. preload/tree/tree.h says which
 * node a call goes to in recursion, and once the tree is full. A reader works the figures out like this:
 *
 *     finished calls  The counts in its histogram and wide blocks, with the thread's `pending` one, plus
 *                     `unbucketed`. The mean, the deviation, the min and the max are of these.
 *     open calls      `calls` less the finished and the untimed ones. Each is summed over the process first,
 *                     because a coroutine may finish on another thread.
 *     total time      `sum_ticks + extra_ticks`, plus the time from `entered_ticks` to the end if it is open.
 *                     The calls of a repeat may overlap, so it has its self time plus its children's totals.
 *     self time       `self_ticks`, plus the time from `last_ticks` to the end if it is `current`.
 *
 * `extra_ticks` takes out the time for which a coroutine was switched out. It adds time that belongs to no
 * finished call: that of suspended and untimed calls, and of calls that were open across a fork or a clear.
 * So a node may have time and no `calls`.
 *
 * A function's total is the sum over its nodes without DUMP_NODE_FUNCTION_NESTED, and an edge's is the sum
 * over its nodes without DUMP_NODE_EDGE_NESTED, so that no instant counts twice. An annex that covers self
 * time, such as dump_off_cpu, gives a total by its sum over the subtree. */
struct dump_node {
    /* All that the hooks touch is in this cache line. */
    uint64_t calls;         /* entries */
    int64_t self_ticks;     /* open calls included, up to the thread's last_ticks */
    uint64_t entered_ticks; /* see dump_node_is_open */
    uint64_t sum_ticks;     /* of finished calls */
    uint64_t usual_squares; /* adds to `squares` */
    /* Only for the writer: where the histogram would have slot 0, and the durations that change neither min
     * nor max and that a hook can look up. */
    dump_address slot_zero;
    uint64_t usual_end;
    uint32_t usual_least;
    uint16_t callee_bits; /* also only for the writer: a bit for each function that it has a child for */
    uint16_t flags;

    uint64_t squares[2]; /* sum of finished calls' squared durations: low word, high word */
    uint64_t min_ticks;
    uint64_t max_ticks;
    dump_ref histogram; /* dump_histogram, or 0 */
    dump_ref older;
    dump_ref parent;   /* dump_node, or 0 at the top. In an unsplit node: the caller's dump_function, or 0 */
    dump_ref function; /* dump_function */
    dump_ref annexes;  /* the newest dump_annex */
    uint32_t unbucketed; /* finished calls for which the histogram had no room; stops at UINT32_MAX */
    int64_t extra_ticks; /* time on this thread less sum_ticks */
};

/* If a call of the node is on the thread's running stack, entered_ticks is its start. If not, it is the
 * complement of when the last one left it, or 0. */
static inline int dump_node_is_open(const struct dump_node *node)
{
    return (int64_t)node->entered_ticks > 0;
}

/* Whole octaves, from the node's shortest call to its longest. One that is outgrown is replaced by a wider
 * copy, and its space goes to another node of the thread. */
struct dump_histogram {
    uint16_t first_slot;
    uint16_t slot_count;
    dump_ref next_spare; /* only for the writer */
    uint16_t counts[];
};

enum dump_annex_kind {
    DUMP_ANNEX_WIDE_BLOCK = 1,
    DUMP_ANNEX_UNTIMED = 2,
    DUMP_ANNEX_OFF_CPU = 3,
    DUMP_ANNEX_EVENTS = 4,
    DUMP_ANNEX_FRAMES = 5,
    DUMP_ANNEX_GPU_COUNTS = 6,
    DUMP_ANNEX_SPELL = 7,
    DUMP_ANNEX_WAIT = 8,
    DUMP_ANNEX_TAIL_BAND = 9,
    DUMP_ANNEX_WINDOWS = 10,
    DUMP_ANNEX_SPANS = 11,
    DUMP_ANNEX_KINDS,
};

/* Opens each record that only some nodes need. A reader skips the kinds that it does not know. */
struct dump_annex {
    dump_ref older;
    uint32_t kind;
};

/* Opens the kinds of which a node may have several. A clear leaves the key as it is. */
struct dump_keyed_annex {
    struct dump_annex annex;
    uint32_t key;
    uint32_t reserved;
};

/* Adds to the histogram what its 16-bit counts could not hold. */
struct dump_wide_block {
    struct dump_annex annex;
    uint32_t first_slot; /* its key: a multiple of SLOTS_PER_OCTAVE */
    uint32_t reserved;
    uint64_t counts[SLOTS_PER_OCTAVE];
};

/* Calls that are over, but whose end was not timed: they were open when recording stopped or their function
 * was retired, or a signal handler jumped out of their hook. */
struct dump_untimed {
    struct dump_annex annex;
    uint64_t calls;
};

/* The part of a node's self time for which its thread was not running. It is found at the hook that follows a
 * long stretch without one, so short waits and the one under way are missing. */
struct dump_off_cpu {
    struct dump_annex annex;
    uint64_t blocked_ticks;
    /* The part of them in waits for events: see format/waits.h. */
    uint64_t event_ticks;
    uint64_t preempted_ticks;
    uint64_t waits; /* stretches in which it blocked */
};

/* One edge's per-thread totals, over the tenants that have left a tree. Each adds its total as it leaves.
 * What the edge has in the nodes beyond `calls` and `sum_ticks` belongs to the latest tenant. */
struct dump_spread {
    dump_ref older;
    dump_ref caller; /* dump_function, or 0 */
    dump_ref function;
    uint32_t threads;
    uint64_t calls;
    uint64_t sum_ticks;
    uint64_t squares[2];
    uint64_t max_ticks;
    uint64_t reserved;
};

_Static_assert(sizeof(struct dump_control) == 64, "dump layout");
_Static_assert(__builtin_offsetof(struct dump_header, control) == 64, "dump layout");
_Static_assert(sizeof(struct dump_header) == DUMP_HEADER_BYTES, "dump layout");
_Static_assert(sizeof(struct dump_extent) == 64, "dump layout");
_Static_assert(sizeof(struct dump_module) == 32, "dump layout");
_Static_assert(sizeof(struct dump_function) == 32, "dump layout");
_Static_assert(sizeof(struct dump_thread) == 128, "dump layout");
_Static_assert(sizeof(struct dump_node) == 128, "dump layout");
_Static_assert(sizeof(struct dump_histogram) == 8, "dump layout");
_Static_assert(sizeof(struct dump_wide_block) == 272, "dump layout");
_Static_assert(sizeof(struct dump_spread) == 64, "dump layout");

#endif
