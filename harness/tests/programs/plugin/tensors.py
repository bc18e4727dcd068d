"""Blocks in the pool `cpu`, from LibTorch's allocator, without the seconds of importing torch."""

import ctypes
from importlib.util import find_spec
from pathlib import Path

ctypes.CDLL(str(Path(find_spec("torch").origin).with_name("lib") / "libc10.so"), ctypes.RTLD_GLOBAL)
_process = ctypes.CDLL(None)
allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(("_ZN3c109alloc_cpuEm", _process))
free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("_ZN3c108free_cpuEPv", _process))
