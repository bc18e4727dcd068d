"""Results in the form that the first release wrote, of any size, without running anything."""

import json

MIB = 1 << 20
STARTS = {
    "cuda:0": 900 * MIB,
    "cpu": MIB,
    "heap": 200 * MIB,
    "rss": 700 * MIB,
    "private": 500 * MIB,
}
PHASES = (("train", 20), ("validation", 5))
MOST_POINTS = 2000
_MARKUP = (
    "=1+1 </pre><script>alert(1)</script><img src=x onerror=alert(1)> \"' &amp; ]]> $x^$ "
    "a`b *c* [d](e) @f #1 | \\| %0A ::error file=g,line=1::h "
)
HOSTILE = _MARKUP + "\n::error::i\r\0\x1b[31m\x9b\u202e\uffff 漢"
HOSTILE_SHOWN = _MARKUP + "?::error::i???[31m???????? 漢"
SITE = {
    "file": "src/train.py",
    "line": 42,
    "function": "training_step",
    "module": "",
    "bytes": 80 * MIB,
    "estimated": False,
    "baseline": MIB,
    "source": "    logits = self.model(batch)",
    "born": "train",
    "released": "",
    "stack": [
        {"file": "src/train.py", "line": 42, "function": "training_step", "module": ""},
        {"file": "src/main.py", "line": 7, "function": "fit", "module": ""},
    ],
}
BLAME = {
    "sites": [
        SITE,
        {**SITE, "file": "", "line": 0, "module": "libx.so", "source": "", "estimated": True},
    ],
    "holder": "trainer.outputs[*]['logits']",
    "advice": "store `logits.detach().cpu()`, or keep only the metric",
}


