#!/usr/bin/env bash
# Sets up .venv on first use. Then `-p ARGS` runs its Python, and anything else goes to Isaac Lab's own command.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
venv=$root/.venv
version=$(<"$root/.python-version")

require_supported_system() {
    # Isaac Lab's omniverseclient has no other builds that this script could use.
    local system glibc
    system=$(uname -sm)
    glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null) || glibc="no glibc"
    if [[ $system =~ ^Linux\ (x86_64|aarch64)$ && $glibc =~ ^glibc\ 2\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 35)); then
        return
    fi
    echo "VOFA needs Linux on x86-64 or aarch64 with glibc 2.35 or later, such as Ubuntu 22.04." \
        "This is $system with $glibc, so nothing was installed."
    exit 1
}

find_uv() {
    uv=$(command -v uv) && "$uv" --version >/dev/null 2>&1 && return
    uv=$root/.uv/bin/uv
    [[ -x $uv ]] && return
    python3 -m pip install --quiet --target "$root/.uv" uv ||
        curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL=$root/.uv/bin sh
}

find_python() {
    # pyenv's shims fail unless that version is selected, so its interpreters are tried by their own paths.
    for python in "python$version" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version"*/bin/python; do
        python=$("$python" -c 'import sys; print(sys.executable)' 2>/dev/null) && return
    done
    python=$version # uv downloads it
}

wanted=$root$version$(cat "$root/pyproject.toml" "$root/constraints.txt")
if [[ ! -f $venv/.installed || $(<"$venv/.installed") != "$wanted" ]]; then
    require_supported_system
    echo "Setting up $venv (about 8 GB, once)..." >&2
    find_uv
    find_python
    "$uv" venv --quiet --allow-existing --python "$python" "$venv"
    (cd "$root" && "$uv" pip install --quiet --compile-bytecode --python .venv \
        --constraints constraints.txt --editable '.[dev,robot,skrl]')
    printf '%s' "$wanted" >"$venv/.installed"
fi >&2

export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH
if [[ ${1:-} == -p || ${1:-} == --python ]]; then
    exec "$venv/bin/python" "${@:2}"
fi
exec "$venv/bin/isaaclab" "$@"
