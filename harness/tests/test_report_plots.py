"""The report's plots: which files there are, and what the first plot of the page shows."""

import subprocess
import sys

import pytest

from driver import ROOT
from made_up import MIB, leaking, on_ranks, passing, process, write_result
from peakgate.plots.figure import MOST_COLUMNS, MOST_ROWS, lay_out
from peakgate.plots.focus import lay_out_focus
from peakgate.plots.points import MOST_POINTS, epoch_peaks, points_of
from peakgate.plots.sheets import read_sheets
from peakgate.report.page import pictures
from peakgate.report.page.document import make_page, write_page
from peakgate.support.result_file import read_results

pytestmark = pytest.mark.usefixtures("built_program")


def sheets_for(folder, *runs):
    return read_sheets(write_result(folder, *runs) / "result.json")


def test_the_first_plot_shows_the_failed_comparison_on_a_scale_that_can(tmp_path):
    ((column,),) = (sheet.columns for sheet in sheets_for(tmp_path, leaking()))
    (axes,) = lay_out_focus(column, None, "cuda:0", column.run.account.worst_fault.level).axes
    assert axes.lines[-1].get_xydata().tolist() == [[75, 940], [95, 940]]
    assert axes.texts[-1].get_text() == "+80.0 MiB"
    assert 500 < axes.get_ylim()[0] < 940
    assert "does not start at 0" in axes.get_xlabel()


def test_thinning_keeps_a_peak_of_one_step(tmp_path):
    run = passing(processes=[process(epochs=80)])
    run["processes"][0]["curve"]["pools"]["cuda:0"]["peak"][1234] = 5000 * MIB
    (sheet,) = sheets_for(tmp_path, run)
    points = points_of(sheet.columns[0], "cuda:0")
    assert len(points) <= MOST_POINTS + 1
    assert (max(point.peak for point in points), points[-1].step) == (5000 * MIB, 2000)


def test_thinning_keeps_the_one_epoch_that_failed(tmp_path):
    run = passing(processes=[process(epochs=1500, pools=("cuda:0",))])
    run["processes"][0]["epoch_peaks"]["cuda:0"][1234]["allowed"] = 0
    (sheet,) = sheets_for(tmp_path, run)
    epochs = epoch_peaks(sheet.columns[0], "cuda:0").epochs
    assert len(epochs) <= MOST_POINTS + 2
    assert {0, 1234, 1499} <= set(epochs)


def test_of_many_processes_the_first_and_the_one_to_blame_are_drawn(tmp_path):
    drawn = []

    def draw(sheets):
        drawn.extend(sheet.role for sheet in sheets)
        return ["no picture"] * len(sheets)

    page, _ = make_page(read_results([write_result(tmp_path, on_ranks(50, epochs=1))]), draw)
    assert (drawn[:3], len(drawn)) == (["main", "rank:49", "rank:1"], pictures.MOST_PROCESSES)
    assert "And 18 more" in page


def test_a_sheet_has_a_largest_size_and_says_when_it_is_cut(tmp_path):
    run = passing(processes=[process(epochs=1)])
    pools = run["processes"][0]["curve"]["pools"]
    (wide,) = sheets_for(tmp_path, *[run] * 20)
    pools.update({f"cuda:{number}": pools["heap"] for number in range(500)})
    (tall,) = sheets_for(tmp_path, run)
    for sheet, panels in ((wide, 2 * (MOST_COLUMNS + 1)), (tall, MOST_ROWS * 2)):
        figure = lay_out(sheet)
        assert (len(figure.axes), figure.texts[0].get_text()) == (panels, "train on A100 (in part)")
        assert any("heap" in axes.get_ylabel() for axes in figure.axes)


def test_each_process_has_a_sheet_that_says_whether_it_is_to_blame(tmp_path):
    run = leaking()
    run["processes"].append(process("rank:1/eval/worker:0"))
    main, worker = sheets_for(tmp_path, run)
    assert (main.stem, worker.stem) == ("train.A100", "train.A100.rank-1-eval-worker-0")
    curve, peaks = lay_out(worker).axes[:2]
    assert curve.get_title() == "regression elsewhere"
    assert peaks.named_x_ticks == {0: "highest of all"}


def test_earlier_plots_go_and_the_users_files_stay(tmp_path):
    write_page(read_results([write_result(tmp_path, passing("old"))]), tmp_path)
    (tmp_path / "plots/mine.svg").write_text("<svg/>")
    command = [sys.executable, "-m", "peakgate.plots", tmp_path / "result.json", tmp_path / "plots"]
    write_result(tmp_path, passing("new"))
    subprocess.run(command, cwd=ROOT / "harness/python", check=True)
    names = sorted(file.name for file in tmp_path.glob("plots/*"))
    assert names == ["mine.svg", "new.A100.png", "new.A100.svg"]


@pytest.fixture
def two_runs(tmp_path):
    return read_results([write_result(tmp_path, passing("good"), leaking("bad"))])


def test_one_plot_that_fails_costs_no_other(tmp_path, two_runs):
    (tmp_path / "plots/bad.A100.png").mkdir(parents=True)
    (problem,) = write_page(two_runs, tmp_path)
    assert problem.startswith("bad on A100 could not be drawn")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("bad on A100 could not be drawn" in page, page.count("<img")) == (True, 1)


def test_past_its_budget_the_page_keeps_the_worst_plots(tmp_path, two_runs, monkeypatch):
    write_page(two_runs, tmp_path)
    monkeypatch.setattr(
        pictures, "EMBEDDED_BYTES", (tmp_path / "plots/bad.A100.svg").stat().st_size
    )
    write_page(two_runs, tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("peaks, of bad on A100" in page, "peaks, of good on A100" in page) == (True, False)
    assert 'href="plots/good.A100.svg"' in page
