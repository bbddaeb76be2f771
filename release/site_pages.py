"""MkDocs hooks that make a site of pages which are written to be read in the checkout.

Every page keeps its path from the checkout's root. A source file or folder that a page links to gets a page too.
"""

import ast
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

CHECKOUT = Path(__file__).resolve().parent.parent
LINK = re.compile(r"(?<=\]\()(?!\w+:)[\w./-]+(?=[)#])")
LANGUAGES = {".py": "python", ".c": "c", ".h": "c", ".cpp": "cpp", ".hpp": "cpp", ".f90": "fortran", ".txt": "cmake"}
SHOWN_FOLDERS = ("include/shoal", "examples")  # in the navigation


def page_of(path: str) -> str:
    """The site's file for a path from the checkout's root."""
    if (CHECKOUT / path).is_dir():
        return f"{path}/index.md"
    return path if path.endswith((".md", ".png")) else f"{path}.md"


def text_of(path: str) -> str:
    source = CHECKOUT / path
    if source.suffix == ".md":
        return source.read_text()
    if source.is_dir():
        names = sorted(x.name for x in source.iterdir() if x.name != "__pycache__")
        return "\n".join([f"# `{path}`\n", *(f"- [`{name}`]({name})" for name in names)])
    return f"# `{path}`\n\n````{LANGUAGES.get(source.suffix.lower(), 'text')}\n{source.read_text()}````\n"


def reachable(paths: list[str]) -> Iterator[tuple[str, str]]:
    """The name and text of the pages for these paths, and for all that they link to."""
    for path in paths:
        page = page_of(path)
        folder = posixpath.dirname(page)

        def relink(link: re.Match[str], folder: str = folder) -> str:
            target = posixpath.normpath(posixpath.join(folder, link[0]))
            if target not in paths and not target.endswith(".png") and (CHECKOUT / target).exists():
                paths.append(target)
            return posixpath.relpath(page_of(target), folder or ".")

        parts = re.split(r"(?ms)(^ *```.*?^ *```+$)", text_of(path))  # every other one is code
        yield page, "".join(part if k % 2 else LINK.sub(relink, part) for k, part in enumerate(parts))


def docstrings() -> str:
    """A section for each module that the package takes its names from."""
    sections = ["# Docstrings\n\n::: shoal\n    options: {members: false, show_root_heading: false}"]
    package = CHECKOUT / "python/shoal"
    for line in ast.parse((package / "__init__.py").read_text()).body:
        if isinstance(line, ast.ImportFrom) and line.module and line.names[0].name == "*":
            file = package / line.module.replace(".", "/")
            module = ast.parse((file / "__init__.py" if file.is_dir() else file.with_suffix(".py")).read_text())
            (names,) = (
                x.value for x in module.body if isinstance(x, ast.Assign) and ast.unparse(x).startswith("__all__")
            )
            sections.append(f"## {(ast.get_docstring(module) or '').splitlines()[0].rstrip('.')}")
            public = sorted((name for name in ast.literal_eval(names) if name[0] != "_"), key=str.swapcase)
            sections += (f"::: shoal.{name}\n    options: {{heading_level: 3}}" for name in public)
    return "\n\n".join(sections)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    written = [file for file in files if file.src_dir == config.docs_dir]
    site = Files([file for file in files if file not in written])
    pages = ["README.md", *SHOWN_FOLDERS]
    for file in written:
        if file.is_documentation_page():
            pages.append(f"docs/{file.src_uri}")
        else:
            site.append(File.generated(config, f"docs/{file.src_uri}", abs_src_path=str(file.abs_src_path)))
    for name, text in [*reachable(pages), ("docstrings.md", docstrings())]:
        by_hand = (CHECKOUT / name).exists()  # such a page must be in the navigation
        inclusion = InclusionLevel.INCLUDED if by_hand else InclusionLevel.NOT_IN_NAV
        site.append(File.generated(config, name, content=text, inclusion=inclusion))
    return site
