"""Telling a running server from what a crash or a container's restart left behind."""

from pathlib import Path

import psutil

LABEL = "cluster_name=prefdb-"  # on each postmaster's command line, followed by what it was started with
_NO_PROCESS = 2**31 - 1


def command_line(data: Path, home: str) -> str | None:
    """Of the server that runs in a data folder. The number in its lock file may by now be any process's."""
    try:
        process = psutil.Process(int((data / "postmaster.pid").read_text().partition("\n")[0]))
        words = process.cmdline()
    except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
        return None
    line = " ".join(words)
    is_postmaster = words and Path(words[0]).name == "postgres"
    is_anothers = LABEL in line and LABEL + home not in line
    return line if is_postmaster and not is_anothers else None


def without_process(lock: str) -> str:
    """A lock file's text, naming no process. The rest stays: by it PostgreSQL finds any surviving backends."""
    return f"{_NO_PROCESS}\n" + lock.partition("\n")[2]


def all_command_lines() -> str:
    return "\n".join(" ".join(found.info["cmdline"] or ()) for found in psutil.process_iter(["cmdline"]))
