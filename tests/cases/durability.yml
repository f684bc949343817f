# What keeps MinIO's writes through a power cut, and what it costs to get or lose that.
# Unless a case says otherwise, drives take `chattr +D`.

drives that commit renames get durable writes by a roll:
  tenants: {a: {like: four, hosts: [n1, n2, n3], durability: relaxed}}
  given: [deploy, edit: {a: {durability: null}}]
  changes: ["a n1,n2,n3 rolling: restart the server: durability relaxed -> strict"]

one drive that does not makes every node sync its host, and the plan names the mount option:
  tenants: &three {a: {like: four, hosts: [n1, n2, n3], drives: /d1}}
  given: [deploy, drive n2 /d1/a: {syncs_renames: false, mount: /d1}]
  changes: ["a n1,n2,n3 downtime: restart the server: MINIO_FS_OSYNC set to on"]
  warnings: ["/d1 on n2", "`dirsync`"]

mounting it with dirsync ends that:
  tenants: *three
  given: [drive n2 /d1/a: {syncs_renames: false}, deploy, drive n2 /d1/a: {syncs_renames: true}]
  changes: ["a n1,n2,n3 downtime: restart the server: MINIO_FS_OSYNC removed"]

a drive that cannot be tried does not start the syncing:
  tenants: *three
  given: [deploy, drive n2 /d1/a: {syncs_renames: null}]
  changes: []

a drive that cannot be tried does not end the syncing:
  tenants: *three
  given: [drive n2 /d1/a: {syncs_renames: false}, deploy, drive n2 /d1/a: {syncs_renames: null}]
  changes: []

a new tenant on a drive that cannot be tried syncs its host:
  tenants: *three
  given: [drive n2 /d1/a: {syncs_renames: null}]
  warnings: ["sync the whole host"]

a relaxed tenant takes any drive as it is:
  tenants: {a: {like: four, hosts: [n1, n2, n3], drives: /d1, durability: relaxed}}
  given: [deploy, drive n2 /d1/a: {syncs_renames: false}]
  changes: []

a tenant that turned the syncing on by hand keeps it, and rolls:
  tenants: {a: {like: four, hosts: [n1, n2, n3], drives: /d1, env: {MINIO_FS_OSYNC: "on"}}}
  given: [deployed by version 1, drive n2 /d1/a: {syncs_renames: false}]
  changes: ["a n1,n2,n3 rolling irreversible: restart the server: a front"]
