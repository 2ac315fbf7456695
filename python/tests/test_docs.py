"""The manual against the product."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
SETTING = r"(?:spark|firesteel)(?:\.[a-zA-Z0-9]+)+"


def test_the_python_guide_runs_as_written(tmp_path):
    guide = (ROOT / "docs/python.md").read_text()
    for source, name in re.findall(r"```python\n(# (\S+)\n.*?)```", guide, re.S):
        (tmp_path / name).write_text(source)
    consoles = "".join(re.findall(r"```console\n(.*?)```", guide, re.S))
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", consoles, re.M)
    assert len(steps) > 5
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    for command, shown in steps:
        output = subprocess.run(command, shell=True, cwd=tmp_path, env=variables, **options).stdout
        assert doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS), output


def settings_in_the_code():
    sources = [*ROOT.glob("crates/*/src/**/*.rs"), *ROOT.glob("python/firesteel/**/*.py")]
    code = "".join(path.read_text().partition("mod tests {")[0] for path in sources)
    modules = {f"firesteel.{path.stem}" for path in ROOT.glob("python/firesteel/*")}
    return set(re.findall(f'"({SETTING})"', code)) - modules


def test_the_manual_names_every_setting():
    manual = "".join(page.read_text() for page in PAGES)
    # That page gives its settings without their prefix.
    short = re.findall(r"`([\w.]+)`", (ROOT / "docs/clusters/kubernetes.md").read_text())
    named = {*re.findall(SETTING, manual), *(f"spark.kubernetes.{name}" for name in short)}
    assert settings_in_the_code() - named == set()


def test_every_setting_in_the_tables_exists():
    table = (ROOT / "docs/configuration.md").read_text()
    names = {name for cell in re.findall(r"^\|(.*?)\|", table, re.M) for name in cell.split("`")}
    settings = {name for name in names if re.fullmatch(SETTING, name) and "NAME" not in name}
    assert len(settings) > 20
    assert settings - settings_in_the_code() == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            words = (re.sub(r"\(.*?\)|[^\w -]", "", title).lower() for title in titles)
            assert anchor in [title.replace(" ", "-") for title in words]
