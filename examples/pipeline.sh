#!/usr/bin/env bash
# Calibrate on your own human text, measure the result on other text, then filter a corpus.
#
#   HUMAN     at least 100 texts known to be human; 1,000 are better
#   LABELLED  human and machine texts that are not in HUMAN
#   CORPUS    gzipped JSON Lines
#   OUT       a folder for the calibration, the report and the filtered corpus
#
# A rerun takes its statistics from the cache and loads no model.
set -euo pipefail

if [ $# -ne 4 ]; then
  echo "Usage: $0 HUMAN LABELLED CORPUS OUT" >&2
  exit 2
fi
human=$1 labelled=$2 corpus=$3 out=$4
decide=(--detector default --calibration "$out/calibration.json")

hapda calibrate "$human" --detector default --fpr 0.01 --out "$out/calibration.json"

hapda report "$labelled" "${decide[@]}" --out "$out/report"

# Undecided records stay with the kept ones. The rename keeps a broken run from looking finished.
gzip -dc < "$corpus" |
  hapda classify - "${decide[@]}" --kept - --flagged "$out/flagged.jsonl" |
  gzip > "$out/kept.part"
mv "$out/kept.part" "$out/kept.jsonl.gz"
