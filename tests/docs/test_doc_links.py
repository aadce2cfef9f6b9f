"""The links between the pages, and to the repository's files, lead somewhere."""

import re

import pytest
from doc_pages import PAGES, read, without_code
from helpers import ROOT


def anchors_in(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", without_code(path.read_text("utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md", "CONTRIBUTING.md", "core/README.md"])
def test_links_in_the_docs_lead_somewhere(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', without_code(read(page))):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            broken.append(link)
    assert not broken
