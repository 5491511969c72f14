source: https://github.com/luminartech/helm-charts-public/pull/380
symptom: The API server refuses the NodePool.
cause: In v1, nodeClassRef needs a group and a kind.
mentions:
- nodeClassRef
