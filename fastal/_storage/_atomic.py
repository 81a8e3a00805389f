"""Replacing a file whole or not at all, and one process at a time."""

import errno
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

_LOCK_SECONDS = 60
# Windows refuses to replace a file while a scanner, an editor or a sync tool reads it.
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


@contextmanager
def locked(path: Path, seconds: float = _LOCK_SECONDS) -> Iterator[None]:
    """Keep other writers off ``path``. The system frees a killed process's lock."""
    from filelock import FileLock, Timeout

    marker = _beside(path, "lock")
    with ExitStack() as stack:
        try:
            # Whoever else may write in the folder must be able to wait for it.
            stack.enter_context(FileLock(marker, timeout=seconds, mode=0o666))
        except Timeout:
            raise TimeoutError(
                f"Another process has been writing {path} for {seconds} seconds."
            ) from None
        except OSError:
            pass  # Where nothing can be locked, labels must still be saved.
        else:
            # While it is still held: a waiter sees that it has gone, and makes another.
            stack.callback(_remove, marker)
        yield


def is_held(path: Path) -> bool:
    """Say whether some process is within ``locked`` for this path."""
    if not _beside(path, "lock").exists():
        return False
    try:
        with locked(path, 0):
            return False
    except TimeoutError:
        return True


def replace(path: Path, data: bytes) -> None:
    """Put ``data`` at ``path``, as ``replacing`` does."""
    with replacing(path) as file:
        file.write(data)


def replace_shared(path: Path, data: bytes) -> None:
    """Do the same for a file that a team shares."""
    replace(path, data)
    share(path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that then takes the place, owner and mode of any at ``path``."""
    check_target(path)
    temporary = _beside(path, f"{secrets.token_hex(4)}.tmp")
    try:
        with _new_file(temporary, path.stat() if path.exists() else None) as file:
            yield file
        _rename(temporary, path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(temporary)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        _remove(temporary)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Put a folder's new names on the disk. Windows cannot do so, and need not."""
    with suppress(OSError):
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def make_folder(path: Path) -> None:
    """Make a folder and any above it, each shared as ``share`` does."""
    if not path.parent.is_dir() and path.parent != path:
        make_folder(path.parent)
    path.mkdir(exist_ok=True)
    share(path)


def share(path: Path) -> None:
    """Let whoever may replace a file or folder also change it, whatever the umask."""
    with suppress(OSError):  # It may be another user's, or on a disk without modes.
        own, around = path.stat(), path.absolute().parent.stat()
        # In a folder such as /tmp, people may not replace each other's files.
        if os.name != "posix" or around.st_mode & stat.S_ISVTX:
            return
        writers = around.st_mode & 0o022
        added = writers * 3 | (writers >> 1) * path.is_dir()
        if writers & stat.S_IWGRP and own.st_gid != around.st_gid:
            try:
                os.chown(path, -1, around.st_gid)
            except OSError:
                if not writers & stat.S_IWOTH:
                    return  # Its own group is not the one that was let in.
        if added & ~own.st_mode:
            path.chmod(stat.S_IMODE(own.st_mode) | added)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name[:50]}.{suffix}")


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def check_target(path: Path) -> None:
    """Refuse a path that must not be replaced."""
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "Its folder does not exist", str(path))
    if not path.exists():
        return
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):
        code = errno.EISDIR if stat.S_ISDIR(mode) else errno.EINVAL
        raise OSError(code, "Only a regular file can be replaced", str(path))
    if not mode & 0o222:
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))


@contextmanager
def _new_file(path: Path, like: os.stat_result | None) -> Iterator[BinaryIO]:
    # Private from the start, in case the old file is and chmod is refused.
    mode = 0o666 if like is None else stat.S_IMODE(like.st_mode)
    with open(path, "xb", opener=partial(os.open, mode=mode)) as file:
        if like is not None:
            _copy_owners(path, like)
            with suppress(OSError):
                path.chmod(mode)
        yield file
        file.flush()
        # Without this, a power cut could leave the new name on an empty file.
        os.fsync(file.fileno())


def _copy_owners(path: Path, like: os.stat_result) -> None:
    now = path.stat()
    if now.st_gid != like.st_gid:
        try:
            os.chown(path, -1, like.st_gid)
        except OSError as error:
            # It matters only if the group may do other things than everyone may.
            if (like.st_mode >> 3 ^ like.st_mode) & 0o6:
                cause = "Saving would take the file from a group that you are not in"
                raise PermissionError(errno.EPERM, cause) from error
    if now.st_uid != like.st_uid:
        with suppress(OSError):  # Only root may give a file away.
            os.chown(path, like.st_uid, -1)


def _rename(source: Path, target: Path) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)
