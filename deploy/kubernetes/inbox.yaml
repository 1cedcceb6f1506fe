apiVersion: apps/v1
kind: Deployment
metadata:
  name: inbox
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: loopwright-inbox }
  template:
    metadata:
      labels: { app.kubernetes.io/name: loopwright-inbox }
    spec:
      containers:
        - name: loopwright
          image: loopwright
          args: [inbox]
          envFrom:
            - configMapRef: { name: loopwright }
            - secretRef: { name: loopwright-store }
            - secretRef: { name: loopwright-inbox }
          env:
            - { name: LOOPWRIGHT_INBOX__HOST, value: 0.0.0.0 }
          ports:
            - { name: http, containerPort: 7333 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { name: repositories, mountPath: /repositories, readOnly: true }
---
apiVersion: v1
kind: Service
metadata:
  name: inbox
spec:
  selector: { app.kubernetes.io/name: loopwright-inbox }
  ports:
    - { name: http, port: 7333, targetPort: http }
