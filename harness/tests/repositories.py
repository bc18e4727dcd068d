"""Scratch git repositories that hold a scripted program, and the verbs that work on them."""

import os
import shlex
import subprocess

from driver import BUILD, MIB, TOY_IN_SHELL

PEAKGATE = BUILD / "bin/peakgate"
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("GIT")},
    "ASAN_OPTIONS": "verify_asan_link_order=0",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "PEAKGATE_PROGRAM": str(PEAKGATE),
}
IDENTITY = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
TRAIN = f"#!/bin/sh\nexec {TOY_IN_SHELL} epochs=2 steps=10 "
TRAIN_COMMAND = ("--name", "train", "--", "./train")


def verb_command(verb):
    return [str(PEAKGATE), verb]


def launcher_script(*options):
    """Stands in for scripts/peakgate, and builds nothing. The options go after the verb."""
    words = shlex.join([str(PEAKGATE)]), '"$verb"', *options
    return f'#!/bin/sh\nverb=$1\nshift\nexec {" ".join(words)} "$@"\n'


def start(folder, *command, env=None, **options):
    return subprocess.Popen(
        [str(word) for word in command],
        cwd=folder,
        env={**ENVIRONMENT, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.terminate()
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def call(folder, verb, *arguments, **options):
    return finish(start(folder, *verb_command(verb), *arguments, **options))


def train_script(extra_bytes=0, more=""):
    """Its tensors peak at 2 MiB and `extra_bytes`."""
    return f"{TRAIN} step:flash_tensor={MIB + extra_bytes} {more}\n"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Repository:
    def __init__(self, folder):
        self.folder = folder
        self.commits = []
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments, env=None):
        reply = finish(start(self.folder, "git", *IDENTITY, *arguments, env=env))
        assert reply.returncode == 0, reply.stderr
        return reply.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def commit(self, files, subject=None, env=None):
        self.write(files)
        self.git("add", "--all")
        subject = subject or f"Change {len(self.commits)}"
        self.git("commit", "--quiet", "--allow-empty", "-m", subject, env=env)
        self.commits.append(self.git("rev-parse", "HEAD"))
        return self.commits[-1]

    def call(self, verb, *arguments, **options):
        return call(self.folder, verb, *arguments, **options)


def creeping_script(number, planted):
    """0.3% more with each commit, and 5% more from the planted one on."""
    peak = 2 * MIB * 1.003**number * (1.05 if number >= planted else 1)
    return train_script(int(peak) - 2 * MIB)
