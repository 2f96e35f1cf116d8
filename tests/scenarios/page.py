"""Makes the page, and reads its data without a browser."""
import base64
import json
import re
import zlib

from harness import FAST_READER, PROGRAMS, ROOT

HEADERS = f'-I"{ROOT / "include"}"'


def make_page(box, *arguments, **how):
    outcome = box.read("--format", "html", "-o", "page.html", *arguments, **how)
    assert (outcome.status, outcome.out, outcome.err) == (0, "", "")
    return box.folder / "page.html"


def page_of(box, source, *arguments):
    """The page of a C program, which may use cygprof.h and stalls.h."""
    (box.folder / "program.c").write_text(f'#include <cygprof.h>\n#include "stalls.h"\n{source}')
    box.build(f'$CC $CFLAGS {HEADERS} -I"{PROGRAMS}" program.c -pthread -o program')
    box.profile("./program")
    return make_page(box, *arguments, reader=FAST_READER)


def packed_in(page):
    (packed,) = re.findall(r'id="profile">([A-Za-z0-9+/=]+)</script>\n\Z', page.read_text())
    return packed


def data_of(page):
    data = json.loads(zlib.decompress(base64.b64decode(packed_in(page))))
    return {name: [dict(zip(part[0], row, strict=True)) for row in part[1:]] if isinstance(part, list) else part
            for name, part in data.items()}


def prepared(page, data):
    """A copy of the page with these data, in the form that data_of gives."""
    lists = {name: [list(rows[0]), *([row[key] for key in rows[0]] for row in rows)]
             for name, rows in data.items() if rows and isinstance(rows, list)}
    packed = base64.b64encode(zlib.compress(json.dumps(data | lists).encode())).decode()
    copy = page.with_name("prepared.html")
    copy.write_text(page.read_text().replace(packed_in(page), packed))
    return copy


def renamed(box, program, names):
    """A copy of the program in which the symbols have these new names, which hold no space."""
    (box.folder / "names").write_text("".join(f"{old} {new}\n" for old, new in names.items()))
    box.profile("objcopy", "--redefine-syms=names", "--strip-debug", program, "renamed", preload=False)
    return box.folder / "renamed"
