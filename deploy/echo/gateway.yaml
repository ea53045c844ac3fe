# A gateway stays in its Service while Redis or NATS is full: reads still work, and a
# delete is the way out.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  template:
    spec:
      containers:
        - name: echo
          readinessProbe:
            httpGet: {path: "/readyz?for=reads"}
