# Usage: parts | awk -v page=PAGE -f chapter.awk - docs/FILE
# Prints the file as Markdown that suits man: links name manual pages, and tables become lists of terms, since
# columns of prose do not fit a terminal.

# A link to a source file has its name as its text.
function reference(target,    name) {
    sub(/#.*/, "", target)
    if (target == "" || target ~ /^\.\.\//)
        return ""
    if (!(target in page_of) || page_of[target] == "none")
        return " \\[" target "\\]"
    name = page_of[target]
    return name == page ? "" : " \\[**" substr(name, 1, length(name) - 2) "**(" substr(name, length(name)) ")\\]"
}

function unlinked(text,    done, link, halves) {
    while (match(text, /!?\[[^][]*\]\([^()]*\)/)) {
        done = done substr(text, 1, RSTART - 1)
        link = substr(text, RSTART, RLENGTH - 1)
        text = substr(text, RSTART + RLENGTH)
        split(link, halves, /\]\(/)
        if (link !~ /^!/)
            done = done substr(halves[1], 2) reference(halves[2])
    }
    return done text
}

function split_row(row, cells,    count, i) {
    gsub(/\\\|/, SUBSEP, row)
    count = split(substr(row, 2), cells, "|") - 1
    for (i = 1; i <= count; i++) {
        gsub(/^ +| +$/, "", cells[i])
        gsub(SUBSEP, "|", cells[i])
    }
    return count
}

function print_heads(row) {
    columns = split_row(row, heads)
    if (heads[1] != "")
        print "\n*" heads[1] (columns == 2 && heads[2] != "" ? " / " heads[2] : "") ":*"
}

function print_row(row,    cells, meaning, i) {
    split_row(row, cells)
    for (i = 2; i <= columns; i++)
        if (cells[i] != "")
            meaning = meaning (meaning == "" ? "" : "  \n") (columns > 2 ? "*" heads[i] ":* " : "") cells[i]
    print "\n" cells[1] "\n: " meaning
}

NR == FNR { page_of[$2] = $1; next }

/^```/ { fenced = !fenced }

fenced || /^    / { print; next }

/^#/ {
    gsub(/`/, "")
    print /^# / ? toupper($0) : $0
    next
}

/^\|/ {
    if (++rows == 1)
        print_heads(unlinked($0))
    else if (rows > 2)
        print_row(unlinked($0))
    next
}

{
    rows = 0
    print unlinked($0)
}
