apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app.kubernetes.io/name: echo, app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 8080, targetPort: http}
