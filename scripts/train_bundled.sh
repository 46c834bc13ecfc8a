#!/usr/bin/env bash
# Rebuilds models/weights/ from the corpora in DATA (see docs/models.md), keeping scratch in WORK.
# usage: scripts/train_bundled.sh DATA WORK [teacher|labels|profiler|en|zh]...
set -euo pipefail
data=$1 work=$2
shift 2
here=$(dirname "$0")
weights=$here/../models/weights
corpus=$data/newsdiscourse.tar.gz
export NEWSPRISM_FEATURE_CACHE=${NEWSPRISM_FEATURE_CACHE:-$work/features}
mkdir -p "$work"

train() { newsprism train "$@" --cpus-per-worker 1 --checkpoints "$work/checkpoints"; }

for step in ${@:-teacher labels profiler en zh}; do
  case $step in
    teacher)
      train profiler --recipe teacher --data "$corpus" --output "$work/teacher"
      ;;
    labels)
      python "$here/sample_unlabelled.py" "$data" >"$work/unlabelled.jsonl"
      head -n 1500 "$work/unlabelled.jsonl" |
        newsprism analyze - --tasks profile --profiler "$work/teacher" --json \
          >"$work/model-labelled.jsonl"
      ;;
    profiler)
      train profiler --data "$corpus" --data "$work/model-labelled.jsonl" \
        --output "$weights/profiler-fast" --set about="$(cat "$here/cards/profiler.md")"
      ;;
    en | zh)
      epochs=$([ "$step" = zh ] && echo 4 || echo 6) # Chinese has three times the comments
      train commenter --data "$data/comments-$step" --lang "$step" --epochs "$epochs" \
        --output "$weights/commenter-fast/$step" --set about="$(cat "$here/cards/commenter-$step.md")"
      ;;
    *)
      echo "unknown step: $step" >&2
      exit 2
      ;;
  esac
done
