"""Uses each of NVIDIA's libraries through PyTorch, and prints what it finds as JSON.

Usage: cuda_calls.py CASE...
"""

import ctypes
import gc
import json
import os
import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

MIB = 1 << 20


def on_card(*shape, **options):
    return torch.randn(*shape, device="cuda", requires_grad=True, **options)


def requests_of(work):
    torch.cuda.memory._record_memory_history(context=None)
    work()
    events = torch.cuda.memory._snapshot()["device_traces"][0]
    torch.cuda.memory._record_memory_history(None)
    return [event["size"] for event in events if event["action"] == "alloc"]


def card():
    has = torch.cuda.get_device_properties(0)
    return [has.name, has.major, has.minor, has.multi_processor_count, has.L2_cache_size]


def count():
    """NVML's count, and then the runtime's."""
    return [torch.cuda.device_count(), torch._C._cuda_getDeviceCount()]


def fill():
    """The bytes that the card has, and those that tensors could take."""
    torch.cuda.empty_cache()
    kept, size = [], 1 << 40
    while size >= 16 * MIB:
        try:
            kept.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
        except torch.OutOfMemoryError:
            size //= 2
    return [torch.cuda.mem_get_info()[1], torch.cuda.memory_reserved()]


def convolution():
    """What it asks for beside its output."""
    layer, images = nn.Conv2d(64, 64, 3, padding=1, bias=False).cuda(), on_card(32, 64, 56, 56)
    asked = requests_of(lambda: layer(images))
    asked.remove(images.nbytes)
    return sum(asked)


def stem():
    """A ResNet's first layer. On an H100, PyTorch 2.14 checks its engine against known faults."""
    options = {"dtype": torch.half, "memory_format": torch.channels_last}
    layer = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False).cuda().to(**options)
    output = layer(on_card(32, 3, 224, 224).to(**options))
    output.backward(torch.ones_like(output))
    return list(layer.weight.grad.shape)


def plan():
    """PyTorch passes over an engine, without a word, if a call for its plan's JSON fails."""
    cudnn, made, size = ctypes.CDLL(None), ctypes.c_void_p(), ctypes.c_int64()
    assert cudnn.cudnnBackendCreateDescriptor(5, ctypes.byref(made)) == 0
    ask = cudnn.cudnnBackendGetAttribute
    assert ask(made, 405, 24, ctypes.c_int64(0), ctypes.byref(size), None) == 0
    text = ctypes.create_string_buffer(size.value)
    assert ask(made, 405, 24, size, ctypes.byref(size), text) == 0
    return json.loads(text.value)


def recurrent():
    """The largest request of the two networks whose reserves a card has given."""
    batch = on_card(250, 100, 123)
    layers = [kind(123, 320, 4).cuda() for kind in (nn.LSTM, nn.GRU)]
    return [max(requests_of(lambda layer=layer: layer(batch))) for layer in layers]


def flat_weights():
    """Whether an LSTM's weights tile one buffer exactly."""
    layer = nn.LSTM(8, 16, 2, bidirectional=True, proj_size=4, dropout=0.5).cuda()
    layer(on_card(5, 3, 8))[0].sum().backward()
    ends = sorted((p.storage_offset(), p.storage_offset() + p.numel()) for p in layer.parameters())
    size = layer.weight_ih_l0.untyped_storage().nbytes() // 4
    return [start for start, _ in ends] + [size] == [0] + [end for _, end in ends]


def libraries():
    """The shapes of results from cuDNN, cuBLAS, cuFFT, cuSOLVER, cuSPARSE and NVRTC."""
    heads = on_card(2, 8, 256, 64, dtype=torch.half)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        attended = F.scaled_dot_product_attention(heads, heads, heads)
    normed = nn.BatchNorm2d(8).cuda()(on_card(2, 8, 4, 4))
    (attended.sum() + normed.sum()).backward()
    square = torch.eye(600, device="cuda")
    results = [
        attended,
        torch.linalg.qr(square[:8, :8].repeat(16, 1, 1)).R,
        torch.fft.rfft(square),
        torch.linalg.cholesky_ex(square).L,
        torch.eye(600).to_sparse_csr().cuda() @ square,
        torch.special.i1(square),
    ]
    return [list(result.shape) for result in results]


def pinned():
    return [torch.ones(8).pin_memory().is_pinned(), torch.ones(8).is_pinned()]


def graph():
    """What a graph's own pool keeps, with a second stream in the capture."""
    side, recorded = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(recorded):
        torch.ones(32 * MIB, dtype=torch.uint8, device="cuda")
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.ones(16 * MIB, dtype=torch.uint8, device="cuda")
        torch.cuda.current_stream().wait_stream(side)
    recorded.replay()
    segments = torch.cuda.memory_snapshot()
    return sum(s["total_size"] for s in segments if s["segment_pool_id"] == recorded.pool())


def train():
    """The allocator's own peaks."""
    model = nn.Sequential(nn.Conv2d(3, 32, 3), nn.Flatten(), nn.Linear(32 * 30 * 30, 512)).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(3):
        model(on_card(64, 3, 32, 32)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    return [torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved()]


def pause_cache():
    torch.cuda.init()
    torch.cuda.memory.caching_allocator_enable(False)
    torch.empty(1000, device="cuda")
    torch.cuda.memory.caching_allocator_enable(True)


def managed_memory():
    try:
        ctypes.CDLL(None).cudaMallocManaged(ctypes.byref(ctypes.c_void_p()), 1024, 1)
    except Exception:
        return "went on"


def ddp_peak(pause):
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    model = nn.parallel.DistributedDataParallel(nn.Linear(256, 256).cuda())
    for _ in range(3):
        model(on_card(4, 256)).sum().backward()
        time.sleep(pause)
    return torch.cuda.max_memory_allocated()


def ranks():
    """Under torchrun, what each rank gets from the others."""
    rank = int(os.environ["RANK"])
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", device_id=torch.device("cuda", rank))
    said, total = [f"from {rank}"], torch.tensor([rank + 1, 10]).cuda()
    dist.broadcast_object_list(said, src=1)
    dist.all_reduce(total)
    alone = [dist.new_group([one]) for one in range(2)][rank]
    own, other = torch.tensor([rank + 5.0]).cuda(), torch.zeros(1).cuda()
    dist.all_reduce(own, group=alone)
    exchange = [dist.P2POp(dist.irecv, other, 1 - rank), dist.P2POp(dist.isend, own, 1 - rank)]
    for request in dist.batch_isend_irecv(exchange):
        request.wait()
    unhurried, hurried = [ddp_peak(pause) for pause in (0, 0.3, 0)][1:]
    found = [None, None]
    dist.all_gather_object(found, [said[0], total.tolist(), other.item(), hurried - unhurried])
    dist.destroy_process_group()
    return found


answers = {name: globals()[name]() for name in sys.argv[1:]}
if os.environ.get("RANK", "0") == "0":
    print(json.dumps(answers))
