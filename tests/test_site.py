"""The docs site: the copy that it is built from, the tasks' pages, and the built site."""

import importlib

import pytest
from browser import chromium
from helpers import ROOT
from test_promises import PUBLIC

SITE = ROOT / "build/site"
SETTINGS = {"docs_dir": "copy", "nav": [{"Start": [{"Welcome": "index.md"}]}]}
needs_the_site = pytest.mark.skipif(not (SITE / "index.html").exists(), reason="run `make docs`")


@pytest.fixture
def build_site(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs/site")
    return importlib.import_module("build_site")


def write_files(root, text_by_path):
    for path, text in text_by_path.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, "utf-8")


def test_a_linked_file_of_the_repository_becomes_a_page(build_site, tmp_path):
    left_alone = "[web](https://example.com/a) [here](#top)\n```python\nagents[0](x)\n```\n"
    files = {
        "docs/index.md": "[read](../README.md#use) [code](../examples/a.py) " + left_alone,
        "README.md": '[docs](docs/index.md) <img src="docs/images/a.png"> [all](examples/)',
        "docs/images/a.png": "",
        "examples/a.py": "print(13)\n",
    }
    write_files(tmp_path, files)
    build_site.copy_pages(tmp_path, SETTINGS)

    def copied(path):
        return (tmp_path / "copy" / path).read_text("utf-8")

    assert copied("index.md") == (
        "[read](repository/README.md#use) [code](repository/examples/a.py.md) " + left_alone
    )
    assert copied("repository/README.md") == (
        '[docs](../index.md) <img src="../images/a.png"> [all](examples.md)'
    )
    assert "`a.py`" in copied("repository/examples.md")
    assert "python\nprint(13)\n" in copied("repository/examples/a.py.md")
    assert copied("repository/examples/a.py") == "print(13)\n"
    assert copied("images/a.png") == ""


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"docs/index.md": "[a](../gone.py)"}, "docs/index.md links to ../gone.py"),
        ({"docs/index.md": "[a](../..)"}, "not in the repository"),
        ({"docs/index.md": "", "docs/new.md": ""}, "docs/new.md is not in the navigation"),
        ({}, "docs/index.md does not exist"),
    ],
)
def test_a_broken_link_or_navigation_stops_the_build(build_site, tmp_path, files, message):
    write_files(tmp_path, files)
    with pytest.raises(build_site.SiteError, match=message):
        build_site.copy_pages(tmp_path, SETTINGS)


def test_the_pages_of_the_tasks_are_up_to_date(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    expected = importlib.import_module("task_pages").all_pages()
    stored = {path.name: path.read_text("utf-8") for path in ROOT.glob("docs/tasks/*.md")}
    assert stored == expected, "run `python benchmarks/task_pages.py`"


@needs_the_site
def test_the_api_reference_has_every_public_name():
    missing = []
    for module, names in PUBLIC.items():
        page = (SITE / f"api/{module}.html").read_text("utf-8")
        for name in names.split():
            has_own_page = f"{module}.{name}" in PUBLIC
            has_heading = f'.{name}" class="doc doc-heading"' in page or f'id="{name}"' in page
            if not has_own_page and not has_heading:
                missing.append(f"{module}.{name}")
    assert not missing


@needs_the_site
def test_the_search_works_from_disk_with_no_network():
    requested = []
    with chromium() as browser:
        page = browser.new_page(offline=True)
        page.on("request", lambda request: requested.append(request.url))
        page.goto((SITE / "index.html").as_uri())
        page.get_by_role("button", name="Search").click()
        page.get_by_role("combobox").fill("winning_actions")
        page.locator('a[href*="p13env.winning_actions"]').first.wait_for()
    assert all(url.startswith("file:") for url in requested)
