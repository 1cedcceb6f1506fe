# Workers and the inbox, for a Temporal and a PostgreSQL that you already have. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: loopwright

resources:
  - namespace.yaml
  - volumes.yaml
  - worker.yaml
  - inbox.yaml
  - network-policy.yaml

patches:
  - path: pod.yaml
    target: { kind: Deployment }

images:
  - name: loopwright
    newName: registry.example.com/loopwright
    newTag: 0.2.0

# Passwords and keys go in the Secrets `loopwright-store`, `loopwright-inbox` and `loopwright-keys`, made by hand.
configMapGenerator:
  - name: loopwright
    literals:
      - LOOPWRIGHT_DATABASE_URL=postgresql://loopwright@postgres.example.com:5432/loopwright
      - LOOPWRIGHT_TEMPORAL__ADDRESS=temporal-frontend.temporal:7233
      - LOOPWRIGHT_TEMPORAL__NAMESPACE=loopwright
      - LOOPWRIGHT_INBOX__URL=http://127.0.0.1:7333
      - LOOPWRIGHT_HOME=/data/loopwright
      - LOOPWRIGHT_WORKER__MANAGED=true
      - LOOPWRIGHT_SANDBOX__PRIVATE_NETWORK=false
      - LOOPWRIGHT_SANDBOX__OFF_LIMITS=["inbox:7333"]
