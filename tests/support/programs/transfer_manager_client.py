"""google-cloud-storage's parallel transfers. Its upload in chunks is an XML multipart upload."""

import random
from pathlib import Path

from google.cloud import storage
from google.cloud.storage import transfer_manager

bucket = storage.Client().bucket("b")
data = random.Random(1).randbytes(33 * 2**20)
Path("large").write_bytes(data)
blob = bucket.blob("a dir/large")
blob.metadata = {"step": "100"}
transfer_manager.upload_chunks_concurrently("large", blob)
transfer_manager.download_chunks_concurrently(bucket.blob(blob.name), "back")
assert Path("back").read_bytes() == data
assert bucket.get_blob(blob.name).metadata == {"step": "100"}
print("passed")
