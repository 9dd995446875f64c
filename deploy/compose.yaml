# An API, workers and PostgreSQL on one machine. docs/kubernetes.md has the commands.
name: tomoseg

x-node: &node
  image: tomoseg:cpu
  pull_policy: never
  environment:
    TOMOSEG_DATABASE: postgresql://tomoseg@database:5432/tomoseg
    PGPASSWORD: &password ${TOMOSEG_DATABASE_PASSWORD:?choose a password for the database}
  volumes: [data:/var/lib/tomoseg]
  depends_on: [database]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 35s
  healthcheck:
    test:
      - CMD
      - bash
      - -c
      - exec 3<>/dev/tcp/127.0.0.1/7401 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && head -1 <&3 | grep -q ' 200'
    interval: 10s
    start_period: 60s

services:
  api:
    <<: *node
    build: {context: .., target: cpu}
    command:
      - tomoseg-server
      - --role=api
      - --data=/var/lib/tomoseg
      - --metrics=0.0.0.0:7401
      - --listen=0.0.0.0:7400
      - --tokens=/etc/tomoseg/tokens
      # No TLS, because the port is published on loopback alone.
      - --insecure
    ports: ["127.0.0.1:7400:7400"]
    configs:
      - {source: tokens, target: /etc/tomoseg/tokens}

  worker:
    <<: *node
    command: [tomoseg-server, --role=worker, --data=/var/lib/tomoseg, --metrics=0.0.0.0:7401, --device=cpu]

  gpu-worker:
    <<: *node
    profiles: [gpu]
    image: tomoseg:cuda
    build: {context: .., target: cuda}
    command: [tomoseg-server, --role=worker, --data=/var/lib/tomoseg, --metrics=0.0.0.0:7401, --device=cuda]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  database:
    image: postgres:15
    environment:
      POSTGRES_USER: tomoseg
      POSTGRES_PASSWORD: *password
    volumes: [database:/var/lib/postgresql/data]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.0
    profiles: [monitoring]
    ports: ["127.0.0.1:9090:9090"]
    configs:
      - {source: prometheus, target: /etc/prometheus/prometheus.yml}
      - {source: alerts, target: /etc/prometheus/alerts.yaml}
    restart: unless-stopped

configs:
  tokens:
    content: compose ${TOMOSEG_TOKEN:?choose a token of at least 16 characters}
  alerts:
    file: helm/tomoseg/files/alerts.yaml
  prometheus:
    content: |
      global: {scrape_interval: 15s}
      rule_files: [alerts.yaml]
      scrape_configs:
        - job_name: tomoseg
          dns_sd_configs: [{names: [api, worker, gpu-worker], type: A, port: 7401}]

volumes:
  data:
  database:
