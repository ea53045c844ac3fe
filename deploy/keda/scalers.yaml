# A threshold is the backlog for one replica. Every program reports the same
# backlog, so the queries take the maximum and not the sum.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: ingest
spec:
  scaleTargetRef: {name: ingest}
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        query: max(echo_commands_waiting{namespace="echo"})
        threshold: "500"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: topic-worker
spec:
  scaleTargetRef: {name: topic-worker}
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        query: max(echo_backlog_records{namespace="echo",stage="topic"})
        threshold: "200"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: archive-worker
spec:
  scaleTargetRef: {name: archive-worker}
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        query: max(echo_backlog_records{namespace="echo",stage="archive"})
        threshold: "200"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: agent-worker
spec:
  scaleTargetRef: {name: agent-worker}
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        query: max(echo_backlog_records{namespace="echo",stage="agent"})
        threshold: "200"
