"""Cards' files: the bundled ones, their reader, and `peakgate card`."""

import json

import pytest
import tomllib

from driver import MIB, ROOT
from python_driver import CUDA_PYTHON

CARDS = ["a100-40gb", "a100-80gb", "a10g", "h100", "h200", "l4", "rtx4090", "t4"]
T4 = (ROOT / "cards/t4.toml").read_text()
NO_PYTHON = {"PEAKGATE_PYTHON": "/no/python"}


def shown(peakgate, card):
    reply = peakgate("card", "--show", card)
    assert reply.code == 0, reply
    return tomllib.loads(reply.out)


def on_virtual(peakgate, card, *arguments, options=(), env=NO_PYTHON):
    command = ["sh", "-c", '"$@"; echo "card exited with $?"', "sh", peakgate.program, "card"]
    return peakgate("run", "--virtual-gpu", card, *options, "--", *command, *arguments, env=env)


def file_in(reply):
    return tomllib.loads(reply.out[reply.out.index("format = 1") : reply.out.index("card exited")])


def test_the_list_has_each_card(peakgate):
    rows = peakgate("card", "--list").out.split("\n\n")[0].splitlines()[1:]
    assert [row.split()[0] for row in rows] == CARDS


@pytest.mark.parametrize("name", CARDS)
def test_a_bundled_card_has_sources_and_figures_that_agree(peakgate, name):
    card = shown(peakgate, name.upper())
    has = card["attributes"]
    assert card["origin"] != "virtual"
    assert "Measured by others" in card["source"] or card["origin"] == "measured"
    assert 0 < card["context"] < card["memory"] / 20
    assert has["max_shared_memory_per_multiprocessor"] == (
        has["max_shared_memory_per_block_optin"] + has["reserved_shared_memory_per_block"]
    )
    assert has["max_persisting_l2_cache_size"] < has["l2_cache_size"]
    assert has["cluster_launch"] == (has["compute_capability_major"] >= 9)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("A100", "could be a100-40gb or a100-80gb"),
        ("h10", f"(did you mean 'h100'?); valid: {', '.join(CARDS)}"),
        ("ours.toml", "ours.toml: cannot be read"),
        ("./", "./: "),
    ],
)
def test_a_card_that_is_not_there_is_named(peakgate, name, message):
    reply = peakgate("card", "--show", name)
    assert (reply.code, message in reply.err) == (2, True), reply


def test_a_name_wins_over_a_stray_file(peakgate):
    (peakgate.folder / "h100").write_text(T4)
    assert "H100" in shown(peakgate, "h100")["name"]
    assert shown(peakgate, "./h100")["name"] == "Tesla T4"


def test_a_file_reads_the_same_from_windows_and_as_peakgate_writes_it(peakgate):
    (peakgate.folder / "windows").write_bytes(T4.replace("\n", "\r\n").encode("utf-8-sig"))
    (peakgate.folder / "written").write_text(peakgate("card", "--show", "t4").out)
    assert shown(peakgate, "windows") == shown(peakgate, "written") == shown(peakgate, "t4")


@pytest.mark.parametrize(
    ("key", "line", "message"),
    [
        ("format", "format = 2\nnew = 1", ":1: has a newer format"),
        ("format", "", ": has no 'format'"),
        ("name", 'name = "two\\nlines"', ":2: 'name' must be one line"),
        ("origin", 'origin = "real"', ":3: unknown origin 'real'"),
        ("memory", "memory = 16", ":4: 'memory' must be a size"),
        ("memory", "memory = 14.5", ":4: 'memory' must be a size"),
        ("memory", 'memroy = "16 GiB"', "did you mean 'memory'"),
        ("context", 'context = "16 GiB"', ":5: 'context' must be less than 'memory'"),
        ("multiprocessor_count", "", "has no 'multiprocessor_count'"),
        ("multiprocessor_count", "multiprocessor_count = 0", "'multiprocessor_count' must be"),
        ("clock_rate", "clock_rate = 1.59", "'clock_rate' must be a whole number"),
        ("l2_cache_size", "l2_cache_size = 4294967296", "'l2_cache_size' must be"),
        ("async_engine_count", "warp_sise = 32", "did you mean 'warp_size'"),
    ],
)
def test_a_fault_is_named_with_its_file_and_key(peakgate, key, line, message):
    lines = [line if old.startswith(f"{key} =") else old for old in T4.splitlines()]
    (peakgate.folder / "bad.toml").write_text("\n".join(lines))
    reply = peakgate("card", "--show", "bad.toml")
    assert (reply.code, reply.err.startswith("peakgate: bad.toml")) == (2, True), reply
    assert message in reply.err


def test_with_no_gpu_nothing_is_written(peakgate):
    reply = peakgate("card", "ours.toml", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (reply.code, "there is no GPU to describe" in reply.err) == (2, True)
    assert not list(peakgate.folder.iterdir())


def test_no_file_is_replaced(peakgate):
    (peakgate.folder / "ours.toml").write_text("ours")
    reply = peakgate("card", "ours.toml")
    assert (reply.code, "is there already" in reply.err) == (2, True)
    assert (peakgate.folder / "ours.toml").read_text() == "ours"


@pytest.mark.parametrize("name", ["h100", "t4"])
def test_a_file_written_from_a_virtual_gpu_equals_its_card_and_says_so(peakgate, name):
    reply = on_virtual(peakgate, name, "--device", 1, options=["--gpu-count", 2])
    written, card = file_in(reply), shown(peakgate, name)
    assert (written.pop("origin"), "VIRTUAL GPU" in written.pop("source")) == ("virtual", True)
    assert written == {key: card[key] for key in card.keys() - {"origin", "source"}}
    assert "could not run PyTorch on the GPU" in reply.err


def test_the_context_is_measured_in_pytorch_where_there_is_one(peakgate):
    written = file_in(on_virtual(peakgate, "l4", env={"PEAKGATE_PYTHON": str(CUDA_PYTHON)}))
    assert "after one training step in\nPyTorch 2." in written["source"]
    assert written["context"] == shown(peakgate, "l4")["context"]


def test_a_gpu_that_is_absent_or_busy_is_refused(peakgate):
    reply = on_virtual(peakgate, "t4", "--device", 1)
    assert ("there is no GPU 1" in reply.err, "exited with 2" in reply.out) == (True, True), reply
    (peakgate.folder / "busy.toml").write_text(T4.replace('"140 MiB"', '"5 GiB"'))
    reply = on_virtual(peakgate, "busy.toml")
    assert "5.00 GiB of GPU 0 is in use" in reply.err
    assert "exited with 2" in reply.out


def test_pytorch_sees_the_file_and_fills_all_but_the_context(peakgate):
    (peakgate.folder / "ours.toml").write_text(
        T4.replace("Tesla T4", "Ours").replace("= 40", "= 7")
    )
    script = """import json, torch
card, held = torch.cuda.get_device_properties(0), []
try:
    while True:
        held.append(torch.empty(16 << 20, dtype=torch.uint8, device="cuda"))
except torch.OutOfMemoryError:
    print(json.dumps([card.name, card.multi_processor_count, card.total_memory, len(held)]))"""
    reply = peakgate("run", "--virtual-gpu", "ours.toml", "--", CUDA_PYTHON, "-c", script)
    (line,) = [line for line in reply.out.splitlines() if line.startswith('["')]
    assert json.loads(line) == ["Ours", 7, 14912 * MIB, (14912 - 140) // 16]
