# A gateway stays in its Service while Redis or NATS is down or full. The proxy needs
# neither, and a delete is the way out of a full store.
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
            httpGet: {path: "/readyz?for=proxy"}
          # It goes on listening until the Service has stopped sending to it.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
