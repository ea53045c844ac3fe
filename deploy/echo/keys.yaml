# Only the programs that call models get their keys.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: echo
          env:
            - name: ANTHROPIC_API_KEY
              valueFrom: {secretKeyRef: {name: echo, key: ANTHROPIC_API_KEY, optional: true}}
            - name: GEMINI_API_KEY
              valueFrom: {secretKeyRef: {name: echo, key: GEMINI_API_KEY, optional: true}}
            - name: OPENAI_API_KEY
              valueFrom: {secretKeyRef: {name: echo, key: OPENAI_API_KEY, optional: true}}
