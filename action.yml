name: kogen-conformance
description: Runs the conformance suite against a Kogen, and fails the job unless it passes.

inputs:
  kogen:
    description: The executable to test.
    required: true
  shard:
    description: I/N, to run one part of the selection.
    default: ""
  expectations:
    description: A file of known failures. With it, only a change from that file fails the job.
    default: ""
  args:
    description: Further flags for `kogen-conformance run`, quoted as for a shell.
    default: ""
  require-complete:
    description: Whether a skipped case fails the job.
    default: "true"
  reports:
    description: The folder for results.jsonl, junit.xml and report.html.
    default: kogen-reports

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/kogen-conformance"
        "$RUNNER_TEMP/kogen-conformance/bin/pip" install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    # Ubuntu denies the user namespaces that the sandbox cases need. Only GitHub's throwaway machines are changed.
    - name: Allow user namespaces
      if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0 || true
    - name: Run
      shell: bash
      env:
        KOGEN: ${{ inputs.kogen }}
        SHARD: ${{ inputs.shard }}
        EXPECTATIONS: ${{ inputs.expectations }}
        ARGS: ${{ inputs.args }}
        COMPLETE: ${{ inputs.require-complete }}
        REPORTS: ${{ inputs.reports }}
      run: |
        bin=$RUNNER_TEMP/kogen-conformance/bin
        flags=(--kogen "$KOGEN" --out "$REPORTS/results.jsonl" --junit "$REPORTS/junit.xml" --html "$REPORTS/report.html")
        [ -z "$SHARD" ] || flags+=(--shard "$SHARD")
        [ -z "$EXPECTATIONS" ] || flags+=(--gate --expectations "$EXPECTATIONS")
        [ "$COMPLETE" = false ] || flags+=(--require-complete)
        # The words of `args` are split, and never evaluated.
        exec "$bin/python" -I -c 'import os, shlex, sys; os.execv(sys.argv[1], sys.argv[1:] + shlex.split(os.environ["ARGS"]))' \
          "$bin/kogen-conformance" run "${flags[@]}"
