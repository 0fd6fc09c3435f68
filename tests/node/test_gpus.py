"""Handing out this machine's GPUs, with a stand-in for nvidia-smi."""

import pytest
from gpus import T4, install_cards, install_nvidia_smi, with_gpus
from harness import UNTIL_GO, pool, wait_for

A100 = "NVIDIA A100-SXM4-40GB"
SHOW = 'echo "$CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER"'
MISMATCH = "echo Failed to initialize NVML: Driver/library version mismatch; exit 18"
UNCHECKED = [{"name": "SHUNTER_GPU_CHECK", "value": "off"}]


@pytest.mark.parametrize(
    ("configured", "visible", "found"),
    [
        ([], None, ["0", "2", "MIG-1-0", "MIG-1-1"]),
        ([], "2, MIG-1-1,-1,0", ["2", "MIG-1-1"]),
        ([], "", []),
        (["1", "GPU-2", "2"], "0", ["GPU-2", "MIG-1-0", "MIG-1-1"]),
    ],
)
def test_each_card_or_slice_is_offered_once(make_shunter, configured, visible, found):
    shunter = make_shunter(config={"gpus": configured})
    install_cards(shunter, [A100] * 3, slices={1: 2})
    shunter("jobs", "list", env={} if visible is None else {"CUDA_VISIBLE_DEVICES": visible})
    assert shunter.json("status")["gpus"] == found


@pytest.mark.parametrize(
    ("models", "slices", "names"),
    [
        ([T4, T4], {}, ["0", "1"]),
        ([T4, A100], {}, ["GPU-0", "GPU-1"]),
        ([A100, A100], {0: 2}, ["GPU-1", "MIG-0-0", "MIG-0-1"]),
    ],
)
def test_jobs_get_names_that_cuda_cannot_take_for_one_card(shunter, models, slices, names):
    install_cards(shunter, models, slices)
    order = [{"name": "CUDA_DEVICE_ORDER", "value": "FASTEST_FIRST"}]
    one = pool(f"{SHOW}; {UNTIL_GO}", machine=with_gpus(1), env=order)
    jobs = [shunter.submit(one) for _ in names]
    seen = [wait_for(lambda job=job: shunter.output(job)) for job in jobs]
    assert seen == [[f"{name} PCI_BUS_ID"] for name in names]


def test_a_job_of_several_gpus_waits_for_whole_cards(shunter):
    install_cards(shunter, [A100] * 3, slices={0: 2})
    shunter.submit(pool(UNTIL_GO, machine=with_gpus(1)))
    job = shunter.submit(pool(SHOW, machine=with_gpus(2)))
    assert shunter.state_of(job) == "QUEUED"
    (shunter.work.parent / "go").touch()
    shunter.wait(job)
    assert shunter.output(job) == ["GPU-1,GPU-2 PCI_BUS_ID"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (MISMATCH, "Restart the machine"),
        ("echo 0, GPU-0, T4", "does not list the GPU 1"),
        ("echo No devices were found; exit 6", "`shunter stop`"),
    ],
)
def test_a_job_whose_gpu_has_gone_fails_before_any_of_its_code(shunter, fault, cause):
    install_cards(shunter, [T4, T4])
    shunter("jobs", "list")
    install_nvidia_smi(shunter, f'touch "$0.asked"; {fault}')
    shunter.run(pool("true"))
    assert not (shunter.work.parent / "driver/nvidia-smi.asked").exists()

    run = shunter.run(pool("echo ran"), pool("echo ran", machine=with_gpus(2)), status=1)
    assert (cause in run.stderr, run.stdout) == (True, "")
    assert "ran" in shunter.run(pool("echo ran", machine=with_gpus(2), env=UNCHECKED)).stdout


def test_a_broken_driver_is_not_taken_for_a_machine_without_gpus(shunter):
    install_nvidia_smi(shunter, MISMATCH)
    assert "version mismatch" in shunter("doctor").stdout
    run = shunter.run(pool("echo ran", machine=with_gpus(1)), status=1)
    assert ("version mismatch" in run.stderr, run.stdout) == (True, "")
    shunter.run(pool("true"))
    shunter.run(pool("true", machine=with_gpus(1), env=UNCHECKED))


def test_a_machine_with_the_drivers_tools_and_no_gpu_runs_the_job_without(shunter):
    install_nvidia_smi(shunter, "echo No devices were found; exit 6")
    assert "this machine has none" in shunter.run(pool("true", machine=with_gpus(1))).stderr
