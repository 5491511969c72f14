# Other objects, for test_every_key.py to edit.
config:
  rayfleet:clusters:
    main:
      existing: {context: c}
      nodePools:
        system: {instanceType: m7i.xlarge, min: 2, max: 2}
  rayfleet:manifests:
    settings:
      objects:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {a: b}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: two}, data: {a: b}}
    shop:
      pool: system
      after: [settings]
      patches:
        Deployment/web: {spec: {replicas: 3}}
      objects:
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: web}
          spec:
            replicas: 2
            selector: {matchLabels: {app: web}}
            template:
              metadata: {labels: {app: web}}
              spec:
                containers: [{name: web, image: "nginx:1.27"}]
