#!/bin/bash
# Dumps every database into the given folder, and keeps a week of dumps.
set -euo pipefail
dump=$1/$(date +%F).sql.gz
pg_dumpall | gzip >"$dump.part"
mv "$dump.part" "$dump"
find "$1" -name '*.sql.gz' -mtime +7 -delete
