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
  actions: read # for the earlier nights' artifact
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

      # An artifact lasts 90 days by default; a cache is evicted after seven idle ones. Take the
      # newest of this branch, or else of the default branch, and never one from a fork.
      - name: Restore the earlier nights
        id: restore
        shell: bash
        run: |
          default=$(gh api "repos/$GITHUB_REPOSITORY" --jq .default_branch)
          run=$(gh api --paginate "repos/$GITHUB_REPOSITORY/actions/artifacts?name=nights&per_page=100" |
            jq --raw-output --slurp --arg branch "$GITHUB_REF_NAME" --arg default "$default" '
              [.[].artifacts[] | select(.expired | not) | .workflow_run + {created_at}
                | select(.head_repository_id == .repository_id)
                | select(.head_branch == $branch or .head_branch == $default)]
              | max_by([.head_branch == $branch, .created_at]) | .id // empty')
          [ -z "$run" ] || gh run download "$run" --name nights --dir reports/kept
        env:
          GH_TOKEN: ${{ github.token }}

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
          NIGHTLY_LABEL: ${{ github.sha }}
          NIGHTLY_MINUTES: 325
          NIGHTLY_START_AFRESH: ${{ inputs.start_afresh || false }}
          NIGHTLY_LAST_GOOD: reports/kept/last-good
          NIGHTLY_HISTORY: reports/kept/history
          NIGHTLY_UNFINISHED: reports/kept/unfinished

      - name: Keep the nights for the next start
        # After a failed restore, a part of the history would take the place of the whole.
        if: ${{ always() && steps.restore.outcome == 'success' }}
        uses: actions/upload-artifact@v6
        with:
          name: nights
          path: reports/kept
          include-hidden-files: true
          overwrite: true

      - name: Upload the run folder, the trend and JUnit XML
        if: ${{ always() }}
        uses: actions/upload-artifact@v6
        with:
          name: nightly-${{ github.run_id }}-${{ github.run_attempt }}
          path: reports/nightly
