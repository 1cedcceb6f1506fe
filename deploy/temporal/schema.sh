#!/bin/sh
# Creates Temporal's two databases, or brings them up to this image's version. Safe to run again.
set -eu

prepare() {
  temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u loopwright --db "$@"
}

for pair in temporal:temporal temporal_visibility:visibility; do
  database=${pair%:*} schema=${pair#*:}
  prepare "$database" create
  prepare "$database" setup-schema -v 0.0
  prepare "$database" update-schema -d "/etc/temporal/schema/postgresql/v12/$schema/versioned"
done
