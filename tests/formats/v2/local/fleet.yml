version: 1
name: local
inventory: local
ports: 28200-28219
include: customers

tools:
  caddy: {conda: "2.11.2"}
  rclone: {conda: "1.73.3"}

edge: {hosts: localhost, domain: s3.example.test, port: 28220}

backup_stores:
  disk: {host: localhost, path: /srv/v2-project/store}

defaults:
  topology: standalone
  drives: /data
  binary: {conda: "2025.01.20"}
  backup: {to: disk, keep: 50y}

tenants:
  acme:
    port: 28210
    encryption: true
    publish: true
    audit: true
    buckets:
      logs: {versioning: true}
    users:
      app: {read_write: [logs]}
