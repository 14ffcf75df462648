"""What a round of a split population costs in bytes and time: python benchmarks/traffic.py"""

import multiprocessing
import time
from collections.abc import Sequence

from torch import Tensor

from emcomm.engine.inputs import read_inputs
from emcomm.engine.placement import Assignment, Job
from emcomm.engine.settings import resolve
from emcomm.engine.sockets import Address, SocketPost
from emcomm.engine.worker import Worker

POPULATION, ROUNDS = 1000, 30


class MeteredPost(SocketPost):
    sent = swaps = 0
    seconds = 0.0

    def swap(self, outgoing: Sequence[Tensor], incoming: Sequence[Tensor]) -> None:
        started = time.perf_counter()
        super().swap(outgoing, incoming)
        self.seconds += time.perf_counter() - started
        self.sent += sum(part.nbytes for part in outgoing) - outgoing[self.rank].nbytes
        self.swaps += 1


def work(preset: str, post: MeteredPost, addresses: list[Address], over_tcp: bool) -> None:
    post.meet(addresses, b"benchmark")
    if over_tcp:
        post._mailboxes.clear()
    settings, game = resolve({"preset": preset, "population": POPULATION, "log_every": 1000})
    job = Job(game, settings.model_dump(), read_inputs(settings, game))
    worker = Worker(job, Assignment(range(1), post.rank, 2), "cpu", 100, post)
    worker.advance(105)
    post.sent, post.swaps, post.seconds = 0, 0, 0.0
    seconds = worker.advance(105 + ROUNDS).seconds
    if post.rank == 0:
        print(
            f"{preset:8} {'TCP' if over_tcp else 'shared memory':14} a worker, a round: "
            f"{post.sent / ROUNDS / 1e6:5.2f} MB in {post.swaps / ROUNDS:.0f} swaps, "
            f"{1e3 * post.seconds / ROUNDS:.1f} of {1e3 * seconds / ROUNDS:.1f} ms"
        )


if __name__ == "__main__":
    fork = multiprocessing.get_context("fork")
    for preset in ("paper1", "default"):
        for over_tcp in (False, True):
            posts = [MeteredPost("127.0.0.1", rank, 2) for rank in range(2)]
            shared = [post.address for post in posts], over_tcp
            team = [fork.Process(target=work, args=(preset, post, *shared)) for post in posts]
            for process in team:
                process.start()
            for process in team:
                process.join()
