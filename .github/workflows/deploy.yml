# Does nothing until the variable RAYFLEET_STAGING is set.
name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

jobs:
  staging:
    if: vars.RAYFLEET_STAGING != ''
    concurrency: deploy-staging
    permissions:
      contents: read
      id-token: write
    uses: ./.github/workflows/pulumi.yml
    with:
      operation: up
      target: staging
      settings: ${{ vars.RAYFLEET_STAGING }}
      environment: staging

  # What the reviewer approves stands in this job's summary.
  prod-plan:
    needs: staging
    if: vars.RAYFLEET_PROD != ''
    permissions:
      contents: read
      id-token: write
    uses: ./.github/workflows/pulumi.yml
    with:
      operation: plan
      target: prod
      settings: ${{ vars.RAYFLEET_PROD }}

  # GitHub creates a missing environment with no reviewers, and would then deploy at once.
  # Where GitHub offers no reviewers, set the variable PROD_APPROVAL to `dispatch`: a push then
  # stops at the plan, and starting this workflow by hand is the approval.
  prod-has-reviewers:
    needs: staging
    if: >-
      vars.RAYFLEET_PROD != '' &&
      !(vars.PROD_APPROVAL == 'dispatch' && github.event_name != 'workflow_dispatch')
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          dependencies: "false"
      - if: vars.PROD_APPROVAL != 'dispatch'
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: .venv/bin/python -I -m rayfleet.ci require-reviewers prod

  prod:
    needs: [prod-plan, prod-has-reviewers]
    concurrency: deploy-prod
    permissions:
      contents: read
      id-token: write
    uses: ./.github/workflows/pulumi.yml
    with:
      operation: up
      target: prod
      settings: ${{ vars.RAYFLEET_PROD }}
      environment: prod
