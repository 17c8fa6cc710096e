"""The worker's handles on its job processes."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe

from thalweg_service.jobs.messages import REPORT, Advanced, Assignment, Crashed, Outcome

# Jobs share cores, and a thread that spins while it waits takes a core from the thread it waits for.
NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}
# Jobs free and take large arrays in quick turns, and each one handed back to the system costs page faults.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**29)}


class JobProcess:
    """A fresh interpreter, as CUDA does not survive a fork, in a process group of its own."""

    def __init__(self, package: str) -> None:
        self._pipe, far_end = Pipe()
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "thalweg_service.jobs.child", package, str(far_end.fileno())],
                env=NO_SPINNING | KEEP_FREED_MEMORY | dict(os.environ),
                pass_fds=[far_end.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def wait_until_warm(self) -> None:
        self._pipe.poll(None)

    def assign(self, assignment: Assignment) -> None:
        with suppress(ConnectionError):  # the next report tells of its death
            self._pipe.send_bytes(assignment.model_dump_json().encode())

    def next_report(self, timeout: float) -> Advanced | Outcome | None:
        try:
            return REPORT.validate_json(self._pipe.recv_bytes()) if self._pipe.poll(timeout) else None
        except EOFError, OSError:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=1)
            return Crashed(cause=_cause_of_death(self.kill()))

    def kill(self) -> int:
        """End the process and all that it started, and return its exit status."""
        if not self._pipe.closed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._pipe.close()
        return self._process.wait()


class ProcessPool:
    """Keeps job processes warm between jobs. It starts with one, and grows as jobs overlap."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._lock = threading.Lock()
        self._idle = [JobProcess(package)]

    def wait_until_warm(self) -> None:
        self._idle[0].wait_until_warm()

    def take(self) -> JobProcess:
        with self._lock:
            while self._idle:
                if (process := self._idle.pop()).alive:
                    return process
                process.kill()
        return JobProcess(self._package)

    def give_back(self, process: JobProcess) -> None:
        with self._lock:
            if process.alive:
                self._idle.append(process)
        self.keep_spare()

    def keep_spare(self) -> None:
        with self._lock:
            if not self._idle:
                self._idle.append(JobProcess(self._package))

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().kill()


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGKILL:
        return "its process was killed, which is what the system does when memory runs out"
    if status < 0:
        return f"its process ended with the signal {signal.strsignal(-status)!r}"
    return f"its process exited with status {status}"
