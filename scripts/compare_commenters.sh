#!/usr/bin/env bash
# Trains and measures the variants that Wang et al. (2021) compare, as settings of one model.
# usage: scripts/compare_commenters.sh DATA WORK [options of `newsprism train`]
set -euo pipefail
data=$1/comments-zh work=$2
shift 2
options=("$@")

variant() {
  local name=$1 settings=()
  for setting in "${@:2}"; do settings+=(--set "model.$setting"); done
  newsprism train commenter --recipe comparison --data "$data" --lang zh \
    --output "$work/$name" "${settings[@]}" "${options[@]}" >/dev/null
  # The forum is mostly politics, and the comparison needs all of its articles.
  newsprism eval commenter --commenter "$work/$name" --data "$data" --split test --json \
    --allow-sensitive --drafts "$work/$name.jsonl" >"$work/$name.json"
}

variant seq2seq-t topics=0 saliency=false body_words=0
variant seq2seq-tc topics=0 saliency=false
variant no-topics topics=0
variant no-saliency saliency=false
variant full
variant roles roles=true
