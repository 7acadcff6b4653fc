"""The processes that paddle.distributed.launch starts. With one of them, nothing here does anything.

Paddle's collectives give up on a rank after 30 seconds on a CPU, and cannot tell a slow one from a dead one. So the
ranks wait for each other, and pass small values, on plain connections to rank 0. Only tensors go through Paddle.
"""

import json
import os
import select
import socket
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, suppress
from functools import cache
from io import StringIO
from typing import Any

from unimo_sum.errors import UserError
from unimo_sum.runtime.startup import import_paddle

START_SECONDS = 900  # for all ranks to appear, as in Paddle
# A machine that is off or unplugged is given up after a minute, or after the system's own retries if a message was
# under way. The system of a busy or paused process still answers.
KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}
SECONDS_TO_NAME = 40  # the rest of that minute, once a collective has given up
LONGEST_SHOWN = 40  # characters of a value in a message; longer ones are hashes
CHECKPOINT = "the checkpoint to resume"


def rank() -> int:
    return int(os.environ.get("PADDLE_TRAINER_ID", 0))


def world_size() -> int:
    return int(os.environ.get("PADDLE_TRAINERS_NUM", 1))


def own_name() -> str:
    return f"rank {rank()} on {socket.gethostname()}"


class RankLost(ConnectionError):
    """Another rank has ended. The message names it."""


class Link:
    """A connection between rank 0 and another rank. It carries lines of JSON, so nothing is unpickled."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(None)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in KEEPALIVE.keys() & vars(socket):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), KEEPALIVE[option])
        self.socket, self.lines = connection, connection.makefile("rb")
        address = connection.getpeername()[0]
        self.peer, self.log = f"the rank at {address}", "its log"
        self.send({"value": [rank(), own_name(), os.environ.get("PADDLE_LOCAL_RANK", "0")]})
        self.rank, name, local_rank = self.receive()
        self.peer, self.log = f"{name} ({address})", f"the launcher's workerlog.{local_rank} on that machine"

    def send(self, message: Mapping[str, Any]) -> None:
        with suppress(OSError):  # the next `receive` tells why
            self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> Any:
        try:
            message = json.loads(self.lines.readline())
        except (OSError, ValueError):
            raise RankLost(f"Lost {self.peer}. See {self.log}, then add --resume.") from None
        if "failure" in message:
            raise RankLost(message["failure"])
        return message["value"]


@cache
def links() -> list[Link]:
    """Rank 0's link to each other rank in order, or another rank's one link to rank 0."""
    if world_size() == 1:
        return []
    host, port = os.environ["PADDLE_TRAINER_ENDPOINTS"].split(",")[0].rsplit(":", 1)  # which the launcher keeps free
    if rank() > 0:
        return [Link(call(host, int(port)))]
    with socket.create_server((host, int(port)), backlog=world_size()) as server:
        server.settimeout(START_SECONDS)
        try:
            return sorted((Link(server.accept()[0]) for _ in range(1, world_size())), key=lambda link: link.rank)
        except TimeoutError:
            raise UserError(
                f"Not every rank reached {host}:{port}. See the launcher's output on each machine."
            ) from None


def call(host: str, port: int) -> socket.socket:
    """A connection to rank 0, once that has started."""
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            return socket.create_connection((host, port), timeout=10)
        time.sleep(0.1)
    raise UserError(f"Could not reach rank 0 at {host}:{port} from {own_name()}. Is a firewall in the way?")


@contextmanager
def together() -> Iterator[None]:
    """Run a block on every rank. If it fails on one, the others end with its name and its error."""
    others = links()
    try:
        try:
            yield
        except RuntimeError as error:
            if "gloo/transport" not in str(error):
                raise
            ended, _, _ = select.select([link.socket for link in others], [], [], SECONDS_TO_NAME)
            for link in others:
                if link.socket in ended:
                    link.receive()
            raise RankLost("A rank stopped answering in the middle of a step. Add --resume to go on.") from error
    except BaseException as error:
        cause = "it was stopped." if isinstance(error, KeyboardInterrupt) else str(error) or type(error).__name__
        for link in others:
            link.send({"failure": cause if isinstance(error, RankLost) else f"From {own_name()}: {cause}"})
        raise


def gather(value: Any) -> list[Any]:
    """Every rank's value, in order. It waits for as long as the others live."""
    if rank() > 0:
        (first,) = links()
        first.send({"value": value})
        return first.receive()
    values = [value, *(link.receive() for link in links())]
    if world_size() > 1:
        values = json.loads(json.dumps(values))  # as the others will have them
    for link in links():
        link.send({"value": values})
    return values


def of_first(value: Any) -> Any:
    """Rank 0's value, on every rank."""
    return gather(value)[0]


def agree(facts: Mapping[str, Any]) -> None:
    """Refuse, on every rank, to start work that some rank has other `facts` for: its rows, model or settings."""
    (first_name, first), *others = gather([own_name(), facts])
    for name, own in others:
        if differing := [key for key in {**first, **own} if first.get(key) != own.get(key)]:
            shown = ", ".join(key + contrast(own.get(key), first.get(key)) for key in differing)
            cure = "Give every machine the same files, model and flags."
            if CHECKPOINT in differing:
                cure = "Copy the first machine's --save_dir to every other machine."
            raise UserError(f"The ranks disagree: {name} differs from {first_name} in {shown}.\n{cure}")


def contrast(own: Any, first: Any) -> str:
    return f" ({own}, not {first})" if max(len(str(own)), len(str(first))) < LONGEST_SHOWN else ""


def connect() -> None:
    """Set up Paddle's collectives, which `add_up` and DataParallel need. The device must have been chosen."""
    if world_size() == 1:
        return
    import_paddle()
    import paddle

    if paddle.distributed.is_initialized():
        return
    if paddle.get_device() == "cpu":
        os.environ["PADDLE_DISTRI_BACKEND"] = "gloo"
        # Or gloo listens where the host's name points, which on Debian and Ubuntu is 127.0.1.1.
        if interface := interface_of(links()[0].socket.getsockname()[0]):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
    gather(None)
    with redirect_stderr(StringIO()):  # it prints a table of its own flags
        paddle.distributed.init_parallel_env()


def interface_of(address: str) -> str | None:
    import psutil

    having = (name for name, entries in psutil.net_if_addrs().items() if address in [own.address for own in entries])
    return next(having, None)


def add_up(tensor: Any) -> Any:
    """The tensor, summed over the ranks in place."""
    if world_size() > 1:
        if tensor.place.is_cpu_place():  # a GPU's collectives are queued, and wait for half an hour
            gather(None)
        sys.modules["paddle"].distributed.all_reduce(tensor)
    return tensor
