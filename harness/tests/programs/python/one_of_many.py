"""A rank of a job that is parallel in each way that is named: ddp, fsdp, tensor or pipeline."""

import os
import sys

import torch
import torch.distributed as dist
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
if device == "cuda":
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl" if device == "cuda" else "gloo")
rank, size = dist.get_rank(), dist.get_world_size()
dist.barrier(dist.new_group(backend="gloo"))
names, count = [None] * size, torch.ones(1, device=device)
dist.all_gather_object(names, "ready")
dist.all_reduce(count)
print("rank", rank, "has", names.count("ready"), "ready and", int(count), "counted")


def train(way):
    model = nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 512)).to(device)
    rows = torch.ones(64, 512, device=device)
    if way == "ddp":
        model = nn.parallel.DistributedDataParallel(model)
    elif way == "fsdp":
        from torch.distributed.fsdp import fully_shard

        fully_shard(model[0])
        fully_shard(model)
    elif way == "tensor":
        from torch.distributed.tensor import parallel

        plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
        parallel.parallelize_module(model, dist.init_device_mesh(device, (size,)), plan)
    else:
        from torch.distributed.pipelining import PipelineStage, ScheduleGPipe

        shape = rows[:16].detach().requires_grad_()
        stage = PipelineStage(model, rank, size, rows.device, input_args=shape, output_args=shape)
        schedule = ScheduleGPipe(stage, 4, loss_fn=nn.functional.mse_loss)
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(3):
        if way == "pipeline":
            schedule.step()
        else:
            model(rows).sum().backward()
        optimizer.step()
        optimizer.zero_grad()


for way in sys.argv[1:]:
    train(way)
dist.destroy_process_group()
