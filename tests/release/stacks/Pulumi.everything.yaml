# Every key of the Ray and Volcano sections at least once, sized for the sandbox's nodes.
config:
  rayfleet:clusters:
    main:
      existing: {context: rayfleet-sandbox}
      nodePools:
        system: {instanceType: m7i.xlarge, min: 2, max: 2}
        gpu: {instanceType: g6.12xlarge, min: 0, max: 4}
      namespaces:
        everything: {labels: {team: ml}}
  rayfleet:secrets:
    hubToken: {secure: placeholder}
  rayfleet:volcano:
    operator: {install: false, manageConfig: true}
    queues:
      org: {guarantee: {gpu: 2}, deserved: {gpu: 12}, capability: {gpu: 16}}
      batch: {parent: org, deserved: {gpu: 4}, capability: {gpu: 12}, priority: 1}
      serving: {parent: org, guarantee: {gpu: 2}, deserved: {gpu: 8}, reclaimable: false}
      default: {capability: {gpu: 2}}
    priorityClasses:
      urgent: {value: 1000, description: Deadlines}
      spare: {value: -5, preempts: false}
    jobs:
      finetune:
        namespace: everything
        queue: batch
        priorityClass: urgent
        image: registry.example.com/trainer:1.4.2
        maxRetry: 2
        plugins: {pytorch: ["--master=chief"], env: []}
        env: {HUB_TOKEN: {fromConfig: hubToken}}
        tasks:
          chief:
            pool: gpu
            gpu: 1
            command: [python, train.py, --note, "costs $(5)"]
            workingDir: /app
            restartPolicy: OnFailure
            policies: [{events: [TaskCompleted], action: CompleteJob}]
          worker:
            pool: gpu
            gpu: 1
            replicas: 2
            minAvailable: 1
            sharedMemory: 1Gi
            policies: [{exitCode: 3, action: RestartTask, timeoutSeconds: 30}]
  rayfleet:ray:
    operator: {install: false}
    clusters:
      shared:
        version: "2.58.0"
        python: "3.11"
        namespace: everything
        queue: batch
        priorityClass: spare
        image: registry.example.com/ray:{version}-cpu
        gpuImage: registry.example.com/ray:{version}-cuda
        imagePullSecret: registry
        labels: {team: ml}
        env: {MODE: fast, HUB_TOKEN: {fromConfig: hubToken}, KEY: {secret: store, key: key}}
        head: &small-head {pool: system, cpu: 0.5, memory: 2Gi}
        autoscaling: {idleTimeoutSeconds: 120, upscalingMode: Conservative, cpu: 250m, memory: 1Gi}
        faultTolerance: {redisAddress: "redis.invalid:6379", password: {secret: redis, key: word}}
        network:
          clients:
            notebooks: {namespace: notebooks, podLabels: {app: jupyter}}
            office: {cidr: 192.0.2.0/24, ports: [dashboard]}
          egress:
            apiServer: [127.0.0.1/32]
            allow: {redis: {namespace: redis, ports: [6379]}}
        workers:
          fast-disk:
            pool: gpu
            gpu: 1
            min: 1
            max: 2
            idleTimeoutSeconds: 30
            objectStoreMemory: 1Gi
            resources: {ssd: 2}
            labels: {disk: nvme}
            rayStartParams: {temp-dir: /tmp/my ray}
    jobs:
      plain:
        version: "2.58.0"
        namespace: everything
        queue: batch
        entrypoint: python main.py --epochs=3
        runtimeEnv: {workingDir: "s3://code/main.zip", pip: [numpy==2.3.0], envVars: {ANSWER: "n"}}
        deadlineSeconds: 3600
        retries: 1
        teardownAfterSeconds: 600
        head: *small-head
        workers: {gpu: {pool: gpu, gpu: 1, max: 2}}
      chained:
        version: "2.58.0"
        namespace: everything
        queue: batch
        entrypoint: python prepare.py && python main.py --name "$USER's run"
        runtimeEnv: {envVars: {PRICE: "$5 `each`"}}
        deadlineSeconds: 3600
        head: *small-head
        workers: {gpu: {gpu: 1}}
      nightly:
        version: "2.58.0"
        namespace: everything
        entrypoint: python report.py
        schedule: "0 3 29 feb *"
        timeZone: Europe/Berlin
        deadlineSeconds: 3600
        head: *small-head
        workers: {cpu: {cpu: 1, memory: 2Gi}}
    services:
      chat:
        version: "2.58.0"
        cuda: "12.9"
        namespace: everything
        queue: serving
        timeoutSeconds: 120
        head: *small-head
        workers: {gpu: {pool: gpu, cpu: 4, gpu: 1, replicas: 1}}
        network: {clients: {gateway: {namespace: gateway}}}
        serveOptions: {logging_config: {encoding: JSON}}
        applications:
          chat:
            importPath: chat:app
            routePrefix: /chat
            args: {model: small}
            deployments:
              Model: {min: 1, max: 2, cpu: 1, gpu: 0.5, options: {max_ongoing_requests: 4}}
              Router: {replicas: 1, cpu: 0.5, memory: 256Mi}
