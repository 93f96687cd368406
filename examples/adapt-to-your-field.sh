#!/bin/sh
# Adapt hapda to one field, starting from human text alone.
#
#   adapt-to-your-field.sh TRAIN CALIBRATE TEST OUT [OPTION...]
#
# TRAIN, CALIBRATE and TEST are files or folders of human text, with no document in more than one.
# CALIBRATE needs 100 documents or more. The OPTIONs go to `hapda generate`: the nearer its model is to the
# ones that you expect to meet, the better, as in `--mode instruction --endpoint URL --model NAME`.
# HAPDA_MODEL and HAPDA_TRAINING name another reference model and more options for training.
# The same command resumes a stopped run.
set -eu
train=$1 calibrate=$2 test=$3 out=$4
shift 4
model=${HAPDA_MODEL:-HuggingFaceTB/SmolLM2-135M}

hapda generate "$train" --out "$out/train.jsonl" "$@"
hapda generate "$test" --out "$out/test.jsonl" "$@"

# shellcheck disable=SC2086 # HAPDA_TRAINING is a list of options.
[ -e "$out/pair/pair.json" ] ||
    hapda train-pairs "$out/train.jsonl" --out "$out/pair" --model "$model" ${HAPDA_TRAINING:-}

# New adapters need new thresholds, set on human text that they were not trained on.
set -- --model "$model" --pair "$out/pair" --detector preference
hapda calibrate "$calibrate" --out "$out/calibration.json" "$@"
hapda report "$out/test.jsonl" --out "$out/report" --calibration "$out/calibration.json" "$@"

echo "To use it: hapda score FILE --calibration $out/calibration.json $*"
