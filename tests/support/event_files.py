"""Event files for tests, encoded by TensorBoard's own classes."""

import io

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter


def scalars(tag, points, start=1.7e9):
    """The bytes of a record for each (step, value)."""
    stream = io.BytesIO()
    writer = RecordWriter(stream)
    for step, value in points:
        summary = {"value": [{"tag": tag, "simple_value": value}]}
        writer.write(Event(step=step, wall_time=start + step, summary=summary).SerializeToString())
    return stream.getvalue()


def append(folder, content, name="events.out.tfevents.1"):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / name).open("ab") as file:
        file.write(content)
