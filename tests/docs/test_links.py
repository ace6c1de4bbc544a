import re

import pytest

from tests.cluster import ROOT
from tests.docs.pages import PAGES, page_id, prose, spans


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_resolve(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert not [link for link in links if not resolves(page, link)]


def test_the_paths_that_contributors_are_sent_to_exist():
    paths = [span for span in spans(prose(ROOT / "CONTRIBUTING.md")) if re.fullmatch(r"[\w.]+/[\w./]*", span)]
    missing = [path for path in paths if not (ROOT / path).exists()]
    assert paths and not missing
