name: fuzzcall
description: Fail a pull request only if it makes a tool-call parser worse.
inputs:
  engine:
    description: The checkout to test, such as vllm@. or sglang@.
    required: true
  base:
    description: An engine or a git revision. By default, the pull request's base, or the commit before a push.
    default: ""
  time:
    description: The budget.
    default: 1m
  arguments:
    description: More flags for fuzzcall run, separated by spaces.
    default: ""
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false
    # The action's own folder is fuzzcall's source, so a fork needs no variable and no secret.
    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        ENGINE: ${{ inputs.engine }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/fuzzcall"
        "$RUNNER_TEMP/fuzzcall/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        pins=$(cat "$GITHUB_ACTION_PATH"/strategies/engines/* "$GITHUB_ACTION_PATH"/strategies/profiles/*/* | sha256sum)
        echo "key=fuzzcall-$RUNNER_OS-$("$PYTHON" -V | tr -d ' ')-${ENGINE%%@*}-${pins:0:16}" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ~/.cache/fuzzcall
        key: ${{ steps.install.outputs.key }}
    # Only a cache that the default branch saves is shared with every pull request.
    - if: github.event_name != 'pull_request' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        ENGINE: ${{ inputs.engine }}
      run: |
        cd "$RUNNER_TEMP"
        engine=${ENGINE%%@*}@$GITHUB_WORKSPACE/${ENGINE#*@}
        fuzzcall/bin/fuzzcall run --engine "$engine" --cases 100 --out warming > /dev/null || true
    - if: github.event_name != 'pull_request' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ~/.cache/fuzzcall
        key: ${{ steps.install.outputs.key }}
    - id: gate
      shell: bash
      env:
        ENGINE: ${{ inputs.engine }}
        BASE: ${{ inputs.base || github.event.pull_request.base.sha || github.event.before || github.sha }}
        TIME: ${{ inputs.time }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        # A checkout has one commit by default.
        if [[ $BASE =~ ^[0-9a-f]{40}$ ]] && ! git cat-file -e "$BASE" 2> /dev/null; then
          git fetch --quiet --depth=1 origin "$BASE"
        fi
        read -ra more <<< "$ARGUMENTS"
        status=0
        "$RUNNER_TEMP/fuzzcall/bin/fuzzcall" run --engine "$ENGINE" --base "$BASE" --time "$TIME" \
          --out "$RUNNER_TEMP/crashers" --markdown "$RUNNER_TEMP/summary.md" "${more[@]}" || status=$?
        if [ -f "$RUNNER_TEMP/summary.md" ]; then cat "$RUNNER_TEMP/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
    - if: failure() && steps.gate.outcome == 'failure'
      uses: actions/upload-artifact@v4
      with:
        name: fuzzcall-crashers
        path: ${{ runner.temp }}/crashers
        if-no-files-found: ignore
