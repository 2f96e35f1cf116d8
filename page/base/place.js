// The selection lives in the URL's fragment, so a link, a reload and the Back button all restore it.

/** @typedef {Record<string, string | number | null | undefined>} Changes an empty value removes its key */

/** @param {string} key */
export function placeGet(key) {
    return new URLSearchParams(location.hash.slice(1)).get(key);
}

/**
 * @param {Changes} changes
 * @param {string} fragment
 */
function changed(changes, fragment) {
    const place = new URLSearchParams(fragment);
    for (const [key, value] of Object.entries(changes)) {
        if (value === null || value === undefined || value === "") place.delete(key);
        else place.set(key, String(value));
    }
    return `#${place}`;
}

/** @param {Changes} place for an href */
export function placeLink(place) {
    return changed(place, "");
}

/**
 * Records what a view has already shown.
 * @param {Changes} changes
 * @param {"replaceState" | "pushState"} how the second makes a step for the Back button
 */
export function placeSet(changes, how = "replaceState") {
    history[how]("seen", "", changed(changes, location.hash.slice(1)));
}

/** @param {(isNew: boolean) => void} show is called now, and after each link or step in the history */
export function placeWatch(show) {
    const arrive = () => {
        const isNew = history.state === null;
        history.replaceState("seen", "");
        show(isNew);
    };
    addEventListener("popstate", arrive);
    arrive();
}
