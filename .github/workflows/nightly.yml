name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      start_afresh:
        description: Compare with no earlier night, and so accept a known change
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
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: |
          pip install --constraint constraints.txt .
          npm install --global @anthropic-ai/claude-code

      - name: Restore the last good night
        if: ${{ !inputs.start_afresh }}
        uses: actions/cache/restore@v4
        with:
          path: reports/last-good
          key: last-good-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: last-good-

      - name: Check the keys and run the models
        timeout-minutes: 340 # ends before the job does, so that the run folder is uploaded
        run: exec scripts/nightly
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          NIGHTLY_PROFILE: federation
          NIGHTLY_MODELS: ${{ vars.NIGHTLY_MODELS || 'sonnet' }}
          NIGHTLY_MAX_USD: ${{ vars.NIGHTLY_MAX_USD || '100' }}
          NIGHTLY_FAIL_UNDER: ${{ vars.NIGHTLY_FAIL_UNDER || '0' }}

      - name: Keep the last good night
        if: ${{ always() && hashFiles('reports/last-good/report.json') != '' }}
        uses: actions/cache/save@v4
        with:
          path: reports/last-good
          key: last-good-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Upload the run folder and JUnit XML
        if: ${{ always() }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly-${{ github.run_id }}-${{ github.run_attempt }}
          path: reports/nightly
