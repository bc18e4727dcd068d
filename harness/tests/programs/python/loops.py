"""Plain loops as people write them. The first argument names one."""

import collections
import itertools

import torch
from small import WORDS, batch, kept, loader, model, sgd, train_on


@torch.no_grad()
def validate(batches):
    outputs = [model(inputs) for (inputs,) in batches]  # COLLECTED
    return sum(output.mean().item() for output in outputs)


def tutorial():
    """Peeks at the data, takes its mean, tries the model, and then trains and validates."""
    training, validation = loader(20), loader(10)
    peek = iter(training)
    model(next(peek)[0])
    sum(inputs.mean() for (inputs,) in training)
    optimizer = sgd()
    for _ in range(3):
        losses = []
        for (inputs,) in training:
            losses.append(train_on(inputs, optimizer).mean().item())
        validate(validation)


def accumulating():
    """A new loader for each epoch, and a step for every fourth batch."""
    optimizer = sgd()
    for _ in range(3):
        for index, (inputs,) in enumerate(loader(40), 1):
            train_on(inputs, *[optimizer] * (index % 4 == 0))


def two_optimizers():
    optimizers = sgd(), torch.optim.Adam(model.parameters())
    for _ in range(2):
        for (first,), (second,) in zip(loader(12), loader(12)):
            train_on(first + second, *optimizers)


def endless():
    """Counts steps, not epochs, and validates in mid-pass."""
    optimizer, training, validation = sgd(), loader(20), loader(5)
    batches = itertools.chain.from_iterable(itertools.repeat(training))
    for step in range(1, 51):
        train_on(next(batches)[0], optimizer)
        if step % 15 == 0:
            validate(validation)


def peeking():
    optimizer, training = sgd(), loader(4, shuffle=True)
    for _ in range(30):
        train_on(next(iter(training))[0], optimizer)


def no_loader():
    optimizer = sgd()
    for _ in range(3):
        for _ in range(20):
            train_on(batch(), optimizer)
        with torch.no_grad():
            samples = model(torch.randn(4096, 16))  # SAMPLES
        if "keep" not in WORDS:
            del samples


def epoch_pile():
    optimizer, training = sgd(), loader(20)
    for _ in range(3):
        outputs = []
        for (inputs,) in training:
            outputs.append(train_on(inputs, optimizer).detach())


def sliding_window():
    optimizer, window = sgd(), collections.deque(maxlen=25)
    for _ in range(150):
        window.append(train_on(torch.randn(int(torch.randint(8, 64, ())), 16), optimizer).detach())


def running_graph():
    optimizer, training = sgd(), loader(20)
    for _ in range(3):
        total = 0
        for (inputs,) in training:
            total += train_on(inputs, optimizer).mean()


def evaluating():
    """With `graphs`, forgets no_grad."""
    optimizer = sgd()
    for _ in range(3):
        for _ in range(10):
            train_on(batch(), optimizer)
        with torch.set_grad_enabled("graphs" in WORDS):
            scores = []
            for _ in range(40):
                scores.append(model(batch()).square().mean())  # SCORES
        del scores


def concatenating():
    """With `sorted`, it is the batches that grow evenly, and nothing is kept."""
    optimizer = sgd()
    for _ in range(3):
        seen = torch.empty(0, 256)
        for step in range(1, 21):
            if "sorted" in WORDS:
                seen = train_on(torch.randn(64 * step, 16), optimizer).detach()
            else:
                seen = torch.cat([seen, train_on(batch(), optimizer).detach()])


def unfreezing():
    layers = torch.nn.Sequential(*[torch.nn.Linear(16, 16) for _ in range(4)])
    optimizer = torch.optim.Adam(layers.requires_grad_(False).parameters())
    for layer in layers:
        layer.requires_grad_()
        for _ in range(20):
            optimizer.zero_grad()
            layers(batch()).square().mean().backward()
            optimizer.step()


def by_hand():
    for _ in range(30):
        train_on(batch())
        for parameter in model.parameters():
            parameter.data -= 0.01 * parameter.grad


def small_objects():
    optimizer = sgd()
    for step in range(60):
        train_on(batch(), optimizer)
        kept.extend([(step, index / 3) for index in range(500)])  # TUPLES


@torch.no_grad()
def inference():
    outputs, criterion = [], torch.nn.MSELoss()
    network = torch.compile(model, backend="eager") if "compile" in WORDS else model
    inputs = (inputs for (inputs,) in loader(40)) if "loader" in WORDS else [batch()] * 40
    for one in inputs:
        outputs.append(network(one))
        criterion(outputs[-1], outputs[0])


def compiled():
    optimizer = torch.optim.Adam(model.parameters())
    step = torch.compile(lambda inputs: train_on(inputs, optimizer), backend="aot_eager")
    for _ in range(2):
        for (inputs,) in loader(15):
            loss = step(inputs).mean().item()
    print(loss)


def marked():
    import peakgate

    optimizer = sgd()
    validate(loader(3))
    for _ in range(2):
        with peakgate.epoch():
            with peakgate.phase("fit"):
                for _ in range(2):
                    for (inputs,) in loader(5):
                        if "steps" not in WORDS:
                            train_on(inputs, optimizer)
                            continue
                        with peakgate.step():
                            train_on(inputs, optimizer)
                            train_on(inputs, optimizer)
            with peakgate.phase("score"):
                validate(loader(3))


def failing():
    optimizer = sgd()
    for (inputs,) in loader(20):
        train_on(inputs, optimizer)
    raise ValueError("the loss is not a number")


try:
    globals()[WORDS[0]]()
finally:
    print("cleaned up")
