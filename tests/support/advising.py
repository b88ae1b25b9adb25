"""What the tests of `ferry advise` share."""

import json
import re
from pathlib import Path

import harness
from harness import ROOT, require, run, setting

SOURCES = ROOT / "tests/advisor"
VERDICTS = "parallel|reduction|atomic|sequential|unknown"


def wrapper(name):
    path = Path(require(setting("COMMAND"), "the ferry command was not built")).with_name(name)
    require(path.exists(), "the advisor was not built")
    harness.tool("clang-19")
    return path


class Test(harness.Test):
    def build(self, source, *flags):
        """`source` is a path, or the text of a C program."""
        if isinstance(source, str):
            (self.folder / "program.c").write_text(source)
            source = self.folder / "program.c"
        compiler = ["ferry-cc"] if source.suffix == ".c" else ["ferry-c++", "-std=c++20"]
        run([wrapper(compiler[0]), *compiler[1:], "-O2", *flags, source, "-lm", "-o", self.folder / "program"])
        return self.folder / "program"

    def advise(self, *command, options=(), **variables):
        """Returns the JSON. `self.printed` has the output."""
        wrapper("ferry-cc")
        path = self.folder / "advice.json"
        self.printed = run([setting("COMMAND"), "advise", "--json", path, *options, "--", *command], **variables)
        return json.loads(path.read_text())

    def check_verdicts(self, source, advice):
        """Against comments such as "// reduction sum". Instances of a template are parted by commas."""
        wrong = []
        commented = list(enumerate(source.read_text().splitlines(), 1))
        wanted = {
            number: found[1] for number, line in commented if (found := re.search(f"// (({VERDICTS})\\b.*)", line))
        }
        self.assertGreater(len(wanted), 1)
        for number, comment in wanted.items():
            loops = [loop for loop in advice["loops"] if (loop["file"], loop["line"]) == (str(source), number)]
            cases = {verdict: set(names) for verdict, *names in map(str.split, comment.split(","))}
            holds = {loop["verdict"] for loop in loops} == cases.keys()
            for loop in loops if holds else []:
                behind = {each["variable"] for each in loop["findings"] if each["verdict"] == loop["verdict"]}
                holds = holds and cases[loop["verdict"]] <= behind
            if not holds:
                found = [(loop["verdict"], [each["text"] for each in loop["findings"]]) for loop in loops]
                wrong.append(f"{source.name}:{number} should be {comment}, but is {found}")
        self.assertFalse(wrong, "\n" + "\n".join(wrong))


def loop_in(advice, function, index=0):
    """That function's loops are counted in the order of the source."""
    return sorted((loop for loop in advice["loops"] if loop["function"] == function), key=lambda it: it["line"])[index]
