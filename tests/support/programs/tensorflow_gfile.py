import pathlib

import pytest
import tensorflow as tf

gfile = tf.io.gfile
pathlib.Path("/gcs/data").mkdir()

gfile.makedirs("gs://data/set/empty")
with tf.io.TFRecordWriter("gs://data/set/part-0") as writer:
    for number in range(100):
        writer.write(b"%d" % number)
with gfile.GFile("gs://data/set/notes", "w") as file:
    file.write("one")
with gfile.GFile("gs://data/set/notes", "a") as file:
    file.write(" two")
assert pathlib.Path("/gcs/data/set/notes").read_text() == "one two"

pathlib.Path("/gcs/data/set/plain").write_text("through /gcs")
gfile.rename("gs://data/set/plain", "gs://data/set/renamed")
assert gfile.GFile("gs://data/set/renamed").read() == "through /gcs"
assert sorted(gfile.listdir("gs://data/set")) == ["empty/", "notes", "part-0", "renamed"]
assert len(list(tf.data.TFRecordDataset(gfile.glob("gs://data/set/part-*")))) == 100
with pytest.raises(tf.errors.NotFoundError):
    gfile.GFile("gs://data/missing").read()
gfile.rmtree("gs://data/set")
assert list(pathlib.Path("/gcs/data").iterdir()) == []
print("passed")
