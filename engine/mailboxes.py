"""Shared memory between two workers on one machine, which costs less than TCP."""

import mmap
import os
import secrets
import socket
from contextlib import suppress
from pathlib import Path

_SHARED = Path("/dev/shm")
_NAME_BYTES = 16


class Mailbox:
    """Two slots each way. Workers signal each other in every swap, so by the time that a slot
    comes round again its reader has emptied it."""

    def __init__(self, memory: mmap.mmap, is_host: bool) -> None:
        self.room = len(memory) // 4
        slots = [memoryview(memory)[slot * self.room :][: self.room] for slot in range(4)]
        self._outgoing, self._incoming = slots[is_host::2], slots[not is_host :: 2]

    def next_slots(self) -> tuple[memoryview, memoryview]:
        """Where this swap's outgoing and incoming bytes go."""
        self._outgoing.reverse()
        self._incoming.reverse()
        return self._outgoing[0], self._incoming[0]


def receive(peer: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        if not (more := peer.recv(count - len(data))):
            raise ConnectionResetError("another worker has gone")
        data += more
    return data


def offer(peer: socket.socket, room: int) -> Mailbox | None:
    """Make a mailbox and keep it if the peer can open it too. Its file lasts only that long."""
    name, memory = secrets.token_bytes(_NAME_BYTES), None
    path = _SHARED / f"emcomm-{name.hex()}"
    try:
        with suppress(OSError):  # no shared memory here, or too little
            path.touch(0o600, exist_ok=False)
            with path.open("r+b") as file:
                os.posix_fallocate(file.fileno(), 0, 4 * room)
                memory = mmap.mmap(file.fileno(), 0)
        peer.sendall(name if memory else bytes(_NAME_BYTES))
        is_shared = receive(peer, 1) == b"y"
    finally:
        path.unlink(missing_ok=True)
    return Mailbox(memory, is_host=True) if memory and is_shared else None


def accept(peer: socket.socket) -> Mailbox | None:
    path, memory = _SHARED / f"emcomm-{receive(peer, _NAME_BYTES).hex()}", None
    with suppress(OSError), path.open("r+b") as file:
        memory = mmap.mmap(file.fileno(), 0)
    peer.sendall(b"y" if memory else b"n")
    return Mailbox(memory, is_host=False) if memory else None
