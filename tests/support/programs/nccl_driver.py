"""Run as each rank: loads the plugin by name and calls it as NCCL's proxy thread does.

The tables are declared here afresh, so that a slip in the plugin's own declarations shows. Handles
are exchanged through files in the folder that is the first argument.
"""

import ctypes
import os
import sys
import time
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
FOLDER = Path(sys.argv[1])
STEPS = 8
HOST_MEMORY = 1
SUM, PRODUCT, MAX, MIN = range(4)
FOLDS = {SUM: np.add, PRODUCT: np.multiply, MAX: np.maximum, MIN: np.minimum}
TYPES = ["int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", "float32", "float64"]
BFLOAT16, FLOAT8 = 9, 10
P = c_void_p


def table(**functions):
    members = [(name, ctypes.CFUNCTYPE(c_int, *types)) for name, types in functions.items()]
    return type("Table", (ctypes.Structure,), {"_fields_": [("name", c_char_p), *members]})


class Properties(ctypes.Structure):
    _fields_ = (
        *[("name", c_char_p), ("pci_path", c_char_p), ("guid", c_uint64), ("pointers", c_int)],
        *[("speed", c_int), ("port", c_int), ("latency", c_float), ("comms", c_int)],
        ("receives", c_int),
    )


DEVICE = {"init": [P], "devices": [P], "getProperties": [c_int, P], "listen": [c_int, P, P]}
MEMORY = {"regMr": [P, P, c_int, c_int, P], "regMrDmaBuf": [], "deregMr": [P, P]}
Net = table(
    **DEVICE,
    connect=[c_int, P, P],
    accept=[P, P],
    **MEMORY,
    isend=[P, P, c_int, c_int, P, P],
    irecv=[P, c_int, P, P, P, P, P],
    iflush=[P, c_int, P, P, P, P],
    test=[P, P, P],
    closeSend=[P],
    closeRecv=[P],
    closeListen=[P],
)
CollNet = table(
    **DEVICE,
    connect=[P, c_int, c_int, P, P],
    reduceSupport=[c_int, c_int, P],
    **MEMORY,
    iallreduce=[P, P, P, c_int, c_int, c_int, P, P, P],
    iflush=[P, P, c_int, P, P],
    test=[P, P, P],
    closeColl=[P],
    closeListen=[P],
)


@ctypes.CFUNCTYPE(None, c_int, ctypes.c_ulong, c_char_p, c_int, c_char_p, c_char_p)
def log(level, _topics, _file, _line, pattern, text):
    print({2: "WARN", 3: "INFO"}[level], (pattern % text).decode(), file=sys.stderr)


def ok(result):
    if result != 0:
        os._exit(result)


def got(function, *arguments, kind=P):
    """Calls a function whose last argument receives its result."""
    result = kind()
    ok(function(*arguments, byref(result)))
    return result.value


def start(plugin):
    ok(plugin.init(log))
    assert (plugin.name, got(plugin.devices, kind=c_int)) == (b"shunter", 1)
    properties = Properties()
    ok(plugin.getProperties(0, byref(properties)))
    assert (properties.pointers, properties.receives) == (HOST_MEMORY, 1)
    assert min(properties.speed, properties.comms, len(properties.name)) > 0
    assert not plugin.regMrDmaBuf


def listen_and_exchange(plugin, topic):
    handle = ctypes.create_string_buffer(128)
    listener = got(plugin.listen, 0, handle)
    (FOLDER / f"{RANK}.new").write_bytes(handle.raw)
    (FOLDER / f"{RANK}.new").rename(FOLDER / f"{topic}{RANK}")
    files = [FOLDER / f"{topic}{rank}" for rank in range(SIZE)]
    while not all(file.exists() for file in files):
        time.sleep(0.01)
    return listener, [ctypes.create_string_buffer(file.read_bytes(), 128) for file in files]


def size_if_done(plugin, request):
    done, size = c_int(), c_int(-1)
    ok(plugin.test(request, byref(done), byref(size)))
    return size.value if done else None


