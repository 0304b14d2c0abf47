"""The kernel in which a chapter runs: always this environment's own, and forked from a nursery if there is one."""

import os
from contextlib import suppress
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner

from analysis_lib.runner.nursery import Nursery


class _Fork(psutil.Process):
    """As much of a `subprocess.Popen` as Jupyter needs, for a process that is not our child."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return None if self.is_running() else 0

    def send_signal(self, number: int) -> None:
        with suppress(psutil.NoSuchProcess):
            super().send_signal(number)


class _Forker(LocalProvisioner):
    nursery: Nursery

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        arguments = cmd[cmd.index("ipykernel_launcher") + 1 :]
        self.pid = self.pgid = self.nursery.fork(arguments, options["env"])  # type: ignore[assignment]
        self.process = _Fork(self.pid)  # type: ignore[assignment]
        return self.connection_info


def kernel_manager(nursery: Nursery | None, cores: int | None = None) -> type[AsyncKernelManager]:
    """The class through which papermill starts and stops a kernel, whose workers may be held to so many `cores`."""
    environment = os.environ | ({"LOKY_MAX_CPU_COUNT": str(cores)} if cores else {})

    class OwnKernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # With no folders to search, `python3` can only mean the running interpreter.
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
            if nursery:
                forker = _Forker(kernel_spec=self.kernel_spec, parent=self)
                forker.nursery = nursery
                self.provisioner = forker

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(env=environment, **options)

    return OwnKernel
