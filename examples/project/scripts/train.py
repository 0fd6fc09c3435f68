"""Trains alone, or under torchrun. It goes on from its checkpoint if there is one."""

import os
from pathlib import Path

import hydra
import torch
from digits.data import splits
from digits.model import network
from omegaconf import DictConfig
from torch import distributed, nn
from torch.utils.data import DataLoader, DistributedSampler


def save(state: dict[str, object], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(path)


def restore(path: Path, is_distributed: bool) -> object:
    """The ranks may be on several machines, so all take the first one's checkpoint."""
    state = [torch.load(path, map_location="cpu") if path.exists() else None]
    if is_distributed:
        distributed.broadcast_object_list(state)
    return state[0]


def train(config: DictConfig) -> None:
    ranks, rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if ranks > 1:
        distributed.init_process_group()

    torch.manual_seed(0)
    model = network(config.model.width).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=config.optim.lr)
    checkpoint, done = Path(config.checkpoint), 0
    if isinstance(state := restore(checkpoint, ranks > 1), dict):
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        done = state["epoch"]
        print(f"resuming after epoch {done}")

    training, validation = splits()
    sampler = DistributedSampler(training, ranks, rank)
    shared = nn.parallel.DistributedDataParallel(model) if ranks > 1 else model
    for epoch in range(done + 1, config.epochs + 1):
        sampler.set_epoch(epoch)
        for images, labels in DataLoader(training, config.batch_size, sampler=sampler):
            optimizer.zero_grad()
            nn.functional.cross_entropy(shared(images.to(device)), labels.to(device)).backward()
            optimizer.step()
        if rank == 0:
            images, labels = (tensor.to(device) for tensor in validation.tensors)
            accuracy = (model(images).argmax(dim=1) == labels).float().mean()
            weights = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            save({**weights, "epoch": epoch}, checkpoint)
            print(f"epoch {epoch} on {ranks} ranks, val_acc: {accuracy:.4f}")
    if ranks > 1:
        distributed.destroy_process_group()


if __name__ == "__main__":
    hydra.main(config_path="../configs", config_name="train", version_base=None)(train)()
