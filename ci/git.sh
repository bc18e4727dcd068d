# shellcheck shell=bash
# Sourced by the scripts that make commits without touching the caller's index or branches.

export GIT_TERMINAL_PROMPT=0

# From here on git uses an empty index, which goes when the script ends.
use_own_index() {
  index_folder=$(mktemp -d)
  trap 'rm -rf "$index_folder"' EXIT
  export GIT_INDEX_FILE=$index_folder/index
}

# commit_index MESSAGE [PARENT]: prints the new commit. A CI runner seldom has a git identity.
commit_index() {
  local tree identity=()
  tree=$(git write-tree) || return
  git config user.name >/dev/null || identity+=(-c user.name=peakgate)
  git config user.email >/dev/null || identity+=(-c user.email=peakgate@localhost)
  git "${identity[@]}" commit-tree -m "$1" ${2:+-p "$2"} "$tree"
}
