#!/bin/sh
# Run a pipeline from a CI job, and fail the job unless the run passes.
#
#   pip install 'PATH/TO/elyra-shm[elyra]'
#   sh ci.sh training.pipeline [--param NAME=VALUE]
#
# The job's secrets give KFP_URL, KFP_NAMESPACE, KFP_TOKEN, S3_URL, S3_BUCKET, S3_USER and
# S3_PASSWORD. Keep run.json as an artifact: it has each run's id, and each change of --fix.
set -eu

# A new machine has no runtime configuration. This one is gone when the job ends.
JUPYTER_DATA_DIR=$(mktemp -d)
export JUPYTER_DATA_DIR
trap 'rm -rf "$JUPYTER_DATA_DIR"' EXIT

elyra-metadata create runtimes --schema_name=kfp --name=ci --display_name=CI \
  --api_endpoint="$KFP_URL" --user_namespace="$KFP_NAMESPACE" \
  --auth_type=EXISTING_BEARER_TOKEN --api_password="$KFP_TOKEN" \
  --cos_endpoint="$S3_URL" --cos_bucket="$S3_BUCKET" \
  --cos_username="$S3_USER" --cos_password="$S3_PASSWORD"

# It exits 0 if the run passed, 1 if it failed or was stopped, and 3 if it is still going.
elyra-shm run "$@" --runtime-config ci --fix --max-ram 32 --timeout 7200 --json >run.json
