stop:
  tenants: &pair {a: {like: four, hosts: [n1, n2]}}
  given: [deploy]
  run: stop a
  changes: ["a n1,n2 downtime: stop it"]
  steps: stop n1+n2

stop twice:
  tenants: *pair
  given: [deploy, stop a]
  run: stop a
  changes: []

a stop that was cut short is finished:
  tenants: *pair
  given: [deploy, killed stop a: {writes: 1, only: [n1]}]
  run: stop a
  steps: stop n2

start uses what is deployed, not the spec:
  tenants: *pair
  given: [deploy, stop a, edit: {a: {env: {GOGC: "50"}}}]
  run: start a
  changes:
    - "a n1,n2 none: restore: its unit is disabled"
    - "a n1,n2 none: start the server: it is not running"
  steps: restart n1+n2, prove, mend

start ends a stop although the units were started by hand:
  tenants: {a: {like: one}}
  given: [deploy, manifest n1: {state: stopped}]
  run: start a
  changes: ["a - none: verify it, and bring its hosts' records up to date"]

start before deploy:
  tenants: *pair
  run: start a
  refused: [it is not deployed]

restart in the middle of an upgrade:
  tenants: *pair
  given: [deploy, versions: {release: new}, killed: {writes: 2, only: [n1]}]
  run: restart a
  refused: [a change to it was cut short]

destroy keeps the data:
  tenants: *pair
  given: [deploy, edit: {a: null}]
  run: destroy a
  changes: ["a n1,n2 downtime: remove its services; its data stays in /d1/a"]
  steps: remove n1+n2

destroy twice:
  tenants: *pair
  given: [deploy, destroy a]
  run: destroy a
  changes: []

a deploy after destroy takes up the same data and port:
  tenants: {a: {like: one}}
  given: [host n1: {listening: [9001]}, deploy, destroy a, host n1: {listening: []}, lose the lock]
  steps: stage n1; tls n1; restart n1, prove
  layouts: {a: {s3: 9002}}

purge stops every node before any data goes:
  tenants: *pair
  given: [deploy]
  run: purge a
  changes:
    - "a n1,n2 downtime: remove its services"
    - "a n1,n2 none irreversible: delete /d1/a and every object in it"
    - "a - none irreversible: delete its secrets"
  steps: remove n1+n2, purge n1+n2; forget n1+n2

purge leaves a directory with another mark:
  tenants: *pair
  given: [deploy, drive n2 /d1/a: {mark: {fleet: other, tenant: a, id: other, slot: main/2/1}}]
  run: purge a
  steps: remove n1+n2, purge n1; forget n1+n2

purge needs its drives mounted:
  tenants: *pair
  given: [deploy, drive n2 /d1/a: {missing_mount: /d1}]
  run: purge a
  refused: ["a on n2: /d1/a: /d1 is not mounted"]

a purge that was cut short blocks a deploy:
  tenants: *pair
  given: [deploy, killed purge a: {writes: 1, only: [n2]}]
  refused: [a purge of its data was cut short]

rollback of a rolling change rolls:
  tenants: &four {a: {like: four}}
  given: [deploy, edit: {a: {env: {GOGC: "50"}}}, deploy]
  run: rollback a
  changes: ["a n1,n2,n3,n4 rolling: restart the server: GOGC removed"]

rollback of an unverified change touches only the nodes that it reached:
  tenants: *four
  given: [deploy, edit: {a: {env: {GOGC: "50"}}}, killed: {writes: 2}, server n1: {pid: 0}]
  run: rollback a
  changes: ["a n1 none: start the server: GOGC removed"]

rollback with nothing before:
  tenants: *four
  given: [deploy]
  run: rollback a
  refused: [no earlier generation]

rollback of an upgrade:
  tenants: *four
  given: [deploy, versions: {release: new}, deploy]
  run: rollback a
  refused: [would put minio 2024-12-18, roll forward]

rollback of an upgrade that was never verified:
  tenants: *four
  given: [deploy, versions: {release: new}, killed: {writes: 2, only: [n4]}]
  run: rollback a
  refused: [would put minio 2024-12-18]

rollback of new root keys:
  tenants: *four
  given: [deploy, versions: {root: 2}, deploy]
  run: rollback a
  refused: [replaced its root keys]
