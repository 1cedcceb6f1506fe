# Nothing gets in, not even a worker to the inbox, except from namespaces that you label.
# The kubelet's probes and `kubectl port-forward` are not subject to it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: only-invited
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: { matchLabels: { loopwright/metrics: allowed } }
      ports: [{ port: 7335 }]
    - from:
        - namespaceSelector: { matchLabels: { loopwright/inbox: allowed } }
      ports: [{ port: 7333 }]
