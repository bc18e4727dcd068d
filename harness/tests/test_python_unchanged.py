"""Programs run bare and measured: the same graphs, graph breaks, warnings, results and output."""

import re
import subprocess

import pytest

from python_driver import command, measure

# The steps that are seen, and something that shows that the bare program did its part.
PROGRAMS = {
    "whole_graphs": (24, "graph:"),
    "broken_graphs": (24, "graph_break"),
    "steady_graphs": (12, "graph:"),
    "whole_iteration": (6, "graph:"),
    "whole_loop": (6, "graph:"),
    "by_hand": (6, "graph:"),
    "marked": (6, "graph:"),
    "exported": (6, "aten.tanh"),
    "compiled_in_place": (6, "graph:"),
    "compiled_class": (6, "graph:"),
    "compiled_modules": (6, "graph:"),
    "first_calls": (6, "Optimizer.step#Shrink.step"),
    "imports": (6, "ValueError: no"),
    "leaving": (6, "peak: True\nchild's peak: False\nlast line\ncollected"),
}


def steady(text):
    """Without the times and process ids of PyTorch's logs, and without addresses."""
    return re.sub(r"\d{4} \d\d:\d\d:[\d.]+ +\d+|USDT:[-\d:. ]+|0x[0-9a-f]{9,}", "", text)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_does_the_same_bare_and_measured(peakgate, name):
    expected_steps, sign = PROGRAMS[name]
    words = command(f"unchanged {name}")
    bare = subprocess.run(words, capture_output=True, text=True, cwd=peakgate.folder)
    assert bare.returncode == 0, bare.stderr
    assert sign in bare.stdout
    reply = peakgate("run", "--", *words)
    assert reply.code == 0, reply
    assert reply.out[: len(bare.stdout)] == bare.stdout
    assert steady(reply.err.partition("\n")[2]) == steady(bare.stderr)
    assert sum(epoch["steps"] for epoch in reply.epochs) == expected_steps


def test_max_steps_ends_a_loop_whose_step_is_one_graph(peakgate):
    reply = measure(peakgate, "unchanged whole_graphs", "--max-steps", 4)
    assert reply.epochs[0]["steps"] == 4
    assert "ended by --max-steps" in reply.out
