"""The plots show the result's own figures, and never cost the verdict."""

import pytest

from driver import MIB, TOY, program
from peakgate.plots.figure import lay_out
from peakgate.plots.sheets import read_sheets

pytestmark = pytest.mark.usefixtures("built_program")


def test_the_curve_and_the_epoch_peaks_are_the_measured_ones(recorded):
    recorded.toy("check", f"step@40:flash_tensor={7 * MIB}")
    (sheet,) = read_sheets(recorded.out / "result.json")
    curve, epochs = lay_out(sheet).axes[:2]
    assert "MiB" in curve.get_ylabel()
    assert max(curve.lines[0].get_xydata().tolist(), key=lambda xy: xy[1]) == [46, 8]
    assert list(epochs.lines[0].get_ydata()) == [2, 8, 2, 2]
    allowance, baseline = (patch.get_data().values for patch in epochs.patches)
    assert list(baseline) == [2] * 4
    assert list(allowance) == pytest.approx([2.02] * 4, abs=1e-5)


def test_the_forecast_is_drawn_up_to_the_capacity(peakgate):
    peakgate.toy("run", f"step:keep_pages={MIB}", "--memory-capacity", "1000MiB")
    (sheet,) = read_sheets(peakgate.out / "result.json")
    panel = lay_out(sheet).axes[-1]
    assert panel.lines[1].get_xydata()[-1] == pytest.approx([1000, 1000], rel=0.03)
    assert "runs out of 1000 MiB" in panel.texts[0].get_text()


@pytest.mark.parametrize(
    "command",
    [
        [TOY, "marks=none"],
        [TOY, "marks=steps"],
        [TOY, "epochs=300", "steps=3"],
        [TOY, "setup:signal=9"],
        [program("marks_only"), "$x^$ <b>\x1b\udcff"],
    ],
)
def test_any_run_is_drawn(peakgate, command):
    reply = peakgate("run", "--name", "$a^$", "--", *command, report=True)
    assert "could not be drawn" not in reply.err
    assert len(list(peakgate.out.glob("plots/*.png"))) == 1


def test_earlier_plots_go_and_the_users_files_stay(peakgate):
    peakgate("run", "--name", "old", "--", TOY, report=True)
    (peakgate.out / "plots/mine.png").write_text("mine")
    peakgate("run", "--name", "new", "--", TOY, report=True)
    names = sorted(file.name for file in peakgate.out.glob("plots/*"))
    assert names == ["mine.png", "new.cpu.png", "new.cpu.svg"]


@pytest.mark.parametrize("python", ["false", "no-such-python"])
def test_a_failure_to_draw_keeps_the_result_and_the_verdict(recorded, python):
    reply = recorded.toy("check", report=True, env={"PEAKGATE_PYTHON": python})
    assert (reply.code, reply.result["verdict"]) == (0, "pass")
    assert "could not be drawn" in reply.err
