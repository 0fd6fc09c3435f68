import gzip
import random

import pytest
from google.api_core import exceptions
from google.cloud import storage

client = storage.Client()
bucket = client.create_bucket("one", location="europe-west4")
other = client.create_bucket("two")
assert [found.name for found in client.list_buckets(page_size=1)] == ["one", "two"]
assert client.get_bucket("one").location == "EUROPE-WEST4"

small = bucket.blob("a dir/é+%?#.txt")
small.metadata = {"origin": "test"}
small.upload_from_string("ends in a return\r", content_type="text/plain", checksum="md5")
assert small.download_as_bytes(checksum="md5") == b"ends in a return\r"
with pytest.raises(exceptions.PreconditionFailed):
    small.upload_from_string("x", if_generation_match=0)

data = random.Random(1).randbytes(9 * 2**20 + 1)
large = bucket.blob("large", chunk_size=4 * 2**20)
large.upload_from_string(data, checksum="md5")
assert bucket.blob("large").download_as_bytes(checksum="crc32c") == data
with bucket.blob("large").open("rb") as stream:
    stream.seek(5_000_000)
    assert stream.read(10) == data[5_000_000:5_000_010]

copy = bucket.copy_blob(small, other, "copy")
assert (copy.metadata, copy.content_type, copy.md5_hash) == (
    small.metadata,
    "text/plain",
    small.md5_hash,
)
rewritten = other.blob("rewritten")
assert rewritten.rewrite(large) == (None, len(data), len(data))
joined = other.blob("joined")
joined.compose([copy, rewritten])
assert joined.download_as_bytes() == b"ends in a return\r" + data
other.move_blob(joined, "moved")
assert [blob.name for blob in other.list_blobs(match_glob="*{ed,en}")] == ["moved", "rewritten"]

zipped = bucket.blob("zipped")
zipped.content_encoding = "gzip"
zipped.upload_from_string(gzip.compress(b"text"))
assert bucket.blob("zipped").download_as_bytes() == b"text"

listing = bucket.list_blobs(delimiter="/", page_size=1)
assert ([blob.name for blob in listing], listing.prefixes) == (["large", "zipped"], {"a dir/"})

with client.batch():
    small.metadata = {"origin": None, "stage": "two"}
    small.patch()
    large.delete()
assert bucket.get_blob(small.name).metadata == {"stage": "two"}
assert not bucket.blob("large").exists()
other.delete(force=True)
assert client.lookup_bucket("two") is None
print("passed")
