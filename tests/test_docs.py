"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import orecast
from orecast.cli import app
from orecast.config.study import Study
from orecast.demos import write_demo

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def blocks(page, language=r"\w+"):
    return re.findall(rf"^```({language})\n(.*?)^```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def follow(page, study):
    for language, text in blocks(page):
        if language == "toml":
            with study.open("a", encoding="utf-8") as file:
                file.write(f"\n{text}")
        for line in text.splitlines() if language == "sh" else ():
            run(line)


def run(line):
    done = CliRunner().invoke(app, shlex.split(line)[1:])
    assert done.exit_code == 0, (line, done.output)
    assert not re.search("Held back|暂未采用", done.output), (line, done.output)


def test_the_tutorial_runs_from_start_to_end(folder):
    follow("tutorial.md", folder / "scrap.toml")
    assert orecast.ledger("scrap.toml").origin.nunique() == 2
    assert (folder / "scrap-forecast/buying.csv").exists()


@pytest.mark.slow
def test_the_chinese_pages_run_from_start_to_end(folder):
    for page in ("zh/tutorial.md", "zh/daily.md"):
        follow(page, folder / "废钢.toml")
    for line in re.findall(r"\| `(orecast .*)` \|", (ROOT / "docs/zh/daily.md").read_text(encoding="utf-8")):
        run(line)
    assert orecast.values("废钢.toml", series="重废").value[0] == 2260


def test_the_python_page_runs_and_names_the_whole_api(folder):
    write_demo("scrap", folder / "demo")
    names = {}
    for _, code in blocks("python.md", "python"):
        exec(code, names)
    assert names["result"].verdicts.verdict[0] == "skill"
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in orecast.__all__ if not re.search(rf"[`.]{name}\b", page)] == []


def test_the_study_page_runs(folder):
    write_demo("scrap", folder)
    (folder / "study.toml").write_text(blocks("study.md", "toml")[0][1], encoding="utf-8")
    assert orecast.run("study.toml", models="ridge").backtest.origin.min().year == 2023


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_study_snippets_use_real_keys(page):
    text = page.read_text(encoding="utf-8")
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", text):
        linked = page.parent / link if link else page
        assert linked.exists(), link
        assert not anchor or anchor in anchors(linked), (link, anchor)
    for snippet in re.findall(r"^```toml\n(.*?)^```", text, re.M | re.S):
        assert set(tomllib.loads(snippet)) <= set(Study.model_fields) or page.name == "graph.md"
