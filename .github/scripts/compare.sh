#!/usr/bin/env bash
# Writes a report for each stack that the pull request changes, also through a base or another file
# that it names. It needs no credentials.
set -euo pipefail
shopt -s nullglob

reports="$RUNNER_TEMP/reports"
mkdir -p "$reports/files"

# Add `--fail-on disruptive` to fail the check on a change that restarts or deletes something.
status=0
.venv/bin/rayfleet diff HEAD^1:stacks/ HEAD:stacks/ --format markdown \
    --output-dir "$reports/files" || status=$?

# 1 means that a report names errors. After any other failure, reports may be missing.
if ((status <= 1)); then
    echo "$PULL_REQUEST" > "$reports/compared"
fi
for report in "$reports"/files/*.md; do
    cat "$report" >> "$GITHUB_STEP_SUMMARY"
    echo >> "$GITHUB_STEP_SUMMARY"
done
exit "$status"
