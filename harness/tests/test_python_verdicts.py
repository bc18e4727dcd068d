"""What fails a Python job, what only warns, and what is no regression at all."""

import random
import re
import shutil

import pytest

from driver import ENVIRONMENT, MIB, Driver, line_of, place
from python_driver import PROGRAMS, check, command, measure, record

TREE = "job workers=2 helper=1"


def line(marker):
    return "job.py", line_of(PROGRAMS / "job.py", f"# {marker}")


def first_of(reply):
    assert reply.code == 1, reply
    return reply.run["regressions"][0]


@pytest.fixture(scope="module")
def baselines(tmp_path_factory):
    """Records each job once."""
    folders = {}

    def of(job):
        if job not in folders:
            folders[job] = tmp_path_factory.mktemp("recorded")
            record(Driver(folders[job]), job)
        return folders[job] / "baselines"

    return of


@pytest.fixture
def gate(peakgate, baselines):
    def run(job, changes):
        shutil.copytree(baselines(job), peakgate.folder / "baselines", dirs_exist_ok=True)
        return check(peakgate, f"{job} {changes}")

    return run


def draw_place(chance, kind):
    visits = {"step": 60, "stepped": 60, "epoch": 3, "row": 70, "helper": 60}.get(kind, 1)
    return f"{kind}@{chance.choice([0, chance.randrange(visits)])}"


@pytest.mark.parametrize("seed", range(10))
def test_64_mib_fail_at_any_place_in_any_process(gate, seed):
    chance = random.Random(seed)
    kinds = ["setup", "step", "stepped", "epoch", "export", "row", "helper"]
    kind = kinds[seed] if seed < len(kinds) else chance.choice(kinds)
    fault = chance.choice(["keep", "flash"])
    reply = gate(TREE, f"{draw_place(chance, kind)}:{fault}")
    first = first_of(reply)
    assert first["process"].split(":")[0] == {"row": "worker", "helper": "helper"}.get(kind, "main")
    assert place(first["sites"][0]) == line(fault)
    assert first["sites"][0]["bytes"] == pytest.approx(64 * MIB, rel=0.01)


@pytest.mark.parametrize("change", ["workers=5", "workers=1", "seed=7 rows=200", "epochs=2"])
def test_a_harmless_change_passes(gate, change):
    reply = gate(TREE, change)
    assert (reply.code, reply.run["warnings"], reply.run["improvements"]) == (0, [], [])


def test_a_pass_before_the_training_fails_in_setup_at_its_line(gate):
    first = first_of(gate("job", "trial@1:flash"))
    assert (first["phase"], place(first["sites"][0])) == ("setup", line("flash"))


@pytest.mark.parametrize(("job", "change"), [("job", "workers=2"), (TREE, "workers=0")])
def test_a_loader_may_get_its_first_workers_or_lose_its_last(gate, job, change):
    reply = gate(job, change)
    assert (reply.code, "warning" in reply.out) == (0, False)


def test_a_heap_leak_once_an_epoch_is_not_taken_for_garbage(gate):
    first = first_of(gate("job epochs=4", "epoch:slab"))
    assert place(first["sites"][0]) == line("slab")


def test_an_extra_worker_is_held_to_the_others(gate):
    reply = gate(TREE, "workers=3 row@0:keep")
    assert "worker:2" in {regression["process"] for regression in reply.run["regressions"]}
    assert "the number of workers is 3, and was 2" in reply.out


def test_a_doubled_batch_is_a_regression_and_is_named(gate):
    reply = gate("job", "batch=16")
    assert first_of(reply)["pool"] == "cpu"
    assert re.search(r"the batch is \[16, 64\].*, and was \[8, 64\]", reply.out)


def test_slow_growth_of_the_heap_warns_with_its_line_unless_the_suite_is_stricter(gate, peakgate):
    reply = gate("job", "step:note")
    assert reply.code == 0
    assert place(reply.run["warnings"][0]["sites"][0]) == line("note")
    assert "warning   new growth, too slow to fail" in reply.out
    suite = "format = 1\n[tolerances]\nheap = { growth = 240 }\n"
    (peakgate.folder / "peakgate.toml").write_text(suite)
    assert place(first_of(gate("job", "step:note"))["sites"][0]) == line("note")


