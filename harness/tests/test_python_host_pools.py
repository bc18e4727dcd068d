"""Descriptors, shared memory and mapped files."""

import resource
import shutil

import pytest

from driver import MIB, Driver, growth, line_of, place
from python_driver import PROGRAMS, check, command, record


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    peakgate = Driver(tmp_path_factory.mktemp("healthy"))
    reply = record(peakgate, "host_pools")
    assert set(reply.epochs[0]["pools"]) == {"cpu", "heap", "rss", "private"}
    return peakgate.folder / "baselines"


@pytest.fixture
def gated(peakgate, healthy):
    shutil.copytree(healthy, peakgate.folder / "baselines")
    return peakgate


def forecasts(reply):
    return {forecast["pool"]: forecast for forecast in reply.run["forecasts"]}


def test_a_file_left_open_fails_and_is_forecast_to_its_limit(gated):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1000, 1000))

    words = ("--name", "job", "--no-rerun", "--", *command("host_pools files"))
    reply = gated("check", *words, preexec_fn=limit, report=True)
    (leak,) = reply.run["regressions"]
    assert (leak["pool"], leak["shape"], leak["measured"]) == ("descriptors", "leak", 1)
    assert f"most of the open descriptors are of {gated.folder}/shards/" in reply.out
    forecast = forecasts(reply)["descriptors"]
    assert (forecast["capacity"], forecast["capacity_source"]) == (1000, "ulimit -n")
    assert 960 < forecast["runs_out"]["step"] < 1000
    assert "descriptors grows by 1 a step" in (gated.out / "summary.md").read_text()


def test_a_kept_batch_pins_a_descriptor_and_a_page_of_shared_memory(gated):
    reply = check(gated, "host_pools batches")
    found = growth(reply.run)
    assert (reply.code, found["descriptors", "leak"], found["shared", "leak"]) == (1, 1, 4096)
    leak = next(one for one in reply.run["findings"] if one["pool"] == "shared")
    assert place(leak["sites"][0])[1] == line_of(PROGRAMS / "host_pools.py", "# BATCH")
    assert ".clone() what is kept of a batch" in reply.out
    assert forecasts(reply)["shared"]["capacity_source"] == "/dev/shm"


def test_batches_on_their_way_are_no_growth(gated):
    reply = check(gated, "host_pools eager")
    assert not {"descriptors", "shared"} & {pool for pool, _ in growth(reply.run)}


def test_a_mapped_files_pages_are_named_and_get_no_forecast(gated):
    reply = check(gated, "host_pools pages", "--memory-capacity", "1GiB")
    first = reply.run["regressions"][0]
    assert (first["pool"], "/tokens.bin" in first["advice"]) == ("rss", True)
    assert growth(reply.run)["mapped", "leak"] == pytest.approx(2 * MIB, rel=0.05)
    assert "rss" not in forecasts(reply)
