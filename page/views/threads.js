// The threads, the calls that were open in them, and the processes.
import { html } from "../base/dom.js";
import { count, duration, sum } from "../base/numbers.js";
import { section } from "../parts/blocks.js";
import { CALLS, numberColumn, shareColumn, textColumn, timeColumn } from "../parts/columns.js";
import { nameChain, nameLink } from "../parts/names.js";
import { table } from "../parts/table.js";

/** @import {Process, Profile, Thread} from "../base/profile.js" */
/** @import {Column} from "../parts/table.js" */

/** @param {{thread: string, tid: number | null, threads?: number, partial?: boolean}} row */
export function threadName({ thread, tid, threads = 1, partial }) {
    const others = threads > 1 ? ` and ${count(threads - 1)} that ended` : "";
    return `${partial ? "~" : ""}${thread} ${tid === null ? `×${count(threads)}` : tid + others}`;
}

/** @param {Process} process */
export function commandOf(process) {
    return `${process.name} ${process.arguments}`.trim();
}

/**
 * @param {Profile} profile
 * @param {number} [first]
 */
export function openCalls({ threads }, first) {
    const rows = threads.filter(({ stack }) => stack.length);
    /** @type {Column<Thread>[]} */
    const columns = [
        textColumn("Thread", threadName, "label"),
        timeColumn(
            "For",
            ({ stack }) => stack.at(-1)?.open_ns ?? null,
            "",
            "The innermost call's time so far",
        ),
        {
            title: "Stack",
            style: "text rest wraps",
            cell: ({ stack, outer_calls, last_calls }) => [
                nameChain(stack, outer_calls),
                last_calls.length > 0 &&
                    html(
                        "div",
                        { class: "last" },
                        "Last to end, latest first:",
                        last_calls.map((call) => nameLink(call.func)),
                    ),
            ],
        },
    ];
    const hint = "Where each thread was when the dump was read, or its process ended.";
    return rows.length > 0 && section("Open calls", hint, table(columns, rows, { first }));
}

/** @param {Profile} profile */
export function threadsView(profile) {
    const { threads, run } = profile;
    /** @type {Column<Thread>[]} */
    const ofThreads = [
        textColumn("Thread", threadName, "rest"),
        textColumn("Process", (thread) => `${thread.process} ${thread.pid ?? ""}`, "rest spare1"),
        shareColumn(
            "total",
            "Total",
            (thread) => thread.total_ns,
            sum(threads, (thread) => thread.total_ns),
        ),
        CALLS,
        {
            title: "Busiest function",
            style: "text rest",
            cell: ({ busiest }) => busiest && nameLink(busiest.func),
        },
    ];
    /** @type {Column<Process>[]} */
    const ofProcesses = [
        textColumn(
            "Command",
            (process) => (process.rank === null ? "" : `Rank ${process.rank}: `) + commandOf(process),
            "rest double",
        ),
        numberColumn("pid", (process) => process.pid, String),
        textColumn("State", (process) => process.state.replace("-", " "), "cause"),
        {
            title: "Started",
            hint: "After the first",
            style: "spare1",
            cell: (process) => `+${duration(process.start_ns)}`,
        },
        timeColumn("Wall time", (process) => process.wall_ns),
    ];
    return [
        section("Threads", null, table(ofThreads, threads, { sort: "Total", first: 20 })),
        openCalls(profile, 20),
        section("Processes", null, table(ofProcesses, run.processes, { first: 20 })),
    ];
}
