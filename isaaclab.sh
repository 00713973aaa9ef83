#!/usr/bin/env bash
# Sets up .venv on first use. Then `-p ARGS` runs its Python, and anything else goes to Isaac Lab's own command.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
venv=$root/.venv

find_uv() {
    uv=$(command -v uv) && "$uv" --version >/dev/null 2>&1 && return
    uv=$root/.uv/bin/uv
    [[ -x $uv ]] && return
    python3 -m pip install --quiet --target "$root/.uv" uv ||
        curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL=$root/.uv/bin sh
}

find_python() {
    # pyenv's shims fail unless that version is selected, so its interpreters are tried by their own paths.
    for python in python3.12 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.12*/bin/python; do
        python=$("$python" -c 'import sys; print(sys.executable)' 2>/dev/null) && return
    done
    python=3.12 # uv downloads it
}

wanted=$root$(cat "$root/pyproject.toml" "$root/constraints.txt")
if [[ ! -f $venv/.installed || $(<"$venv/.installed") != "$wanted" ]]; then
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
