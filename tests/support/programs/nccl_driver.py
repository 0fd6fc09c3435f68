"""Run as each rank: loads the plugin by name and calls it as NCCL's proxy thread does.

The tables are declared here afresh, so that a slip in the plugin's own declarations shows. Handles
are exchanged through files in the folder that is the first argument. Any others name the steps of
SCENES to take.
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
RING, DIRECT, CHAIN = 1, 2, 3
BLOCK = 125_000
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


class Properties8(ctypes.Structure):
    _fields_ = (
        *Properties._fields_[:4],
        ("global_memory", c_int),
        *Properties._fields_[4:],
        *[("offload", c_int), ("offload_version", c_int)],
    )


class Part(ctypes.Structure):
    _fields_ = (("memory", P), ("address", P), ("size", ctypes.c_uint32))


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
UP_TO_ALLREDUCE = {
    **DEVICE,
    "connect": [P, c_int, c_int, P, P],
    "reduceSupport": [c_int, c_int, P],
    **MEMORY,
    "iallreduce": [P, P, P, c_int, c_int, c_int, P, P, P],
}
FROM_FLUSH = {"iflush": [P, P, c_int, P, P], "test": [P] * 3, "closeColl": [P], "closeListen": [P]}
WINDOW = [c_size_t] * 3
CollNet = table(**UP_TO_ALLREDUCE, **FROM_FLUSH)
CollNet8 = table(
    **UP_TO_ALLREDUCE | {"regMr": [P, P, c_size_t, c_int, P]},
    iallgather=[P, P, c_int, P, *WINDOW, P, P],
    ireducescatter=[P, c_int, P, P, *WINDOW, c_int, c_int, P, P],
    **FROM_FLUSH,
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


def start(plugin, properties):
    ok(plugin.init(log))
    if got(plugin.devices, kind=c_int) == 0:
        print("no device")
        sys.exit()
    assert plugin.name == b"shunter"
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


def size_when_done(plugin, request):
    while (size := size_if_done(plugin, request)) is None:
        os.sched_yield()
    return size


def pass_messages_round_a_ring():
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
        assert size_when_done(plugin, request) == output[0].nbytes
    assert got(plugin.iflush, comm, output.ctypes.data, output.nbytes, memory) is None
    assert (output == FOLDS[op].reduce(inputs, dtype=inputs.dtype)).all(), (TYPES[code], op)
    ok(plugin.deregMr(comm, memory))


def reduce_all_that_is_supported(plugin, topic):
    # NCCL makes one for each communicator, and uses them side by side.
    comms = [connect_collective(plugin, f"{topic}-{which}") for which in ("first", "second")]
    pairs = [(code, op) for code in range(FLOAT8 + 1) for op in FOLDS]
    refused = {pair for pair in pairs if not got(plugin.reduceSupport, *pair, kind=c_int)}
    assert refused == {(3, MAX), (3, MIN), (5, MAX), (5, MIN), *((FLOAT8, op) for op in FOLDS)}
    for turn, (code, op) in enumerate(pairs):
        if (code, op) not in refused and code != BFLOAT16:
            reduce_in_steps(plugin, comms[turn % 2], code, op, [3, 40_001, 1000][turn % 3])
    for comm in comms:
        ok(plugin.closeColl(comm))


def reduce_for_ever():
    comm = connect_collective(collnet8, "for-ever")
    print("reducing")
    while True:
        reduce_in_steps(collnet8, comm, TYPES.index("float32"), SUM, 100_000)


def in_windows(whole, own, length, post):
    """Goes through `whole`, which is every rank's block, with several windows under way."""
    requests = []
    for at in range(0, whole.size, length):
        window = whole[at : at + length]
        # NCCL passes one part, and its header allows several.
        pieces = np.array_split(window, 1 + at // length % 3)
        parts = (Part * len(pieces))(*[(None, p.ctypes.data, p.nbytes) for p in pieces])
        mine = own[max(at - RANK * own.size, 0) :].ctypes.data
        place = own.nbytes, at * whole.itemsize, window.nbytes
        requests.append((post(mine, len(parts), parts, *place), window.nbytes))
    assert all(size_when_done(collnet8, request) == size for request, size in requests)


def gather_and_scatter():
    """Each moves BLOCK float32 for each rank, in windows within a block and across several."""
    comm = connect_collective(collnet8, "windows")
    random = np.random.default_rng(0)

    def gather(own, count, parts, *place):
        return got(collnet8.iallgather, comm, own, count, parts, *place, None)

    def scatter(own, count, parts, *place):
        kind = TYPES.index("float32"), SUM
        return got(collnet8.ireducescatter, comm, count, parts, own, *place, *kind, None)

    for length in (BLOCK // 3, 2 * BLOCK + 1):
        # Random bits hold NaNs of all kinds, which must come through as they are.
        blocks = random.integers(0, 2**32, (SIZE, BLOCK), np.uint32)
        gathered = np.ones(SIZE * BLOCK, np.uint32)
        in_windows(gathered, blocks[RANK], length, gather)
        assert (gathered == blocks.ravel()).all()

        inputs = random.integers(-9, 9, (SIZE, SIZE * BLOCK)).astype(np.float32)
        fenced = np.full(BLOCK + 2, 0.5, np.float32)
        in_windows(inputs[RANK], fenced[1:-1], length, scatter)
        assert fenced.tolist() == [0.5, *inputs.sum(0).reshape(SIZE, BLOCK)[RANK], 0.5]
    ok(collnet8.closeColl(comm))


def algorithm_chosen(version, nodes, costs_of):
    """For an all-reduce. `costs_of` gives the costs of those that can run."""
    more, all_reduce = [c_int] * (version - 3), 4
    choose = [P, c_int, c_size_t, c_int, POINTER(c_float), c_int, c_int, *more, P]
    layout = table(init=[c_size_t, c_size_t, P, P], getCollInfo=choose, destroy=[P])
    tuner = layout.in_dll(library, f"ncclTunerPlugin_v{version}")
    context = got(tuner.init, 8 * nodes, nodes, log)
    costs = np.full((7, 3), -1, np.float32)
    costs[list(costs_of), 2] = list(costs_of.values())
    pointer = costs.ctypes.data_as(POINTER(c_float))
    arguments = [context, all_reduce, 1 << 20, 1, pointer, 7, 3, *[0] * len(more)]
    assert got(tuner.getCollInfo, *arguments, kind=c_int) == 0
    ok(tuner.destroy(context))
    return np.where(costs < 0, np.inf, costs).argmin() // 3


def check_tuner():
    for version in (3, 4):
        assert algorithm_chosen(version, SIZE, {RING: 50, DIRECT: 900, CHAIN: 800}) == DIRECT


SCENES = {
    "tuner": check_tuner,
    "ring": pass_messages_round_a_ring,
    "reduce-6": lambda: reduce_all_that_is_supported(collnet6, "six"),
    "reduce-8": lambda: reduce_all_that_is_supported(collnet8, "eight"),
    "windows": gather_and_scatter,
    "for-ever": reduce_for_ever,
    "join": lambda: ok(collnet8.closeColl(connect_collective(collnet8, "join"))),
    "one-node": lambda: algorithm_chosen(4, 1, {RING: 50}),
    "no-collnet": lambda: algorithm_chosen(4, SIZE, {RING: 50}),
}

library = ctypes.CDLL(f"libnccl-net-{os.environ['NCCL_NET_PLUGIN']}.so")
net = Net.in_dll(library, "ncclNetPlugin_v6")
collnet6 = CollNet.in_dll(library, "ncclCollNetPlugin_v6")
collnet8 = CollNet8.in_dll(library, "ncclCollNetPlugin_v8")
start(net, Properties())
start(collnet6, Properties())
start(collnet8, Properties8())
for scene in sys.argv[2:]:
    SCENES[scene]()
print("done")
