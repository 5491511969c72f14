#!/usr/bin/env bash
# Runs $OPERATION on each of $STACKS, which belong to the environment $TARGET.
set -euo pipefail

read -ra stacks <<< "${STACKS:?}"
flags=(--non-interactive --color never --suppress-outputs)

packs=(--policy-pack policy_packs/baseline)
if [[ $TARGET == prod ]]; then
    packs+=(--policy-pack policy_packs/production)
fi

preview() {
    local events="$RUNNER_TEMP/events-$1.jsonl" failed=0
    PULUMI_DEBUG_COMMANDS=true \
        pulumi preview --stack "$1" "${flags[@]}" "${packs[@]}" --event-log "$events" || failed=1
    .venv/bin/rayfleet diff HEAD^1 HEAD --path "stacks/Pulumi.$1.yaml" --events "$events" \
        --format markdown --output-dir "$RUNNER_TEMP/reports/live" || failed=1
    return "$failed"
}

summarised_preview() {
    local log="$RUNNER_TEMP/preview-$1.log" failed=0
    pulumi preview --stack "$1" "${flags[@]}" --diff "${@:2}" 2>&1 | tee "$log" || failed=1
    {
        printf '## %s\n\n' "$1"
        # Indented, so that nothing in it is read as Markdown. A step's summary holds 1 MiB.
        tail -c 150000 "$log" | tr -d '\r' | sed 's/^/    /'
        echo
    } >> "$GITHUB_STEP_SUMMARY"
    return "$failed"
}

up() {
    # Pulumi may rewrite the stack file first, and drop a section that stands outside `config:`.
    # Status 2 means that `check` could not read all that it needs, such as a team's platform.
    .venv/bin/rayfleet check "stacks/Pulumi.$1.yaml" || [[ $? != 1 ]]
    # Told to stop, Pulumi finishes the steps that have begun, saves them and frees its lock.
    trap 'kill -INT "$!"; wait; exit 1' INT TERM
    pulumi up --stack "$1" "${flags[@]}" "${packs[@]}" --yes &
    wait "$!"
}

status=0
for stack in "${stacks[@]}"; do
    case $OPERATION in
        preview) preview "$stack" || status=1 ;;
        plan) summarised_preview "$stack" "${packs[@]}" || status=1 ;;
        drift) summarised_preview "$stack" --refresh --expect-no-changes || status=1 ;;
        # A later stack builds on the earlier ones, so a failure ends the run.
        up) up "$stack" ;;
        *) echo "Unknown operation: $OPERATION. Use preview, plan, drift or up." >&2 && exit 2 ;;
    esac
done
exit "$status"
