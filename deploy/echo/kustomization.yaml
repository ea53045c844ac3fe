apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - programs.yaml
  - service.yaml
configMapGenerator:
  - name: echo
    files: [echo.yaml]
patches:
  - path: pod.yaml
    target: {kind: Deployment}
  - path: keys.yaml
    target: {kind: Deployment, name: .*-worker}
  - path: gateway.yaml