def test_a_forgiven_first_run_shows_in_every_output(peakgate, baselines):
    once = 'exec "$@" $(test -e seen || echo step@9:block; touch seen)'
    words = ["--baselines", baselines("job"), "--", "sh", "-c", once, "sh", *command("job")]
    reply = peakgate("check", "--name", "job", *words, report=True, env={"GITHUB_ACTIONS": "true"})
    assert reply.code == 0
    (annotation,) = (text for text in reply.out.splitlines() if text.startswith("::warning"))
    files = [(peakgate.out / n).read_text() for n in ("summary.md", "junit.xml", "report.html")]
    for text in (reply.out.replace(annotation, ""), annotation, *files):
        assert "second" in text
        assert "{}:{}".format(*line("block")) in text
        assert re.search(r"by (1\.9|2\.0)\d MiB", text)


def test_a_collection_of_start_up_garbage_hides_no_leak(gate):
    first = first_of(gate("job setup:garbage step@30:collect", "step:page"))
    assert place(first["sites"][0]) == line("page")


def test_a_late_collection_of_start_up_garbage_leaves_a_leak_its_slope(peakgate):
    (leak,) = heap_findings(peakgate, "job setup:garbage step@56:collect step:page")
    assert 2048 <= leak["bytes_per_step"] < 2400


def test_a_pile_has_its_line_though_start_up_garbage_made_the_first_step_fuller(peakgate):
    (pile,) = heap_findings(peakgate, "job setup:garbage step@2:collect step:page epoch:clear")
    assert (pile["shape"], place(pile["sites"][0])) == ("accumulation", line("page"))


def test_a_collection_of_start_up_garbage_makes_no_leak_of_later_garbage(gate):
    reply = gate("job epochs=1 setup:garbage step@2:collect", "stepped:drop_figure")
    assert reply.code == 0, reply


def test_accepted_losses_hide_no_leak_once_an_epoch(gate):
    first = first_of(gate("job epochs=4 step:scalar", "epoch:tensor"))
    assert (first["pool"], first["shape"]) == ("cpu", "leak")


def test_a_leak_inside_the_optimizer_is_a_leak(gate):
    reply = gate("job adam=1", "stepped:drop_state")
    assert first_of(reply)["shape"] == "leak"
    assert "stopped" not in reply.out


def test_garbage_is_no_leak_and_no_slope_that_the_baseline_accepts(gate, peakgate):
    assert gate("job stepped:drop_figure", "").code == 0
    first = first_of(check(peakgate, "job stepped:keep_figure"))
    assert place(first["sites"][0]) == line("pixels")


def heap_findings(peakgate, line):
    return [one for one in measure(peakgate, line).run["findings"] if one["pool"] == "heap"]


def test_what_an_exit_handler_lets_go_of_was_no_garbage(peakgate):
    closed = measure(peakgate, "figures closed").run
    assert (closed["findings"], closed["note_keys"]) == ([], ["taken_for_garbage"])
    (leak,) = heap_findings(peakgate, "figures open")
    assert place(leak["sites"][0]) == ("figures.py", line_of(PROGRAMS / "figures.py", "# pixels"))
    assert "garbage" not in leak["advice"]


def test_one_run_says_when_it_cannot_tell_garbage_from_a_leak(peakgate):
    (doubt,) = heap_findings(peakgate, "figures closed function")
    assert "may only be garbage" in doubt["advice"]
    (leak,) = heap_findings(peakgate, "figures open function")
    assert "garbage" not in leak["advice"]


def test_a_baseline_from_a_first_check_accepts_no_garbage(peakgate):
    assert check(peakgate, "figures closed function").code == 3
    assert peakgate("update", "--from", peakgate.out).code == 0
    assert check(peakgate, "figures closed function").code == 0
    assert first_of(check(peakgate, "figures open function"))["pool"] == "heap"


def install_table(folder, release, mebibytes):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / f"table-{release}.dist-info").mkdir(parents=True)
    (folder / f"table-{release}.dist-info/METADATA").write_text(
        f"Name: table\nVersion: {release}\n"
    )
    (folder / "table.py").write_text(f"ROWS = b'x' * int('{mebibytes * MIB}')\n")


def test_imports_are_judged_only_where_the_environment_is_the_same(peakgate, monkeypatch):
    packages = peakgate.folder / "site-packages"
    monkeypatch.setitem(ENVIRONMENT, "PYTHONPATH", str(packages))
    install_table(packages, "1.0", 1)
    record(peakgate, "job setup:import")
    install_table(packages, "1.0", 100)
    assert first_of(check(peakgate, "job setup:import"))["phase"] == "imports"
    install_table(packages, "2.0", 100)
    reply = check(peakgate, "job setup:import")
    assert (reply.code, "table is 2.0, and was 1.0" in reply.out) == (0, True)
    assert first_of(check(peakgate, "job setup:import setup:keep"))["phase"] == "setup"
