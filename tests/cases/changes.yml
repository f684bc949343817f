# What each edit costs, and the steps that make it.

first deploy of a standalone tenant:
  tenants: {a: {like: one}}
  changes: ["a n1 none: install and start minio 2024-12-18"]
  steps: claim n1; stage n1; tls n1; restart n1, prove

first deploy starts all nodes at once, since the first format needs them all:
  tenants: {a: {like: four}}
  changes: ["a n1,n2,n3,n4 none: install and start minio"]
  steps: claim n1+n2+n3+n4; stage n1+n2+n3+n4; tls n1+n2+n3+n4; restart n1+n2+n3+n4, prove

second deploy:
  tenants: {a: {like: four, gateway: {hosts: edge}, console: true}, b: {like: one}}
  given: [deploy]
  changes: []
  steps: ""

a deleted lock file changes nothing:
  tenants: {b: {like: one, hosts: [n1, n2]}}
  given: [deploy, edit: {a: {like: one, hosts: [n1, n2]}}, deploy, lose the lock]
  changes: []
  layouts: {a: {nodes: [n2]}, b: {nodes: [n1]}}

reordering hosts, tenants, pools, drives, variables and names:
  tenants:
    a:
      topology: distributed
      pools: {p: {hosts: [n1, n2], drives: [/d1, /d2]}, q: {hosts: [n3, n4], drives: [/d1, /d2]}}
      env: {A: "1", B: "2"}
      tls: {names: [one.example.com, two.example.com]}
      gateway: {hosts: [edge, edge2]}
    b: {like: one}
  given:
    - deploy
    - edit:
        a:
          pools: {q: {hosts: [n4, n3], drives: [/d2, /d1]}, p: {hosts: [n2, n1], drives: [/d2, /d1]}}
          env: {B: "2", A: "1"}
          tls: {names: [two.example.com, one.example.com]}
          gateway: {hosts: [edge2, edge]}
  changes: []

a variable that nodes do not compare rolls:
  tenants: {a: {like: four}, b: {like: one}}
  given: [deploy, edit: {a: {env: {GOGC: "50"}}}]
  changes: ["a n1,n2,n3,n4 rolling: restart the server: GOGC set to 50"]
  steps: >-
    stage n1+n2+n3+n4,
    gate n1, restart n1, verify, mend, gate n2, restart n2, verify, mend,
    gate n3, restart n3, verify, mend, gate n4, restart n4, verify, mend, prove

limits roll:
  tenants: {a: {like: four}}
  given: [deploy, edit: {a: {limits: {cpu: 2}}}]
  changes: ["a n1,n2,n3,n4 rolling: restart the server: CPU limit set to 2"]

a MINIO_ variable, even an unknown one, restarts all nodes together:
  tenants: {a: {like: four}}
  given: [deploy, edit: {a: {env: {MINIO_NEVER_HEARD_OF: "1"}}}]
  changes: ["a n1,n2,n3,n4 downtime: restart the server: MINIO_NEVER_HEARD_OF set to 1"]
  steps: stage n1+n2+n3+n4, restart n1+n2+n3+n4, verify, prove, mend

a new root secret is an outage that cannot be undone:
  tenants: {a: {like: four}}
  given: [deploy, versions: {root: 2}]
  changes: ["a n1,n2,n3,n4 downtime irreversible: restart the server: MINIO_ROOT_PASSWORD changed"]

two hosts cannot roll:
  tenants: {a: {like: four, hosts: [n1, n2], drives: [/d1, /d2]}}
  given: [deploy, edit: {a: {env: {GOGC: "50"}}}]
  changes: ["a n1,n2 downtime: restart the server"]
  warnings: [its restarts cannot roll]

a standalone restart is an outage, made in one trip:
  tenants: {a: {like: one}}
  given: [deploy, edit: {a: {env: {GOGC: "50"}}}]
  changes: ["a n1 downtime: restart the server"]
  steps: stage n1; restart n1, verify, prove

a new binary is staged everywhere, then started together:
  tenants: {a: {like: four}}
  given: [deploy, versions: {release: new}]
  changes: ["a n1,n2,n3,n4 downtime irreversible: restart the server: binary minio 2024-12-18"]
  steps: stage n1+n2+n3+n4, restart n1+n2+n3+n4, verify, prove, mend

an upgrade that reached one node is finished on the rest:
  tenants: {a: {like: four}}
  given: [deploy, versions: {release: new}, killed: {writes: 2, only: [n1]}]
  changes: ["a n2,n3,n4 downtime irreversible: restart the server: binary"]

an upgrade that was never verified is verified:
  tenants: {a: {like: four}}
  given: [deploy, versions: {release: new}, killed: {writes: 2}]
  changes: ["a - none: finish a change"]
  steps: prove, mend

an upgrade that was only staged can be dropped:
  tenants: {a: {like: four}}
  given: [deploy, versions: {release: new}, killed: {writes: 1}, versions: {release: old}]
  changes: []

