"""The paths and mechanisms by which tensors are said to be held."""

import collections
import functools
import os
import sys
import threading
import types
import warnings

import pytest
from holder_search import UNHELD, Blocks, by_path, collector_off  # noqa: F401

torch = pytest.importorskip("torch")

REGISTRY = []
Pair = collections.namedtuple("Pair", "image label")


class Slotted:
    __slots__ = ("unset", "value")


class Recorder:
    def __init__(self, value, previous=None):
        self.value = value
        self.previous = previous

    def record(self):
        return self.value


def library(source):
    """Runs the source as the module of an installed package."""
    module = types.ModuleType("looping")
    exec(compile(source, "/env/site-packages/looping.py", "exec"), vars(module))
    return module


def test_like_paths_merge_and_outrank_the_loop_variable():
    blocks, outputs = Blocks(), [[]]
    for _ in range(5):
        logits, loss = blocks.storage(torch.ones(8)), blocks.storage(torch.ones(()))
        outputs[0].append({"logits": logits, "loss": loss})
    first, second = blocks.search().holders
    assert first[:6] == ('outputs[0][*]["logits"]', 5, 160, "direct", False, False)
    assert second[:6] == ('outputs[0][*]["loss"]', 5, 20, "direct", True, False)
    assert "outputs is a local of test_like_paths" in first.text


def test_each_kind_of_reference_is_named(monkeypatch):
    blocks = Blocks()

    def new():
        return blocks.storage(torch.ones(2))

    def closure(kept):
        return lambda: kept

    def generator(buffer):
        yield buffer

    class Cached:
        table = new()

    held = types.SimpleNamespace(
        slotted=Slotted(),
        pair=Pair(new(), 0),
        queue=collections.deque([new(), new()]),
        members={new()},
        by_name={f"image {index}": new() for index in range(3)},
        function=closure(new()),
        default=lambda cache=new(): cache,  # noqa: B008
        stream=generator(new()),
        method=Recorder(new()).record,
        partial=functools.partial(print, end=new()),
        leaf=torch.ones(2, requires_grad=True),
    )
    held.slotted.value = new()
    held.leaf.grad = new()
    held.leaf.register_hook(closure(new()))
    monkeypatch.setitem(globals(), "REGISTRY", [new()])
    found = set(by_path(blocks.search()))
    (hook,) = held.leaf._backward_hooks
    assert found == {
        "Slotted.value",
        "held.pair.image",
        "held.queue[*]",
        "held.members[*]",
        "held.by_name[*]",
        "held.function.<closure kept>",
        "held.default.<default cache>",
        "held.stream.<local buffer of generator>",
        "Recorder.value",
        'held.partial.keywords["end"]',
        "held.leaf.grad",
        f"held.leaf._backward_hooks[{hook}].<closure kept>",
        f"{Cached.__name__}.table",
        f"{__name__}.REGISTRY[0]",
    }


def test_a_modules_registries_read_as_attributes():
    blocks, model = Blocks(), torch.nn.Module()
    model.body = torch.nn.Sequential(torch.nn.BatchNorm1d(2), torch.nn.BatchNorm1d(2))
    for index in range(2):
        blocks.storage(model.body[index].weight)
        blocks.storage(model.body[index].running_mean)
    assert set(by_path(blocks.search())) == {"model.body[*].weight", "model.body[*].running_mean"}


def test_the_users_class_replaces_a_route_through_a_library():
    blocks = Blocks()
    trainer = library("class Trainer: pass").Trainer()
    trainer._module = Recorder([blocks.storage(torch.ones(2)) for _ in range(2)])
    trainer._outputs = [blocks.storage(torch.ones(2))]
    assert set(by_path(blocks.search())) == {"Recorder.value[*]", "trainer._outputs[0]"}


def test_the_text_names_the_class_of_a_variable():
    blocks = Blocks()
    recorder = Recorder(blocks.storage(torch.ones(2)))  # noqa: F841
    assert blocks.search().holders[0].text.startswith("recorder.value (Recorder.value; ")


def test_a_librarys_frames_are_roots_after_the_users():
    blocks = Blocks()
    shared = {"deep": [blocks.storage(torch.ones(2))]}
    loop = library(
        "class Loop:\n"
        "    def run(self, near, new, hook):\n"
        "        self.cache, epoch_output = new(), [new(), new()]\n"
        "        return hook()\n"
    )
    found = by_path(
        loop.Loop().run(shared["deep"][0], lambda: blocks.storage(torch.ones(2)), blocks.search)
    )
    assert set(found) == {'shared["deep"][0]', "Loop.cache", "epoch_output[*]"}
    assert found["epoch_output[*]"].text == "epoch_output[*] (epoch_output is a local of run)"


