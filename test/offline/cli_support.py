"""The `kcf` command in a process of its own, without the cost of its imports each time."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from kcf_ros import entry

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["kcf_ros.offline.cli"])


def kcf(*arguments, cwd=None):
    """Return what `subprocess.run` would."""
    command = ["kcf", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "stdout"), Path(folder, "stderr")
        process = _CONTEXT.Process(target=_run, args=(command, cwd or os.getcwd(), paths))
        process.start()
        process.join()
        texts = [path.read_text() for path in paths]
    return subprocess.CompletedProcess(command, process.exitcode, *texts)


def _run(command, cwd, paths):
    for stream, path in zip((sys.stdout, sys.stderr), paths, strict=True):
        with path.open("w") as file:
            os.dup2(file.fileno(), stream.fileno())
    multiprocessing.set_start_method(None, force=True)  # Its workers start as they do for a user.
    os.chdir(cwd)
    sys.argv = command
    sys.exit(entry.kcf())
