#!/bin/sh
# Creates $TEMPORAL_NAMESPACE at $TEMPORAL_ADDRESS, keeping histories for ten years. Safe to run again.
set -eu

# Temporal's port opens some time before it can answer.
for _ in $(seq 60); do
  temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 && exit
  temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 3650d && exit
  sleep 2
done
exit 1
