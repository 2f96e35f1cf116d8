// What a search finds. A name may be pasted as any part of cygprof shows it, or typed without its template
// arguments and its leading scopes. The command line's rules, in common/globs.h, are the same but for a
// search matching any part of a name, in any case.

/** @import {Func} from "./profile.js" */

/** The signs of an operator are not brackets. The longest come first. */
const OPERATOR = String.raw`operator(?:<=>|<<=|>>=|->\*|<<|>>|<=|>=|->|\(\)|<|>)|->`;
const TOKEN = new RegExp(`${OPERATOR}|[<>()]`, "g");
const ANY_TEXT = /[…*]/;
/** What stands beside a name, and is no part of it. */
const MARK = /[†∥↻≈]|\[abi:\w*\]|(?<=^|\s)[*~+←→›†∥↻]+(?=\s|$)/g;

/**
 * Puts `standIn` in place of each outermost bracket. One that is never closed is left, as is a `<` that begins a
 * word, since a zone may have any name.
 * @param {string} name
 * @param {"<" | "("} opener
 * @param {string} standIn
 */
function withoutBrackets(name, opener, standIn) {
    let [kept, from, start, depth, round] = ["", 0, 0, 0, 0];
    for (const { 0: token, index } of name.matchAll(TOKEN)) {
        if (depth === 0) {
            if (token !== opener || !follows(name, index)) continue;
            [start, depth, round] = [index, 1, 0];
        } else if (opener === "<" && (token === "(" || token === ")")) {
            // Within round brackets `<` may be a comparison.
            round += token === "(" ? 1 : -1;
        } else if (round === 0 && token === opener) {
            depth++;
        } else if (round === 0 && token === (opener === "<" ? ">" : ")") && --depth === 0) {
            kept += name.slice(from, start) + standIn;
            from = index + 1;
        }
    }
    return kept + name.slice(from);
}

/**
 * Whether the bracket at `index` belongs to what is before it. The demangler puts a space only after `operator<`.
 * @param {string} name
 * @param {number} index
 */
function follows(name, index) {
    return index > 0 && (name[index - 1] !== " " || name[index - 2] === "<");
}

/** @param {string} text in which case, and the spaces in a list of arguments, are not to count */
function folded(text) {
    return text.toLowerCase().replace(/(?<=,) +| +(?=>)/g, "");
}

/** @type {WeakMap<Func, string[]>} */
const bareForms = new WeakMap();

/**
 * The name without template arguments, and also without the parameters of a function in its scope. One that was
 * too long for the page may end within its arguments, and only its label then has the rest.
 * @param {Func} func
 */
function formsOf(func) {
    let forms = bareForms.get(func);
    if (!forms) {
        const name = withoutBrackets(func.name, "<", "");
        const bare = name.endsWith("…")
            ? [name.split("<")[0], withoutBrackets(func.scope + func.base, "<", "")]
            : [name];
        const plain = bare.flatMap((one) => ["()", ""].map((standIn) => withoutBrackets(one, "(", standIn)));
        forms = [...new Set([...bare, ...plain])].map(folded);
        bareForms.set(func, forms);
    }
    return forms;
}

/**
 * @param {string} text
 * @param {string[]} pieces
 */
function hasInOrder(text, pieces) {
    let at = 0;
    return pieces.every((piece) => {
        const found = text.indexOf(piece, at);
        at = found + piece.length;
        return found >= 0;
    });
}

/**
 * The text report puts `~` before the whole name of a partial row, and a destructor's name starts with one too.
 * @param {string} word
 * @returns {(text: string) => boolean}
 */
function wordMatcher(word) {
    const pieces = word.split(ANY_TEXT);
    const whole = word.startsWith("~") && ` ${word.slice(1)} `.split(ANY_TEXT);
    return (text) => hasInOrder(text, pieces) || (whole && hasInOrder(` ${text} `, whole));
}

/**
 * Every word of the search must be in one of the functions' names, or in one of the other texts.
 * @param {string} search
 * @returns {((funcs: (Func | null)[], ...texts: (string | null)[]) => boolean) | null} null if it has no word
 */
export function searchMatcher(search) {
    const typed = folded(search.replace(MARK, " ").replaceAll("‹", "<").replaceAll("›", ">"));
    // Arguments that were left out where the name was shown say nothing about it.
    const bare = typed.replace(/<[…*]>|(?<=^|\s)…>/g, "");
    const hasArguments = bare.match(TOKEN)?.includes("<") ?? false;
    const words = (hasArguments ? typed : bare).match(/\S+/g)?.map(wordMatcher);
    if (!words) return null;
    const signature = search.trim();
    /** @param {Func | null} func */
    const textsOf = (func) =>
        !func ? [] : hasArguments ? [folded(func.name), ...formsOf(func)] : formsOf(func);
    return (funcs, ...others) => {
        const texts = [...funcs.flatMap(textsOf), ...others.map((text) => folded(text ?? ""))];
        return words.every((isIn) => texts.some(isIn)) || funcs[0]?.signature === signature;
    };
}