an upgrade that one node ran cannot be dropped:
  tenants: {a: {like: four}}
  given: [deploy, versions: {release: new}, killed: {writes: 2, only: [n1]}, versions: {release: old}]
  refused: [2024-12-18 is older than 2025-01-20, roll forward]

a downgrade is refused even after destroy:
  tenants: {a: {like: one}}
  given: [versions: {release: new}, deploy, destroy a, versions: {release: old}]
  refused: [2024-12-18 is older than 2025-01-20]

the move to Silo is for good:
  tenants: {a: {like: one}}
  given: [deploy, versions: {release: silo}]
  changes:
    - "a n1 downtime irreversible: restart the server: binary minio 2024-12-18 (ffff568520df) -> silo 2026-11-12
      (c0fbeb5078d4), from MinIO to Silo, for good"

even a later MinIO is refused once one node has run Silo:
  tenants: {a: {like: four}}
  given: [deploy, versions: {release: silo}, killed: {writes: 2, only: [n1]}, versions: {release: after silo}]
  refused: [minio 2027-01-05, stay on Silo]

MinIO is refused after Silo was destroyed:
  tenants: {a: {like: one}}
  given: [versions: {release: silo}, deploy, destroy a, versions: {release: after silo}]
  refused: [stay on Silo]

a move to Silo that was only staged can be dropped:
  tenants: {a: {like: four}}
  given: [deploy, versions: {release: silo}, killed: {writes: 1}, versions: {release: old}]
  changes: []

a stranded node is brought back with no outage:
  tenants: {a: {like: four}}
  given: [deploy, edit: {a: {env: {MINIO_X: "1"}}}, killed: {writes: 2, only: [n3]}, edit: {a: {env: null}}]
  changes: ["a n3 none: start the server: MINIO_X removed"]
  steps: stage n3; restart n3, prove, mend

a node stopped by hand is started and healed:
  tenants: {a: {like: four}}
  given: [deploy, server n2: {pid: 0}]
  changes: ["a n2 none: start the server: it is not running"]
  steps: stage n2; restart n2, prove, mend

a stopped node comes back and heals before the others roll:
  tenants: {a: {like: four, hosts: [n1, n2, n3]}}
  given: [deploy, server n2: {pid: 0}, edit: {a: {env: {GOGC: "50"}}}]
  steps: >-
    stage n1+n2+n3; restart n2, verify, mend,
    gate n1, restart n1, verify, mend, gate n3, restart n3, verify, mend, prove

a disabled unit is enabled with no restart:
  tenants: {a: {like: four}}
  given: [deploy, server n2: {enabled: false}]
  changes: ["a n2 none: restore: its unit is disabled"]
  steps: stage n2; activate n2, prove

an edited env file is restored with no restart:
  tenants: {a: {like: four}}
  given: [deploy, server n3: {edits: [env was edited (MINIO_ROOT_PASSWORD)]}]
  changes: ["a n3 none: restore: env was edited (MINIO_ROOT_PASSWORD)"]
  steps: stage n3; activate n3, prove

one node that started with edits restarts behind a gate:
  tenants: {a: {like: four}}
  given: [deploy, server n3: {started_edited: true}]
  changes: ["a n3 rolling: restart the server: it started with settings that s3fleet did not write"]
  steps: stage n3, gate n3, restart n3, verify, mend, prove

two nodes with unknown settings never roll:
  tenants: {a: {like: four}}
  given: [deploy, "server n2,n3": {started_edited: true}]
  changes: ["a n2,n3 downtime: restart the server"]

a node on a generation that nobody knows never rolls:
  tenants: {a: {like: four}}
  given: [deploy, server n2: {running: gone}]
  changes: ["a n2 downtime: restart the server"]

a node that started without a drive restarts once it is back:
  tenants: {a: {like: four, drives: [/d1, /d2]}}
  given: [deploy, server n2: {started_without: [/d2/a]}]
  changes: ["a n2 rolling: restart the server: it started without /d2/a"]

a standalone server heals the drive that it started without:
  tenants: {a: {like: one, drives: "/d{1...4}"}}
  given: [deploy, server n1: {started_without: [/d2/a]}]
  steps: stage n1; restart n1, verify, prove, mend

owners, user, guard and binary are restored with no restart:
  tenants: {a: {like: one}}
  given:
    - deploy
    - drive n1 /data/a: {owned: false}
    - manifest n1: {has_account: false, tls_protected: false}
    - host n1: {has_guard: false, binaries: []}
  changes:
    - "a n1 none: restore the owner and mode of /data/a"
    - "a n1 none: restore its Unix user"
    - "a n1 none: restore the start guard"
    - "a n1 none: restore its binary"
    - "a n1 none: restore the owner and mode of its certificate"
  steps: claim n1; tls n1, prove
