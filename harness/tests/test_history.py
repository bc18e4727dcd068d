"""peakgate history: its store, its order, its findings and its page."""

import copy
import json
import re
from html.parser import HTMLParser

import pytest

from driver import MIB, TOY
from made_up import SITE
from repositories import (
    TRAIN_COMMAND,
    Repository,
    call,
    creeping_script,
    files_in,
    finish,
    start,
    train_script,
    verb_command,
)

HOSTILE = "::error <img src=x>$\\x$ `[a](b)` ##[error] \x1b[2J\n::warning \u202e"


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    """A real result of a passing check, with no commit."""
    folder = tmp_path_factory.mktemp("passed")
    for verb in ("update", "check"):
        assert call(folder, verb, "--no-report", "--name", "toy", "--", TOY).returncode == 0
    result = json.loads((folder / "peakgate-out/result.json").read_text())
    return {**result, "commit": None, "commit_time": None, "dirty": False}


def night(passed, day, peak=2 * MIB, run=(), **keys):
    result = {**copy.deepcopy(passed), "time": f"2026-01-{day:02}T02:00:00Z", **keys}
    result["runs"][0].update(run)
    result["runs"][0]["processes"][0]["gated"]["epochs"][1]["pools"]["cpu"]["peak"] = peak
    return result


def failure(**keys):
    site = {**SITE, "file": keys.pop("file", "train.py"), "line": 7}
    figures = {"baseline": 0, "measured": 4, "allowed": 0, "sites": [site], "holder": ""}
    where = {"process": "main", "pool": "cpu", "phase": "train", "shape": "leak", "epoch": 0}
    regression = {**where, **figures, "measure": "growth", **keys}
    return {"verdict": "regression", "regressions": [regression]}


def save(folder, results):
    paths = [folder / f"{number}.json" for number in range(len(results))]
    for path, result in zip(paths, results):
        path.write_text(json.dumps(result))
    return paths


def history(folder, *arguments):
    return call(folder, "history", "--no-report", *arguments)


def findings(folder, *keys):
    found = json.loads((folder / "peakgate-out/history.json").read_text())["findings"]
    return [tuple(finding[key] for key in keys) for finding in found]


def entries(folder):
    return sorted((folder / "peakgate-history").glob("*/*.json"))


