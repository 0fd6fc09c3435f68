"""What earlier releases stored still opens, and what they answered is still answered."""

import json
import subprocess

import pytest
from releases import RECORDINGS, interface_of, perform, shape_of

pytestmark = pytest.mark.parametrize("release", sorted(RECORDINGS.iterdir()), ids=lambda p: p.name)
# A copied state folder has another port, and its objects new generations.
OF_THE_COPY = {"generation", "etag", "id", "selfLink", "mediaLink"}


def recording_of(release):
    return json.loads((release / "recording.json").read_text())


def cut_to(answer, recorded):
    """A later version may add fields."""
    if isinstance(answer, dict) and isinstance(recorded, dict):
        return {key: cut_to(answer[key], recorded[key]) for key in answer if key in recorded}
    if isinstance(answer, list) and isinstance(recorded, list) and len(answer) == len(recorded):
        return [cut_to(*pair) for pair in zip(answer, recorded, strict=True)]
    return answer


def test_its_state_folder_opens_whole_and_its_live_jobs_finish(shunter, release):
    recording = recording_of(release)
    subprocess.run(["tar", "-xf", release / "state.tar.xz", "-C", shunter.state.parent], check=True)
    (shunter.state / "buckets/out/go").touch()
    shunter("jobs", "wait", recording["running"], recording["queued"], "--timeout=60")
    assert shunter.output(recording["running"]) == ["started", "started"]
    assert shunter.output(recording["queued"]) == ["started"]
    shunter("jobs", "delete", recording["running"], recording["queued"])
    for step in recording["reads"]:
        status, answer = perform(shunter, step, recording["names"])
        if isinstance(answer, dict) and answer.get("kind") == "storage#object":
            answer |= {key: step["answer"][key] for key in OF_THE_COPY}
        assert status == step["status"], answer
        assert cut_to(answer, step["answer"]) == step["answer"]


def test_its_commands_and_routes_are_answered_in_the_same_form(shunter, release):
    recording, names = recording_of(release), {}
    interface = interface_of(shunter)
    assert "--filter" in recording["interface"]["jobs list"]
    for words, flags in recording["interface"].items():
        assert set(flags) <= set(interface[words]), words
    for step in recording["writes"]:
        status, answer = perform(shunter, step, names)
        if step.get("command") == ["status"]:
            # The recording machine had none.
            answer["gpus"].clear()
        shape = cut_to(shape_of(answer), step["answer"])
        assert (status, shape) == (step["status"], step["answer"]), step
