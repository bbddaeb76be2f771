"""The released interface against its record. After adding to it: python tests/python/test_interface.py"""

import inspect
import re
import subprocess
import tempfile
from pathlib import Path

import shoal

RECORD = Path(__file__).with_name("interface.txt")
INCLUDE = Path(__file__).parents[2] / "include"


def output_of(*command, stdin=None):
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


def c_header():
    """Our declarations after preprocessing, on one line."""
    pieces = re.split(r'^# \d+ "(.*)".*$', output_of("cc", "-E", f"-I{INCLUDE}", INCLUDE / "shoal/shoal.h"), flags=re.M)
    ours = [text for file, text in zip(pieces[1::2], pieces[2::2], strict=True) if file.startswith(str(INCLUDE))]
    return " ".join(" ".join(ours).split())


def c_functions():
    return sorted(re.findall(r'visibility\("default"\)\)\) ([^;]*);', c_header()))


def c_layouts():
    """Offsets, sizes and constants, as the C compiler sees them."""
    header, facts = c_header(), {}
    for struct, body in re.findall(r"struct (\w+) \{(.*?)\}", header):
        facts[f"sizeof {struct}"] = f"sizeof({struct})"
        for field in re.sub(r"\)\(.*?\)", ")", body).split(";")[:-1]:
            for name in re.findall(r"(\w+)(?:\[\w+\]|\))?(?:,|$)", field):
                facts[f"{struct}.{name} ({field.strip()}) at"] = f"offsetof({struct}, {name})"
    facts |= {f"{name} =": name for name in re.findall(r"(SHOAL_\w+) =", header)}
    prints = "".join(f'printf("{label} %ld\\n", (long)({value}));\n' for label, value in facts.items())
    source = f'#include <stdio.h>\n#include "shoal/shoal.h"\nint main(void) {{\n{prints}}}\n'
    with tempfile.TemporaryDirectory() as folder:
        output_of(
            "cc", "-std=c99", "-pedantic-errors", f"-I{INCLUDE}", "-xc", "-", "-o", f"{folder}/layouts", stdin=source
        )
        return output_of(f"{folder}/layouts").splitlines()


def python_signatures():
    for name, value in sorted(vars(shoal).items()):
        if name.startswith("_") or inspect.ismodule(value):
            continue
        if not inspect.isfunction(value):
            yield f"class shoal.{name}{getattr(value, '_fields', '')}"
            continue
        parameters = [p.replace(annotation=p.empty) for p in inspect.signature(value).parameters.values()]
        yield f"shoal.{name}{inspect.Signature(parameters)}"


def interface():
    return [*c_functions(), *c_layouts(), *python_signatures()]


def test_nothing_released_has_changed():
    assert not set(RECORD.read_text().splitlines()) - set(interface())


def test_everything_is_on_record():
    assert not set(interface()) - set(RECORD.read_text().splitlines()), __doc__


def test_the_library_exports_the_header_and_nothing_else():
    library = re.search(r"/.*/libshoal\.so.*", Path("/proc/self/maps").read_text())[0]
    exported = output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    declared = {re.search(r"(\w+)\(", function)[1] for function in c_functions()}
    assert {name for name in exported if not name.startswith("shoal_testing_")} == declared


if __name__ == "__main__":
    RECORD.write_text("\n".join(interface()) + "\n")
