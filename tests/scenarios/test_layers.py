"""scripts/check-layers, on small trees of its own."""
from harness import ROOT


def check(box, files):
    for name, text in files.items():
        (box.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (box.folder / name).write_text(text)
    return box.run(ROOT / "scripts" / "check-layers", "top", preload=False)


def test_a_circle_through_several_folders_is_named(box):
    assert check(box, {"top/a/a.c": '#include "top/b/b.h"\n', "top/b/b.h": '#include "top/c/c.h"\n',
                       "top/c/c.h": '#include "top/c/own.h"\n'}).status == 0
    outcome = check(box, {"top/c/c.c": '#include "../a/a.c"\n'})
    assert outcome.status == 1
    assert all(step in outcome.err for step in ("a.c includes top/b/b.h", "b.h includes top/c", "c.c includes ../a"))


def test_only_a_folders_own_lines_count(box):
    assert check(box, {"top/a.c": "\n" * 4000, "top/inner/b.c": "\n" * 4000}).status == 0
    outcome = check(box, {"top/a.h": "\n"})
    assert outcome.status == 1 and "top has 4001 lines" in outcome.err
