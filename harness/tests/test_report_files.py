"""The report's command, and the files that it writes for CI services."""

import csv
import shutil
import sys
from xml.etree import ElementTree

import pytest

import made_up
from driver import Driver
from made_up import MIB, leaking, passing, unjudged, write_result
from reporting import annotations_in, report

pytestmark = pytest.mark.usefixtures("built_program")

CI_FILES = ["epochs.csv", "junit.xml", "summary.md"]
CANARY = {"canary": True, "variant": "reported", "command": []}


def outcomes(folder):
    cases = ElementTree.parse(folder / "junit.xml").iter("testcase")
    return {case.get("name"): (case[0].tag, case[0].get("type")) for case in cases}


def rows(folder):
    with (folder / "epochs.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def summary(folder):
    return (folder / "summary.md").read_text("utf-8")


def test_junit_has_a_case_for_each_run_and_skips_none(tmp_path):
    runs = [passing("a"), leaking("b"), made_up.out_of_memory("c"), unjudged("d")]
    runs += [leaking("e", **CANARY), passing("f", **CANARY), passing("g", verdict="of the future")]
    assert report("--no-pages", write_result(tmp_path, *runs)).returncode == 0
    assert outcomes(tmp_path) == {
        "a": ("system-out", None),
        "b": ("failure", "regression"),
        "c": ("failure", "out_of_memory"),
        "d": ("error", "unjudged"),
        "e [reported] (canary)": ("system-out", None),
        "f [reported] (canary)": ("error", "canary_missed"),
        "g": ("error", "unjudged"),
    }
    totals = ElementTree.parse(tmp_path / "junit.xml").getroot().attrib
    assert (totals["tests"], totals["failures"], totals["errors"]) == ("7", "2", "3")


def test_a_completed_run_is_measured_but_an_error_in_junit(tmp_path):
    run = leaking(verdict="unjudged", regressions=[])
    reply = report("--no-pages", "--annotations", write_result(tmp_path, run, verb="run"))
    assert outcomes(tmp_path) == {"train": ("error", "unjudged")}
    assert summary(tmp_path).startswith("## • peakgate: measured")
    assert [level for level, _, _ in annotations_in(reply)] == ["warning"]


def test_a_result_without_runs_is_no_pass(tmp_path):
    report("--no-pages", write_result(tmp_path))
    assert outcomes(tmp_path) == {"result": ("error", "unjudged")}
    assert "peakgate: unjudged" in summary(tmp_path)


def test_the_summary_leads_with_the_worst_regression_folded(tmp_path):
    symptom = leaking("symptom", leak=9 * MIB, pools=("rss",))
    runs = [
        leaking("canary", 20 * MIB, **CANARY),
        symptom,
        leaking("small"),
        leaking("big", 2 * MIB),
    ]
    report("--no-pages", write_result(tmp_path, *runs))
    sections = summary(tmp_path).split("### ✗ ")[1:]
    assert [section.split()[0] for section in sections] == ["big", "small", "symptom"]
    assert sections[0].count("**Level:**") == 1
    for text in (
        "grew by 160 MiB",
        "940 MiB → 1.07 GiB at the peak of train, epoch 3",
        "`src/train.py:42`",
        "`logits = self.model(batch)`",
        "libx.so in `training_step`: about 80.0 MiB (estimated)",
        "`trainer.outputs[*]['logits']`",
        "store `logits.detach().cpu()`, or keep",
        "torch is 2.9.1, and was 2.8.0 for the baseline",
        "`peakgate update --name big -- python train.py --lr 1e-3`",
    ):
        assert text in sections[0]


def test_the_summary_fits_a_pull_request_comment(tmp_path):
    runs = [leaking(f"{i}" + "_ " * 300, epochs=1, notes=["* " * 600] * 9) for i in range(300)]
    report("--no-pages", write_result(tmp_path, *runs))
    assert len(summary(tmp_path)) < 65_536
    assert "more in `junit.xml`" in summary(tmp_path)
    assert len(outcomes(tmp_path)) == 300


@pytest.mark.parametrize(
    ("file", "folder", "place"),
    [
        ("src/train.py", "/repository/project", ("project/src/train.py", "42")),
        ("/repository/lib/a.py", "/elsewhere", ("lib/a.py", "42")),
        ("../lib/a.py", "/repository/project", ("lib/a.py", "42")),
        ("/repository-2/a.py", "/repository", ("src/main.py", "7")),
        ("", "/repository", ("src/main.py", "7")),
        ("src/train.py", "/elsewhere", (None, None)),
    ],
)
def test_an_annotation_is_on_the_allocating_line_in_the_repository(tmp_path, file, folder, place):
    run = leaking(folder=folder)
    run["regressions"][0]["sites"] = [
        {**made_up.SITE, "file": file, "stack": made_up.SITE["stack"][1:]}
    ]
    write_result(tmp_path, run, leaking("caught", **CANARY), passing("quiet"))
    ((level, properties, message),) = annotations_in(
        report("--no-pages", "--annotations", tmp_path)
    )
    assert (level, (properties.get("file"), properties.get("line"))) == ("error", place)
    assert message.startswith("GPU tensors grew by 80.0 MiB\n")


def test_annotations_stop_where_github_would_and_say_so(tmp_path):
    write_result(tmp_path, *(leaking(f"run{i}", i * MIB) for i in range(1, 15)))
    annotations = annotations_in(report("--no-pages", "--annotations", tmp_path))
    assert len(annotations) == 10
    assert "run14" in annotations[0][1]["title"]
    assert annotations[-1][2].startswith("5 more runs")
    assert annotations_in(report("--no-pages", tmp_path)) == []


def test_the_epoch_table_has_the_results_figures(tmp_path):
    run = leaking()
    run["processes"].append(made_up.process("rank:1/eval/worker:0"))
    report("--no-pages", write_result(tmp_path, run))
    table = {(r["process"], r["epoch"], r["phase"], r["pool"]): r for r in rows(tmp_path)}
    assert len(table) == 2 * 4 * 3 * 2

    def mebibytes(*key):
        columns = ("peak", "end", "baseline", "allowed")
        return [table[key][column] and int(table[key][column]) / MIB for column in columns]

    assert mebibytes("main", "1", "", "cuda:0") == [980, 940, 940, 949]
    assert mebibytes("main", "1", "validation", "cuda:0") == [955, 940, "", ""]
    assert mebibytes("rank:1/eval/worker:0", "3", "", "cuda:0") == [940, 900, 940, 949]


def test_nights_with_the_same_names_stay_apart(tmp_path):
    monday = write_result(tmp_path / "monday/out", passing())
    tuesday = write_result(tmp_path / "tuesday/out", leaking())
    assert report(monday, tuesday / "result.json", monday, cwd=tmp_path).returncode == 0
    out = tmp_path / "peakgate-out"
    cases = ElementTree.parse(out / "junit.xml").iter("testcase")
    assert [c.get("classname") for c in cases] == ["peakgate.monday.A100", "peakgate.tuesday.A100"]
    assert {row["result"] for row in rows(out)} == {"monday", "tuesday"}
    assert "1 regressed, 1 passed" in summary(out)
    assert sorted(file.name for file in out.glob("plots/*")) == [
        f"{night}.train.A100.{kind}" for night in ("monday", "tuesday") for kind in ("png", "svg")
    ]


def test_a_byte_order_mark_and_a_later_releases_key_make_no_difference(tmp_path):
    file = write_result(tmp_path, leaking(**{"new key": [None]})) / "result.json"
    file.write_text("\ufeff" + file.read_text(), "utf-8")
    assert report("--no-pages", tmp_path).returncode == 0
    assert "tensors grew by 80.0 MiB" in summary(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (None, None, "cannot be read: No such file"),
        ("]}}}}]}]}", "", "is cut short"),
        pytest.param("{", "[" * 100_000, "is nested more than 64 deep", id="deep"),
        ('"format"', '"version"', "is not a result: it has no 'format'"),
        ('"runs"', '"processes"', "the file has no 'runs'"),
        ('"format": 1', '"format": 2', "has the newer format 2"),
        ('"name": "train"', '"name": 5', "runs[0].name must be a string"),
        ('"name": "train"', '"name": "\\ud800"', "is not valid JSON"),
        ('"step": [1, ', '"step": [', "runs[0].processes[0].curve.epoch must be as long as"),
        ('"step": [1, ', '"step": [1e30, ', "runs[0].processes[0].curve.step[0] must"),
        ('"step": [1, ', '"step": [-1, ', "runs[0].processes[0].curve.step[0] must"),
    ],
)
def test_a_bad_result_is_named_and_nothing_is_written(tmp_path, old, new, complaint):
    good = write_result(tmp_path / "good", passing())
    bad = write_result(tmp_path / "bad", leaking()) / "result.json"
    if old:
        bad.write_text(bad.read_text().replace(old, new))
    else:
        bad.unlink()
    reply = report("--out", tmp_path / "out", good, bad.parent)
    assert reply.returncode == 2
    assert reply.stderr.startswith(f"peakgate: {bad}: {complaint}")
    assert not (tmp_path / "out").exists()


