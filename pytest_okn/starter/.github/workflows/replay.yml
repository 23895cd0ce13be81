# Sends the last good night's tool calls to this branch's server. It needs no model and no secret.
name: replay

on:
  pull_request:

permissions:
  actions: read # for the nightly job's artifact
  contents: read

jobs:
  replay:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # The profile's [server] has to be this branch's build: install or start it here.
      - name: Install
        run: pip install --requirement requirements.txt

      # The newest of the default branch, and never one from a fork.
      - name: Fetch the last good night
        shell: bash
        run: |
          run=$(gh api --paginate "repos/$GITHUB_REPOSITORY/actions/artifacts?name=nights&per_page=100" |
            jq --raw-output --slurp --arg default "$DEFAULT_BRANCH" '
              [.[].artifacts[] | select(.expired | not) | .workflow_run + {created_at}
                | select(.head_repository_id == .repository_id and .head_branch == $default)]
              | max_by(.created_at) | .id // empty')
          [ -z "$run" ] || gh run download "$run" --name nights --dir reports/kept
          if [ ! -d reports/kept/last-good/episodes ]; then
            echo "::error::There is no good night to replay. Run the nightly workflow on $DEFAULT_BRANCH."
            exit 1
          fi
        env:
          GH_TOKEN: ${{ github.token }}
          DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}

      - name: Replay it
        run: >-
          pytest --okn-replay=reports/kept/last-good --okn-profile=mine "--okn-label=$COMMIT"
          --okn-out=reports/replay --junitxml=reports/replay/junit.xml
        env:
          COMMIT: ${{ github.event.pull_request.head.sha }}

      - name: Write the job summary
        if: ${{ always() && hashFiles('reports/replay/REPLAY.md') != '' }}
        run: cat reports/replay/REPLAY.md >> "$GITHUB_STEP_SUMMARY"

      - name: Upload the summary and JUnit XML
        if: ${{ always() }}
        uses: actions/upload-artifact@v6
        with:
          name: replay-${{ github.run_id }}-${{ github.run_attempt }}
          path: reports/replay
          if-no-files-found: ignore
