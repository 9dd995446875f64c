# Values that switch on all of the chart, for the tests.
settings:
  cache-size: 2GiB
  max-queue: 1000000
api:
  callers: {certificates: true}
  settings:
    keep-days: 0.5
    operator: ["token:alice", "cert:CN=bob,O=Lab"]
  service: {type: LoadBalancer}
  nodeSelector: {kubernetes.io/os: linux}
workers:
  gpu:
    replicas: 0
    runtimeClassName: nvidia
    tolerations: [{key: spot, operator: Exists}]
  large:
    replicas: 1
    maxReplicas: 2
    settings: {file-workers: 1}
    resources:
      limits: {memory: 64Gi}
gateway:
  enabled: true
  tlsSecret: dicom
  service: {type: NodePort}
  config: |
    quiet-seconds = 0.2

    [pacs.peers.main]
    ae-title = "PACS"
    host = "127.0.0.1"
    port = 2762
ingress: {enabled: true, host: tomoseg.example.org}
networkPolicy:
  prometheus: []
  pacs: [{ipBlock: {cidr: 127.0.0.1/32}}]
monitoring:
  enabled: true
  labels: {release: prometheus}
autoscaling: {enabled: true}
