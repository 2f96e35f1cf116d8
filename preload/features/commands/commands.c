#include "preload/features/commands/commands.h"

#include "format/control.h"
#include "preload/core/gate.h"
#include "preload/core/process.h"
#include "preload/features/commands/snapshot.h"
#include "preload/recorder/feature.h"

enum command { COMMAND_START, COMMAND_STOP, COMMAND_CLEAR, COMMAND_SNAPSHOT };

static void change_controls(enum command command)
{
    /* The CPU time counts from the first note after a change, and up to the last before it. */
    process_note_clocks();
    if (command == COMMAND_START) {
        dump_start(&store_header);
        FEATURES_TELL(resuming);
    } else if (command == COMMAND_STOP) {
        dump_stop(&store_header, clock_ticks());
    } else {
        dump_clear(&store_header, clock_ticks());
    }
    store_call_threads();
    process_note_clocks();
}

/* Behind the gate, if the thread is recording, so that the time is taken out of its open calls'. */
static bool obey(enum command command, const char *path)
{
    /* Then this is the program's own version of a function that the library calls. */
    if (critical_is_open())
        return false;
    struct entry entry;
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    bool has_gate = gate_begin(&entry, sp, sp);
    bool is_done = process_record();
    if (is_done && command == COMMAND_SNAPSHOT)
        is_done = snapshot_write(path, has_gate ? entry.recorder : NULL);
    else if (is_done)
        change_controls(command);
    if (has_gate)
        gate_end(entry);
    else
        critical_end();
    return is_done;
}

void commands_start(void)
{
    obey(COMMAND_START, NULL);
}

void commands_stop(void)
{
    obey(COMMAND_STOP, NULL);
}

void commands_clear(void)
{
    obey(COMMAND_CLEAR, NULL);
}

int commands_snapshot(const char *path)
{
    return obey(COMMAND_SNAPSHOT, path) ? 0 : -1;
}
