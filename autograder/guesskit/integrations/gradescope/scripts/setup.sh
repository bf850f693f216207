#!/usr/bin/env bash
# Gradescope runs this once, to build the image.
set -euo pipefail
root="${AUTOGRADER_ROOT:-/autograder}"
umask 022

# Student code may run as another user, so a Python in root's home will not do.
suits='
import ensurepip, os, sys
if os.geteuid() == 0:
    os.setgid(65534); os.setuid(65534)
sys.exit(sys.version_info < (3, 11) or not os.access(os.__file__, os.R_OK))'

find_python() {
    for name in {,/usr/bin/}python3{,.14,.13,.12,.11}; do
        if "$name" -c "$suits" 2>/dev/null; then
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
    echo "guesskit needs Python 3.11 or later, which every user may read. Choose another base image." >&2
    exit 1
fi

"$python" -m venv "$root/venv"
"$root/venv/bin/python" -m pip install --no-cache-dir "$root"/source/guesskit-*.whl \
    --requirement "$root/source/requirements.txt"
chmod go= "$root/source" "$root"/venv/lib/python*/site-packages/guesskit
# A fault should stop the build, and not show first in a student's result.
"$root/venv/bin/python" -P -m guesskit.integrations.gradescope.autograder "$root" --trial
