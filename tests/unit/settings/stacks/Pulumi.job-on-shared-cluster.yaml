# A job for a warm cluster, with its code in a mount of that cluster.
config:
  rayfleet:clusters: {main: {existing: {context: c}}}
  rayfleet:volcano:
    queues: {research: {}}
  rayfleet:ray:
    clusters:
      shared:
        version: "2.58.0"
        namespace: research
        queue: research
        mounts:
          /code: {files: {main.py: "print('hello')"}}
    jobs:
      quick: {rayCluster: shared, entrypoint: python /code/main.py}
