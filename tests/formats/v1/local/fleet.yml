version: 1
name: local
inventory: local
ports: 28100-28119

defaults:
  topology: standalone
  drives: /data

tenants:
  acme:
    binary: {conda: "2025.01.20"}
    console: true
    region: eu-west-1
    env: {MINIO_API_REQUESTS_MAX: 500}
    buckets:
      logs: {versioning: true, quota: 1GiB}
      site: {public_read: true}
    users:
      app: {read_write: [logs]}
      audit: {read: [logs]}

  globex:
    engine: garage
    binary: {conda: "2.2.0"}
    buckets:
      logs: {quota: 1GiB}
    users:
      app: {read_write: [logs]}
