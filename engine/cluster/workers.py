"""Opens the place where a simulation's workers run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

from emcomm.engine.cluster.pool import LocalPool, Start, choose_device, is_ray_running
from emcomm.engine.settings import Simulation
from emcomm.engine.training.job import Job
from emcomm.experiment import devices


@contextmanager
def session(settings: Simulation, job: Job, needed_bytes: int) -> Iterator[Start]:
    """Connects to Ray if the settings need it, and yields a function that starts workers."""
    if settings.has_rllib_actors:
        from emcomm.engine.rllib.ppo import actors

        with actors.session(settings, job) as start:
            yield start
        return
    if settings.workers != 0:
        from emcomm.engine.cluster import ray_pool

        with ray_pool.session(settings, job, needed_bytes) as start:
            yield start
        return
    device = choose_device(settings, devices.local_gpus(), "this machine")
    with ExitStack() as stack:
        if settings.chosen_trainer.needs_ray and not is_ray_running():
            from emcomm.engine.cluster.ray_session import private_ray

            # Left to itself, the trainer would start a Ray that is open to the network.
            stack.enter_context(private_ray(cpus=0, gpus=devices.local_gpus()))
        yield lambda round: nullcontext(LocalPool(job, device, round))
