"""A rank whose tensors claim to be on GPU 1. It prints the GPUs on which it made a context.

As in CUDA, each thread starts on GPU 0, and a call makes a context on the thread's current GPU.
"""

import contextlib
import threading

import shunter.torch  # noqa: F401
import torch
import torch.distributed as dist

GPU = torch.device("cuda", 1)
contexts = set()


class Thread(threading.local):
    gpu = 0


thread = Thread()


def call(*_):
    contexts.add(thread.gpu)


class Stream:
    """It stands for events too."""

    __init__ = wait_stream = synchronize = call

    def record_event(self):
        return Stream()


@contextlib.contextmanager
def device(chosen):
    before, thread.gpu = thread.gpu, chosen.index
    yield
    thread.gpu = before


@contextlib.contextmanager
def stream(_):
    with device(GPU):
        yield
    # PyTorch restores the stream of the GPU that was current.
    call()


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    is_cuda = True
    device = GPU
    data = property(lambda self: self)
    record_stream = call


def empty(*shape, pin_memory=False, real=torch.empty, **options):
    if pin_memory:
        call()
    return real(*shape, **options)


def future(self, *, devices, real=torch.futures.Future.__init__):
    assert devices == [GPU]
    real(self)


dist.init_process_group("shunter")
torch.cuda.Stream = torch.cuda.current_stream = Stream
torch.cuda.device, torch.cuda.stream = device, stream
torch.empty, torch.futures.Future.__init__ = empty, future

tensor = torch.ones(1000).as_subclass(OnGpu)
if dist.get_rank() == 0:
    # The sum cannot end before rank 1 is told to begin, so the backend's thread runs the callback.
    done = dist.all_reduce(tensor, async_op=True).get_future().then(call)
    dist.send(torch.ones(1), 1)
    done.wait()
else:
    dist.recv(torch.ones(1), 0)
    dist.all_reduce(tensor)
assert tensor.tolist() == [2] * 1000
print(sorted(contexts))
