// The small parts that every view is made of.
import { html } from "../base/dom.js";
import { placeGet, placeLink, placeSet } from "../base/place.js";

/** @import {Child} from "../base/dom.js" */

/**
 * @param {string} title
 * @param {Child} hint
 * @param {Child[]} content
 */
export function section(title, hint, ...content) {
    const head = html("div", { class: "head" }, html("h2", {}, title), hint && html("p", {}, hint));
    return html("section", { "aria-label": title }, head, content);
}

/**
 * @param {[label: string, value: string, style?: string | false][]} facts
 * @param {Child[]} covered what they are the figures of, where that is not the whole profile
 */
export function tiles(facts, ...covered) {
    const all = facts.map(([label, value, style]) =>
        html("div", { class: style }, html("dt", {}, label), html("dd", {}, value || "–")),
    );
    return html(
        "div",
        { class: "tiles" },
        covered.length > 0 && html("p", { class: "beside" }, covered),
        html("dl", {}, all),
    );
}

/** @param {Child[]} content of a warning */
export function notice(...content) {
    return html("p", { class: "notice" }, content);
}

/** @param {string} text that stands where there is nothing to show */
export function empty(text) {
    return html("p", { class: "empty" }, text);
}

/**
 * A whole view, for a link to something that is not here. Anything shown in its place would be taken for it.
 * @param {string} what follows "no"
 * @param {string} view in which the reader can look further
 */
export function missing(what, view) {
    return [
        notice(
            `This profile has no ${what}. The link may be to another run, or to a page with other filters. `,
            html("a", { href: placeLink({ view }) }, "See what it has"),
        ),
    ];
}

/**
 * @param {string} text
 * @param {number} share of the cell to fill, beneath the text
 */
export function metered(text, share) {
    return html("span", { class: "meter", "--share": Math.min(share, 1) }, text);
}

/** @param {[style: string, meaning: string, ...unknown[]][]} keys */
export function legend(keys) {
    return keys.map(([style, meaning]) => html("span", {}, html("i", { class: `key ${style}` }), meaning));
}

/**
 * @param {string} label
 * @param {(search: string) => void} apply is called now, and at each change
 */
export function searchBox(label, apply) {
    const box = html("input", {
        type: "search",
        placeholder: label,
        "aria-label": label,
        spellcheck: "false",
    });
    box.value = placeGet("search") ?? "";
    box.addEventListener("input", () => {
        apply(box.value.trim());
        placeSet({ search: box.value });
    });
    apply(box.value.trim());
    return box;
}

/**
 * A few buttons, of which one is pressed.
 * @param {string} key in the URL
 * @param {Record<string, string>} labels by value; the first is the default
 * @param {(value: string) => void} apply is called now, and at each change
 */
export function choice(key, labels, apply) {
    const values = Object.keys(labels);
    const buttons = values.map((value) => html("button", {}, labels[value]));
    /** @param {number} chosen */
    const choose = (chosen) => {
        buttons.forEach((button, i) => button.setAttribute("aria-pressed", String(i === chosen)));
        apply(values[chosen]);
    };
    buttons.forEach((button, i) =>
        button.addEventListener("click", () => {
            placeSet({ [key]: i ? values[i] : null });
            choose(i);
        }),
    );
    choose(Math.max(values.indexOf(placeGet(key) ?? ""), 0));
    return html("div", { class: "choice", role: "group" }, buttons);
}

/**
 * The buttons are shown only if they make a difference.
 * @param {boolean} hasIdle
 * @param {(withIdle: boolean) => void} apply is called now, and at each change
 */
export function idleChoice(hasIdle, apply) {
    const labels = { without: "Without idle waits", with: "With them" };
    const buttons = choice("idle", labels, (value) => apply(value === "with"));
    return hasIdle && buttons;
}

/**
 * Links to the neighbours of the thing shown, which the keys p and n follow.
 * @param {string | undefined} previous
 * @param {string | undefined} next
 */
export function stepper(previous, next) {
    return html(
        "span",
        { class: "stepper" },
        html("a", { rel: "prev", "aria-keyshortcuts": "p", href: previous }, "‹ Previous"),
        html("a", { rel: "next", "aria-keyshortcuts": "n", href: next }, "Next ›"),
    );
}
