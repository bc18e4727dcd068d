"""Usage: list_names.py FILE... > names.txt

Prints the names of NVIDIA's calls that the stand-in must keep from the real libraries. Give it the
libraries of each release of CUDA that is served, the toolkit's stub of the driver, and NVML's.
"""

import re
import subprocess
import sys
import textwrap

# cuDNN's descriptors need no device, so its own library keeps all but these.
OF_CUDNN = re.compile(
    r"cudnn(Create|Destroy|[SG]etStream|(Set|Restore)DropoutDescriptor|BackendExecute|CTCLoss.*"
    r"|(?!Create|Destroy|Set).*(Forward|Backward|Size).*)"
)
OF_OTHERS = re.compile(r"(__cuda|cuda|cu|cublas|cufft|cusolver|cusparse|nccl|nvml)[A-Z]\w+")
# Variants that PyTorch is not built to call, and libraries that it does not link.
UNUSED = re.compile(r".*_pt(sz|ds)|.*_64|cublasXt.*|cublasLt[A-Z]{3}.*|cusolver(Rf|Sp|Mg).*")


def exported(library: str) -> list[str]:
    table = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return [line.split()[-1].partition("@")[0] for line in table.splitlines()]


def main(libraries: list[str]) -> None:
    names = {
        name
        for library in libraries
        for name in exported(library)
        if (OF_CUDNN.fullmatch(name) or OF_OTHERS.fullmatch(name)) and not UNUSED.fullmatch(name)
    }
    print("# Written by list_names.py.")
    print(textwrap.fill(" ".join(sorted(names)), 100))


if __name__ == "__main__":
    main(sys.argv[1:])
