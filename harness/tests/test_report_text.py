"""Names, paths, source lines and holders stay text in every output."""

import csv
import re
import subprocess
from xml.etree import ElementTree

import pytest

from made_up import HOSTILE, HOSTILE_SHOWN, passing, with_text, write_result
from peakgate.support.result_file import read_result
from reporting import annotations_in, report

pytestmark = pytest.mark.usefixtures("built_program")

CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    out = write_result(tmp_path_factory.mktemp("hostile") / "a/b/out", with_text(HOSTILE))
    reply = report("--annotations", out)
    assert (reply.returncode, reply.stderr) == (0, "")
    return out, reply


def test_no_output_has_a_control_character_or_invalid_utf8(written):
    out, reply = written
    files = [out / name for name in ("junit.xml", "summary.md", "epochs.csv", "report.html")]
    for text in [reply.stdout, *(f.read_text("utf-8") for f in [*files, *out.glob("plots/*.svg")])]:
        assert text.replace("\n", "").isprintable()


def test_junit(written):
    root = ElementTree.parse(written[0] / "junit.xml").getroot()
    assert [e.tag for e in root.iter()] == ["testsuites", "testsuite", "testcase", "failure"]
    assert root.find(".//testcase").get("name") == f"{HOSTILE_SHOWN} [{HOSTILE_SHOWN}]"
    assert f"Holder: {HOSTILE_SHOWN}\n" in root.findtext(".//failure")


def test_junit_names_no_attachment(tmp_path):
    report("--no-pages", write_result(tmp_path, passing(notes=["[[ATTACHMENT|secret]]"])))
    assert "[[ATTACHMENT |secret]]" in (tmp_path / "junit.xml").read_text()


def test_markdown_has_markup_only_in_code_spans(written):
    lines = (written[0] / "summary.md").read_text("utf-8").splitlines()
    assert f"- **Holder:** `` {HOSTILE_SHOWN} ``" in lines
    own_markup = r"^#+ |^ *- (\*\*[\w ]+:\*\*)?|^\*\*\w+:\*\*|</?(details|summary)( open)?>"
    for line in lines:
        assert not set(re.sub(own_markup, "", CODE_SPAN.sub("", line))) & set("<>&$@#*_[]`\\!~")
    rows = [line for line in lines if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {7}
    assert not any("\\\\|" in row for row in rows)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", '="a",b'])
def test_csv_has_no_formula(tmp_path, name):
    report("--no-pages", write_result(tmp_path, with_text(name)))
    with (tmp_path / "epochs.csv").open(newline="") as file:
        row = list(csv.DictReader(file))[-1]
    cells = {row[column] for column in ("name", "variant", "device", "process", "phase")}
    assert cells == {"'" + name}


def test_an_annotation_is_one_line_with_our_own_properties(written):
    ((level, properties, message),) = annotations_in(written[1])
    assert (level, list(properties)) == ("error", ["file", "line", "title"])
    assert properties["file"] == HOSTILE_SHOWN
    assert f"Holder: {HOSTILE_SHOWN}" in message.split("\n")
    assert len(written[1].stdout.splitlines()) == 2


def test_plot_labels(tmp_path):
    name = "_<a>$x^$&\x1b"
    assert report(write_result(tmp_path, with_text(name))).returncode == 0
    (file,) = tmp_path.glob("plots/*.svg")
    elements = [(e.tag.partition("}")[2], e.text or "") for e in ElementTree.parse(file).iter()]
    labels = [text.strip() for tag, text in elements if tag == "text"]
    assert labels.count("_<a>$x^$&?") == 2  # The phase and the variant, in the legend.
    assert "a" not in dict(elements)


def test_a_name_cannot_write_outside_its_folder_or_over_another(tmp_path):
    names = ["../../up", "/abs", "a b", "a-b", "A-B", "é" * 300, "é" * 301]
    runs = [passing(name) for name in names]
    for run in runs:
        del run["processes"][0]["curve"]["pools"]["heap"]
    out = write_result(tmp_path / "a/b/out", *runs)
    assert report(out).returncode == 0
    plots = list(tmp_path.rglob("*.png"))
    assert {file.parent for file in plots} == {out / "plots"}
    assert len({file.name.lower() for file in plots}) == len(names)


def test_a_command_is_shown_so_that_it_gives_the_same_words(tmp_path):
    words = ["plain", "", "two words", "it's $HOME `x`", "a\nb\\n'", "\x1bcé\u202e"]
    run = passing(reproduce=["printf", "%s\\0", *words])
    line = read_result(write_result(tmp_path, run)).runs[0].account.reproduce.text
    assert line.isprintable()
    output = subprocess.run(["bash", "-c", line], capture_output=True, check=True).stdout
    assert output.decode(errors="surrogateescape").split("\0")[:-1] == words
