"""Whether processes have ended, for those whose environment carries no mark."""

import os
from pathlib import Path

from support.processes import wait_until


def all_end(*pids):
    return wait_until(lambda: not any(map(_is_running, pids)), give_up_s=20)


def _is_running(pid):
    try:
        os.kill(pid, 0)
        # In a container, nothing may reap an orphan.
        return not Path("/proc").exists() or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
