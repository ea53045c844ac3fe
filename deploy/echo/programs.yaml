# What differs between the programs; pod.yaml has the rest. KEDA sets the workers' replicas.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: echo, app.kubernetes.io/component: ingest}
  template:
    metadata:
      labels: {app.kubernetes.io/name: echo, app.kubernetes.io/component: ingest}
    spec:
      containers:
        - name: echo
          command: [ingest]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: topic-worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: echo, app.kubernetes.io/component: topic-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: echo, app.kubernetes.io/component: topic-worker}
    spec:
      containers:
        - name: echo
          command: [topic-worker]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: archive-worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: echo, app.kubernetes.io/component: archive-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: echo, app.kubernetes.io/component: archive-worker}
    spec:
      containers:
        - name: echo
          command: [archive-worker]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent-worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: echo, app.kubernetes.io/component: agent-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: echo, app.kubernetes.io/component: agent-worker}
    spec:
      containers:
        - name: echo
          command: [agent-worker]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: echo, app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: echo, app.kubernetes.io/component: gateway}
    spec:
      containers:
        - name: echo
          command: [gateway]
          ports:
            - {name: http, containerPort: 8080}
          env:
            - {name: ECHO_HTTP, value: "0.0.0.0:8080"}
            - name: ECHO_TOKEN
              valueFrom: {secretKeyRef: {name: echo, key: ECHO_TOKEN}}
