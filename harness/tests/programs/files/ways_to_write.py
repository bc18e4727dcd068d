"""Changes each folder that it is given in many ways, and asserts that it sees the changes.

Each folder must be as `fill` in test_virtual_files.py leaves it.
"""

import errno
import importlib
import mmap
import multiprocessing
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from multiprocessing import shared_memory
from pathlib import Path

import pytest


def shell(line: str) -> str:
    return subprocess.check_output(["sh", "-ec", line], text=True)


def in_place() -> None:
    with open("log.txt", "a") as file:
        file.write(" more")
    assert shell("cat log.txt") == "old more"
    with open("mapped", "r+b") as raw, mmap.mmap(raw.fileno(), 0) as mapping:
        mapping[:1] = b"b"
    assert Path("mapped").read_text() == "bld"
    with open("sparse", "r+b") as raw:
        raw.seek(-3, os.SEEK_END)
        assert raw.read() == b"old"
    assert os.stat("sparse").st_blocks < 1000
    with sqlite3.connect("runs.db") as database:
        database.execute("pragma journal_mode = wal")
        database.execute("insert into runs values (2)")
    assert sqlite3.connect("runs.db").execute("select * from runs").fetchall() == [(1,), (2,)]


def through_links() -> None:
    Path("latest/model.pt").write_text("new")
    assert Path("step-1/model.pt").read_text() == "new"
    os.link("step-2/model.pt", "second-name")
    Path("second-name").write_text("linked")
    assert Path("step-2/model.pt").read_text() == "linked"
    with open("reopened") as file:
        Path(f"/dev/fd/{file.fileno()}").write_text("new")
    assert Path("reopened").read_text() == "new"
    with tempfile.TemporaryFile(dir=".") as unnamed:
        assert unnamed.write(b"new") == 3


def rotation() -> None:
    shutil.copytree("step-2", "tmp-step-3")
    os.rename("tmp-step-3", "step-3")
    os.rename("step-2", "best")
    shutil.rmtree("step-1")
    assert [path.name for path in Path().glob("step-*")] == ["step-3"]
    assert shell("cd best; pwd -P; cat model.pt") == f"{os.getcwd()}/best\nlinked"


def large_folder() -> None:
    Path("many/new").touch()
    assert len(set(os.listdir("many"))) == 1501
    for entry in os.scandir("many"):
        os.unlink(entry)
    os.rmdir("many")


def commands() -> None:
    shell("mkdir -p x/y; cp -a best x/y; tar cf x.tar x; rm -r x; tar xf x.tar")
    shell("sed -i s/old/a/ log.txt")
    assert shell("find x -type f; cat log.txt") == "x/y/best/model.pt\na more"
    shell("""cp /bin/sh x/sh; printf '#!x/sh -e\necho "$0" "$@"' >x/run; chmod +x x/run""")
    assert shell("x/run a 'b c'") == "x/run a b c\n"
    assert shell("mkfifo x/pipe; echo through >x/pipe & cat x/pipe; : >/dev/null") == "through\n"


def new_module() -> None:
    name = f"written_{len(sys.path)}"
    sys.path.append(os.getcwd())
    with pytest.raises(ImportError):
        importlib.import_module(name)
    Path(f"{name}.py").write_text("value = 7")
    assert importlib.import_module(name).__file__ == f"{os.getcwd()}/{name}.py"


def sockets() -> None:
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        server.bind("socket")
        server.listen()
        client.connect("socket")
        client.send(b"a")
        assert server.accept()[0].recv(1) == b"a"
        os.unlink(server.getsockname())
    assert not os.path.exists("socket")


def replaced_while_read() -> None:
    """A reader always finds a whole file."""
    found: list[str] = []
    readers = [
        threading.Thread(target=lambda: found.extend(Path("state").read_text() for _ in range(50)))
        for _ in range(4)
    ]
    for reader in readers:
        reader.start()
    for _ in range(50):
        Path("state.part").write_text("new")
        os.replace("state.part", "state")
    for reader in readers:
        reader.join()
    assert len(found) == 200
    assert set(found) <= {"old", "new"}


def fill_shared(name: str) -> None:
    memory = shared_memory.SharedMemory(name)
    memory.buf[0] = 7


def between_processes() -> None:
    memory = shared_memory.SharedMemory(create=True, size=1)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(fill_shared, [memory.name])
    assert memory.buf[0] == 7
    memory.unlink()


def refusals() -> None:
    for device in ("/dev/nvidiactl", "/dev/nvidia0"):
        with pytest.raises(OSError, match=os.strerror(errno.EPERM)):
            os.open(device, os.O_RDONLY)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        os.chdir(folder)
        in_place()
        through_links()
        rotation()
        large_folder()
        new_module()
        sockets()
        replaced_while_read()
    os.chdir(sys.argv[1])  # /dev/shm may forbid running programs.
    commands()
    between_processes()
    refusals()
    print("all seen")
