"""Start Paddle on its fast path and without its noise. What a user has set is left alone."""

import ctypes
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from unimo_sum.errors import UserError, missing_extra
from unimo_sum.settings import RuntimeSettings

M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


def users_thread_count() -> int | None:
    if os.environ.get("MKL_NUM_THREADS", "").isdigit():
        return int(os.environ["MKL_NUM_THREADS"]) or None
    value = os.environ.get("OMP_NUM_THREADS", "")
    launched = "PADDLE_TRAINER_ID" in os.environ
    if value == "1" and (launched or "paddle" in sys.modules):
        # Importing Paddle sets this, in the launcher too. It is the user's only if it was there at the start.
        import psutil

        value = ""
        with suppress(psutil.Error):
            value = psutil.Process(os.getppid() if launched else None).environ().get("OMP_NUM_THREADS", "")
    return int(value) or None if value.isdigit() else None


def thread_count(settings: RuntimeSettings) -> int:
    if chosen := settings.threads or users_thread_count():
        return chosen
    from joblib import cpu_count  # knows of affinity, container quotas and hyper-threads

    return max(1, cpu_count(only_physical_cores=True) // int(os.environ.get("PADDLE_LOCAL_SIZE", 1)))


def is_amd_with_avx2() -> bool:
    info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    return "AuthenticAMD" in info and " avx2" in info


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, which must then zero fresh pages for the next."""
    if platform.libc_ver()[0] == "glibc" and not any(name.startswith(("MALLOC_", "GLIBC_TUN")) for name in os.environ):
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_ARENA_MAX, 1)  # or each lane would have a heap of its own, which is handed back regardless
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def quietly() -> Iterator[None]:
    """Paddle and PaddleNLP warn of ccache, distutils and pkg_resources as they load."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def import_paddle_untuned() -> None:
    """Import Paddle quietly, and change nothing else in the process."""
    if sys.modules.get("paddle"):
        return
    if find_spec("paddle") is None:
        raise UserError(missing_extra("PaddlePaddle"))
    # Paddle prints a warning if this is above 1; the count is applied through set_num_threads instead.
    threads = os.environ.pop("OMP_NUM_THREADS", None)
    with quietly():
        import paddle  # noqa: F401
    del os.environ["OMP_NUM_THREADS"]
    os.environ.update({"OMP_NUM_THREADS": threads} if threads else {})


@cache
def import_paddle() -> None:
    """Import Paddle with the process tuned for it, as a model is about to run."""
    if is_amd_with_avx2():
        os.environ.setdefault("MKL_DEBUG_CPU_TYPE", "5")  # or MKL takes a path of half the speed
    os.environ.setdefault("GLOG_minloglevel", "2")
    keep_freed_memory()
    import_paddle_untuned()


def start_paddle(settings: RuntimeSettings) -> None:
    threads = thread_count(settings)
    import_paddle()
    import paddle

    paddle.base.core.set_num_threads(threads)
    gpus = paddle.device.cuda.device_count() if paddle.is_compiled_with_cuda() else 0
    device = settings.device or ("gpu" if gpus else "cpu")
    if device != "cpu" and int(device.partition(":")[2] or 0) >= gpus:
        raise UserError(f"--device {device}: Paddle sees {gpus} GPUs. Use --device cpu, or install paddlepaddle-gpu.")
    paddle.set_device(device)  # plain "gpu" is the one that the launcher gave this rank
