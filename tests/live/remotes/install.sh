#!/bin/sh
# Installs the servers that these tests start: Gitea from conda-forge, OpenSSH from Debian.
set -eu
tools="$(cd "$(dirname "$0")/../../.." && pwd)/.venv/servers"

if ! command -v gitea >/dev/null && [ ! -x "$tools/bin/gitea" ]; then
    micromamba create --yes --quiet --prefix "$tools" --override-channels -c conda-forge \
        --no-deps "gitea>=1.24"
fi
if [ ! -x /usr/sbin/sshd ] || ! command -v ssh >/dev/null; then
    [ "$(id -u)" = 0 ] && sudo= || sudo=sudo
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq openssh-server openssh-client
fi
