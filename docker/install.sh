#!/usr/bin/env bash
# Installs what prefdb needs inside a PostgreSQL server on Debian or Ubuntu. Run it as root on the primary and on
# each standby, and again after upgrading prefdb.
#
#     docker/install.sh [POSTGRESQL_MAJOR_VERSION]
set -euo pipefail
umask 022

version=${1:-15}
checkout=$(cd "$(dirname "$0")/.." && pwd)
target=/opt/prefdb
python=/usr/bin/python3  # the one that PL/Python embeds

apt-get update --quiet
DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends --no-upgrade \
    "postgresql-$version" "postgresql-$version-postgis-3" "postgresql-$version-pgrouting" \
    "postgresql-$version-postgis-3-scripts" "postgresql-$version-pgrouting-scripts" \
    "postgresql-plpython3-$version" python3-venv

# Debian's Numba is too old, so the libraries get an environment of their own.
mapfile -t libraries < <("$python" -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["project"]["optional-dependencies"]["server"], sep="\n")' < "$checkout/pyproject.toml")
"$python" -m venv "$target"
"$target/bin/pip" install --quiet --only-binary :all: "${libraries[@]}"
packages=$("$target/bin/python" -c 'import site; print(site.getsitepackages()[0])')

rm -rf "$packages/prefdb_pl"
cp -r "$checkout/plpy/prefdb_pl" "$packages/"
chmod -R u=rwX,go=rX "$packages/prefdb_pl"
"$target/bin/python" -m compileall -q -f "$packages/prefdb_pl"

# Only a Python inside PostgreSQL has the module plpy, so no other program sees these libraries.
site=$("$python" -c 'import site; print(site.getsitepackages()[0])')
mkdir -p "$site"
echo "import sys; 'plpy' in sys.builtin_module_names and sys.path.insert(0, '$packages')" > "$site/prefdb.pth"

echo "Installed. Next, as a superuser of the primary: prefdb init --db URL"
