# Renewal, and a change of CA. Outside an outage, no write may make a process reject a node.

renewal reloads and restarts nothing:
  tenants: {a: {like: four, gateway: {hosts: edge}}}
  given: [deploy, versions: {leaf: 2}]
  changes: ["a n1,n2,n3,n4,edge none irreversible: reload a new certificate: it is due"]
  steps: tls n1+n2+n3+n4+edge; reload n1+n2+n3+n4+edge, prove

a new CA takes three stages:
  tenants: &three {a: {like: four, hosts: [n1, n2, n3]}}
  given: [deploy, versions: {ca: 2}]
  changes:
    - "a n1,n2,n3 rolling: restart the server: trust the new CA too"
    - "a n1,n2,n3 none irreversible: reload a new certificate"
    - "a n1,n2,n3 rolling: restart the server: stop trusting the old CA"
  steps: >-
    stage n1+n2+n3,
    gate n1, restart n1, verify, mend, gate n2, restart n2, verify, mend, gate n3, restart n3, verify, mend,
    tls n1+n2+n3; reload n1+n2+n3,
    stage n1+n2+n3,
    gate n1, restart n1, verify, mend, gate n2, restart n2, verify, mend, gate n3, restart n3, verify, mend,
    prove

resumed in the first stage:
  tenants: *three
  given: [deploy, versions: {ca: 2}, killed: {writes: 2}]
  changes:
    - "a n2,n3 rolling: restart the server: trust the new CA too"
    - "a n1,n2,n3 none irreversible: reload a new certificate"
    - "a n1,n2,n3 rolling: restart the server: stop trusting the old CA"

resumed in the second stage:
  tenants: *three
  given: [deploy, versions: {ca: 2}, killed: {writes: 5, only: [n2]}]
  changes:
    - "a n1,n3 none irreversible: reload a new certificate"
    - "a n1,n2,n3 rolling: restart the server: stop trusting the old CA"

resumed in the third stage, healing first:
  tenants: *three
  given: [deploy, versions: {ca: 2}, killed: {writes: 8}]
  changes: ["a n3 rolling: restart the server: stop trusting the old CA"]
  steps: stage n3, mend, gate n3, restart n3, verify, mend, prove

a lone server needs no restart for a new CA:
  tenants: {a: {like: one}}
  given: [deploy, versions: {ca: 2}]
  changes: ["a n1 none irreversible: reload a new certificate"]

its gateway trusts both meanwhile:
  tenants: {a: {like: one, gateway: {hosts: edge}}}
  given: [deploy, versions: {ca: 2}]
  changes:
    - "a edge none: reload the gateway: trust the new CA too"
    - "a n1,edge none irreversible: reload a new certificate"
    - "a edge none: reload the gateway: stop trusting the old CA"
  steps: stage edge, reload edge, tls n1+edge; reload n1+edge, stage edge, reload edge, prove

a console calls its own server, so that restarts once:
  tenants: {a: {like: one, console: true}}
  given: [deploy, versions: {ca: 2}]
  changes: ["a n1 none irreversible: reload a new certificate", "a n1 downtime: restart the server"]
  steps: stage n1; tls n1; restart n1; reload n1, verify, prove

nodes that cannot roll get the new certificate only as they restart:
  tenants: {a: {like: four, hosts: [n1, n2]}}
  given: [deploy, versions: {ca: 2}]
  steps: stage n1+n2, tls n1+n2; restart n1+n2; reload n1+n2, verify, prove, mend

trusting a new CA can be undone until it is used:
  tenants: *three
  given: [deploy, versions: {ca: 2}, killed: {writes: 2}]
  run: rollback a
  changes: ["a n1 rolling: restart the server"]

no rollback to a generation that would reject the certificates in place:
  tenants: *three
  given: [deploy, versions: {ca: 2}, killed: {writes: 7}]
  run: rollback a
  refused: [replaced its CA, roll forward]

no rollback across a finished change of CA:
  tenants: *three
  given: [deploy, versions: {ca: 2}, deploy]
  run: rollback a
  refused: [replaced its CA]
