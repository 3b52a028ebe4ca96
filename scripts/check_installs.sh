#!/usr/bin/env bash
# Installs the committed tree as a wheel and from a git URL, each into a clean environment, and uses it
# from outside the checkout. Run it as an ordinary user, since root ignores the read-only bit.
set -euo pipefail
checkout=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
export PIP_CONSTRAINT=$checkout/constraints.txt PIP_QUIET=1 XDG_CACHE_HOME=$scratch/cache
cd "$scratch"

git clone --quiet "$checkout" source
"${PYTHON:-python3}" -m pip wheel --no-deps --wheel-dir wheels ./source
wheel=$(echo "$scratch"/wheels/*.whl)

for origin in "file://$wheel" "git+file://localhost$checkout"; do
    echo "== $origin"
    home=$(mktemp -d -p "$scratch")
    cd "$home"
    "${PYTHON:-python3}" -m venv env
    env/bin/pip install "dmf @ $origin"
    chmod -R a-w env
    env/bin/dmf simulate capture.npy --cutoff 0.6
    for flags in "" "--receiver paper" "--fixed"; do
        # shellcheck disable=SC2086
        env/bin/dmf receive capture.npy $flags | grep ' 0 bit errors counted'
    done
    { env/bin/dmf train --out models 2>&1 && exit 1 || true; } | grep "'train' extra"
    { env/bin/dmf hls --out hls 2>&1 && exit 1 || true; } | grep "'hls' extra"

    chmod -R u+w env
    env/bin/pip install "dmf[train,hls] @ $origin"
    chmod -R a-w env
    env/bin/dmf train --blocks 100 --out models
    env/bin/dmf hls --models models --out hls
done
echo "Both installs work."