def pass_messages_round_a_ring(net):
    listener, handles = listen_and_exchange(net, "net")
    sender = receiver = None
    while not (sender and receiver):
        sender = sender or got(net.connect, 0, handles[(RANK + 1) % SIZE])
        receiver = receiver or got(net.accept, listener)
    ok(net.closeListen(listener))

    def message(rank, step):
        return np.random.default_rng([rank, step]).bytes([0, 1, 4097, 3 << 20][step % 4])

    slots = np.zeros((STEPS, 4 << 20), np.uint8)
    memory = got(net.regMr, receiver, slots.ctypes.data, slots.nbytes, HOST_MEMORY)
    messages = [message(RANK, step) for step in range(5 * STEPS)]
    sends, receives, sent, received = [], [], 0, 0
    while min(sent, received) < len(messages):
        if len(sends) < min(sent + STEPS, len(messages)):
            data = messages[len(sends)]
            sends.append(got(net.isend, sender, data, len(data), RANK, None))
        if len(receives) < min(received + STEPS, len(messages)):
            slot = slots[len(receives) % STEPS]
            lists = [P(slot.ctypes.data), c_int(slot.nbytes), c_int((RANK - 1) % SIZE), P(memory)]
            receives.append(got(net.irecv, receiver, 1, *map(byref, lists)))
        if sent < len(sends) and size_if_done(net, sends[sent]) is not None:
            sent += 1
        if received < len(receives) and (size := size_if_done(net, receives[received])) is not None:
            assert slots[received % STEPS, :size].tobytes() == message((RANK - 1) % SIZE, received)
            received += 1
    for result in (net.deregMr(receiver, memory), net.closeSend(sender), net.closeRecv(receiver)):
        ok(result)


def connect_collective(plugin, topic):
    listener, handles = listen_and_exchange(plugin, topic)
    pointers = (P * SIZE)(*map(ctypes.addressof, handles))
    comm = got(plugin.connect, pointers, SIZE, RANK, listener)
    ok(plugin.closeListen(listener))
    return comm


def reduce_in_steps(plugin, comm, code, op, count):
    inputs = np.random.default_rng(code).integers(0, 5, (SIZE, STEPS, count)).astype(TYPES[code])
    output = np.empty_like(inputs[RANK])
    memory = got(plugin.regMr, comm, output.ctypes.data, output.nbytes, HOST_MEMORY)
    requests = [
        got(plugin.iallreduce, comm, a.ctypes.data, b.ctypes.data, count, code, op, memory, memory)
        for a, b in zip(inputs[RANK], output, strict=True)
    ]
    for request in requests:
        while (size := size_if_done(plugin, request)) is None:
            os.sched_yield()
        assert size == output[0].nbytes
    assert got(plugin.iflush, comm, output.ctypes.data, output.nbytes, memory) is None
    assert (output == FOLDS[op].reduce(inputs, dtype=inputs.dtype)).all(), (TYPES[code], op)
    ok(plugin.deregMr(comm, memory))


def reduce_all_that_is_supported(plugin):
    # NCCL makes one for each communicator, and uses them side by side.
    comms = [connect_collective(plugin, topic) for topic in ("first", "second")]
    pairs = [(code, op) for code in range(FLOAT8 + 1) for op in FOLDS]
    refused = {pair for pair in pairs if not got(plugin.reduceSupport, *pair, kind=c_int)}
    assert refused == {(3, MAX), (3, MIN), (5, MAX), (5, MIN), *((FLOAT8, op) for op in FOLDS)}
    for turn, (code, op) in enumerate(pairs):
        if (code, op) not in refused and code != BFLOAT16:
            reduce_in_steps(plugin, comms[turn % 2], code, op, [3, 40_001, 1000][turn % 3])
    print("reduced")
    while sys.argv[2:] == ["for-ever"]:
        reduce_in_steps(plugin, comms[0], TYPES.index("float32"), SUM, 100_000)
    for comm in comms:
        ok(plugin.closeColl(comm))


def check_tuner(library):
    all_gather, all_reduce, ring, direct, chain = 2, 4, 1, 2, 3
    for version, more in ((3, []), (4, [c_int])):
        choose = [P, c_int, c_size_t, c_int, POINTER(c_float), c_int, c_int, *more, P]
        layout = table(init=[c_size_t, c_size_t, P, P], getCollInfo=choose, destroy=[P])
        tuner = layout.in_dll(library, f"ncclTunerPlugin_v{version}")
        context = got(tuner.init, SIZE, SIZE, log)
        for collective, expected in ((all_gather, ring), (all_reduce, chain)):
            costs = np.full((7, 3), -1, np.float32)
            costs[ring], costs[chain, 2] = 50, 900
            pointer = costs.ctypes.data_as(POINTER(c_float))
            arguments = [context, collective, 1 << 20, 1, pointer, 7, 3, *[0] * len(more)]
            assert got(tuner.getCollInfo, *arguments, kind=c_int) == 0
            assert np.where(costs < 0, np.inf, costs).argmin() // 3 == expected
            assert (costs[direct] == -1).all()
        ok(tuner.destroy(context))


library = ctypes.CDLL(f"libnccl-net-{os.environ['NCCL_NET_PLUGIN']}.so")
assert os.environ["NCCL_COLLNET_ENABLE"] == "1"
net = Net.in_dll(library, "ncclNetPlugin_v6")
collnet = CollNet.in_dll(library, "ncclCollNetPlugin_v6")
start(net)
start(collnet)
check_tuner(library)
pass_messages_round_a_ring(net)
reduce_all_that_is_supported(collnet)
