"""Workers, ranks and nodes each have a role, and are gated by it."""

import json
import socket

from driver import MIB, growth, line_of, peaks, place
from python_driver import (
    OUTPUT_BYTES,
    PROGRAMS,
    PYTHON,
    check,
    command,
    first_regression,
    measure,
    record,
    roles,
    steps,
)

WITH_WORKERS = ["main", "worker:0", "worker:1", "eval/worker:0", "eval/worker:1"]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


def regressed(reply):
    return {regression["process"] for regression in reply.run["regressions"]}


def test_workers_that_are_new_each_epoch_keep_their_roles(peakgate):
    healthy = record(peakgate, "workers fork")
    assert roles(healthy) == WITH_WORKERS
    assert steps(healthy.run["processes"][1]["epochs"]) == [{"load": 30}] * 3
    assert growth(healthy.run) == {}
    again = check(peakgate, "workers fork")
    assert again.code == 0, again
    assert peaks(again.epochs, "cpu") == peaks(healthy.epochs, "cpu")

    leaking = check(peakgate, "workers fork worker_leak", "--explain")
    assert first_regression(leaking) == ("worker:1", "cpu", "accumulation")
    assert regressed(leaking) == {"worker:1"}
    first = leaking.run["regressions"][0]
    assert place(first["sites"][0]) == ("workers.py", line_of(PROGRAMS / "workers.py", "CACHED"))
    assert "cache[*]" in first["holder"]

    # A collection at a worker's end would make a private copy of all that it has inherited.
    noting = check(peakgate, "workers fork worker_notes")
    assert {regression["pool"] for regression in noting.run["regressions"]} == {"heap"}

    keeping = check(peakgate, "workers fork keep_batches")
    assert first_regression(keeping) == ("main", "cpu", "leak")
    assert growth(keeping.run)["cpu", "leak"] == 64 * 16 * 4
    assert regressed(keeping) == {"main"}


def test_spawned_persistent_workers_count_shared_tensors_once(peakgate):
    reply = measure(peakgate, "workers spawn persistent worker_leak")
    assert roles(reply) == WITH_WORKERS
    assert steps(reply.run["processes"][2]["epochs"]) == [{"load": 30}] * 3
    leak = reply.run["findings"][0]
    assert (leak["process"], leak["shape"], leak["bytes_per_step"]) == ("worker:1", "leak", 1 << 16)
    ends = [process["epochs"][0]["pools"]["cpu"]["end"] for process in reply.run["processes"]]
    assert 32 * MIB < ends[0] <= sum(ends) < 40 * MIB  # Two tables of 16 MiB.


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def torchrun(port, *options, words=""):
    launcher = [PYTHON, "-m", "torch.distributed.run", "--master-addr=127.0.0.1"]
    return [*launcher, f"--master-port={port}", *options, *command(f"ranks {words}")[1:]]


def test_a_leak_in_one_rank_names_it_and_nodes_join_into_one_verdict(peakgate):
    def on_one_node(verb, *options, words=""):
        job = torchrun(free_port(), "--nproc-per-node=2", words=words)
        return peakgate(verb, "--name", "job", *options, "--", *job, env=LOOPBACK)

    assert roles(on_one_node("update", "--repeat", 1)) == ["main", "rank:1"]
    leaking = on_one_node("check", words="leak_in_1")
    assert first_regression(leaking) == ("rank:1", "cpu", "leak")
    assert regressed(leaking) == {"rank:1"}
    assert "leak in cpu of rank:1" in leaking.out

    port = free_port()
    started = [
        peakgate.start(
            *(verb, "--name", "job", "--out", f"node{node}", "--"),
            *torchrun(port, "--nnodes=2", f"--node-rank={node}"),
            env=LOOPBACK,
        )
        for node, verb in enumerate(["check", "run"])
    ]
    assert [peakgate.finish(process).code for process in started] == [3, 0]
    joined = peakgate("join", "--no-report", "node1", "node0")
    assert joined.code == 0, joined
    assert roles(joined) == ["main", "rank:1"]

    for folders in (["node0"], ["node0", "lost"]):
        assert peakgate("join", "--no-report", *folders).code == 3
        assert peakgate("join", "--no-report", "--update", *folders).code == 3
    assert "rank 0, which another node has too" in peakgate("join", "node0", "node0").err
    assert "would replace a result" in peakgate("join", "--out", "node0", "node0", "node1").err

    # As if a buffer had been freed late on the second node, and then as if it had leaked.
    file = peakgate.folder / "node1/result.json"
    node = json.loads(file.read_text())
    node["runs"][0]["processes"][0]["gated"]["epochs"][0]["pools"]["cpu"]["peak"] += MIB
    file.write_text(json.dumps(node))
    late = peakgate("join", "--no-report", "node0", "node1")
    assert (late.code, "run the nodes again" in late.out) == (1, True)
    node["runs"][0].update({key: leaking.run[key] for key in ("findings", "processes")})
    del node["runs"][0]["processes"][0]
    file.write_text(json.dumps(node))
    leaked = peakgate("join", "--no-report", "node0", "node1")
    assert (regressed(leaked), "run the nodes again" in leaked.out) == ({"rank:1"}, False)
    assert peakgate("join", "--no-report", "--update", "node0", "node1").code == 0
    assert peakgate("join", "--no-report", "node0", "node1").code == 0


def test_join_does_not_pass_a_leak_that_its_release_made_look_like_garbage(peakgate):
    def join(line, *options):
        result = measure(peakgate, line).result
        result["runs"][0]["ranks"] = {"job": "", "world_size": 1, "measured": [0]}
        (peakgate.folder / "node.json").write_text(json.dumps(result))
        return peakgate("join", "--no-report", *options, "node.json")

    assert join("figures none", "--update").code == 0
    unsure = join("figures open released")
    assert (unsure.code, unsure.run["reason_key"]) == (3, "garbage_or_leak")
    assert join("figures closed", "--update").code == 0
    assert join("figures closed").code == 0


def test_ranks_that_the_program_spawns_itself(peakgate):
    words = command("ranks spawn leak_in_1")
    reply = peakgate("run", "--max-steps", 30, "--", *words, env=LOOPBACK)
    assert (reply.code, roles(reply)) == (0, ["main", "rank:1"])
    leak = reply.run["findings"][0]
    assert (leak["process"], leak["bytes_per_step"]) == ("rank:1", OUTPUT_BYTES)
