apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - monitor.yaml
  - alerts.yaml
labels:
  # kube-prometheus-stack ignores a monitor or a rule without the name of its own
  # Helm release, and KEDA then has no backlog to read. Set yours here.
  - pairs: {release: kube-prometheus-stack}
