#!/usr/bin/env bash
# Builds .venv on Debian, Ubuntu or macOS with Homebrew, and installs Pango if it is missing. Idempotent.
# Requires Python 3.15, and rebuilds a .venv that has an older one. Set PYTHON to choose the interpreter of a new .venv.
# After changing the dependencies in pyproject.toml, regenerate the lock file:
#   .venv/bin/uv pip compile pyproject.toml --extra dev --universal --python-version 3.15 -o requirements.lock
set -euo pipefail
cd "$(dirname "$0")"

fail() { echo "setup.sh: $*" >&2; exit 1; }

apt_install() {
  local description=$1 sudo=sudo
  shift
  command -v apt-get >/dev/null || fail "install $description with your package manager, then run this again."
  echo "Installing $description"
  [ "$(id -u)" != 0 ] || sudo=
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

is_supported_python() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null; }

# Sets PYTHON to a supported interpreter, or exits.
select_python() {
  if [ -n "${PYTHON:-}" ]; then
    is_supported_python "$PYTHON" || fail "PYTHON=$PYTHON is not Python 3.15 or later."
  elif [ "$(uname)" = Darwin ]; then
    command -v brew >/dev/null || fail "install Homebrew, then run this again."
    PYTHON=$(brew --prefix)/bin/python3.15 # Homebrew's Python finds Homebrew's Pango
    [ -x "$PYTHON" ] || brew install python@3.15
  elif is_supported_python python3.15; then
    PYTHON=python3.15
  elif is_supported_python python3; then
    PYTHON=python3
  else
    fail "Python 3.15 is required, and neither python3.15 nor python3 on PATH provides it.
Install it (for example with 'uv python install 3.15' or pyenv), or run: PYTHON=/path/to/python3.15 ./setup.sh"
  fi
}

if [ ! -x .venv/bin/uv ] || ! is_supported_python .venv/bin/python; then
  select_python
  if ! "$PYTHON" -c 'import ensurepip' 2>/dev/null; then # Debian and Ubuntu package it separately
    apt_install "Python's venv module" "python$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_python_version())')-venv"
  fi
  "$PYTHON" -m venv --clear .venv
  .venv/bin/python -m pip install --quiet --disable-pip-version-check uv==0.14.0
fi

if [ "$(uname)" = Darwin ]; then
  brew list pango >/dev/null 2>&1 || brew install pango
elif ! .venv/bin/python -c 'from ctypes import CDLL; CDLL("libpangoft2-1.0.so.0"); CDLL("libharfbuzz-subset.so.0")' 2>/dev/null; then
  # A pattern, so that older releases, which lack the optional subsetter, skip it.
  apt_install "Pango and HarfBuzz" libpango-1.0-0 libpangoft2-1.0-0 '?exact-name(libharfbuzz-subset0)'
fi

echo "Installing the pinned packages into .venv"
.venv/bin/uv pip install --quiet --python .venv --compile-bytecode --requirements requirements.lock --editable .
.venv/bin/python -m compileall -q govreport