def test_a_linked_list_is_one_path():
    blocks, head = Blocks(), None
    for _ in range(2000):
        head = Recorder(blocks.storage(torch.ones(1)), previous=head)
    assert blocks.search().holders[0][:2] == ("head(.previous)+.value", 1999)


def test_a_view_counts_only_if_most_of_the_storage_is_unused():
    blocks = Blocks()
    corners = [blocks.storage(torch.ones(8, 8))[0] for _ in range(3)]  # noqa: F841
    rows = list(blocks.storage(torch.ones(8, 8)))  # noqa: F841
    found = by_path(blocks.search())
    assert found["corners[*]"].text.endswith(", through a view of a larger storage")
    assert (found["corners[*]"].mechanism, found["rows[*]"].mechanism) == ("view", "direct")


def test_an_array_holds_the_tensor_it_was_made_from():
    pytest.importorskip("numpy")
    blocks = Blocks()
    columns = [blocks.storage(torch.ones(8, 8)).numpy()[0] for _ in range(2)]  # noqa: F841
    assert by_path(blocks.search())["columns[*]"].mechanism == "view"


def test_a_traceback_holds_the_locals_of_its_frames():
    blocks, errors = Blocks(), []

    def forward():
        activations = blocks.storage(torch.ones(2))
        raise MemoryError(len(activations))

    for _ in range(3):
        try:
            forward()
        except MemoryError as error:
            errors.append(error)
    (holder,) = blocks.search().holders
    assert holder[:4] == ("errors[*].<local activations of forward>", 3, 24, "traceback")


def test_the_tensor_that_carries_a_graph_is_blamed_for_it():
    blocks, weight = Blocks(), torch.ones(4, requires_grad=True)
    after, carried = None, torch.zeros(4)
    for _ in range(10):
        hidden = (carried + blocks.storage(torch.ones(4)) * weight).tanh()
        after, carried = hidden.sum(), hidden.clone()
    del hidden
    holder = blocks.search().holders[0]
    assert after.requires_grad
    assert holder[:6] == ("carried", 1, 160, "graph", False, True)
    assert "the autograd graph of carried" in holder.text


def test_the_graphs_of_a_list_of_scalars():
    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(context, weight, factor):
            context.save_for_backward(factor)
            return weight * factor

    blocks, losses, weight = Blocks(), [], torch.ones(4, requires_grad=True)
    for _ in range(4):
        loss = Scale.apply(weight, blocks.storage(torch.ones(4))).sum()
        losses.append(loss)
    (holder,) = blocks.search().holders
    assert holder[:6] == ("losses[*]", 4, 64, "graph", True, True)
    assert holder.text.startswith("the autograd graphs in losses ")


def test_cycles_are_told_from_what_is_held_outside_any_variable():
    blocks, finalized = Blocks(), []

    class Item:
        def __init__(self):
            self.pixels = blocks.storage(torch.ones(4))
            self.load = self.__init__

        def __del__(self):
            finalized.append(True)

    def fail():
        scores = blocks.storage(torch.ones(2))
        try:
            raise ValueError(len(scores))
        except ValueError as caught:
            error = caught  # noqa: F841

    for _ in range(3):
        Item()
    fail()
    blocks[UNHELD] = 1
    # During the search, the list is on the interpreter's stack and in no variable.
    _, search = [blocks.storage(torch.ones(1))], blocks.search()
    assert [holder[:4] for holder in search.holders] == [
        ("Item.load", 3, 48, "cycle"),
        ("the local error of fail", 1, 8, "cycle"),
        ("<list>[0]", 1, 4, "direct"),
        ("", 1, 1, "native"),
    ]
    assert search.holders[0].text == "an uncollected cycle through Item.load"
    assert search.holders[-1].text == "native code: no Python object holds it"
    assert not finalized


def test_peakgates_own_frames_are_no_roots():
    blocks = Blocks()
    outer = [[blocks.storage(torch.ones(2))]]
    hook = {"__name__": "hook"}
    exec(compile("def call(near, search): return search()", "/peakgate/attach/x.py", "exec"), hook)
    search = hook["call"](outer[0][0], blocks.search)
    assert set(by_path(search)) == {"outer[0][0]"}


def test_another_threads_frame_is_read_in_a_forked_child():
    blocks, ready, finish = Blocks(), threading.Event(), threading.Event()

    def prefetch():
        upcoming = blocks.storage(torch.ones(2))  # noqa: F841
        ready.set()
        finish.wait()

    thread = threading.Thread(target=prefetch)
    thread.start()
    ready.wait()
    frames = list(sys._current_frames().values())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # For forking beside a thread.
        child = os.fork()
    if child == 0:
        try:
            os._exit(set(by_path(blocks.search(frames=frames))) != {"upcoming"})
        finally:
            os._exit(2)
    finish.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0
