apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - scalers.yaml
patches:
  # What every scaler has. Set your Prometheus here: the one that selects the
  # label in ../prometheus/kustomization.yaml. The Operator names its Service
  # prometheus-operated whatever the release, and "monitoring" is its namespace.
  - target: {kind: ScaledObject}
    patch: |
      - {op: add, path: /spec/triggers/0/metadata/serverAddress, value: "http://prometheus-operated.monitoring.svc:9090"}
      # A missing metric is an error, which keeps the replicas as they are.
      - {op: add, path: /spec/triggers/0/metadata/ignoreNullValues, value: "false"}
      # Not 0: ingest also answers reads, and a first message should not wait for a pod.
      - {op: add, path: /spec/minReplicaCount, value: 1}
