version: 1
name: prod
inventory: hosts.ini
known_hosts: known_hosts
ports: 9001-9099
x-drives: &drives /disk{1...2}/data

defaults:
  engine: minio
  binary: {url: "https://downloads.example/minio", sha256: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}

tenants:
  initech:
    topology: distributed
    pools:
      main: {hosts: [node2, node1], drives: *drives}
      extra: {hosts: rack2, drives: *drives}
    parity: 2
    region: eu-west-1
    env: {MINIO_COMPRESSION_ENABLE: off, MINIO_AUDIT_WEBHOOK_AUTH_TOKEN: {file: ./token}}
    limits: {memory: 2GiB, cpu: 1.5}
    root: {access_key_file: ./id, secret_key_file: ./key}
    tls: {names: [s3.example.com]}
    console: true
    gateway: {hosts: node1, port: 443}
    buckets:
      logs: {versioning: true, quota: 10GiB, expire_days: 30}
      site: {public_read: true}
      records: {object_lock: true}
    users:
      app: {read_write: [logs], read: [site]}
      etl: {policy: ./etl.json}

  legacy:
    topology: distributed
    hosts: [node1, node2]
    paths: [/mnt/a, /mnt/b]
    shared_drives: true
    port: 9000
    binary: {path: ./minio, sha256: cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc}

  umbrella:
    topology: standalone
    hosts: node3
    drives: /data
    binary: {conda: latest}
    root: {access_key: umbrella-root}
    tls: {cert: ./server.crt, key: ./server.key, ca: ./ca.crt}

  hooli:
    topology: cloud-scale
    port: 8443
    tls: {names: [hooli.example.com]}
    limits: {memory: 1GiB}
    kubernetes:
      image: "images.example/minio:1"
      context: prod
      via: node4
      namespace: storage
      cluster_domain: k8s.example
      service: LoadBalancer
      node_port: 30443
      spread: preferred
      node_selector: {disk: ssd}
      tolerations: [{key: storage, operator: Equal, value: s3, effect: NoExecute, tolerationSeconds: 60}]
      pull_secrets: [pull]
      annotations: {team: storage}
      service_annotations: {scheme: internal}
    pools:
      main: {servers: 2, volumes: 2, size: 10Gi, storage_class: fast}