def test_thirty_commits_with_a_regression_and_creep_that_updates_hide(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.write({".gitignore": "peakgate-*\n"})
    for number in range(30):
        repository.write({"train": creeping_script(number, planted=17), "flat": train_script()})
        commit = repository.commit({})
        for name in ("train", "flat"):
            out = tmp_path / "nights" / f"{number}-{name}"
            words = ("--no-report", "--repeat=1", "--out", out, "--name", name, "--", f"./{name}")
            if number % (3 if name == "train" else 30) == 0:
                assert repository.call("update", *words).returncode == 0
            is_red = name == "train" and number == 17
            assert repository.call("check", *words).returncode == is_red
            result = json.loads((out / "result.json").read_text())
            (out / "result.json").write_text(json.dumps({"commit": commit, **result}))

    reply = repository.call("history", tmp_path / "nights")
    assert (reply.returncode, reply.stderr) == (0, "")
    commits = repository.commits
    assert findings(repository.folder, "kind", "name", "pool", "from_commit", "to_commit") == [
        ("creep", "train", "cpu", commits[0], commits[29]),
        ("step", "train", "cpu", commits[16], commits[17]),
    ]
    assert "accepted by 9 updates" in reply.stdout
    assert f"since commit {commits[17][:10]} (Change 17)" in reply.stdout
    out = repository.folder / "peakgate-out"
    assert re.findall(r"\*\*(.*?)\*\*", (out / "history.md").read_text()) == ["Creep", "Step up"]
    assert [p.read_bytes()[:4] for p in (out / "history-plots").iterdir()] == [b"\x89PNG"] * 2
    assert (out / "history.html").read_text().count("data:image/png") == 2


def test_a_failure_is_dated_from_the_last_pass_though_no_peak_moves(tmp_path, passed):
    crash = {"verdict": "unjudged", "outcome": "failed"}
    upgraded = {**failure(), "environment": {"libtorch": "99"}}
    runs = [failure(), {}, crash, upgraded, crash, upgraded]
    results = [night(passed, n + 1, run=run, commit=f"{n}" * 40) for n, run in enumerate(runs)]
    reply = history(tmp_path, *save(tmp_path, results))
    assert findings(tmp_path, "kind", "from_commit", "to_commit") == [
        ("failing", "1" * 40, "3" * 40)
    ]
    assert "cpu grew by 4 B a step in train (leak), at train.py:7" in reply.stdout
    assert re.search(r"in 1{10}\.\.3{10}; libtorch went from \S+ to 99", reply.stdout)
    assert "peakgate bisect 1111111111 3333333333 --name toy" in reply.stdout


def test_only_whole_runs_of_the_fixed_variant_enter_a_series(tmp_path, passed):
    odd = [
        {"canary": True, "verdict": "regression"},
        {"variant": "reported", "verdict": "regression"},
        {"measured": False, "verdict": "unjudged"},
        {"outcome": "timed_out", "verdict": "unjudged"},
        {"verdict": "unjudged", "reason": "fewer epochs than the baseline: 1 of 4"},
    ]
    results = [night(passed, day, 9 * MIB, run) for day, run in enumerate(odd, 2)]
    results += [night(passed, 1), night(passed, 9), night(passed, 10, 9 * MIB, {"device": "sim"})]
    assert history(tmp_path, *save(tmp_path, results)).returncode == 0
    assert findings(tmp_path, "kind") == []

    ran_out = {"verdict": "regression", "outcome": "out_of_memory", "measured": False}
    reply = history(tmp_path, *save(tmp_path, [night(passed, 11, 9 * MIB, ran_out)]))
    assert (findings(tmp_path, "kind"), "out of memory" in reply.stdout) == ([("failing",)], True)


def test_a_result_without_the_newer_keys_gives_the_same_figures(tmp_path):
    repository = Repository(tmp_path)
    commit = repository.commit({"train": train_script(MIB, f"setup:flash_tensor={9 * MIB}")})
    assert repository.call("run", "--no-report", *TRAIN_COMMAND).returncode == 0
    new = json.loads((tmp_path / "peakgate-out/result.json").read_text())
    old = {key: copy.deepcopy(new[key]) for key in ("format", "verb", "verdict", "runs")}
    del old["runs"][0]["reason_key"]
    assert history(tmp_path, "--commit", "main", *save(tmp_path, [old, new])).returncode == 0
    first, second = (json.loads(path.read_text()) for path in entries(tmp_path))
    assert (first["commit"], first["runs"]) == (commit, second["runs"])
    assert first["runs"][0]["peaks"][0]["peak"] == 3 * MIB


def test_adding_twice_changes_nothing(tmp_path, passed):
    undated = {key: value for key, value in passed.items() if key != "time"}
    results = [night(passed, 1), undated]
    history(tmp_path, *save(tmp_path, results))
    before = files_in(tmp_path / "peakgate-history")
    reply = history(tmp_path, *save(tmp_path, results))
    assert (reply.returncode, "2 already there" in reply.stdout) == (0, True)
    assert (len(before), files_in(tmp_path / "peakgate-history")) == (2, before)


def test_jobs_that_add_at_once_lose_nothing(tmp_path, passed):
    shared, *own = save(tmp_path, [night(passed, day) for day in range(1, 8)])
    jobs = [start(tmp_path, *verb_command("history"), "--no-report", shared, path) for path in own]
    assert [finish(job).returncode for job in jobs] == [0] * 6
    assert len(files_in(tmp_path / "peakgate-history")) == 7


def test_two_branches_of_a_store_merge(tmp_path, passed):
    shared, left, right = save(tmp_path, [night(passed, day) for day in (1, 2, 3)])
    repository = Repository(tmp_path / "repository")
    base = repository.commit({".gitignore": "peakgate-out\n"})
    for branch, own in (("left", left), ("right", right)):
        repository.git("switch", "--quiet", "--create", branch, base)
        history(repository.folder, shared, own)
        repository.commit({})
    repository.git("merge", "--no-edit", "left")
    assert "3 nights" in history(repository.folder).stdout


def test_damaged_and_newer_files_are_named_and_the_rest_is_kept(tmp_path, passed):
    paths = save(tmp_path, [night(passed, day) for day in range(1, 8)])
    history(tmp_path, *paths[:6])
    broken = entries(tmp_path)[:4]
    text = broken[0].read_text()
    damage = [text[:99], '{"format": 2}', text.replace('"peak": 2', '"peak": 1e2'), "[" * 99_999]
    for path, content in zip(broken, damage):
        path.write_text(content)
    (tmp_path / "newer.json").write_text('{"format": 2}')
    reply = history(tmp_path, "newer.json", "absent", paths[1], paths[6])
    assert reply.returncode == 2
    assert all(name in reply.stderr for name in ["newer.json", "absent", *(p.name for p in broken)])
    assert reply.stderr.count("upgrade peakgate") == 2
    assert [path.read_text() for path in broken] == damage
    assert (len(entries(tmp_path)), "4 nights" in reply.stdout) == (7, True)


def test_nights_are_ordered_by_ancestry_then_commit_time_then_time(tmp_path, passed):
    repository = Repository(tmp_path / "repository")
    dates = ["2025-06-02T00:00:00Z", "2025-06-01T00:00:00Z"]
    commits = [repository.commit({}, env={"GIT_COMMITTER_DATE": date}) for date in dates]
    results = [
        night(passed, 1, 3 * MIB, commit=commits[0], commit_time=dates[0]),
        night(passed, 2, 4 * MIB, commit=commits[1], commit_time=dates[1]),
        night(passed, 3, 9 * MIB),
    ]
    for folder, first_step in [(repository.folder, 3 * MIB), (tmp_path, 4 * MIB)]:
        history(folder, *save(tmp_path, results))
        steps = dict(findings(folder, "after", "before"))
        assert steps == {7 * MIB - first_step: first_step, 9 * MIB: 7 * MIB - first_step}


def test_hostile_text_stays_text(tmp_path, passed):
    fault = failure(pool=HOSTILE, phase=HOSTILE, file=HOSTILE)
    names = {"name": "../" + HOSTILE, "device": HOSTILE}
    results = [
        night(passed, 1, run=names),
        night(passed, 2, 9 * MIB, {**names, **fault, "environment": {HOSTILE: HOSTILE}}),
    ]
    for result in results:
        process = result["runs"][0]["processes"][0]
        process["role"] = process["gated"]["role"] = HOSTILE
        process["gated"]["epochs"][0]["pools"]["$\\x$ \u6f22"] = {"peak": 1, "end": 1}
    paths = save(tmp_path, results)
    reply = call(tmp_path, "history", *paths)
    assert (reply.returncode, reply.stderr) == (0, "")
    assert not re.search(r"^\s*::|##\[|[\x1b\u202e]", reply.stdout, re.MULTILINE)

    out = tmp_path / "peakgate-out"
    assert len(list((out / "history-plots").glob("*.png"))) == 1
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed((out / "history.html").read_text())
    assert [keys["src"][:15] for _, keys in tags if "src" in keys] == ["data:image/png;"]
    assert all(keys["href"].startswith("#") for tag, keys in tags if tag == "a")
    markdown = (out / "history.md").read_text()
    assert "<img" in markdown
    assert not re.search(r"<|::|\$|\(b\)", re.sub(r"`` .*? ``", "", markdown))


def test_plots_that_cannot_be_drawn_lose_nothing(tmp_path, passed):
    (tmp_path / "peakgate-out").mkdir()
    (tmp_path / "peakgate-out/history-plots").touch()
    reply = call(
        tmp_path, "history", *save(tmp_path, [night(passed, 1), night(passed, 2, 3 * MIB)])
    )
    assert (reply.returncode, "could not be drawn" in reply.stderr) == (0, True)
    assert "Step up" in (tmp_path / "peakgate-out/history.html").read_text()


def test_bad_input_is_refused(tmp_path, passed):
    good, bad = save(tmp_path, [night(passed, 1), night(passed, 2, commit="--output=x")])
    for arguments, message in [
        ((), "holds no history"),
        ((".",), "holds no result.json"),
        ((bad,), "not a commit id"),
        (("--commit", "HEAD"), "goes with a result"),
        (("--commit", "nowhere", good), "'nowhere' is not a commit"),
        (("--store", good, good), "Not a directory"),
    ]:
        reply = history(tmp_path, *arguments)
        assert (reply.returncode, message in reply.stderr) == (2, True), reply.stderr
    assert entries(tmp_path) == []
