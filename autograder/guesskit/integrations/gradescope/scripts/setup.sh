#!/usr/bin/env bash
# Gradescope runs this once, to build the image.
set -euo pipefail
root="${AUTOGRADER_ROOT:-/autograder}"

find_python() {
    for name in python3 python3.14 python3.13 python3.12 python3.11; do
        if "$name" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    return 1
}

# guesskit needs Python 3.11 or later, with venv. Ubuntu 22.04 comes with 3.10.
if ! find_python >/dev/null; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get update || true
    apt-get install -y python3-venv || true
    find_python >/dev/null || apt-get install -y python3.11 python3.11-venv || true
fi
if ! python="$(find_python)"; then
    echo "guesskit needs Python 3.11 or later. Choose a newer base image, such as Ubuntu 22.04." >&2
    exit 1
fi

"$python" -m venv "$root/venv"
"$root/venv/bin/python" -m pip install --no-cache-dir "$root"/source/guesskit-*.whl \
    --requirement "$root/source/requirements.txt"
# A fault should stop the build, and not show first in a student's result.
"$root/venv/bin/python" -P -m guesskit.integrations.gradescope.run "$root" --trial
