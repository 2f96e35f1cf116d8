// What a call waited for, and the waits that cost most.
import { html } from "../base/dom.js";
import { count } from "../base/numbers.js";
import { section } from "./blocks.js";
import { FUNCTION, numberColumn, shareColumn, textColumn, timeColumn } from "./columns.js";
import { nameLink } from "./names.js";
import { table } from "./table.js";

/** @import {Holdup, Profile, Subject} from "../base/profile.js" */
/** @import {Column} from "./table.js" */

/** @param {Subject | null} wait */
export function waitHolder(wait) {
    if (!wait || (!wait.holder && wait.holder_thread === null)) return null;
    const thread = wait.holder_thread !== null && `thread ${wait.holder_thread}`;
    return html(
        "span",
        { class: "beside" },
        wait.holder && nameLink(wait.holder.func),
        thread && html("span", { class: "faint", title: thread }, thread),
    );
}

/** @param {Subject | null} wait */
export function waitWords(wait) {
    if (!wait) return "";
    return wait.object === null ? wait.call : `${wait.call} on ${wait.object}`;
}

/**
 * @param {Profile} profile
 * @param {number} first
 */
export function holdupsSection({ holdups, run }, first) {
    /** @type {Column<Holdup>[]} */
    const columns = [
        FUNCTION,
        shareColumn(null, "Blocked", (row) => row.blocked_ns, run.work_ns),
        { ...numberColumn("Waits", (row) => row.waits, count), style: "spare1" },
        timeColumn("Longest", (row) => row.max_ns, "spare2"),
        textColumn("Call", (row) => row.wait?.call ?? "not known", "rest"),
        textColumn("On", (row) => row.wait?.object ?? "", "rest"),
        { title: "Mostly held by", style: "text rest spare1", cell: (row) => waitHolder(row.wait) },
    ];
    const hint = "Idle waits are not among them.";
    return (
        holdups.length > 0 &&
        section("Waits that held work up", hint, table(columns, holdups, { sort: "Blocked", first }))
    );
}
