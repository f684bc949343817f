# `begin` and `end` stand for `maintenance HOST --begin` and `--end`.

a node is drained at the gateway before it stops:
  tenants: &fronted {a: {like: four, gateway: {hosts: edge}}}
  given: [deploy]
  run: begin a n2
  changes: ["a n2 rolling: stop it here"]
  steps: gate n2, drain n2, stop n2, release, prove

begin twice:
  tenants: *fronted
  given: [deploy, begin a n2]
  run: begin a n2
  changes: []

one of two gateways:
  tenants: {a: {like: four, gateway: {hosts: [edge, edge2]}}}
  given: [deploy]
  run: begin a edge
  steps: stop edge, prove

not the only gateway:
  tenants: *fronted
  given: [deploy]
  run: begin a edge
  changes: ["a edge downtime: stop it here until the maintenance ends: this is its only running gateway"]

not the only host:
  tenants: &one {a: {like: one}}
  given: [deploy]
  run: begin a n1
  changes: ["a n1 downtime: stop it here until the maintenance ends: this is its only host"]

not one of two nodes:
  tenants: {a: {like: four, hosts: [n1, n2]}}
  given: [deploy]
  run: begin a n1
  changes: ["a n1 downtime: stop it here until the maintenance ends: it needs every host to take writes"]

not while another is in maintenance:
  tenants: &four {a: {like: four}}
  given: [deploy, begin a n2]
  run: begin a n1
  changes: ["a n1 downtime: stop it here until the maintenance ends: n2 is in maintenance"]

not while another is unreachable:
  tenants: *four
  given: [deploy, unreachable: [n2]]
  run: begin a n1
  changes: ["a n1 downtime: stop it here until the maintenance ends: n2 is unreachable"]

not while another has crashed:
  tenants: *four
  given: [deploy, server n2: {pid: 0}]
  run: begin a n1
  changes: ["a n1 downtime: stop it here until the maintenance ends: its server on n2 is not running"]

not after a change that was cut short:
  tenants: *four
  given: [deploy, edit: {a: {env: {GOGC: "50"}}}, killed: {writes: 2}]
  run: begin a n3
  changes: ["a n3 downtime: stop it here until the maintenance ends: a change to it was cut short"]

a server that is down already costs nothing:
  tenants: *one
  given: [deploy, server n1: {pid: 0}]
  run: begin a n1
  changes: ["a n1 none: stop it here"]

maintenance is not drift:
  tenants: {a: {like: four}, b: {like: one, hosts: n2}}
  given: [deploy, begin a n2, begin b n2]
  changes: []

a deploy that needs restarts waits:
  tenants: *four
  given: [deploy, begin a n2, edit: {a: {env: {GOGC: "50"}}}]
  refused: [this change needs restarts, s3fleet maintenance n2 --end]

a deploy that needs none goes around the host:
  tenants: *four
  given: [deploy, begin a n2, versions: {leaf: 2}]
  steps: tls n1+n3+n4; reload n1+n3+n4, prove

undoing a failed change leaves the host out:
  tenants: *four
  given: [deploy, edit: {a: {env: {GOGC: "50"}}}, killed: {writes: 2}, server n1: {pid: 0}, begin a n3]
  run: rollback a
  steps: restart n1, prove, mend

a rotation waits:
  tenants: *four
  given: [deploy, begin a n2]
  run: rotate a
  refused: [n2 is in maintenance]

a new tenant is placed elsewhere:
  tenants: *one
  given: [deploy, begin a n1, drive n1 /data/b: {free_bytes: 9000000000}, edit: {b: {like: one, hosts: [n1, n2]}}]
  layouts: {b: {nodes: [n2]}}

a new tenant that needs the host waits:
  tenants: *one
  given: [deploy, begin a n1, edit: {b: {like: four}}]
  refused: ["b on n1: the host is in maintenance"]

the end starts it, has the gateway use it, and heals it:
  tenants: *fronted
  given: [deploy, begin a n2]
  run: end a n2
  changes: ["a n2 none: end its maintenance", "a n2 none: start the server", "a - none: check every object"]
  steps: restart n2, verify, release, prove, mend

the end, for a unit that was started by hand:
  tenants: *four
  given: [deploy, manifest n2: {maintenance: true}, end a n2, server n2: {pid: 0}]
  changes: ["a n2 none: start the server"]

the end refills a drive that was swapped meanwhile:
  tenants: *four
  given: [deploy, begin a n2, blank: [n2 /d1/a]]
  run: end a n2
  steps: claim n2; restart n2, prove, mend

the end does not wait for a host that has died:
  tenants: *four
  given: [deploy, begin a n2, unreachable: [n4]]
  run: end a n2
  steps: restart n2, prove, mend

a tenant that was stopped meanwhile stays so:
  tenants: *four
  given: [deploy, begin a n2, stop a]
  run: end a n2
  changes: ["a n2 none: end its maintenance; it stays down until `s3fleet start a`"]

a tenant that was destroyed and deployed meanwhile gets the host back:
  tenants: *four
  given: [deploy, begin a n2, destroy a, deploy, end a n2]
  changes: ["a n2 none: install and start"]

a host that was replaced meanwhile takes new tenants after the end:
  tenants: *four
  given:
    - deploy
    - begin a n2
    - edit: {a: {hosts: [n1, n3, n4, n5]}}
    - replace-host a n2 n5
    - end a n2
    - edit: {b: {like: one, hosts: n2}}
  changes: ["b n2 none: install and start"]
