"""Programs that measuring must not change. The first argument names one.

Each prints its graphs, its graph breaks and its results, and shows every warning.
"""

import contextlib
import copy
import importlib
import os
import resource
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader

warnings.simplefilter("always")
warnings.simplefilter("ignore", ResourceWarning)  # They name temporary folders.
torch.set_num_threads(1)
torch.manual_seed(0)
STEPS = 6


def network():
    return nn.Sequential(nn.Linear(4, 4, bias=False), nn.Tanh(), nn.Linear(4, 2, bias=False))


def backend(module, _inputs):
    print("graph:", [(node.op, node.name) for node in module.graph.nodes])
    return module.forward


def compiled(function, **options):
    return torch.compile(function, backend=backend, **options)


def show(model):
    print("result:", [weight.sum().item().hex() for weight in model.parameters()])
    if "torch._dynamo" in sys.modules:
        counters = torch._dynamo.utils.counters
        print("breaks:", [(text.split("\n")[0], n) for text, n in counters["graph_break"].items()])
        print("frames:", dict(counters["frames"]), dict(counters["stats"]))
        counters.clear()
        torch._dynamo.reset()


def learn(model, step, count=STEPS):
    for _ in range(count):
        model.zero_grad()
        model(torch.randn(3, 4)).square().mean().backward()
        step()
    show(model)


@contextlib.contextmanager
def printing_errors():
    try:
        yield
    except Exception:
        traceback.print_exc()


class Shrink(torch.optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {"rate": 0.1})

    @torch.no_grad()
    def step(self):
        for weight in self.param_groups[0]["params"]:
            weight.sub_(weight.grad.clamp(-1, 1) * self.param_groups[0]["rate"])


class Twice(Shrink):
    """With Shrink in use too, both steps are wrapped."""

    @torch.no_grad()
    def step(self):
        super().step()
        self.param_groups[0]["params"][0].mul_(0.99)


class Halting(Shrink):
    def step(self):
        torch._dynamo.graph_break()
        super().step()
        self.param_groups[0]["params"][0].data.mul_(0.99)


def step_compiled(kind, **options):
    model = network()
    optimizer = kind(model.parameters())
    learn(model, compiled(lambda: optimizer.step(), **options))


def whole_graphs():
    for kind in (Shrink, Twice, torch.optim.Adafactor, torch.optim.Muon):
        step_compiled(kind, fullgraph=True)


def broken_graphs():
    for kind in (Shrink, Halting, torch.optim.AdamW):
        step_compiled(kind)
    model = network()
    learn(model, compiled(Shrink(model.parameters()).step))


def steady_graphs():
    """A step with a hook, and one that is compiled where it is defined. Neither is traced twice."""

    class Ready(Shrink):
        @compiled
        def step(self):
            super().step()

    torch._dynamo.config.error_on_recompile = True
    model = network()
    optimizer = Shrink(model.parameters())
    optimizer.register_step_post_hook(lambda *_: None)
    learn(model, compiled(optimizer.step, fullgraph=True))
    learn(model, Ready(model.parameters()).step)


def whole_iteration():
    """With a scaler, a schedule, and a step for every other batch."""
    model = network()
    optimizer, scaler = Shrink(model.parameters()), torch.amp.GradScaler("cpu")
    optimizer.param_groups[0]["lr"] = 0.1
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 2)

    @compiled
    def iterate(batch, is_due):
        scaler.scale(model(batch).square().mean()).backward()
        if is_due:
            scaler.step(optimizer)
            scaler.update()
            schedule.step()
            optimizer.zero_grad()

    for index in range(2 * STEPS):
        iterate(torch.randn(3, 4), index % 2 == 1)
    show(model)


def whole_loop():
    model = network()

    @compiled
    def train():
        optimizer = Shrink(model.parameters())
        for batch in DataLoader(torch.randn(3 * STEPS, 4), batch_size=3):
            model(batch).square().mean().backward()
            optimizer.step()

    train()
    show(model)


def by_hand():
    model = network()

    @compiled
    def iterate(batch):
        model(batch).square().mean().backward()
        with torch.no_grad():
            for weight in model.parameters():
                weight -= 0.1 * weight.grad

    for batch in DataLoader(torch.randn(3 * STEPS, 4), batch_size=3):
        iterate(batch)
    show(model)


