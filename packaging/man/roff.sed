# Adjusts lowdown's roff, read as one string.

# A terminal has no font for code.
s/\\f(C|\(C[BR]|\[C[BR]\])/\\fB/g

# No name or option may be split at the end of a line.
s/\n\.TH [^\n]*/&\n.nr HY 0\n.nh\n.ad l/

# whatis reads the line after .SH NAME, up to a roff dash.
s/\n(\.S[HS]) *\n/\n\1 /g
s/(\n\.S[HS] [^\n]*)\n\.[LP]P/\1/g
s/ - / \\- /

# lowdown joins a term to its meaning by moving up a line, which fails at the top of a page.
s/(\n\.[LP]P)?\n([^\n]*)\n\.if n \\\n\.sp -1v\n\.if t \\\n\.sp -0\.25v\n\.IP "" 5n/\n.TP\n\2/g
