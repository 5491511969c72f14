apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: ml}
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      containers:
      - name: main
        image: example.com/app:1
        ports:
        - {containerPort: 8080}
---
apiVersion: v1
kind: Service
metadata:
  name: app
  namespace: ml
  labels: {app: app}
spec:
  selector: {app: app}
  ports:
  - {name: web, port: 8080}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: app, namespace: ml}
spec:
  selector:
    matchLabels: {app: app}
  endpoints:
  - {port: web}
