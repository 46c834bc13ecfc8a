#!/usr/bin/env bash
# Creates the buckets, and a user for each policy. Safe to run again.
#
# MC_HOST_store is http://ROOT_USER:ROOT_PASSWORD@HOST:PORT. The policy NAME.json gets the user
# newsprism-NAME, if NAME_SECRET_KEY is set.
set -euo pipefail
: "${MC_HOST_store:?}" "${INPUT_BUCKET:?}" "${OUTPUT_BUCKET:?}" "${MODEL_BUCKET:?}"

filled=$(mktemp)
trap 'rm -f "$filled"' EXIT

mc mb --ignore-existing "store/$INPUT_BUCKET" "store/$OUTPUT_BUCKET" "store/$MODEL_BUCKET"

for policy in "$(dirname "$0")"/../policies/*.json; do
  role=$(basename "$policy" .json)
  variable=$(tr '[:lower:]' '[:upper:]' <<<"$role")_SECRET_KEY
  [[ -n ${!variable:-} ]] || continue
  sed -e "s/INPUT_BUCKET/$INPUT_BUCKET/g" -e "s/OUTPUT_BUCKET/$OUTPUT_BUCKET/g" \
    -e "s/MODEL_BUCKET/$MODEL_BUCKET/g" "$policy" >"$filled"
  mc admin policy create store "newsprism-$role" "$filled"
  printf '%s\n' "newsprism-$role" "${!variable}" | mc admin user add store
  mc admin policy attach store "newsprism-$role" --user "newsprism-$role"
done
