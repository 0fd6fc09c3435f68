"""How fast a 1 GiB object goes up and down, against `cp` and `sync`."""

import filecmp
import os
from pathlib import Path

from measuring import Figure, Service, Words, seconds_of

SIZE = 2**30
API = "https://storage.googleapis.com"
BASELINE = "Baseline: `cp` and `sync` of 1 GiB"


def measure(service: Service, folder: Path, rounds: int) -> list[Figure]:
    source, copy = folder / "source", folder / "copy"
    stored = folder / "state/buckets/bench/new"
    with source.open("wb") as file:
        for _ in range(SIZE >> 20):
            file.write(os.urandom(2**20))
    storage: Words = [*service.command, "storage"]
    seconds_of([*storage, "cp", source, "gs://bench/kept"], ["sync"])

    curl: Words = [
        *service.command,
        "exec",
        "--",
        "curl",
        "--fail",
        "--oauth2-bearer",
        service.token,
    ]
    upload = f"{API}/upload/storage/v1/b/bench/o?uploadType=media&name=new"
    ways: list[tuple[str, Words, Path, float | None]] = [
        (BASELINE, ["cp", source, copy], copy, None),
        ("Up, by `shunter storage cp`", [*storage, "cp", source, "gs://bench/new"], stored, 0.5),
        ("Down, by `shunter storage cp`", [*storage, "cp", "gs://bench/kept", copy], copy, 0.5),
        (
            "Up, by curl through the proxy's TLS, with MD5",
            [*curl, "-X", "POST", "-T", source, upload],
            stored,
            None,
        ),
        (
            "Down, by curl through the proxy's TLS",
            [*curl, "-o", copy, f"{API}/bench/kept"],
            copy,
            None,
        ),
    ]
    speeds: dict[str, list[float]] = {name: [] for name, *_ in ways}
    for number in range(rounds):
        for name, command, result, _ in ways:
            speeds[name].append(SIZE / 1e9 / seconds_of(command, ["sync"]))
            if number == 0 and not filecmp.cmp(source, result, shallow=False):
                raise RuntimeError(f"{name}: the copy differs")
            result.unlink()
            os.sync()

    baseline = Figure(BASELINE, speeds[BASELINE], "GB/s")
    others = (
        Figure(name, speeds[name], "GB/s", baseline, at_least=bound)
        for name, _, _, bound in ways[1:]
    )
    return [baseline, *others]
