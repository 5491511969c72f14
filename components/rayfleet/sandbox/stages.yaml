# What kwok does in place of a kubelet. docs/sandbox.md describes the annotations.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-ready}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - key: 'any(.status.conditions[]?; .type == "Ready") | tostring'
        operator: In
        values: ["false"]
  next:
    statusTemplate: |
      conditions:
        - type: Ready
          status: "True"
          reason: Simulated
          lastHeartbeatTime: {{ Now | Quote }}
          lastTransitionTime: {{ Now | Quote }}
      addresses: [{type: InternalIP, address: {{ NodeIP | Quote }} }]
      nodeInfo: {kubeletVersion: kwok}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-starts}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending]}
      - key: 'any(.spec.containers[], .spec.initContainers[]?; .image | startswith("missing.invalid/")) | tostring'
        operator: In
        values: ["false"]
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      phase: Running
      startTime: {{ $now }}
      hostIP: {{ NodeIPWith .spec.nodeName | Quote }}
      podIP: {{ PodIPWith .spec.nodeName (or .spec.hostNetwork false) .metadata.uid .metadata.name .metadata.namespace | Quote }}
      conditions:
        - {type: Initialized, status: "True", lastTransitionTime: {{ $now }} }
        - {type: ContainersReady, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }} }
        - {type: Ready, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }} }
      initContainerStatuses:
      {{ range .spec.initContainers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: true
          restartCount: 0
          {{ if eq (or .restartPolicy "") "Always" }}
          started: true
          state: {running: {startedAt: {{ $now }} } }
          {{ else }}
          started: false
          state: {terminated: {exitCode: 0, reason: Completed, startedAt: {{ $now }}, finishedAt: {{ $now }} } }
          {{ end }}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: true
          started: true
          restartCount: 0
          state: {running: {startedAt: {{ $now }} } }
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-cannot-pull}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.startTime, operator: DoesNotExist}
      - key: 'any(.spec.containers[], .spec.initContainers[]?; .image | startswith("missing.invalid/")) | tostring'
        operator: In
        values: ["true"]
  next:
    statusTemplate: |
      {{ define "waiting" }}
      {{ range . }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: false
          started: false
          restartCount: 0
          {{ if eq (printf "%.16s" .image) "missing.invalid/" }}
          state: {waiting: {reason: ImagePullBackOff, message: {{ printf "Back-off pulling image %q: ErrImagePull: lookup missing.invalid: no such host" .image | Quote }} } }
          {{ else }}
          state: {waiting: {reason: PodInitializing} }
          {{ end }}
      {{ end }}
      {{ end }}
      {{ $now := Now | Quote }}
      startTime: {{ $now }}
      hostIP: {{ NodeIPWith .spec.nodeName | Quote }}
      conditions:
        - {type: ContainersReady, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }} }
        - {type: Ready, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }} }
      initContainerStatuses:
      {{ template "waiting" .spec.initContainers }}
      containerStatuses:
      {{ template "waiting" .spec.containers }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-exits}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Running]}
      # A RayJob's submitter is a Job's pod that lives as long as the user's program.
      - key: >-
          (.metadata.annotations["rayfleet.sandbox/exit-code"] != null
          or .metadata.annotations["rayfleet.sandbox/run-for"] != null
          or (any(.metadata.ownerReferences[]?; .apiVersion == "batch/v1" and .kind == "Job")
          and all(.spec.containers[]; .name != "ray-job-submitter"
          and all(.env[]?; .name != "RAY_JOB_SUBMISSION_ID")))) | tostring
        operator: In
        values: ["true"]
  delay:
    durationMilliseconds: 0
    durationFrom: {expressionFrom: '.metadata.annotations["rayfleet.sandbox/run-for"]'}
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      {{ $code := "0" }}
      {{ with .metadata.annotations }}{{ $code = or (index . "rayfleet.sandbox/exit-code") "0" }}{{ end }}
      phase: {{ if eq $code "0" }}Succeeded{{ else }}Failed{{ end }}
      conditions:
        - {type: ContainersReady, status: "False", reason: PodCompleted, lastTransitionTime: {{ $now }} }
        - {type: Ready, status: "False", reason: PodCompleted, lastTransitionTime: {{ $now }} }
      containerStatuses:
      {{ range .status.containerStatuses }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: false
          started: false
          restartCount: 0
          state:
            terminated:
              exitCode: {{ $code }}
              reason: {{ if eq $code "0" }}Completed{{ else }}Error{{ end }}
              startedAt: {{ .state.running.startedAt | Quote }}
              finishedAt: {{ $now }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-is-deleted}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
  next: {delete: true}
