#!/usr/bin/env bash
# Rebuilds models/weights/ from the corpora in DATA (see docs/models.md), keeping scratch in WORK.
# usage, from the repository's root:
#   scripts/train_bundled.sh DATA WORK [sample|accurate-en|accurate-zh|fast|roles|en|zh]...
set -euo pipefail
data=$1 work=$2
shift 2
weights=models/weights
corpus=$data/newsdiscourse.tar.gz
export NEWSPRISM_FEATURE_CACHE=${NEWSPRISM_FEATURE_CACHE:-$work/features}
mkdir -p "$work"

train() { newsprism train "$@" --cpus-per-worker 1 --checkpoints "$work/checkpoints"; }

for step in ${@:-sample accurate-en accurate-zh fast roles en zh}; do
  about=
  [[ $step == sample || $step == roles ]] || about=$(cat "scripts/cards/$step.md")
  case $step in
    sample)
      python -m scripts.sample_unlabelled "$data" "$work/unlabelled"
      ;;
    accurate-en)
      train profiler --recipe accurate --data "$corpus" \
        --output "$weights/profiler-accurate/en" --set about="$about"
      ;;
    accurate-zh)
      train profiler --recipe multilingual --lang zh --data "$corpus" --set name=accurate \
        --output "$weights/profiler-accurate/zh" --set about="$about"
      ;;
    fast)
      train profiler --data "$corpus" --unlabelled "$work/unlabelled" \
        --output "$weights/profiler-fast" --set about="$about"
      ;;
    roles) # the commenters learn under this rough profiler, so that they need not wait for `fast`
      train profiler --data "$corpus" --output "$work/roles" \
        --recipe scripts/roles.toml
      ;;
    en | zh)
      epochs=$([ "$step" = zh ] && echo 4 || echo 6) # Chinese has three times the comments
      train commenter --data "$data/comments-$step" --lang "$step" --epochs "$epochs" \
        --profiler "$work/roles" --output "$weights/commenter-fast/$step" \
        --set about="$about"
      ;;
    *)
      echo "unknown step: $step" >&2
      exit 2
      ;;
  esac
done
