"""How many trials can run at a time, if any can."""

import math
from collections.abc import Mapping, Sequence

from emcomm.engine.sweeps.plan import Plan
from emcomm.engine.training.memory import PROCESS_BYTES
from emcomm.experiment import devices, machine
from emcomm.experiment.errors import EmcommError

Node = Mapping[str, float]
"""Resources, under Ray's names."""


def this_machine() -> Node:
    cores = machine.local_cores()
    return {"CPU": cores, "GPU": devices.local_gpus(), "memory": machine.free_memory()}


def _room(plan: Plan, node: Node) -> dict[str, int]:
    """The trials that a node has room for, by each resource."""
    cpus, gpus = plan.settings.cpus, plan.settings.gpus
    room = {f"{cpus} CPUs": int(node.get("CPU", 0) // cpus)}
    if gpus:
        room["a GPU that torch can use"] = int(node.get("GPU", 0)) * math.floor(1 / gpus + 1e-6)
    elif "memory" in node:
        needed = plan.needed_bytes + PROCESS_BYTES * (plan.settings.workers != 0)
        room[f"{needed / 1e9:,.1f} GB of free memory"] = int(node["memory"] // max(needed, 1))
    return room


def slots(plan: Plan, nodes: Sequence[Node], lacking: str) -> int:
    rooms = [_room(plan, node) for node in nodes] or [_room(plan, {})]
    if not (total := sum(min(room.values()) for room in rooms)):
        short = [need for need in rooms[0] if not any(room.get(need, 1) for room in rooms)]
        raise EmcommError(f"a trial needs {' and '.join(short or rooms[0])}, which {lacking}")
    return total
