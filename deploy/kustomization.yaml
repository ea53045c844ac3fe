# All of Echo in the namespace "echo". Each folder can be used without the others.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: echo
resources:
  - echo
  - nats
  - redis
  - prometheus # needs the Prometheus Operator
  - keda # needs KEDA
images:
  - name: echo
    newName: registry.example.com/echo
    newTag: dev
