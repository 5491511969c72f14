config:
  rayfleet:clusters:
    main:
      existing: {context: x}
      nodePools:
        gpu: {instanceType: g6.12xlarge, max: 4}
        system: {instanceType: m7i.xlarge, max: 2}
  rayfleet:ray:
    operator: {install: false}
    services:
      s:
        version: 2.58.0
        workers: {g: {cpu: 0.5}}
        applications: {a: {importPath: "a:b"}}
  rayfleet:monitoring:
