"""The manual: its examples run and print what it shows, and its links lead somewhere.

follow_page.py says how a page is read. The C++ example needs a compiler, so ci/package follows it.
"""

import functools
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

import follow_page
from driver import BUILD, ROOT
from python_driver import CUDA_PYTHON, PYTHON
from repositories import ENVIRONMENT, IDENTITY, PEAKGATE

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md")])
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.S | re.M)
# These go on with the first one's project. The last three replace its baseline and its result.
ONE_PROJECT = [
    "docs/getting-started.md",
    "docs/failures.md",
    "docs/out-of-memory.md",
    "docs/ci.md",
    "docs/fit.md",
    "README.md",
]

SUITE = 'format = 1\n[commands.train]\ncommand = ["python", "train.py"]\n'
TRAIN = """import peakgate
kept = []
for _ in range(30):
    with peakgate.step():
        batch = bytes(1 << 20)
"""


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """Follows pages in an empty folder, as one who has installed peakgate beside a Python."""
    monkeypatch.chdir(tmp_path)
    environment = {name: value for name, value in ENVIRONMENT.items() if name != "GITHUB_ACTIONS"}
    for name in set(os.environ) - set(environment):
        monkeypatch.delenv(name)
    for name, value in {**environment, "OMP_NUM_THREADS": "1"}.items():
        monkeypatch.setenv(name, value)
    run_as_written = follow_page.run

    @functools.lru_cache(None)
    def run(line):
        output = run_as_written(line)
        if line.startswith("peakgate init"):  # ci/package takes the time for all three repeats.
            with Path("peakgate.toml").open("a") as suite:
                suite.write("repeat = 1\n")
        return output

    def run_once(line):
        """Several pages show one command, with their own comments, and each run imports PyTorch."""
        return run(re.sub(r" +# (?!.*exits with).*", "", line))

    monkeypatch.setattr(follow_page, "run", run_once)

    def follow(python, *pages):
        for folder in (Path(python).parent, PEAKGATE.parent):
            monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        for page in pages:
            try:
                follow_page.follow(ROOT / page)
            except SystemExit as refusal:
                raise AssertionError(f"{page}: {refusal}") from None

    return follow


def test_the_readme_and_the_pages_that_share_its_project(reader):
    reader(CUDA_PYTHON, *ONE_PROJECT)


def test_shrinking_a_peak(reader):
    reader(CUDA_PYTHON, "docs/peaks.md")


@pytest.mark.parametrize("page", ["python", "processes"])
def test_a_page_that_needs_no_gpu(reader, page):
    reader(PYTHON, f"docs/{page}.md")


def test_the_pytest_page(reader, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "peakgate.pytest_plugin")
    reader(PYTHON, "docs/pytest.md")


def test_the_history_page(reader, monkeypatch):
    """The commits' dates are fixed, so that their hashes are the page's."""
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2025-01-01T00:00:00Z")

    def call(*words):
        subprocess.run(words, check=True, timeout=120)

    def commit(subject, script):
        Path("train.py").write_text(script)
        call("git", "add", "train.py", "peakgate.toml")
        call("git", *IDENTITY, "commit", "--quiet", "--allow-empty", "--message", subject)

    reader(PYTHON)
    Path("peakgate.toml").write_text(SUITE)
    call("git", "init", "--quiet")
    commit("Train", TRAIN)
    call("git", "tag", "v1.4")
    call("peakgate", "update", "--no-report")
    call("peakgate", "check", "--no-report")
    call("peakgate", "history", "--no-report", "peakgate-out")
    commit("Tidy up", TRAIN)
    for subject in ("Keep the batches", "Fix a typo"):
        commit(subject, TRAIN + "        kept.append(batch)\n")
    reader(PYTHON, "docs/history.md")


def commands(page):
    """The words of each call of peakgate that the page shows, up to the measured command."""
    for language, block in BLOCK.findall(page.read_text()):
        if language in ("sh", "bash"):
            lines = block.replace("\\\n", " ")
            for call in re.findall(r"^(?:\S+=\S+ )*(?:scripts/)?peakgate (.*)", lines, re.M):
                yield shlex.split(call.split(" -- ")[0], comments=True)


@functools.lru_cache(None)
def options_of(verb):
    done = subprocess.run(
        [PEAKGATE, verb, "--help"], env=ENVIRONMENT, capture_output=True, text=True, timeout=120
    )
    return set(re.findall(r"--[\w-]+", done.stdout)) if done.returncode == 0 else set()


def test_every_command_has_a_known_verb_and_options():
    """This also covers the commands that cannot run here, such as those for a real GPU."""
    unknown = [
        f"{page.name}: {verb} {option}"
        for page in PAGES
        for verb, *words in commands(page)
        for option in {"--help", *(word for word in words if word.startswith("--"))}
        if option not in options_of(verb)
    ]
    assert not unknown


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere():
    broken = [
        f"{page.relative_to(ROOT)}: {os.path.relpath(file, ROOT)}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_every_page_is_in_an_index():
    listed = {file for index in ("README.md", "CONTRIBUTING.md") for file, _ in links(ROOT / index)}
    assert not set(ROOT.glob("docs/**/*.md")) - listed
