"""Makes random file calls below the working folder, and prints what each gave.

    random_changes.py SEED CALLS

The names are few, so that calls meet the results of earlier ones. No link leads out of the folder.
"""

import ctypes
import errno
import os
import random
import stat
import sys

TOP = os.getcwd()
chance = random.Random(int(sys.argv[1]))
libc = ctypes.CDLL(None, use_errno=True)
folders = [os.open(".", os.O_RDONLY)]


def relative() -> str:
    return "/".join(chance.choices("abcd", k=chance.choice([1, 1, 1, 2, 2, 3])))


def path() -> str:
    start = chance.choice(["", "", "./", f"{TOP}/", f"{TOP}/a/../", "/proc/self/cwd/"])
    return start + relative()


def folder() -> int:
    return chance.choice(folders)


def write() -> object:
    flags = chance.choice([os.O_WRONLY, os.O_RDWR])
    for flag in (os.O_CREAT, os.O_TRUNC, os.O_APPEND, os.O_EXCL, os.O_NOFOLLOW):
        flags |= flag if chance.random() < (0.7 if flag == os.O_CREAT else 0.25) else 0
    file = os.open(path(), flags, 0o640, dir_fd=folder())
    os.write(file, chance.randbytes(3))
    os.close(file)
    return flags


def read() -> object:
    with open(path(), "rb") as file:
        return file.read(), os.readlink(f"/proc/self/fd/{file.fileno()}")


def describe(name: str, follow: bool = False) -> object:
    status = os.stat(name, follow_symlinks=follow)
    if stat.S_ISDIR(status.st_mode):
        return "folder"
    return status.st_mode, status.st_size, status.st_mtime < 1000


def change_attributes() -> None:
    file = os.open(path(), os.O_RDONLY)
    if stat.S_ISREG(os.fstat(file).st_mode):
        if chance.random() < 0.5:
            os.chmod(file, chance.choice([0o600, 0o644, 0o444]))
        else:
            os.utime(file, (5, 5))
    os.close(file)


def rename_with_flags() -> None:
    old, new = path().encode(), path().encode()
    if libc.syscall(316, folder(), old, folder(), new, chance.choice([1, 2])) != 0:
        raise OSError(ctypes.get_errno(), "")


def enter() -> object:
    os.chdir(chance.choice([TOP, TOP, path()]))
    return os.getcwd()


def keep_open() -> None:
    folders.append(os.open(path(), os.O_RDONLY | os.O_DIRECTORY))
    if len(folders) > 3:
        os.close(folders.pop(1))


def listing(where: str | int) -> object:
    return sorted(
        (e.name, e.is_symlink(), e.is_dir(follow_symlinks=False)) for e in os.scandir(where)
    )


CALLS = {
    "write": write,
    "read": read,
    "attributes": change_attributes,
    "renameat2": rename_with_flags,
    "enter": enter,
    "keep open": keep_open,
    "stat": lambda: describe(path() + chance.choice(["", "/", "/."]), chance.random() < 0.5),
    "list": lambda: listing(chance.choice([path(), folder()])),
    "mkdir": lambda: os.mkdir(path() + chance.choice(["", "/"]), dir_fd=folder()),
    "rmdir": lambda: os.rmdir(path() + chance.choice(["", "", "/"]), dir_fd=folder()),
    "unlink": lambda: os.unlink(path(), dir_fd=folder()),
    "rename": lambda: os.rename(path(), path(), src_dir_fd=folder(), dst_dir_fd=folder()),
    "symlink": lambda: os.symlink(chance.choice(["", f"{TOP}/"]) + relative(), path()),
    "readlink": lambda: os.readlink(path()),
    "truncate": lambda: os.truncate(path(), chance.randrange(4)),
    "realpath": lambda: os.path.realpath(relative()),
}

for _ in range(int(sys.argv[2])):
    name = chance.choice(list(CALLS))
    try:
        print("call", name, CALLS[name]())
    except OSError as error:
        print("call", name, errno.errorcode[error.errno or 0])
for parent, _, names in sorted(os.walk(TOP)):
    print("call end", parent, [(n, describe(f"{parent}/{n}")) for n in sorted(names)])
