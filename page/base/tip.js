// The one tooltip. It is a live region, so a screen reader speaks what the arrow keys reach in a chart.
import { fill, html, part } from "./dom.js";

/** @import {Child} from "./dom.js" */

const GAP = 14;

/**
 * @param {{clientX: number, clientY: number}} at
 * @param {Child[]} content
 */
export function tipShow(at, content) {
    const tip = fill(part("#tip"), content);
    tip.hidden = false;
    const { width, height } = tip.getBoundingClientRect();
    const { clientWidth, clientHeight } = document.documentElement;
    const x = at.clientX + GAP + width < clientWidth ? at.clientX + GAP : at.clientX - GAP - width;
    const y = at.clientY + GAP + height < clientHeight ? at.clientY + GAP : at.clientY - GAP - height;
    tip.style.translate = `${Math.max(x, 0)}px ${Math.max(y, 0)}px`;
}

/**
 * @param {Element} element
 * @param {Child[]} content
 */
export function tipShowAt(element, content) {
    const { left, bottom } = element.getBoundingClientRect();
    tipShow({ clientX: left, clientY: bottom - GAP / 2 }, content);
}

export function tipHide() {
    part("#tip").hidden = true;
}

/** @param {HTMLElement} element that shows tips */
export function tipHideOnLeaving(element) {
    element.addEventListener("pointerleave", tipHide);
    element.addEventListener("focusout", tipHide);
}

/** @param {[label: Child, value: string][]} facts those with no value are left out */
export function tipFacts(facts) {
    const known = facts.filter(([, value]) => value);
    return html(
        "dl",
        {},
        known.flatMap(([label, value]) => [html("dt", {}, label), html("dd", {}, value)]),
    );
}
