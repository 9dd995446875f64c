# docs/kubernetes.md is the manual. NAME below is the release's name, with -tomoseg added unless it
# has that word. The chart makes no secret, so none passes through Helm's history.

image:
  # Where you pushed the Dockerfile's targets, tagged VERSION-cpu and VERSION-cuda.
  repository: tomoseg
  # The default is the chart's appVersion.
  version: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

database:
  # The secret with PostgreSQL's URL. The default is NAME-database. It is also mounted, so that the
  # URL can say sslmode=verify-full&sslrootcert=/etc/tomoseg/database/ca.crt.
  secret: ""
  urlKey: url

# The volume that all pods share. It is kept when the release is uninstalled.
storage:
  existingClaim: ""
  # It must offer ReadWriteMany and file locks, as NFSv4 and CephFS do.
  className: ""
  size: 200Gi

# Options of tomoseg-server for every pod, without their dashes, such as `cache-size: 50GiB`. A list
# repeats its option. `api`, `gateway` and each pool of workers have settings of their own too.
settings: {}

api:
  replicas: 2
  # The kubernetes.io/tls secret with the server's certificate. The default is NAME-tls.
  tlsSecret: ""
  callers:
    # The default is NAME-callers.
    secret: ""
    # Admit those in the secret's key `tokens`.
    tokens: true
    # Mutual TLS: admit those with a certificate from the authority in the secret's key `ca.crt`.
    certificates: false
  # Such as `keep-days: 30` or `operator: [token:alice]`.
  settings: {}
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}
  # These work in `gateway` and in each pool too.
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podAnnotations: {}
  priorityClassName: ""

# Each pool is a Deployment, and you can add more. A worker sizes itself by its limits, and takes
# only the jobs that fit.
workers:
  cpu:
    enabled: true
    # With autoscaling, this is the least.
    replicas: 1
    maxReplicas: 8
    resources:
      limits: {cpu: 4, memory: 16Gi}
  gpu:
    enabled: true
    # For each pod. Above 0, the pool gets the CUDA image and tolerates the taint nvidia.com/gpu.
    gpus: 1
    replicas: 1
    maxReplicas: 4
    resources:
      limits: {cpu: 4, memory: 16Gi}
    # `nvidia`, where that is not the nodes' default runtime.
    runtimeClassName: ""

# How long a worker that is told to stop may go on with its job, before it hands the job back.
drainSeconds: 300

# DICOM networking.
gateway:
  enabled: false
  # The rest of [pacs] after `listen`, and its peers and rules, as in docs/pacs.md.
  config: ""
  # A secret with tls.crt, tls.key and ca.crt. Without one, `config` must say insecure = true.
  tlsSecret: ""
  settings: {}
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 4Gi}

# It ends TLS, so its callers need tokens. The annotations are ingress-nginx's: another controller
# needs its own for gRPC over TLS, long streams and large bodies.
ingress:
  enabled: false
  className: nginx
  host: ""
  # The default is the API's own.
  tlsSecret: ""
  annotations:
    nginx.ingress.kubernetes.io/backend-protocol: GRPCS
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "86400"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "86400"

# All traffic is denied but DNS and these. Each list has peers as in a NetworkPolicy, and an empty
# one admits nobody.
networkPolicy:
  enabled: true
  # Who may call the API: add the ingress's namespace, or the addresses of those outside.
  callers:
    - podSelector: {}
  prometheus:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Narrow this to where PostgreSQL is.
  database:
    - namespaceSelector: {}
    - ipBlock: {cidr: 0.0.0.0/0}
  databasePort: 5432
  # The gateway's peers, in both directions.
  pacs: []

# Needs the Prometheus operator.
monitoring:
  # A ServiceMonitor, the alert rules, and the dashboard for Grafana's sidecar.
  enabled: false
  # Those by which your Prometheus selects monitors and rules.
  labels: {}

# Needs KEDA 2.14 or later, and `monitoring`.
autoscaling:
  enabled: false
  prometheusUrl: http://prometheus-operated.monitoring:9090
  # A pool grows until it has a pod for this many jobs, waiting or running.
  jobsPerReplica: 2
