# Each tenant is its own cluster across the same four hosts, and stays writable when one fails.
# For completion in an editor: s3fleet schema > fleet.schema.json
version: 1
name: prod                    # several fleets may share hosts; it cannot change later
inventory: hosts.ini          # any Ansible inventory

defaults:                     # any tenant key; a tenant's own replaces it whole
  topology: distributed
  hosts: rack1                # fixed once deployed: a tenant grows by adding a pool
  drives: /disk{1...4}/data   # mounted drives on every host; the tenant's name is appended
  binary: {conda: latest}     # or {path: ./minio}, or {url: ..., sha256: ...}

tenants:
  acme: {}

  initech:
    parity: 6                 # of the 16 drives in each set; the default here is 4
    # gateway: {hosts: node1, port: 443}   # one endpoint for all nodes
    # tls: {names: [s3.example.com]}
    # buckets:
    #   logs: {versioning: true, expire_days: 30}
    # users:
    #   app: {read_write: [logs]}
