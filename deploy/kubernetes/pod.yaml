# What the worker's pods and the inbox's have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would arrive as variables, which could be mistaken for settings
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: loopwright
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            - { name: home, mountPath: /home/loopwright }
      volumes:
        - { name: data, persistentVolumeClaim: { claimName: data } }
        - { name: repositories, persistentVolumeClaim: { claimName: repositories } }
        - { name: tmp, emptyDir: {} }
        - { name: home, emptyDir: {} }
