"""pyarrow's GcsFileSystem, which is Google's C++ client."""

import random

import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import fs

table = pa.table({"id": [1, 2, 3], "label": ["x", "y", "x"]})
ds.write_dataset(table, "gs://b/table", format="parquet", partitioning=["label"])
assert ds.dataset("gs://b/table", partitioning=["label"]).to_table().sort_by("id") == table

gcs = fs.GcsFileSystem()
data = random.Random(1).randbytes(9 * 2**20)
gcs.create_dir("b/run/checkpoints")
with gcs.open_output_stream("b/run/new", metadata={"Content-Type": "text/plain"}) as stream:
    stream.write(data)
gcs.move("b/run/new", "b/run/checkpoints/1")
with gcs.open_input_file("b/run/checkpoints/1") as file:
    assert file.read_at(10, 5_000_000) == data[5_000_000:5_000_010]
    assert file.metadata()["Content-Type"] == b"text/plain"
found = gcs.get_file_info(fs.FileSelector("b/run", recursive=True))
assert [info.path for info in found if info.is_file] == ["b/run/checkpoints/1"]
gcs.delete_dir("b/run")
assert gcs.get_file_info("b/run").type == fs.FileType.NotFound
print("passed")
