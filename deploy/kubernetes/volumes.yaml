# Any worker may take over any run, so all of them mount both. The storage class must support file locks.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 50Gi }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: repositories
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 20Gi }
