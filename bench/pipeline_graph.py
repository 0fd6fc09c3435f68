"""How long the console takes to show a run of 1,000 tasks, and how long that blocks the page."""

import random
from typing import Any

from blocking import longest_task
from measuring import Figure, Service
from pages import load, signed_in_page

LAYERS, WIDTH = 20, 50
RUNS = "/v1/projects/local-project/locations/us-central1/pipelineJobs"
TALLY = ".graph:has(.node) .tally"
# The browser reports each piece of work that takes 50 ms or more.
BLOCKS = """
window.longest = 0;
new PerformanceObserver((list) => {
  for (const { duration } of list.getEntries()) longest = Math.max(longest, duration);
}).observe({ type: "longtask" });
"""
SCROLL = """async (pane) => {
  for (let top = 0; top < pane.scrollHeight; top += 400) {
    pane.scrollTop = top;
    await new Promise(requestAnimationFrame);
  }
}"""


def layered_pipeline() -> dict[str, Any]:
    """Each task waits for three of the layer before it."""
    chance = random.Random(1)
    tasks = {
        f"step-{layer}-{place}": {
            "taskInfo": {"name": f"step-{layer}-{place}"},
            "componentRef": {"name": "step"},
            "dependentTasks": [
                f"step-{layer - 1}-{other}"
                for other in chance.sample(range(WIDTH), 3 if layer else 0)
            ],
        }
        for layer in range(LAYERS)
        for place in range(WIDTH)
    }
    container = {"image": "host", "command": ["true"]}
    return {
        "pipelineInfo": {"name": "layers"},
        "schemaVersion": "2.1.0",
        "root": {"dag": {"tasks": tasks}},
        "components": {"step": {"executorLabel": "step"}},
        "deploymentSpec": {"executors": {"step": {"container": container}}},
    }


def measure(service: Service, rounds: int) -> list[Figure]:
    address = f"{service.url}/console/pipelines/local-project/us-central1/layers"
    job = {
        "pipelineSpec": layered_pipeline(),
        "runtimeConfig": {"gcsOutputDirectory": "gs://bench/root"},
    }
    whole = f"{LAYERS * WIDTH:,} succeeded"
    loads, blocks = [], []
    with signed_in_page(service) as page:
        page.add_init_script(BLOCKS)
        service.post(f"{RUNS}?pipelineJobId=layers", job)
        load(page, address, TALLY, whole)
        while_live = page.evaluate("longest")
        for _ in range(rounds):
            loads.append(load(page, address, TALLY, whole))
            page.locator(".graph > div").evaluate(SCROLL)
            page.locator(".node a").last.click()
            page.get_by_role("link", name="Tasks").click()
            page.get_by_role("table").wait_for()
            blocks.append(page.evaluate("longest"))
        # A run of its own, since tracing slows the page.
        service.post(f"{RUNS}?pipelineJobId=layers-traced", job)
        own_time = longest_task(page, f"{address}-traced", TALLY, whole)
    return [
        Figure("A graph of 1,000 tasks", loads, "ms", at_most=1000),
        Figure("Its longest block, while they all run", [while_live], "ms", at_most=200),
        Figure("The same, in the page's own processor time", [own_time], "ms"),
        Figure("Its longest block, on loading and in use", [max(blocks)], "ms", at_most=200),
    ]
