# What every program's pod has.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than the 20 s that a worker takes to finish what it has begun.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: echo
          image: echo
          env:
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: echo, key: NATS_PASSWORD}}
            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: echo, key: REDIS_PASSWORD}}
            - {name: ECHO_NATS, value: "nats://echo:$(NATS_PASSWORD)@nats:4222"}
            - {name: ECHO_REDIS, value: "redis://:$(REDIS_PASSWORD)@redis:6379"}
            - {name: ECHO_CONFIG, value: /etc/echo/echo.yaml}
          ports:
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/echo, readOnly: true}
      volumes:
        - name: config
          configMap: {name: echo}
