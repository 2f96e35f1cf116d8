# Turns a command's --help into Markdown: headings, lists of terms, paragraphs and examples.

function escaped(text) {
    gsub(/[][\\`*_<>&~^]/, "\\\\&", text)
    return text
}

function start(title) {
    section = title
    printf "\n# %s\n", toupper(title)
    blank = 1
}

/^$/ { blank = 1; next }

/^Usage:$/ { start("Synopsis"); next }

/^[A-Z][A-Za-z, ]*:$/ { start(substr($0, 1, length($0) - 1)); next }

/^[^ ]/ {
    if (section == "Synopsis")
        start("Description")
    else if (section ~ /^Example/)
        start("Notes")
    print (blank ? "\n" : "") escaped($0)
    blank = 0
    next
}

section ~ /^(Synopsis|Example)/ {
    print (blank ? "\n" : "") "  " $0
    blank = 0
    next
}

# The rest of a term's meaning.
/^   / {
    sub(/^ +/, "")
    print escaped($0)
    next
}

{
    line = substr($0, 3)
    match(line, /  +/)
    printf "\n`%s`\n: %s\n", substr(line, 1, RSTART - 1), escaped(substr(line, RSTART + RLENGTH))
    blank = 1
}
