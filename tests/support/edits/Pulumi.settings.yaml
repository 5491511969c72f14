# Every pod setting, for test_every_key.py to edit.
config:
  rayfleet:clusters:
    main: {existing: {context: c}}
  rayfleet:storage:
    data: {claim: data}
  rayfleet:ray:
    clusters:
      train:
        version: "2.58.0"
        stores: [data]
        annotations: {example.com/owner: ml}
        env:
          LEVEL: {configMap: settings, key: level}
          NODE: {field: spec.nodeName}
          POD_IP: {field: status.podIP}
        envFrom: [{secret: keys}, {configMap: settings, prefix: APP_}]
        tolerations:
          - {key: team, operator: Equal, value: ml, effect: NoExecute, tolerationSeconds: 60}
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 1, preference: {matchExpressions: [{key: fast, operator: Exists}]}}
        mounts:
          /etc/app: {configMap: settings, items: {level: level.txt}, mode: "0440"}
          /etc/key: {secret: keys, key: token}
          /etc/note: {text: hello}
          /etc/code: {files: {main.py: pass, lib/util.py: pass}}
          /nvme: {hostPath: /mnt/nvme, subPath: train}
          /models: {claim: models}
          /bucket: {volume: {csi: {driver: s3.csi.aws.com}}}
          /tmp/ray: {emptyDir: {size: 1Gi}}
        sidecars:
          logs:
            image: fluent/fluent-bit:3.2.2
            cpu: 200m
            memory: 256Mi
            mounts: {/logs: {sameAs: /tmp/ray}, /app: {sameAs: /etc/app}}
        initContainers:
          warm: {command: ["true"]}
        head: {requests: {cpu: 1}, unlimited: [cpu], ports: {debug: 5678}}
        workers:
          cpu: {numCpus: 2, replicas: 2, bounds: {min: 1, max: 4}}
      scaling:
        version: "2.58.0"
        autoscaling: {version: v2, envFrom: [{secret: keys}]}
        workers:
          cpu: {min: 0, max: 2, initialReplicas: 1}
    jobs:
      report: {rayCluster: scaling, entrypoint: python report.py}
      summary: {rayCluster: train, entrypoint: python summary.py}
      score:
        version: "2.58.0"
        entrypoint: python score.py
        deletionRules: [{policy: DeleteCluster, condition: {jobStatus: SUCCEEDED, ttlSeconds: 60}}]
        driver: {cpu: 1, gpu: 1, resources: {ssd: 1}}
        workers:
          gpu: {gpu: 1, resources: {ssd: 1}}
