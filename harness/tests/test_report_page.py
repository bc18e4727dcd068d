"""report.html in headless Chromium. PEAKGATE_SCREENSHOTS names a folder to keep pictures in."""

import os
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

import made_up
from browser import Browser, find_chromium
from driver import need
from made_up import HOSTILE, HOSTILE_SHOWN, MIB, leaking, passing, unjudged, write_result
from peakgate.report.page.document import write_page
from peakgate.support.result_file import read_results
from python_driver import command, record

pytestmark = pytest.mark.usefixtures("built_program")

PHONE, DESK = (375, 667), (1280, 800)
CANARY = {"canary": True, "variant": "reported", "command": []}
PAGES = {
    "pass": lambda: [passing(command=[]), leaking(**CANARY)],
    "regression": lambda: [leaking("canary", 9 * MIB, **CANARY), passing("eval"), leaking()],
    "out_of_memory": lambda: [made_up.out_of_memory()],
    "unjudged": lambda: [unjudged()],
    "canary_missed": lambda: [passing(**CANARY, processes=[])],
    "measured": lambda: [leaking(verdict="unjudged", regressions=[])],
    "hostile": lambda: [made_up.with_text(HOSTILE)],
    "ranks": lambda: [made_up.on_ranks(8, 1000, pools=("cuda:0",))],
    "hundred": lambda: [*(passing(f"job{i}", processes=[]) for i in range(99)), leaking()],
}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    need(find_chromium(), "chromium")
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Gives the path of one of PAGES, which is drawn only once."""
    root = tmp_path_factory.mktemp("pages")

    def path_of(name):
        out = root / name
        if not out.exists():
            write_result(out, *PAGES[name](), verb="run" if name == "measured" else "check")
            assert write_page(read_results([out]), out) == []
        return out / "report.html"

    return path_of


def texts(browser, selector):
    return browser.each(selector, "e.textContent")


def shown(browser, selector):
    return browser.each(selector, "e.checkVisibility()")


@pytest.mark.parametrize(
    ("name", "verdict", "headline"),
    [
        ("pass", "✓Pass", None),
        ("regression", "✗Regression", "GPU tensors grew by 80.0 MiB"),
        ("out_of_memory", "✗Regression", "ran out of cuda:0 memory in epoch 3, train"),
        ("unjudged", "?Unjudged", "the program exited with status 1"),
        ("canary_missed", "?Unjudged", "the known bug passed its gate"),
        ("measured", "•Measured", "GPU tensors grow by 1.00 MiB a step"),
        ("hostile", "✗Regression", f"GPU tensors of {HOSTILE_SHOWN} grew by 80.0 MiB"),
        ("ranks", "✗Regression", "GPU tensors of rank:7 grew by 80.0 MiB"),
        ("hundred", "✗Regression", "GPU tensors grew by 80.0 MiB"),
    ],
    ids=PAGES,
)
def test_the_page_stands_alone_and_fits_its_screen(
    browser, page, tmp_path, name, verdict, headline
):
    alone = Path(shutil.copy(page(name), tmp_path))
    for width, height in (PHONE, DESK):
        browser.open(alone, width, height)
        if folder := os.environ.get("PEAKGATE_SCREENSHOTS"):
            Path(folder).mkdir(parents=True, exist_ok=True)
            Path(folder, f"{name}.{width}.png").write_bytes(browser.screenshot())
        assert texts(browser, "h1, #lead h2") == list(filter(None, [verdict, headline]))
        browser.each("details", "e.open = true")
        assert all(browser.each("img", "e.naturalWidth > 0 && e.alt !== ''"))
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        assert (browser.requests, browser.complaints) == ([alone.as_uri()], [])


@pytest.mark.parametrize("scripts", [True, False])
def test_a_phones_first_screen_says_where_to_look(browser, page, scripts):
    browser.open(page("regression"), *PHONE, scripts=scripts)
    on_screen = "e.getBoundingClientRect().bottom <= innerHeight ? e.innerText : ''"
    text = "\n".join(browser.each("#lead dd", on_screen))
    for fact in (
        "940 MiB → 1020 MiB",
        "src/train.py:42",
        "self.model",
        "trainer.outputs",
        "detach",
    ):
        assert fact in text
    assert shown(browser, "#lead img, #lead button") == [True, scripts, scripts]


def test_a_failure_in_a_peak_opens_on_its_timeline_and_can_show_the_change(browser, peakgate):
    record(peakgate, "kinds checkpoint")
    peakgate("check", "--name", "job", "--no-rerun", "--", *command("kinds"), report=True)
    page = peakgate.out / "report.html"
    for width, height in (PHONE, DESK):
        browser.open(page, width, height, scripts=False)
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        assert (browser.requests, browser.complaints) == ([page.as_uri()], [])
    assert browser.each("#lead .timeline", "e.getBoundingClientRect().bottom <= innerHeight")[0]
    colours = browser.each("#lead .timeline polygon", "getComputedStyle(e).fill")
    assert len(set(colours)) == len(colours) >= 6
    assert shown(browser, "#lead .timeline .baseline") == [True]
    assert texts(browser, "#lead .kinds td")[:3] == ["activations", "62.0 MiB", "+48.0 MiB"]
    widths = browser.each("#lead .flame .frame", "e.getBoundingClientRect().width")
    assert widths[0] == max(widths) > 1000

    visible = "getComputedStyle(e).display === 'none' ? '' : e.textContent"
    assert browser.each("#lead .flame tspan", visible)[:2] == ["113 MiB", ""]
    browser.click("#lead .flame input")
    assert browser.each("#lead .flame tspan", visible)[:2] == ["", "+48.0 MiB"]


def test_the_stack_opens_and_the_command_is_copied(browser, page):
    browser.open(page("regression"))
    assert shown(browser, "#lead li") == [False, False]
    browser.click("#lead .site summary")
    assert shown(browser, "#lead li") == [True, True]

    browser.evaluate("navigator.clipboard.writeText = async (text) => { window.copied = text; }")
    browser.click("#lead .copy")
    assert browser.evaluate("copied") == "peakgate check --name train -- python train.py --lr 1e-3"
    assert texts(browser, "#lead .copy") == ["Copied", "Copy"]


def test_the_links_lead_somewhere(browser, page):
    browser.open(page("regression"))
    assert browser.each(".group", "e.open") == [False] * 3
    browser.click("#lead a")
    assert browser.each(".group[open]:target .name b", "e.textContent") == ["train"]
    files = [Path(unquote(urlparse(link).path)) for link in browser.each("figure a", "e.href")]
    assert [file.is_file() for file in files] == [True] * 6
    browser.open(files[1])
    assert "train on A100" in texts(browser, "text")


def test_the_controls_narrow_and_open_a_long_list(browser, page):
    def listed():
        return list(filter(None, browser.each(".name b", "e.checkVisibility() && e.textContent")))

    browser.open(page("hundred"))
    assert len(listed()) == 100
    browser.click("#only-problems")
    assert listed() == ["train"]
    browser.click("#filter")
    browser.call("Input.insertText", text="JOB7 pass")
    assert (listed(), shown(browser, "#no-match")) == ([], [True])
    browser.click("#only-problems")
    assert listed() == ["job7", *(f"job7{i}" for i in range(10))]
    browser.click("#unfold")
    assert len(texts(browser, ".group[open]")) == 11
    browser.click("#unfold")
    assert (texts(browser, ".group[open]"), browser.complaints) == ([], [])


def test_of_many_ranks_the_one_to_blame_is_open(browser, page):
    browser.open(page("ranks"))
    assert browser.each(".sheet img", "e.checkVisibility()") == [True] + [False] * 7
    assert browser.each(".sheet img", "e.alt")[0].endswith("rank:7")


def test_hostile_text_stays_text(browser, page):
    browser.open(page("hostile"))
    assert len(texts(browser, "script")) == 1
    assert texts(browser, "[onerror], img:not(figure img)") == []
    assert texts(browser, ".name b, #lead .site pre, #lead dd > .strong") == [HOSTILE_SHOWN] * 3
    assert texts(browser, "#lead dd")[-1].count(HOSTILE_SHOWN) == 3  # What differs.
