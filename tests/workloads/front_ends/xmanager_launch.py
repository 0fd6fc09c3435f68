"""An XManager experiment of three work units: one succeeds, one fails and one is stopped."""

import asyncio
import contextlib

from absl import app
from xmanager import xm, xm_local
from xmanager.cloud import vertex


async def launch():
    async with xm_local.create_experiment(experiment_title="sweep") as experiment:
        # XManager pulls and pushes any image that is not in the project's registry.
        image = xm.container(xm_local.Vertex.Spec(), "gcr.io/local-project/trainer:1")
        [trainer] = experiment.package([image])
        board = await vertex.get_default_client().get_or_create_tensorboard("sweep")
        logs = xm_local.TensorboardCapability(name=board, base_output_directory="gs://runs/sweep")

        async def add(script):
            executor = xm_local.Vertex(xm.JobRequirements(cpu=2), tensorboard=logs)
            job = xm.Job(trainer, executor, args=[script], env_vars={"RATE": "0.1"})
            return await experiment.add(job)

        good, bad, endless = [await add(s) for s in ("echo rate $RATE", "exit 3", "sleep 600")]
        await good.wait_until_complete()
        assert good.get_status().is_completed
        assert endless.get_status().is_active
        endless.stop()
        for unit in (bad, endless):
            while unit.get_status().is_active:
                await asyncio.sleep(0.2)
        assert bad.get_status().is_failed
        with contextlib.suppress(xm.ExperimentUnitFailedError):
            await endless.wait_until_complete()
    units = xm_local.get_experiment(experiment.experiment_id)._experiment_units
    print([unit.get_status()._status.name for unit in units])


app.run(lambda _: asyncio.run(launch()))
