added, with no node restarted:
  tenants: {a: {like: four}}
  given: [deploy, edit: {a: {gateway: {hosts: edge}}}]
  changes: ["a edge none: install and start the gateway on port 9002"]
  steps: stage edge; tls edge; restart edge, prove

moved, proving the new one before the old one goes:
  tenants: &fronted {a: {like: four, hosts: [n1, n2, n3], gateway: {hosts: edge}}}
  given: [deploy, edit: {a: {gateway: {hosts: edge2}}}]
  changes: ["a edge2 none: install and start the gateway", "a edge downtime irreversible: remove the gateway"]
  steps: stage edge2; tls edge2; restart edge2, prove, remove edge; forget edge, prove

a new port cuts off the clients of the old one:
  tenants: *fronted
  given: [deploy, edit: {a: {gateway: {hosts: edge, port: 443}}}]
  changes: ["a edge downtime: reload the gateway: ports 9002 -> 443"]

removed:
  tenants: *fronted
  given: [deploy, edit: {a: {gateway: null}}]
  changes: ["a edge downtime irreversible: remove the gateway"]
  steps: remove edge; forget edge, prove

removed from a node, which stays:
  tenants: {a: {like: four, gateway: {hosts: n1}}}
  given: [deploy, edit: {a: {gateway: null}}]
  steps: remove n1, prove

removed by a run that was killed before the nodes learnt of it:
  tenants: *fronted
  given: [deploy, edit: {a: {gateway: null}}, killed: {writes: 1}]
  changes: ["a - none: verify it, and bring its hosts' records up to date"]

removed while its host is dead:
  tenants: *fronted
  given: [deploy, unreachable: [edge], edit: {a: {gateway: null}}]
  changes: ["a - none: verify it, and bring its hosts' records up to date"]

a new name for clients leaves its checks of the nodes alone:
  tenants: {a: {like: one, gateway: {hosts: edge}, tls: {names: [old.example.com]}}}
  given: [deploy, edit: {a: {tls: {names: [new.example.com]}}}, versions: {leaf: 2}]
  changes: ["a n1,edge none irreversible: reload a new certificate"]

drains each node of a roll:
  tenants: *fronted
  given: [deploy]
  run: restart a
  steps: >-
    gate n1, drain n1, restart n1, verify, mend, release,
    gate n2, drain n2, restart n2, verify, mend, release,
    gate n3, drain n3, restart n3, verify, mend, release, prove

holds requests through an outage:
  tenants: *fronted
  given: [deploy, versions: {release: new}]
  steps: stage n1+n2+n3, hold, restart n1+n2+n3, verify, release, prove, mend

is released after a run that was killed:
  tenants: *fronted
  given: [deploy, versions: {release: new}, killed: {writes: 2}]
  steps: verify, release, prove, mend