def test_a_file_that_cannot_be_written_is_named_and_leaves_no_draft(tmp_path):
    (write_result(tmp_path, passing()) / "junit.xml").mkdir()
    reply = report("--no-pages", tmp_path)
    assert reply.returncode == 2
    assert f"{tmp_path}/junit.xml: cannot be written" in reply.stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["junit.xml", "result.json"]


def test_files_are_replaced_and_not_written_through(tmp_path):
    out = write_result(tmp_path / "out", passing())
    (tmp_path / "other").write_text("kept")
    (out / "summary.md").symlink_to(tmp_path / "other")
    report("--no-pages", out)
    assert ((tmp_path / "other").read_text(), (out / "summary.md").is_symlink()) == ("kept", False)


def test_no_pages_needs_no_matplotlib_and_removes_only_our_page(tmp_path):
    report(write_result(tmp_path, unjudged()))
    assert (tmp_path / "report.html").exists()
    reply = report("--no-pages", tmp_path, python=[sys.executable, "-X", "importtime"])
    assert "peakgate.report.junit" in reply.stderr
    imported = {line.rpartition("|")[2].strip() for line in reply.stderr.splitlines()}
    assert not imported & {"matplotlib", "jinja2", "peakgate.report.github"}
    assert sorted(f.name for f in tmp_path.glob("*.*")) == sorted([*CI_FILES, "result.json"])

    (tmp_path / "report.html").write_text("mine")
    report("--no-pages", tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_without_matplotlib_all_but_the_plots_is_written(tmp_path):
    before = (write_result(tmp_path, leaking()) / "result.json").read_bytes()
    (tmp_path / "matplotlib.py").write_text("raise ImportError")
    reply = report(tmp_path, cwd=tmp_path)
    assert reply.returncode == 3
    assert "the plots could not be drawn" in reply.stderr
    assert "grew by 80.0 MiB" in (tmp_path / "report.html").read_text("utf-8")
    assert all((tmp_path / name).exists() for name in CI_FILES)
    assert (tmp_path / "result.json").read_bytes() == before


def test_a_request_of_any_size_is_reported_and_judged_again(peakgate):
    reply = peakgate.toy("run", f"setup:keep_heap=10 step@3:fail_to_allocate={2**63 - 1024}")
    assert reply.code == 0, reply
    assert "a request for 8388608 TiB" in (peakgate.out / "junit.xml").read_text()
    again = peakgate("run", "--from", peakgate.out)
    assert (again.code, again.run["out_of_memory"][0]["requested"]) == (0, 2**63 - 1024)


def test_a_joins_command_has_its_program(tmp_path):
    report("--no-pages", write_result(tmp_path, leaking(reproduce=[], record=["pg", "join"])))
    assert "**If it is meant:** `pg join`" in summary(tmp_path)


def test_a_renamed_program_writes_its_report(tmp_path):
    peakgate = Driver(tmp_path)
    for name in ("lib", "python"):
        (tmp_path / name).symlink_to(peakgate.program.parents[1] / name)
    (tmp_path / "bin").mkdir()
    peakgate.program = shutil.copy(peakgate.program, tmp_path / "bin/peakgate-0.2")
    assert peakgate.toy("run").code == 0
    assert "1 measured" in summary(peakgate.out)
