// Light or dark. The choice is the reader's and not the link's, so it stays out of the URL.
import { keptGet, keptSet } from "./kept.js";

const { dataset } = document.documentElement;

/** Until the reader has chosen, the page follows the system. */
export function themeRestore() {
    const theme = keptGet("localStorage", "theme");
    if (theme === "light" || theme === "dark") dataset.theme = theme;
}

export function themeSwitch() {
    const isDark = dataset.theme
        ? dataset.theme === "dark"
        : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
    keptSet("localStorage", "theme", dataset.theme);
}
