"""Polars, which speaks the XML API through Rust's object_store."""

import numpy as np
import polars as pl

small = pl.DataFrame({"id": [1, 2, 3], "label": ["x", "y", "z"]})
for shard in ("part=a & b/0", "part=é/1"):
    small.write_parquet(f"gs://b/table/{shard}.parquet")
assert pl.scan_parquet("gs://b/table/*/*.parquet").collect().height == 6

# It does not compress, and is larger than one part of an upload.
large = pl.DataFrame({"x": np.random.default_rng(1).integers(2**63, size=9_000_000)})
large.lazy().sink_parquet("gs://b/large.parquet", compression="uncompressed")
assert pl.read_parquet("gs://b/large.parquet").equals(large)
print("passed")
