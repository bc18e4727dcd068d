"""Made-up secrets are planted everywhere, and none reaches anything that peakgate writes."""

import gzip
import json
import shutil
import sys

import pytest

from driver import ROOT, TOY, TOY_IN_SHELL, line_of
from repositories import Repository, finish, launcher_script, start, train_script

OPTION, SPACED, HYDRA = "quince-option", "medlar-spaced", "sloe-hydra"
URL, QUERY, ASSIGNED = "damson-url", "rowan-query", "bullace-assigned"
INHERITED, LISTED, WRITTEN = "haw-inherited", "elder-listed", "whortle-written"
SHAPED = "hf_" + "Madeup" * 5
SECRETS = [OPTION, SPACED, HYDRA, URL, QUERY, ASSIGNED, INHERITED, LISTED, WRITTEN, SHAPED]

ORDINARY = ["--max-tokens", "512", "--tokenizer", "gpt2", "sort_key=length"]
COMMAND = [
    *("env", f"KEY={ASSIGNED}", sys.executable, "train.py", f"--hf-token={OPTION}"),
    *("--password", SPACED, f"logger.api_key={HYDRA}", "--as", SHAPED, "-p", INHERITED),
    *(f"--data=https://me:{URL}@example.invalid/set?v=1&token={QUERY}", *ORDINARY),
]
TRAIN = f"""
import os, sys
import peakgate

key = " ".join([os.environ["SERVICE_TOKEN"], os.environ["DB_PASSWORD"]])
kept = {{key: {{sys.argv[3]: []}}}}
size = int(os.environ.get("SIZE", 20_000))
for epoch in range(3):
    with peakgate.epoch():
        for _ in range(30):
            with peakgate.step():
                batch = bytearray(size), dict(api_key="{WRITTEN}")  # LEAK
                kept[key][sys.argv[3]].append(batch[0])
"""
SUITE = f'format = 1\n[commands.train]\nenvironment = {{ DB_PASSWORD = "{LISTED}" }}\n'
HEALTHY = {"SERVICE_TOKEN": INHERITED, "GITHUB_ACTIONS": "true"}
LEAKING = {**HEALTHY, "SIZE": "200000"}


def leaks(folder, *texts):
    """The secrets in the texts and in every file of the folder, but for the project's own."""
    found = {f"output {number}": text.encode() for number, text in enumerate(texts)}
    for file in folder.rglob("*"):
        if file.is_file() and file.name not in ("train.py", "peakgate.toml"):
            data = file.read_bytes()
            found[str(file)] = gzip.decompress(data) if file.suffix == ".gz" else data
    return [(name, s) for name, text in found.items() for s in SECRETS if s.encode() in text]


def said(*replies):
    return [reply.out + reply.err for reply in replies]


@pytest.fixture
def project(peakgate):
    (peakgate.folder / "train.py").write_text(TRAIN)
    (peakgate.folder / "peakgate.toml").write_text(SUITE)
    peakgate.baseline = peakgate.folder / "baselines/cpu/train.json"
    return peakgate


def gate(project, verb, *options, **more):
    return project(verb, "--name", "train", "--repeat", 1, *options, "--", *COMMAND, **more)


def keep_history(project, *results):
    reply = project("history", "--commit", "a" * 40, "--out", "trends", *results)
    assert reply.code == 0, reply
    return reply


def test_no_secret_reaches_any_output_of_a_pass_or_a_failure(project):
    unjudged = gate(project, "check", "--out", "unjudged", env=HEALTHY)
    update = gate(project, "update", "--out", "recorded", env=HEALTHY)
    passed = gate(project, "check", "--out", "passed", env=HEALTHY, report=True)
    failed = gate(project, "check", "--explain", "--stacks", env=LEAKING, report=True)
    assert [r.code for r in (unjudged, update, passed, failed)] == [3, 0, 0, 1], failed
    history = keep_history(project, "passed", "peakgate-out")
    difference = project("diff", project.baseline, "peakgate-out")
    replies = said(unjudged, update, passed, failed, history, difference)
    assert leaks(project.folder, *replies) == []

    assert "::error" in failed.out
    assert failed.run["command"][-5:] == failed.run["reproduce"][-5:] == ORDINARY
    assert "--data=https://me:***@example.invalid/set?v=1&token=***" in failed.run["command"]
    first = failed.run["regressions"][0]
    assert 'kept["*** ***"]["***"]' in first["holder"]
    line = 'batch = bytearray(size), dict(api_key="***")  # LEAK'
    assert first["sites"][0]["source"] == line
    assert json.dumps(line) in project.baseline.read_text()


def test_a_rotated_secret_is_no_difference(project):
    first = gate(project, "update", env=HEALTHY)
    rotated = [word.replace(OPTION, "another").replace(URL, "one") for word in COMMAND]
    second = project("check", "--name", "train", "--", *rotated, env=HEALTHY)
    assert (second.code, second.run["command"]) == (0, first.run["command"])


