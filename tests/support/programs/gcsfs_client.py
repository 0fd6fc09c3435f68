import pathlib
import random

import gcsfs

fs = gcsfs.GCSFileSystem()
fs.mkdir("data")
content = random.Random(1).randbytes(6 * 2**20)
with fs.open("gs://data/set/large", "wb", block_size=5 * 2**20, consistency="md5") as stream:
    stream.write(content[: 5 * 2**20])
    stream.write(content[5 * 2**20 :])
fs.touch("gs://data/set/empty")
assert pathlib.Path("/gcs/data/set/large").read_bytes() == content

pathlib.Path("/gcs/data/set/plain").write_text("through /gcs")
assert fs.cat_file("gs://data/set/plain", 8, 12) == b"/gcs"
fs.mv("gs://data/set/plain", "gs://data/set/sub/moved")
assert fs.find("gs://data") == ["data/set/empty", "data/set/large", "data/set/sub/moved"]
fs.rm("gs://data/set", recursive=True)
assert list(pathlib.Path("/gcs/data").iterdir()) == []
print("passed")
