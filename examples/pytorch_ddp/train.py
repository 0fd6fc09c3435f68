"""A small network on scikit-learn's digits, with PyTorch's DistributedDataParallel over Gloo."""

import json
import os
from pathlib import Path

import torch
import torch.distributed as dist
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

STEPS = 150

# Reads RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT, which Vertex sets.
dist.init_process_group("gloo", init_method="env://")
rank, world_size = dist.get_rank(), dist.get_world_size()
torch.set_num_threads(1)

images, labels = load_digits(return_X_y=True)
parts = train_test_split((images / 16).astype("float32"), labels, random_state=0)
train_x, test_x, train_y, test_y = map(torch.tensor, parts)

torch.manual_seed(rank)
network = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 10))
model = torch.nn.parallel.DistributedDataParallel(network)
optimiser = torch.optim.Adam(model.parameters(), lr=0.01)

# Each replica sees only some of the ten digits, so none could learn the task alone.
own = train_y % world_size == rank
for step in range(STEPS):
    optimiser.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(train_x[own]), train_y[own])
    loss.backward()
    optimiser.step()
    if step % 50 == 0:
        print(f"step {step} loss {loss.item():.3f}")

if rank == 0:
    accuracy = (network(test_x).argmax(dim=1) == test_y).float().mean().item()
    print(f"accuracy {accuracy:.3f} across {world_size} replicas")
    folder = Path(os.environ["AIP_MODEL_DIR"].replace("gs://", "/gcs/", 1))
    folder.mkdir(parents=True, exist_ok=True)
    torch.save(network.state_dict(), folder / "model.pt")
    (folder / "metrics.json").write_text(json.dumps({"accuracy": accuracy, "replicas": world_size}))
dist.barrier()
dist.destroy_process_group()
