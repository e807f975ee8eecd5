#!/usr/bin/env bash
# Copies the primary on the first start, then runs as its hot standby.
set -euo pipefail

if [ ! -f "$PGDATA/standby.signal" ]; then
    PGPASSWORD=$REPLICATION_PASSWORD pg_basebackup --host primary --username replicator --pgdata "$PGDATA" \
        --checkpoint fast --write-recovery-conf
    chmod 700 "$PGDATA"
fi
exec postgres -c hot_standby_feedback=on -c log_min_error_statement=panic
