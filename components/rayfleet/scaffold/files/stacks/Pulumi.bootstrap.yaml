# yaml-language-server: $schema=../rayfleet.schema.json
# Deploy this once, by hand, before any other stack: Pulumi's state bucket, the key for its
# secrets, and the roles that GitHub's workflows assume. Replace every name that has "example".
config:
  pulumi:disable-default-providers: [kubernetes, aws]
  rayfleet:bootstrap:
    region: us-east-1
    stateBucket: example-pulumi-state
    # OWNER@ID/NAME@ID, for a repository created after 15 July 2026.
    github: {repository: example/ml-platform}
    environments:
      staging: {buckets: [example-staging-*], karpenter: true}
      prod: {buckets: [example-prod-*], karpenter: true}
    tags: {environment: shared, owner: ml-platform}
