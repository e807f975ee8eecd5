#!/usr/bin/env bash
# Run once, when the primary's data folder is made: lets the replica stream from it.
set -euo pipefail

psql --set ON_ERROR_STOP=1 --username postgres <<'SQL'
\getenv password REPLICATION_PASSWORD
CREATE ROLE replicator LOGIN REPLICATION PASSWORD :'password';
SQL
echo "host replication replicator all scram-sha-256" >> "$PGDATA/pg_hba.conf"
