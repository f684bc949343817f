# Machines

a purge after two hosts have swapped addresses:
  tenants: &two {a: {like: one}, b: {like: one, hosts: n2}}
  given: [deploy, swapped: [n1, n2]]
  run: purge a
  refused: [a on n1, it is another machine, --gone n1]

a deploy after that swap does not advise a purge:
  tenants: *two
  given: [deploy, swapped: [n1, n2]]
  refused: [the one that the lock file knows as n2, correct the addresses]

heal does not refill the machine of another name:
  tenants: {a: {like: four}, b: {like: one, hosts: n5}}
  given: [deploy, swapped: [n1, n5]]
  run: heal a
  refused: [the one that the lock file knows as n5]

a deploy to a reinstalled host:
  tenants: &four {a: {like: four}}
  given: [deploy, reinstalled: [n2]]
  refused: [a on n2, it is another machine, s3fleet heal a]

heal makes a reinstalled host the known one:
  tenants: *four
  given: [deploy, reinstalled: [n2], heal a]
  changes: []

a new identity does not matter on a machine that has the tenant:
  tenants: {a: {like: one}}
  given: [deploy, host n1: {identity: other}]
  run: purge a
  steps: remove n1, purge n1; forget n1

a purge goes on where the same machine has lost everything:
  tenants: *two
  given: [deploy, reinstalled: [n1], host n1: {identity: n1}]
  run: purge a
  changes: ["a - none irreversible: delete its secrets"]

a lock file without identities proves nothing of an empty machine:
  tenants: *two
  given: [deploy, lose the identities, swapped: [n1, n2]]
  run: purge a
  refused: [it may be another machine]

a purge without a machine that is gone:
  tenants: {a: {like: four, hosts: [n1, n2]}}
  given: [deploy, unreachable: [n2], gone: [n2]]
  run: purge a
  steps: remove n1, purge n1; forget n1

# Variables that stored data depends on

a KMS key is changed:
  tenants: &keyed {a: {like: one, env: {MINIO_KMS_SECRET_KEY: "k:first"}}}
  given: [deploy, edit: {a: {env: {MINIO_KMS_SECRET_KEY: "k:second"}}}]
  refused: ["depends on MINIO_KMS_SECRET_KEY, which would be changed"]

a KMS key is removed:
  tenants: *keyed
  given: [deploy, edit: {a: {env: null}}]
  refused: [which would be removed]

a KMS key is changed while the tenant is destroyed:
  tenants: *keyed
  given: [deploy, destroy a, edit: {a: {env: {MINIO_KMS_SECRET_KEY: "k:second"}}}]
  refused: [which would be changed]

a KMS key is added for good:
  tenants: {a: {like: one}}
  given: [deploy, &add {edit: {a: {env: {MINIO_KMS_SECRET_KEY: "k:first"}}}}]
  changes: ["a n1 downtime irreversible: restart the server: MINIO_KMS_SECRET_KEY set"]

a KMS key is rolled back:
  tenants: {a: {like: one}}
  given: [deploy, *add, deploy]
  run: rollback a
  refused: [which would be removed]

a KMS key serves though its deploy was cut short:
  tenants: {a: {like: one}}
  given: [deploy, *add, killed: {writes: 1}]
  run: rollback a
  refused: [which would be removed]

a KMS key that never served is withdrawn:
  tenants: {a: {like: one}}
  given: [deploy, *add, killed: {writes: 1}, server n1: {pid: 0}, edit: {a: {env: null}}]
  changes: ["a n1 none: start the server: MINIO_KMS_SECRET_KEY removed"]

a key server joins the others:
  tenants: &kes {a: {like: one, env: {MINIO_KMS_KES_ENDPOINT: "https://a:7373"}}}
  given: [deploy, edit: {a: {env: {MINIO_KMS_KES_ENDPOINT: "https://a:7373,https://b:7373"}}}]
  changes: ["a n1 downtime: restart the server"]

every key server is replaced:
  tenants: *kes
  given: [deploy, edit: {a: {env: {MINIO_KMS_KES_ENDPOINT: "https://b:7373"}}}]
  refused: [depends on MINIO_KMS_KES_ENDPOINT]

the etcd that holds the users is removed:
  tenants: {a: {like: one, env: {MINIO_ETCD_ENDPOINTS: "https://a:2379"}}}
  given: [deploy, edit: {a: {env: null}}]
  refused: [depends on MINIO_ETCD_ENDPOINTS]
