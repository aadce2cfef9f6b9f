"""Build the docs site into build/site, and fail on any warning. `make docs` runs this.

The pages in docs/ are written for GitHub, where a link may lead to any file of the repository. A
site has only its own pages. So the pages are copied first, each file that they link to becomes a
page under repository/, and the links are changed to match. Zensical then builds that copy, with the
settings in zensical.toml.
"""

import json
import posixpath
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
THEME_FILES = ("iframe-worker.js", "logo.svg", "style.css")
PICTURE_SUFFIXES = (".gif", ".jpg", ".png", ".svg")
LANGUAGE_BY_SUFFIX = {".py": "python", ".toml": "toml", ".cff": "yaml", ".yml": "yaml"}
NOT_SEARCHED = "---\nsearch:\n  exclude: true\n---\n\n"

CODE_BLOCK = re.compile(r"(^ *```.*?^ *```$)", re.DOTALL | re.MULTILINE)
# The path in `[text](path#anchor)` or `src="path"`. An address such as https://... does not match.
LINKED_PATH = re.compile(r'(?:(?<=\]\()|(?<=src="))[^\s:#)"]+(?=[#)"])')
# A line such as `<!-- scores -->`, which marks a table that a benchmark writes.
MARKER_LINE = re.compile(r"^<!--.*-->$", re.MULTILINE)
# An interval such as (81.7–87.7), which a narrow column would otherwise break at its dash.
INTERVAL = re.compile(r"\([\d.]+–[\d.]+\)")
DOCSTRING_WARNING = re.compile(r"^(griffe|mkdocstrings)\w*: ", re.MULTILINE)


class SiteError(Exception):
    """A fault in the docs that stops the build."""


def place_on_site(path: str) -> str:
    """Return the place of a repository's file among the site's files."""
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return "repository/" + path.removeprefix(".")  # Zensical leaves out hidden folders


def is_shown_as_is(path: str) -> bool:
    """Return whether the site can show a file without a page around it."""
    return path.endswith((".md", *PICTURE_SUFFIXES))


def page_on_site(path: str) -> str:
    """Return where on the site a link to a repository's file leads."""
    place = place_on_site(path)
    return place if is_shown_as_is(path) else f"{place}.md"


class SiteCopy:
    """The folder from which the site is built.

    Args:
        root: the repository's folder. All other paths are relative to it, with forward slashes.
        folder: where the copy is written.
    """

    def __init__(self, root: Path, folder: Path) -> None:
        self.root = root
        self.folder = folder
        self.added_paths: set[str] = set()

    def add(self, path: str) -> None:
        """Copy a file, and all the files that it links to."""
        if path in self.added_paths:
            return
        self.added_paths.add(path)

        source = self.root / path
        page = self.folder / page_on_site(path)
        page.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            page.write_text(self._folder_page(path), "utf-8")
        elif source.suffix == ".md":
            page.write_text(self._adapt(source.read_text("utf-8"), path), "utf-8")
        else:
            shutil.copyfile(source, self.folder / place_on_site(path))
            if not is_shown_as_is(path):
                page.write_text(self._file_page(path), "utf-8")

    def _adapt(self, markdown: str, path: str) -> str:
        """Adapt the Markdown of the file `path` to the site, and leave its code blocks alone."""
        parts = CODE_BLOCK.split(markdown)
        for index in range(0, len(parts), 2):
            # Unlike GitHub, the site needs a blank line on each side of a table.
            prose = MARKER_LINE.sub("", parts[index])
            prose = INTERVAL.sub(r'<span class="interval">\g<0></span>', prose)
            parts[index] = LINKED_PATH.sub(lambda link: self._follow(link[0], path), prose)
        return "".join(parts)

    def _follow(self, link: str, path: str) -> str:
        """Add what a link in the file `path` leads to, and return the site's form of the link."""
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
        is_outside = target.startswith(("..", "/"))
        if is_outside or not (self.root / target).exists():
            raise SiteError(f"{path} links to {link}, which is not in the repository")
        self.add(target)
        return posixpath.relpath(page_on_site(target), posixpath.dirname(page_on_site(path)))

    def _folder_page(self, path: str) -> str:
        """Return a page that lists a folder."""
        names = sorted(child.name for child in (self.root / path).iterdir())
        items = [f"- `{name}`\n" for name in names if not name.startswith(("__pycache__", "."))]
        listing = "".join(items)
        return f"{NOT_SEARCHED}# {path}/\n\nThis folder of the repository has:\n\n{listing}"

    def _file_page(self, path: str) -> str:
        """Return a page that shows a notebook or a text file, and offers it for download."""
        source = self.root / path
        text = source.read_text("utf-8")
        download = f"[Download `{path}`]({source.name}){{ download }}"
        if source.suffix == ".ipynb":
            title, _, body = self._adapt(notebook_as_markdown(text), path).partition("\n")
            return f"{NOT_SEARCHED}{title}\n\n{download} to run it.\n{body}"
        language = LANGUAGE_BY_SUFFIX.get(source.suffix, "text")
        code = f"````{language}\n{text.rstrip()}\n````"
        return f"{NOT_SEARCHED}# `{source.name}`\n\n{download}\n\n{code}\n"


