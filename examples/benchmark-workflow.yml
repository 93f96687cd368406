# A GitHub Actions workflow that fails when detection on your own labelled text gets worse.
#
# 1. Copy it to .github/workflows/.
# 2. Set the repository variable HAPDA_PACKAGE to a pinned hapda, such as a wheel's or a commit's URL.
# 3. Commit benchmark/pairs.jsonl, and the report.json of an accepted run as benchmark/baseline.json.
name: Detector benchmark

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  benchmark:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      # With the last run's statistics, only new texts go through the models.
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/hapda
            ~/.cache/huggingface
          key: hapda-${{ github.run_id }}
          restore-keys: hapda-

      - name: Install
        env:
          HAPDA_PACKAGE: ${{ vars.HAPDA_PACKAGE }}
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install "$HAPDA_PACKAGE"

      # Status 1 is a regression. Status 2 or 3 is a broken run.
      - name: Measure
        run: >-
          hapda report benchmark/pairs.jsonl --detector default --dtype float32
          --baseline benchmark/baseline.json --tolerance 0.01 --out report

      - name: Summarise
        if: ${{ !cancelled() && hashFiles('report/report.md') != '' }}
        run: cat report/report.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: detector-report
          path: report
