// Builds elements. A string becomes a text node or an attribute's value, so no name is ever parsed as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * The page's policy forbids the style attribute, so a key such as "--x" sets that variable instead.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function dress(element, attributes, children) {
    for (const [key, value] of Object.entries(attributes)) {
        if (value === false || value === null || value === undefined) continue;
        if (key.startsWith("--")) element.style.setProperty(key, String(value));
        else element.setAttribute(key, String(value));
    }
    return fill(element, children.flat());
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children these replace what it held
 */
export function fill(element, children) {
    element.replaceChildren();
    for (const child of children) if (child) element.append(child);
    return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function html(tag, attributes = {}, ...children) {
    return dress(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
    return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} selector of a part of page.html */
export function part(selector) {
    return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * Calls `draw` once the element is in the document, before anything is painted, and again whenever its width
 * changes.
 * @param {HTMLElement} element
 * @param {(width: number) => void} draw
 */
export function onWidth(element, draw) {
    let drawn = 0;
    const drawIfChanged = () => {
        if (element.isConnected && element.clientWidth !== drawn) draw((drawn = element.clientWidth));
    };
    queueMicrotask(drawIfChanged);
    const observer = new ResizeObserver(() => {
        if (!element.isConnected) observer.disconnect();
        // Drawing changes the height, which an observer may not do to its own element.
        else requestAnimationFrame(drawIfChanged);
    });
    observer.observe(element);
}
