# shellcheck shell=bash
# Sourced by the other scripts: where things are, and how to build.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
deps=$root/.deps

say() { printf 'peakgate: %s\n' "$*" >&2; }

# Exit code 3: nothing could be judged.
fail() {
  say "$*"
  exit 3
}

# quietly LOG COMMAND...: shows the end of the command's output only if it fails.
quietly() {
  local log=$1
  shift
  "$@" >>"$log" 2>&1 </dev/null && return
  tail -n 40 "$log" >&2
  [ "$1" != with_progress ] || shift
  fail "$1 failed; all its output is in $log"
}

# with_progress COMMAND...: passes a build's output on, and shows its count on a terminal at 8.
with_progress() {
  [ -t 8 ] || {
    "$@"
    return
  }
  "$@" | while IFS= read -r line; do
    printf '%s\n' "$line"
    if [[ $line =~ ^\[([0-9/%\ ]+)\] ]]; then printf '\rpeakgate: building %s\e[K' "${BASH_REMATCH[1]}" >&8; fi
  done
  local status=${PIPESTATUS[0]}
  printf '\r\e[K' >&8
  return "$status"
}

# remove_if_signed PATTERN FILE...: a file of the user's own may have the same name.
remove_if_signed() {
  local file
  for file in "${@:2}"; do
    if [ -f "$file" ] && grep -qaE -e "$1" < <(head -c 512 "$file"); then rm -f "$file"; fi
  done
}

# remove_earlier_output DIR [keep_recording]: as peakgate does, for when it cannot be built.
remove_earlier_output() {
  remove_if_signed '"verb":' "$1/result.json"
  [ -n "${2-}" ] || remove_if_signed 'peakgate recording' "$1/recording.json.gz"
  remove_if_signed 'peakgate snapshot' "$1/snapshot.pickle"
  remove_if_signed 'content="peakgate report"' "$1/report.html"
  remove_if_signed ' name="peakgate" tests=' "$1/junit.xml"
  remove_if_signed '^## (\S+ )?peakgate: ' "$1/summary.md"
  remove_if_signed '^result,name,variant,device,status,' "$1/epochs.csv"
  remove_if_signed 'peakgate plots' "$1"/plots/*.{png,svg}
}

find_conda() {
  command -v micromamba || command -v mamba || command -v conda ||
    command -v "${MAMBA_EXE:-${CONDA_EXE:-conda}}"
}

# install_debian_packages LOG [LIST]: those that are missing, of a file with one on each line.
install_debian_packages() {
  local log=$1 package missing=() as_root=()
  while read -r package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
      missing+=("$package")
  done <"${2-$root/scripts/apt-packages.txt}"
  [ ${#missing[@]} -gt 0 ] || return 0
  if [ "$(id -u)" != 0 ]; then
    sudo -n true 2>/dev/null || fail "packages are missing; run: sudo apt-get install ${missing[*]}"
    as_root=(sudo -n)
  fi
  say "installing with apt-get: ${missing[*]}"
  as_root+=(env DEBIAN_FRONTEND=noninteractive)
  quietly "$log" "${as_root[@]}" dpkg --configure -a
  quietly "$log" "${as_root[@]}" apt-get update
  quietly "$log" "${as_root[@]}" apt-get install -y --no-install-recommends "${missing[@]}"
}

# Waits for any other set-up or build in this checkout. The lock ends with the calling shell.
lock_checkout() {
  mkdir -p "$deps" || fail "cannot write to $root"
  exec 9>"$deps/lock"
  flock --nonblock 9 && return
  say "waiting for another build in this checkout"
  flock 9
}

unlock_checkout() { exec 9>&-; }

# Puts the project's tools first, and drops settings that are meant for the caller's own program.
use_tools() {
  PATH=$deps/$(cat "$deps/kind")/bin:$PATH
  unset LD_PRELOAD PYTHONHOME PYTHONPATH
  [ "$(cat "$deps/kind")" != conda ] || unset CXX CXXFLAGS CPPFLAGS LDFLAGS LD_LIBRARY_PATH
  # Before leaving the caller's folder; a link is kept, since a virtual environment's Python is one.
  [ -z "${PEAKGATE_LIBTORCH-}" ] || PEAKGATE_LIBTORCH=$(realpath -ms "$PEAKGATE_LIBTORCH")
  cd "$root" || fail "cannot enter $root"
}

# exec_tools_python SCRIPT ARGUMENTS...: in the caller's own folder and environment.
exec_tools_python() {
  "$root/scripts/setup"
  exec "$(use_tools && command -v python3)" -I "$@"
}

# configure PRESET: again only when the checkout, the dependencies or LibTorch have changed.
configure() {
  local folder=$root/build/$1 generator=Ninja wanted
  wanted="$root $(cat "$deps/ready") ${PEAKGATE_LIBTORCH-}"
  [ "$(cat "$folder/configured" 2>/dev/null)" = "$wanted" ] && return
  rm -rf "$folder"
  mkdir -p "$folder"
  command -v ninja >/dev/null || generator="Unix Makefiles"
  quietly "$folder/build.log" cmake --preset "$1" -G "$generator"
  echo "$wanted" >"$folder/configured"
}

# build PRESET TARGET: sets up and builds what is stale, and leaves the caller's shell as it was.
build() (
  "$root/scripts/setup" || exit
  lock_checkout
  use_tools
  local log=$root/build/$1/build.log jobs
  [ -e "$root/build/$1/bin/peakgate" ] || say "building; the first time takes a few minutes"
  configure "$1"
  : >"$log"
  # A file that includes LibTorch takes up to 2 GiB to compile.
  jobs=$(awk -v cores="$(nproc)" '/^MemAvailable/ {
    fit = int($2 / 2097152); print (fit < 1 ? 1 : fit < cores ? fit : cores) }' /proc/meminfo)
  quietly "$log" with_progress cmake --build --preset "$1" --target "$2" --parallel "$jobs" 8>&2
)
