name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      start_afresh:
        description: Compare with no earlier night and resume none, and so accept a known change
        type: boolean
        default: false

permissions:
  contents: read

# Two runs at once would slow each other's server times.
concurrency: nightly

jobs:
  benchmark:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install
        run: |
          pip install --constraint constraints.txt .
          npm install --global @anthropic-ai/claude-code

      - name: Restore the earlier nights
        uses: actions/cache/restore@v5
        with:
          path: reports/kept
          key: nights-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nights-

      - name: Forget the last good night, and any unfinished one
        if: ${{ inputs.start_afresh }}
        run: rm -rf reports/kept/last-good reports/kept/unfinished

      - name: Check the keys and run the models
        timeout-minutes: 340 # a backstop: it ends before the job does, so that the rest is kept
        run: exec scripts/nightly
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          NIGHTLY_PROFILE: federation
          NIGHTLY_MODELS: ${{ vars.NIGHTLY_MODELS || 'sonnet' }}
          NIGHTLY_MAX_USD: ${{ vars.NIGHTLY_MAX_USD || '100' }}
          NIGHTLY_FAIL_UNDER: ${{ vars.NIGHTLY_FAIL_UNDER || '0' }}
          NIGHTLY_WORKERS: ${{ vars.NIGHTLY_WORKERS || '4' }}
          NIGHTLY_MINUTES: 325
          NIGHTLY_LAST_GOOD: reports/kept/last-good
          NIGHTLY_HISTORY: reports/kept/history
          NIGHTLY_UNFINISHED: reports/kept/unfinished

      - name: Keep the nights for the next start
        if: ${{ always() && hashFiles('reports/kept/**') != '' }}
        uses: actions/cache/save@v5
        with:
          path: reports/kept
          key: nights-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Upload the run folder, the trend and JUnit XML
        if: ${{ always() }}
        uses: actions/upload-artifact@v6
        with:
          name: nightly-${{ github.run_id }}-${{ github.run_attempt }}
          path: reports/nightly
