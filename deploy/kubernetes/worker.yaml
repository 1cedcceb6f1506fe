apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  strategy: { type: Recreate } # so that old and new versions never share the queue
  selector:
    matchLabels: { app.kubernetes.io/name: loopwright-worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: loopwright-worker }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7335"
    spec:
      terminationGracePeriodSeconds: 630
      containers:
        - name: loopwright
          image: loopwright
          args: [worker]
          envFrom:
            - configMapRef: { name: loopwright }
            - secretRef: { name: loopwright-store }
            - secretRef: { name: loopwright-keys }
          env:
            - { name: LOOPWRIGHT_WORKER__HEALTH, value: "0.0.0.0:7334" }
            - { name: LOOPWRIGHT_WORKER__METRICS, value: "0.0.0.0:7335" }
            - { name: LOOPWRIGHT_WORKER__WAIT_SECONDS, value: "300" }
            - { name: LOOPWRIGHT_WORKER__DRAIN_SECONDS, value: "600" }
            # Below the container's limit, so that one greedy command is stopped before the worker is.
            - { name: LOOPWRIGHT_SANDBOX__MEMORY_MB, value: "4096" }
          ports:
            - { name: health, containerPort: 7334 }
            - { name: metrics, containerPort: 7335 }
          startupProbe:
            httpGet: { path: /livez, port: health }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /livez, port: health }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 8Gi }
          volumeMounts:
            - { name: repositories, mountPath: /repositories }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: loopwright-worker }
