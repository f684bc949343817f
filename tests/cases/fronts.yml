# Who gets Caddy, and what it costs to get, change or lose it.

a first deploy sends Caddy to nodes and gateways:
  tenants: &gated {a: {like: four, hosts: [n1, n2, n3], gateway: {hosts: edge}}}
  changes:
    - "a n1,n2,n3 none: install and start minio 2024-12-18 (ffff568520df) behind a front"
    - "a edge none: install and start the gateway"
  uploads: {n1: [caddy, minio], n2: [caddy, minio], n3: [caddy, minio], edge: [caddy]}

a distributed tenant gets its front by a roll:
  tenants: &three {a: {like: four, hosts: [n1, n2, n3]}}
  given: [deployed by version 1]
  changes: ["a n1,n2,n3 rolling irreversible: restart the server: a front, caddy 2.11.2"]
  steps: >-
    stage n1+n2+n3, gate n1, restart n1, verify, mend,
    gate n2, restart n2, verify, mend, gate n3, restart n3, verify, mend, prove
  uploads: {n1: [caddy], n2: [caddy], n3: [caddy]}
  layouts: {a: {s3: 9001}}

a standalone tenant gets its front by an outage:
  tenants: &one {a: {like: one}}
  given: [deployed by version 1]
  changes: ["a n1 downtime irreversible: restart the server: a front, caddy 2.11.2"]
  layouts: {a: {s3: 9001}}

a roll that was cut short goes on with the nodes that lack a front:
  tenants: *three
  given: [deployed by version 1, killed: {writes: 2}]
  changes: ["a n2,n3 rolling irreversible: restart the server: a front"]

an earlier gateway is replaced before any node restarts:
  tenants: *gated
  given: [deployed by version 1]
  changes:
    - "a n1,n2,n3 rolling irreversible: restart the server: a front"
    - "a edge downtime irreversible: restart the gateway"
  steps: >-
    stage edge+n1+n2+n3; restart edge,
    gate n1, drain n1, restart n1, verify, mend, release,
    gate n2, drain n2, restart n2, verify, mend, release,
    gate n3, drain n3, restart n3, verify, mend, release, prove

an earlier gateway is replaced before it must hold requests:
  tenants: {a: {like: one, gateway: {hosts: edge}}}
  given: [deployed by version 1]
  steps: stage edge+n1; restart edge, hold, restart n1, verify, release, prove

an earlier gateway gets a new CA's certificate as the nodes restart:
  tenants: {a: {like: four, hosts: [n1, n2], drives: "/d{1...2}", gateway: {hosts: edge}}}
  given: [deployed by version 1, versions: {ca: 2}]
  steps: >-
    stage edge+n1+n2; restart edge, hold, tls n1+n2+edge; restart n1+n2; reload n1+n2+edge,
    verify, release, prove, mend

a server without a front stays down when its maintenance ends:
  tenants: *one
  given: [deployed by version 1, begin a n1]
  run: end a n1
  changes: ["a n1 none: end its maintenance; it stays down until `s3fleet deploy -t a`"]

an earlier gateway that moves does not stop the deploy:
  tenants: *gated
  given: [deployed by version 1, edit: {a: {gateway: {hosts: edge2}}}]
  uploads: {n1: [caddy], n2: [caddy], n3: [caddy], edge2: [caddy]}

an earlier gateway that is removed does not stop the deploy:
  tenants: *gated
  given: [deployed by version 1, edit: {a: {gateway: null}}]
  uploads: {n1: [caddy], n2: [caddy], n3: [caddy]}

no restart behind an earlier gateway:
  tenants: *gated
  given: [deployed by version 1]
  run: restart a
  refused: &unsteerable ["a on edge: its gateway is from an earlier release", s3fleet deploy -t a]

no maintenance behind an earlier gateway:
  tenants: *gated
  given: [deployed by version 1]
  run: begin a n2
  refused: *unsteerable

maintenance once it is replaced:
  tenants: *gated
  given: [deployed by version 1, deploy]
  run: begin a n2
  steps: gate n2, drain n2, stop n2, release, prove

rollback never takes a front away:
  tenants: *three
  given: [deployed by version 1, deploy]
  run: rollback a
  refused: [would take away the front, roll forward]

a front that never passed its probes is undone:
  tenants: *three
  given: [deployed by version 1, killed: {writes: 2}, server n1: {pid: 0}]
  run: rollback a
  changes: ["a n1 none: start the server: its front goes"]

rollback of a later change keeps the front:
  tenants: *three
  given: [deployed by version 1, deploy, edit: {a: {env: {GOGC: "50"}}}, deploy]
  run: rollback a
  changes: ["a n1,n2,n3 rolling: restart the server: GOGC removed"]

a fixed Silo gets no front, and its gateway still gets Caddy:
  tenants: *gated
  given: [versions: {release: silo}]
  changes:
    - "a n1,n2,n3 none: install and start silo 2026-11-12 (c0fbeb5078d4) on port"
    - "a edge none: install and start the gateway"
  uploads: {n1: [minio], n2: [minio], n3: [minio], edge: [caddy]}

another Caddy reloads gateways and rolls nodes:
  tenants: *gated
  given: [deploy, versions: {caddy: 2.12.0}]
  changes:
    - "a n1,n2,n3 rolling: restart the server: front caddy 2.11.2 (4c2e4992688c) -> caddy 2.12.0"
    - "a edge none: reload the gateway: front caddy 2.11.2 (4c2e4992688c) -> caddy 2.12.0"
  uploads: {n1: [caddy], n2: [caddy], n3: [caddy], edge: [caddy]}

another Caddy leaves a fixed Silo running:
  tenants: *gated
  given: [versions: {release: silo}, deploy, versions: {caddy: 2.12.0}]
  changes: ["a edge none: reload the gateway"]
  steps: stage edge, reload edge, prove

gateways reload while they hold requests:
  tenants: *gated
  given: [deploy, versions: {root: 2}]
  steps: stage n1+n2+n3+edge, hold, restart n1+n2+n3; reload edge, verify, release, prove, mend

a node's missing Caddy is restored:
  tenants: *gated
  given: [deploy, lost n2: front]
  changes: ["a n2 none: restore its binary"]
  uploads: {n2: [caddy]}

a gateway's missing Caddy is restored:
  tenants: *gated
  given: [deploy, lost edge: front]
  changes: ["a edge none: restore its binary"]
  uploads: {edge: [caddy]}

logins by certificate cannot pass a front:
  tenants: &logins {a: {like: one, env: {MINIO_IDENTITY_TLS_ENABLE: "on"}}}
  refused: [tenants.a.env.MINIO_IDENTITY_TLS_ENABLE, "accept_known_holes: true"]

logins by certificate, with the holes accepted:
  tenants: *logins
  given: [edit: {a: {accept_known_holes: true}}]
  changes: ["a n1 none: install and start minio 2024-12-18 (ffff568520df) on port"]
  warnings: [a has no front]

logins by certificate on a fixed Silo:
  tenants: *logins
  given: [versions: {release: silo}]
  uploads: {n1: [minio]}

accepting the holes does not take away a front that can stand:
  tenants: *one
  given: [deploy, edit: {a: {accept_known_holes: true}}]
  changes: []
