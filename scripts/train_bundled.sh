#!/usr/bin/env bash
# Rebuilds models/weights/ from the corpora in DATA (see docs/models.md), keeping scratch in WORK.
# usage, from the repository's root:
#   scripts/train_bundled.sh DATA WORK [roles|accurate-en|accurate-zh|fast|guard|planner|en|zh|fluent]...
# For the bundled `accurate`'s very start, copy release 0.1.0's to WORK/accurate-zh-0.
set -euo pipefail
data=$1 work=$2
shift 2
weights=models/weights
corpus=$data/newsdiscourse.tar.gz
made=$work/comments
export NEWSPRISM_FEATURE_CACHE=${NEWSPRISM_FEATURE_CACHE:-$work/features}
mkdir -p "$work"

train() {
  newsprism train "$@" --overwrite --cpus-per-worker 1 --checkpoints "$work/checkpoints" \
    --set about="$(cat "scripts/cards/$step.md")"
}

# further INIT OUTPUT OPTION...: a profiler goes on to the Chinese labels.
further() {
  train profiler --recipe further --init "$1" --output "$2" --set model.simplify=true \
    --set training.precision=bfloat16 --data "$data/roles-zh" "${@:3}"
}

# tune LANG PUBLISHED FILES RATE RATE: the published labels come last, since they set the conventions.
tune() {
  local options=(profiler --recipe tuned --name accurate --set training.precision=bfloat16)
  train "${options[@]}" --init "$work/accurate-$1-1" --data "$work/roles/train-$1-$3.jsonl" \
    --validation "$2" --set=training.learning_rate="$4" \
    --output "$work/accurate-$1-2"
  train "${options[@]}" --init "$work/accurate-$1-2" --data "$2" \
    --set=training.learning_rate="$5" --output "$weights/profiler-accurate/$1"
}

# stage OUTPUT INIT "DATA..." SETTING...; INIT may be empty.
stage() {
  local options=(--output "$1" ${2:+--init "$2"} --set training.precision=bfloat16)
  for place in $3; do options+=(--data "$place"); done
  for setting in "${@:4}"; do options+=(--set "$setting"); done
  train commenter --lang "$lang" --recipe "$recipe" --name "$recipe" "${options[@]}"
}

# Topics and saliency come from readers, then the style from simple comments, then the critic.
fast_commenter() {
  lang=$1 recipe=fast
  local simple=$made/simple-$lang
  local late=(training.{weight_decay=0,learning_rate=2e-3} model.{dropout=0.3,copy_dropout=0.2})
  if [[ $lang == zh ]]; then # it has Match to spare
    late+=(model.choice.{relevance_weight=0.15,min_score=0.4})
  else
    late+=(model.choice.min_score=0.5)
  fi
  stage "$work/$lang-1" "" "$data/comments-$lang $made/written-$lang $simple"
  stage "$work/$lang-2" "$work/$lang-1" "$simple" "${late[@]}" training.epochs=4
  stage "$weights/commenter-fast/$lang" "$work/$lang-2" "$simple $made/judged-fast-*-$lang" \
    "${late[@]}" training.epochs=2 model.critic_weight=40
}

# written OUTPUT FIRST,LAST OPTION...: `fluent` learns so many rows of the written comments.
written() {
  local rows=$work/writer/written part=$work/writer/part-${2/,/-}
  mkdir -p "$part"
  sed -n "$2p" "$rows/train-0.jsonl" >"$part/train.jsonl"
  head -8 "$rows/validation.jsonl" >"$part/validation.jsonl"
  train commenter --recipe fluent --name fluent --data "$part" --output "$1" "${@:3}"
}

# A core learns about 200 articles an hour, so it gets a small part of those that are written.
fluent_commenter() {
  written "$work/fluent-1" 1,147 --set=model.{int8_training=false,prompt_gradients=true} \
    --set=training.{precision=bfloat16,average=0.95}
  written "$work/fluent-2" 148,420 --init "$work/fluent-1" --set training.learning_rate=6e-4 \
    --set=model.{int8_training=true,prompt_gradients=false}
  train commenter --recipe critic --name fluent --init "$work/fluent-2" --data "$work/writer/judged" \
    --set model.decoding.temperature=0.3 --output "$weights/commenter-fluent"
}

for step in ${@:-roles accurate-en accurate-zh fast guard planner en zh fluent}; do
  case $step in
    roles)
      python -m scripts.role_data "$data" "$work/roles"
      ;;
    accurate-en)
      train profiler --recipe accurate --name accurate --data "$corpus" \
        --output "$weights/profiler-accurate/en"
      ;;
    accurate-zh)
      if [[ ! -d $work/accurate-zh-1 ]]; then
        [[ -d $work/accurate-zh-0 ]] || train profiler --recipe multilingual --lang zh \
          --data "$corpus" --output "$work/accurate-zh-0"
        further "$work/accurate-zh-0" "$work/accurate-zh-1" --name accurate \
          --set=training.{epochs=5,batch_size=8,learning_rate=2e-3,average=0.98} \
          --set model.class_balance=0.4
      fi
      tune zh "$data/roles-zh" "0[0-7]" 7e-4 4e-4
      ;;
    fast)
      [[ -d $work/fast-1 ]] || train profiler --name fast \
        --data={"$corpus","$data/roles-zh","$work/roles"} \
        --set=model.{simplify=true,tune_vectors=true,dropout=0.2,word_dropout=0.1} \
        --set=training.{epochs=6,batch_size=24,precision=bfloat16} --output "$work/fast-1"
      further "$work/fast-1" "$weights/profiler-fast" --name fast --data "$corpus" \
        --set=training.{epochs=4,learning_rate=1.5e-3,average=0.99} \
        --set=model.{class_balance=0.22,tune_vectors=false,dropout=0.4,word_dropout=0.25}
      ;;
    guard)
      python -m scripts.guard_data "$data" "$work/guard"
      train guard --recipe meaning --name fast --data "$work/guard" --output "$work/guard-1"
      train guard --recipe meaning --name fast --init "$work/guard-1" --data "$work/guard-second" \
        --validation "$work/guard" --set training.epochs=1 --set training.learning_rate=2e-3 \
        --output "$work/guard-2"
      train guard --recipe meaning --name fast --init "$work/guard-2" --data "$work/guard-third" \
        --validation "$work/guard" --set training.epochs=1 --set training.learning_rate=1e-3 \
        --output "$weights/guard-fast"
      ;;
    planner)
      python -m scripts.planner_data "$data" "$work/planner"
      for lang in en zh; do
        train planner --name fast --lang $lang --data "$work/planner/$lang" --output "$weights/planner-fast/$lang"
      done
      ;;
    en | zh)
      python -m scripts.comment_data "$data" "$made"
      fast_commenter "$step"
      ;;
    fluent)
      python -m scripts.writer_data "$data" "$work/writer"
      fluent_commenter
      ;;
    *)
      echo "unknown step: $step" >&2
      exit 2
      ;;
  esac
done
