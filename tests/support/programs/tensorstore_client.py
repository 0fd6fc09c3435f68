"""TensorStore, on which the checkpoints of Orbax and T5X are built."""

import numpy as np
import tensorstore as ts

weights = np.arange(64 * 64, dtype=np.float32).reshape(64, 64)
for store in ("gs://arrays/plain/", {"driver": "ocdbt", "base": "gs://arrays/ocdbt/"}):
    spec = {"driver": "zarr3", "kvstore": store}
    layout = ts.ChunkLayout(chunk_shape=[32, 32])
    array = ts.open(
        spec, create=True, dtype=ts.float32, shape=[64, 64], chunk_layout=layout
    ).result()
    array.write(np.zeros_like(weights)).result()
    # Each reads and replaces every chunk, so they rely on conditions to lose no row.
    for write in [array[row::4].write(weights[row::4]) for row in range(4)]:
        write.result()
    assert (ts.open(spec).result().read().result() == weights).all()

keys = ts.KvStore.open("gs://arrays/plain/").result()
assert len(keys.list().result()) == 5
keys.delete_range(ts.KvStore.KeyRange()).result()
assert keys.list().result() == []
print("passed")