def test_a_stored_baseline_with_a_secret_matches_its_site_and_update_takes_it_out(project):
    assert gate(project, "update", "--out", "recorded", env=HEALTHY).code == 0
    text = project.baseline.read_text()
    project.baseline.write_text(text.replace('api_key=\\"***', f'api_key=\\"{WRITTEN}'))
    assert WRITTEN in project.baseline.read_text()
    (project.folder / "train.py").write_text("\n\n" + TRAIN)

    failed = gate(project, "check", env=LEAKING)
    site = failed.run["regressions"][0]["sites"][0]
    assert site["line"] == line_of(project.folder / "train.py", "# LEAK")
    assert site["baseline"] > 0
    difference = project("diff", project.baseline, "peakgate-out")
    update = project("update", "--from", "recorded")
    assert leaks(project.folder, *said(failed, difference, update)) == []


def test_an_earlier_releases_result_is_masked_as_it_is_read(project, tmp_path_factory):
    gate(project, "update", env=HEALTHY)
    text = json.dumps(gate(project, "check", env=LEAKING).result)
    result = json.loads(text.replace('api_key=\\"***', f'api_key=\\"{WRITTEN}'))
    (run,) = result["runs"]
    run["command"] = [word for word in COMMAND if word != INHERITED]
    run["reproduce"] = run["record"] = ["peakgate", "check", "--", *run["command"]]
    run["notes"] = [f"cannot reach db://me:{URL}@example.invalid"]
    run["regressions"][0]["holder"] = f'kept["{SPACED}"]'
    old = tmp_path_factory.mktemp("old") / "result.json"
    old.write_text(json.dumps(result))

    replies = [
        project("report", "--annotations", "--out", "page", old),
        project("diff", project.baseline, old),
        project("update", "--from", old),
        keep_history(project, old),
    ]
    assert [reply.code for reply in replies] == [0] * 4, replies
    assert leaks(project.folder, *said(*replies)) == []
    assert "--max-tokens 512" in (project.folder / "page/junit.xml").read_text()


def test_errors_and_the_list_of_a_suite_are_masked(peakgate):
    line = f"{TOY_IN_SHELL} && echo --token={OPTION} >/dev/null"
    (peakgate.folder / "peakgate.toml").write_text(f"{SUITE}command = {json.dumps(line)}\n")
    replies = [
        peakgate("list"),
        peakgate("run", "train"),
        peakgate("check", "--name", "x", f"--hf-token={OPTION}", "--password", SPACED),
        peakgate("run", "--", f"API_KEY={ASSIGNED}", TOY),
    ]
    assert [reply.code for reply in replies] == [0, 0, 2, 2]
    assert ["***" in text for text in said(*replies)] == [True, False, True, True]
    assert "--token=***" in replies[1].run["command"][-1]
    assert leaks(peakgate.folder, *said(*replies)) == []


def test_init_puts_no_secret_in_a_file_that_is_meant_for_git(peakgate):
    reply = peakgate("init", "--", "python", "train.py", f"--hf-token={OPTION}")
    assert (reply.code, OPTION in reply.err, list(peakgate.folder.iterdir())) == (2, False, [])
    assert "one string" in reply.err
    assert peakgate("init", "--", "python train.py --hf-token=$HF_TOKEN").code == 0


def test_the_logs_of_a_bisection_and_of_a_night_are_masked(tmp_path):
    repository = Repository(tmp_path / "repository")
    for part in ("scripts", "ci"):
        shutil.copytree(ROOT / part, repository.folder / part)
    repository.write({"scripts/peakgate": launcher_script("--no-report"), "peakgate.toml": SUITE})
    talks = '#!/bin/sh\necho "given $2 $SERVICE_TOKEN $DB_PASSWORD"\n'
    for script in (train_script(), train_script(1 << 20), "exit 1"):
        repository.commit({"train": talks + script})
    command = ["--name", "train", "--", "./train", "--password", SPACED]
    out = tmp_path / "out"

    found = repository.call("bisect", "HEAD~2", "HEAD^", "--out", out, *command, env=HEALTHY)
    broken = repository.call("bisect", "HEAD~2", "HEAD", *command, env=HEALTHY)
    assert (found.returncode, broken.returncode) == (0, 3), found.stderr
    assert "| given *** *** ***" in broken.stderr
    night = ["ci/nightly", "--out", out / "night", "--store", out / "store", *command]
    assert finish(start(repository.folder, *night, env=HEALTHY)).returncode == 3
    assert "given *** *** ***" in (out / "night/nightly.log").read_text()
    assert leaks(out, found.stdout, found.stderr, broken.stdout, broken.stderr) == []