def marked():
    sys.path.append(str(Path(__file__).resolve().parents[3] / "python"))
    import peakgate

    model = network()

    def iterate(batch):
        with peakgate.step():
            return model(batch).sum()

    iterate = compiled(iterate, fullgraph=True)
    for _ in range(STEPS):
        print(iterate(torch.randn(3, 4)).item())
    show(model)


def exported():
    """Each way of tracing, before any step. The model is then served."""
    model, example = network(), (torch.ones(3, 4),)
    for strict in (True, False):
        print(torch.export.export(model, example, strict=strict).graph)
    print(torch.fx.symbolic_trace(model).graph)
    for _ in range(STEPS):
        print(copy.deepcopy(model)(*example).sum().item())
    show(model)


class Wave(nn.Linear):
    def forward(self, batch):
        return super().forward(batch).sin()


def compiled_in_place():
    model = Wave(4, 2)
    model.compile(backend=backend, fullgraph=True)
    learn(model, Shrink(model.parameters()).step)


def compiled_class():
    @torch.compile(backend=backend, fullgraph=True)
    class Whole(Wave):
        pass

    model = Whole(4, 2)
    learn(model, Shrink(model.parameters()).step)


def compiled_modules():
    inner = compiled(network(), fullgraph=True)
    inner(torch.ones(3, 4))
    model = compiled(nn.Sequential(inner, nn.ReLU()), fullgraph=True)
    learn(model, Shrink(model.parameters()).step)


def first_calls():
    """Warnings and errors from before the first step, and the profiler's look at the stack."""
    model = network()
    nn.Sequential(nn.Softmax())(torch.ones(3, 4))
    with printing_errors():
        model(torch.ones(3, 5))
    with printing_errors():
        model(torch.ones(3, 4)).backward()
    model(torch.ones(3, 4)).sum().backward(create_graph=True)
    print(torch.jit.trace(model, torch.ones(3, 4)).code)
    print(torch.jit.script(model).code)
    with torch.profiler.profile(with_stack=True) as profile:
        learn(model, Shrink(model.parameters()).step)
    print(sorted(e.key for e in profile.key_averages() if e.key.startswith(("aten", "Optim"))))


def imports():
    """Of installed modules and of the program's own, which peakgate tells apart."""
    sources = {
        "warns": "import warnings\nfor level in 1, 2, 3: warnings.warn('old', stacklevel=level)",
        "raises": "raise ValueError('no')",
        "lacks": "import not_there",
        "garbled": "def (",
        "nests": "import {0}_warns, {0}_raises",
    }
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for kind, place in (("own", "own"), ("installed", "lib/site-packages")):
            Path(place).mkdir(parents=True)
            sys.path.append(place)
            for name, source in sources.items():
                Path(place, f"{kind}_{name}.py").write_text(source.format(kind))
            for name in sources:
                for load in (__import__, importlib.import_module):
                    with warnings.catch_warnings(record=True) as caught:
                        try:
                            load(f"{kind}_{name}")
                        except Exception:
                            print(traceback.format_exc().replace(folder, ""))
                    print([(w.filename.replace(folder, ""), w.lineno) for w in caught])
                    sys.modules.pop(f"{kind}_warns", None)
        os.chdir("/")
    sys.modules["torch.distributed.checkpoint.state_dict"] = None
    with printing_errors():
        import torch.distributed.checkpoint.state_dict  # noqa: F401
    model = network()
    learn(model, Shrink(model.parameters()).step)


class Farewell:
    def __init__(self):
        self.cycle = self

    def __del__(self):
        print("collected")


def leaving():
    """Its own peak, a child's that starts afresh, and what it prints as it exits."""

    def has_been_large():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > start + (200 << 10)

    start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    torch.ones(128 << 20).sum()
    model = network()
    learn(model, Shrink(model.parameters()).step)
    print("peak:", has_been_large(), flush=True)
    warnings.simplefilter("ignore")  # That of fork has the process's id in it.
    if os.fork() == 0:
        print("child's peak:", has_been_large(), flush=True)
        os._exit(0)
    os.wait()
    Farewell().load = bytes(1 << 20)
    print("last line")


globals()[sys.argv[1]]()
