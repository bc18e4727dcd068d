# Everything that builds, tests and lints peakgate. scripts/setup makes it under .deps/.
name: peakgate
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libtorch=2.14.1=cpu*
  - benchmark>=1.7
  - gtest>=1.12
  - cli11>=2.1
  - nlohmann_json>=3.11
  - tomlplusplus>=3.3
  - fmt>=9
  - zlib
  - elfutils>=0.188
  - libunwind>=1.6
  - gxx_linux-64=15
  - sysroot_linux-64=2.28
  - cmake>=3.25
  - ninja
  - ccache
  - python>=3.11
  - matplotlib-base>=3.6
  - jinja2>=3.0
  - msgspec>=0.18
  - pip
  - pytest
  # Pinned, because each release formats and warns a little differently.
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - clang-22=22.1.0 # The built-in headers, which clang-tidy needs.
  - ruff=0.16
  - mypy=2.3
  - shellcheck=0.11
  - actionlint
