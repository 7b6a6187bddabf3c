"""Lists the names that users' programs may depend on. After a change to them that is meant, this rewrites the record:

build/venv/bin/python tests/python/public_names.py
"""

import enum
import importlib
import inspect
import re
import sys
from pathlib import Path

from making import run_program

import dlfeed

ROOT = Path(__file__).parents[2]
RECORD = ROOT / "tests/fixtures/names"

NOT_CODE = re.compile(r"""("(?:\\.|[^"\\\n])*")|//.*|/\*(?s:.*?)\*/|^#.*""", re.MULTILINE)
# In formatted code, the brace of a block has a space before it, and that of an initialiser has none, or follows `=`.
TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|(?:public|protected|private):|(?<![=,]) \{|.""")
INTERNAL = re.compile(r"\b(detail|samplers)\b")

MODULES = ["dlfeed", "dlfeed.transforms", "dlfeed.torch"]
PROTOCOLS = {f"__{name}__" for name in ["init", "len", "iter", "getitem", "enter", "exit", "call"]}
ONLY_FOR_THE_LIBRARY = {"dlfeed.Dataset.__init__", "dlfeed.RankSampler.__init__"}


def read_block(tokens):
    """Each statement up to the block's end, with the statements of its own block, or None."""
    statements, text, depth = [], "", 0
    for token in tokens:
        if depth == 0 and token == "}":
            break
        if depth == 0 and token in (";", " {", "public:", "protected:", "private:"):
            statements.append((text.strip() or token, read_block(tokens) if token == " {" else None))
            text = ""
        else:
            depth += (token[-1] in "({") - (token in ")}")
            text += token
    return [*statements, (text.strip(), None)]


def declarations(statements, scope="", is_visible=True):
    """Without bodies, private members, and what only the library can name. Members keep their order, on which
    designated initialisers depend."""
    for text, block in statements:
        kind = re.match(r"(?:template <.*?> )?(namespace|class|struct|enum class|enum) ([\w:]+)", text)
        if text in ("public:", "protected:", "private:"):
            is_visible = text != "private:"
        elif not is_visible or text in ("", ";") or (kind and (block is None or INTERNAL.search(kind[2]))):
            continue
        elif kind is None:
            declaration = re.sub(r"\) : .*", ")", text).replace("( ", "(")
            if not re.search(r"\b(detail|samplers)::|^static_assert", declaration):
                yield f"{scope}: {declaration}"
        elif kind[1].startswith("enum"):
            yield f"{scope}: {text} {{{block[0][0].rstrip(',')}}}"
        else:
            if kind[1] != "namespace":
                yield f"{scope}: {text}"
            yield from declarations(block, f"{scope}::{kind[2]}".lstrip(":"), kind[1] != "class")


def names_in_header(text):
    code = " ".join(NOT_CODE.sub(lambda match: match[1] or "", text).split())
    return list(declarations(read_block(iter(TOKEN.findall(code)))))


def cpp_names():
    for header in sorted((ROOT / "include").rglob("*.h")):
        yield f"#include <{header.relative_to(ROOT / 'include')}>"
        yield from names_in_header(header.read_text())


def arguments_of(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def is_public(kind):
    return any(vars(sys.modules[module]).get(kind.__name__) is kind for module in MODULES)


def names_in_class(path, kind):
    """What it inherits from a public class is listed there."""
    bases = [
        each for each in kind.__mro__[1:] if is_public(each) or (issubclass(each, Exception) and each in kind.__bases__)
    ]
    yield f"class {path}({', '.join(each.__name__ for each in bases)})"
    if issubclass(kind, enum.Enum):
        yield from (f"{path}.{member.name} = {member.value!r}" for member in kind)
        return
    if issubclass(kind, tuple):
        yield f"{path}({', '.join(kind._fields)})"
        return
    owners = [each for each in kind.__mro__ if each.__module__.startswith("dlfeed") and each not in bases]
    names = {name for each in owners for name in [*vars(each), *inspect.get_annotations(each)]} - set(
        getattr(kind, "__dataclass_fields__", ())
    )
    names |= set(re.findall(r"\bself\.([a-z]\w*)(?=(?:, self\.\w+)*(?:: [^=\n]+)? = )", inspect.getsource(kind)))
    for name in sorted(name for name in names if not name.startswith("_") or name in PROTOCOLS):
        member = getattr(kind, name, None)
        if f"{path}.{name}" not in ONLY_FOR_THE_LIBRARY:
            yield f"{path}.{name}{arguments_of(member) if inspect.isroutine(member) else ''}"


def keys_in(path, values):
    for key, value in values.items():
        yield from (
            keys_in(f"{path}[{key!r}]", value) if isinstance(value, dict) and key != "gpu" else [f"{path}[{key!r}]"]
        )


def python_names():
    for module in [*map(importlib.import_module, MODULES)]:
        for name, value in sorted(vars(module).items()):
            if name.startswith("_") or not str(getattr(value, "__module__", "")).startswith("dlfeed"):
                continue
            path = f"{module.__name__}.{name}"
            yield from names_in_class(path, value) if inspect.isclass(value) else [f"{path}{arguments_of(value)}"]
    with dlfeed.Loader(dlfeed.open(ROOT / "tests/fixtures/photos")) as loader:
        yield from keys_in("dlfeed.Loader.stats()", loader.stats())


def program_names():
    for program in ["dl-convert", "dl-inspect", "dl-tune"]:
        options = run_program(program, "--help").stdout.partition("Examples:")[0]
        for flags in re.findall(r"^ {2,10}((?:-[\w-]+,? *)+)", options, re.MULTILINE):
            yield " ".join([program, *re.findall(r"-[\w-]+", flags)])
    sources = [path for folder in ["src", "formats", "samplers", "tools"] for path in (ROOT / folder).rglob("*.cc")]
    variables = {name for path in sources for name in re.findall(r'"(DLFEED_[A-Z_]+)"', path.read_text())}
    yield from (f"${name}" for name in sorted(variables))


LISTS = {"cpp.txt": cpp_names, "python.txt": python_names, "programs.txt": program_names}


def text_of(name):
    return "".join(f"{line}\n" for line in LISTS[name]())


if __name__ == "__main__":
    RECORD.mkdir(parents=True, exist_ok=True)
    for name in LISTS:
        (RECORD / name).write_text(text_of(name))
