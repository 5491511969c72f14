# The keys that reach `ray start` by another road than the examples' do.
config:
  rayfleet:clusters:
    main:
      existing: {context: rayfleet-sandbox}
      nodePools:
        system: {instanceType: m7i.xlarge, min: 2, max: 2}
        gpu: {instanceType: g6.12xlarge, min: 0, max: 4}
  rayfleet:storage:
    reference:
      nfs: {server: nfs.example.com}
  rayfleet:ray:
    clusters:
      awkward:
        version: "2.61.0"
        tokenSecret: own-token
        readOnlyStores: [reference]
        env: {PRICE: "$(RAY_PORT) costs $$5; `true` 'it' \"is\""}
        head: {cpu: 500m, memory: 4Gi, takesWork: true, resources: {"licence:a": 1}}
        workers:
          gpu:
            pool: gpu
            cpu: 2500m
            memory: 5G
            gpu: 2
            resources: {ssd: 2, example.com/dongle: 3}
            labels: {example.com/disk: nvme, tier: "true"}
            objectStoreMemory: 100Mi
            rayStartParams: {object-spilling-directory: "/tmp/ray/it's $HOME"}
