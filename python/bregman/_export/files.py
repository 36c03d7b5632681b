"""Replaces a file whole, or not at all."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def replace_file(path: str | os.PathLike[str], pieces: Iterable[bytes]) -> None:
    """A reader sees the old file or the new one, even after a loss of power."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file, so it cannot be replaced.")
    if not target.parent.is_dir():  # the system's own error would name the draft
        raise FileNotFoundError(f"{path} cannot be written, since its folder does not exist.")
    draft = target.with_name(f".{target.name[:40]}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                _copy_access(target, draft)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(target.parent)


def _copy_access(source: Path, copy: Path) -> None:
    """Whoever could read the old file can read the new one."""
    status = source.stat()
    if hasattr(os, "chown"):
        # Any member of a group may give a file to that group, but only root may give it away.
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(copy, owner, group)
    given = copy.stat()
    readers = stat.S_IROTH | (stat.S_IRGRP if given.st_gid == status.st_gid else 0)
    if given.st_uid != status.st_uid and not status.st_mode & readers:
        raise PermissionError(f"{source} belongs to another user, who could not read a new one.")
    shutil.copystat(source, copy)  # with access lists; the writing that follows renews the time


def _sync_folder(folder: Path) -> None:
    """The rename is durable only after this. Windows and some network mounts cannot do it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