def notebook_as_markdown(text: str) -> str:
    """Return a notebook's text and code, without their output."""
    parts = []
    for cell in json.loads(text)["cells"]:
        source = "".join(cell["source"])
        is_code = cell["cell_type"] == "code"
        parts.append(f"```python\n{source}\n```" if is_code else source)
    return "\n\n".join(parts)


def pages_in(navigation: Any) -> Iterator[str]:
    """Yield the pages that the setting `nav`, or a part of it, names."""
    if isinstance(navigation, str):
        yield navigation
        return
    entries = navigation.values() if isinstance(navigation, dict) else navigation
    for entry in entries:
        yield from pages_in(entry)


def copy_pages(root: Path, settings: dict[str, Any]) -> None:
    """Write the folder from which the site is built.

    Args:
        root: the repository's folder.
        settings: the table `project` of zensical.toml.

    Raises:
        SiteError: if a link leads nowhere, or the navigation and the pages differ.
    """
    listed_paths = set()
    for page in pages_in(settings["nav"]):
        is_in_docs = not page.startswith("repository/")
        listed_paths.add(f"docs/{page}" if is_in_docs else page.removeprefix("repository/"))

    for source in sorted(root.glob("docs/**/*.md")):
        path = source.relative_to(root).as_posix()
        if path not in listed_paths:
            raise SiteError(f"{path} is not in the navigation: add it to `nav` in zensical.toml")

    folder = root / settings["docs_dir"]
    shutil.rmtree(folder, ignore_errors=True)
    copy = SiteCopy(root, folder)
    for path in sorted(listed_paths):
        if not (root / path).exists():
            raise SiteError(f"{path} does not exist: take it out of `nav` in zensical.toml")
        copy.add(path)


def main() -> None:
    """Copy the pages and build the site."""
    settings = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]
    try:
        copy_pages(ROOT, settings)
    except SiteError as error:
        sys.exit(f"error: {error}")

    theme_folder = ROOT / settings["docs_dir"] / "site"
    theme_folder.mkdir(exist_ok=True)
    for name in THEME_FILES:
        shutil.copyfile(ROOT / "docs/site" / name, theme_folder / name)

    command = [sys.executable, "-m", "zensical", "build", "--clean", "--strict"]
    build = subprocess.run(command, cwd=ROOT, stderr=subprocess.PIPE, encoding="utf-8")
    sys.stderr.write(build.stderr)
    # `--strict` does not count the warnings about docstrings, which are only printed.
    has_docstring_warnings = DOCSTRING_WARNING.search(build.stderr) is not None
    if build.returncode != 0 or has_docstring_warnings:
        sys.exit("error: the site has warnings")
    print(f"The site is in {settings['site_dir']}/index.html")


if __name__ == "__main__":
    main()