def process(role="main", epochs=4, leak=0, pools=("cuda:0", "heap"), gated=True):
    """Its first pool leaks `leak` bytes in each training step."""

    def levels(pool, trained, phase="train"):
        jitter = 0 if pool in ("cuda:0", "cpu") else trained * 7919 % 13 * 4096
        end = STARTS[pool] + jitter + leak * trained * (pool == pools[0])
        return {"peak": end + (40 if phase == "train" else 15) * MIB, "end": end}

    marks, summaries = [], []
    for epoch in range(epochs):
        trained = (epoch + 1) * PHASES[0][1]
        for phase, steps in PHASES:
            done = (
                range(trained - steps + 1, trained + 1) if phase == "train" else [trained] * steps
            )
            marks += [(len(marks) + 1 + i, epoch, phase, count) for i, count in enumerate(done)]
        phases = {
            phase: {"steps": steps, "pools": {pool: levels(pool, trained, phase) for pool in pools}}
            for phase, steps in PHASES
        }
        summaries.append({**phases["train"], "index": epoch, "steps": 25, "phases": phases})
    marks = marks[:: -(-len(marks) // MOST_POINTS)]

    def series(pool):
        points = [levels(pool, trained, phase) for _, _, phase, trained in marks]
        return {key: [point[key] for point in points] for key in ("peak", "end")}

    def peaks(pool):
        baseline = STARTS[pool] + 40 * MIB
        limits = {"baseline": baseline, "allowed": baseline + 9 * MIB}
        return [
            {"epoch": e["index"], "measured": e["pools"][pool]["peak"], **limits} for e in summaries
        ]

    def above_start(figures):
        starts = {pool: STARTS[pool] * (pool in ("heap", "rss", "private")) for pool in pools}
        return {p: {key: size - starts[p] for key, size in figures[p].items()} for p in pools}

    profile = [{**epoch, "pools": above_start(epoch["pools"])} for epoch in summaries]
    curve = {key: [mark[i] for mark in marks] for i, key in enumerate(("step", "epoch", "phase"))}
    return {
        "role": role,
        "start": {pool: STARTS[pool] for pool in pools},
        "epochs": summaries,
        "epoch_peaks": {
            pool: peaks(pool)[: 1 if "worker" in role else None] for pool in pools if gated
        },
        "gated": {"role": role, "epochs": profile, "growth": [], "findings": [], "spread": {}},
        "curve": {**curve, "pools": {pool: series(pool) for pool in pools}},
    }


def passing(name="train", **changes):
    command = ["python", "train.py", "--lr", "1e-3"]
    run = {
        "name": name,
        "variant": "fixed",
        "device": "A100",
        "verdict": "pass",
        "outcome": "completed",
        "reason": "",
        "measured": True,
        "canary": False,
        "command": command,
        "reproduce": ["peakgate", "check", "--name", name, "--", *command],
        "record": ["peakgate", "update", "--name", name, "--", *command],
        "folder": "/repository/project",
        "environment": {"torch": "2.9.1", "threads": "8"},
        "unmeasured": {},
        **{key: [] for key in ("notes", "environment_changes", "out_of_memory", "forecasts")},
        **{key: [] for key in ("findings", "regressions", "improvements")},
        **changes,
    }
    return run if "processes" in run else {**run, "processes": [process()]}


def leaking(name="train", leak=MIB, role="main", epochs=4, pools=("cuda:0", "heap"), **changes):
    leaker = process(role, epochs, leak, pools)
    where = {"pool": pools[0], "process": role, "phase": "train", "shape": "leak"}
    steps = epochs * PHASES[0][1]
    regressions = [{**where, **peak, "measure": "peak"} for peak in leaker["epoch_peaks"][pools[0]]]
    regressions[0].update(BLAME)
    growth = {"epoch": 0, "measure": "growth", "baseline": 0, "measured": leak, "allowed": 0}
    finding = {**where, "epoch": 0, "bytes": leak * steps, "bytes_per_step": leak, "blocks": steps}
    capacity, start = 40960 * MIB, STARTS[pools[0]]
    last = (capacity - start) // leak
    forecast = {"capacity": capacity, "start": start, "bytes_per_step": leak, "peak": capacity}
    forecast.update(capacity_source="option", epoch_steps=None)
    forecast.update(steps=last, runs_out={"epoch": last // 20, "phase": "train", "step": last % 20})
    defaults = {
        "verdict": "regression",
        "processes": [leaker],
        "regressions": [*regressions, {**where, **growth}],
        "findings": [{**finding, **BLAME}],
        "forecasts": [{**where, **forecast, "shown": True}],
        "environment_changes": [{"key": "torch", "baseline": "2.8.0", "measured": "2.9.1"}],
    }
    return passing(name, **{**defaults, **changes})


def out_of_memory(name="train"):
    event = {"pool": "cuda:0", "process": "main", "epoch": 3, "phase": "train", "fatal": True}
    event.update(step=0, tree_resident=None, live={})
    return leaking(
        name,
        outcome="out_of_memory",
        measured=False,
        reason="1.00 MiB was asked for; the limit is 1.00 GiB",
        regressions=[],
        out_of_memory=[{**event, "requested": MIB, "limit": 1024 * MIB}],
    )


def unjudged(name="train"):
    reason = "the program exited with status 1"
    changes = {"verdict": "unjudged", "outcome": "failed", "measured": False, "processes": []}
    return passing(name, reason=reason, **changes)


def on_ranks(count, epochs, pools=tuple(STARTS)):
    """The last rank leaks."""
    run = leaking(
        leak=80 * MIB // (20 * epochs), role=f"rank:{count - 1}", epochs=epochs, pools=pools
    )
    roles = ["main", *(f"rank:{rank}" for rank in range(1, count - 1))]
    run["processes"][:0] = [process(role, epochs, pools=pools) for role in roles]
    return run


def with_text(text):
    """A regression with `text` wherever a user's program can put it."""
    run = leaking(text, role=text, variant=text, device=text, command=[], reason=text, notes=[text])
    run.update(environment={text: text}, unmeasured={text: text}, folder="/repository")
    run.update(reproduce=["peakgate", text], record=["peakgate", text])
    run["environment_changes"] = [{"key": text, "baseline": text, "measured": text}]
    frame = {"file": text, "function": text, "module": text, "line": 1}
    site = {**SITE, **frame, "source": text, "born": text, "stack": [frame]}
    for entry in run["regressions"] + run["findings"]:
        entry.update(sites=[site], holder=text, advice=text)
    return json.loads(json.dumps(run).replace('"validation"', json.dumps(text)))


def write_result(folder, *runs, verb="check"):
    folder.mkdir(parents=True, exist_ok=True)
    document = {"format": 1, "verb": verb, "runs": runs}
    (folder / "result.json").write_text(json.dumps(document))
    return folder
