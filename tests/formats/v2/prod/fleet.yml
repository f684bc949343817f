version: 1
name: prod
inventory: hosts.ini
connection: ansible

edge:
  hosts: node1
  domain: s3.example.com
  port: 8443
  tls:
    acme: {email: ops@example.com, directory: "https://ca.example/directory"}

backup_stores:
  offsite:
    url: https://s3.other.example
    bucket: vault
    region: eu-west-1
    access_key_file: ./id
    secret_key_file: ./key

tenants:
  initech:
    topology: standalone
    hosts: node2
    drives: /disk1/data
    binary: {conda: latest, package: silo}
    accept_known_holes: true
    durability: relaxed
    size: 1GiB
    encryption: true
    domain: files.initech.example
    publish: true
    suspended: read-only
    backup: {to: offsite, every: 6h, keep: 90d}
    buckets:
      site: {cors: ["https://*.example.com"]}
