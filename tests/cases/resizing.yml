# Pools that leave, hosts that are replaced, and drives that are refilled.

a drained pool stops as the rest restart, and keeps its directories:
  tenants: &two
    a:
      topology: distributed
      pools:
        main: &main {hosts: [x, db7, alpha, bravo], drives: /d1}
        extra: &extra {hosts: [n1, n2], drives: [/d1, /d2, /d3, /d4]}
  given: [deploy, drained: [main], &drop {edit: {a: {pools: {extra: *extra}}}}]
  changes:
    - "a n1,n2 downtime irreversible: restart the server: its pools or addresses change"
    - "a alpha,bravo,db7,x none irreversible: remove the server, which has left the spec; /d1/a stays"
  steps: stage n1+n2, restart n1+n2; remove alpha+bravo+db7+x, verify, prove, mend
  layouts: {a: {pools: [extra], retired: [main], parity: 2}}

a drained pool that is still in the spec keeps running:
  tenants: *two
  given: [deploy, drained: [main]]
  changes: []

another pool than the drained one is deleted:
  tenants: *two
  given: [deploy, drained: [extra], *drop]
  refused: [pool main holds data, s3fleet drain a main]

a drained pool whose hosts have died:
  tenants: *two
  given: [deploy, drained: [main], unreachable: [x, db7], *drop]
  steps: stage n1+n2, restart n1+n2; remove alpha+bravo, verify, prove, mend

a host of a retired pool returns to a destroyed tenant, and does not speak for it:
  tenants: *two
  given: [deploy, drained: [main], unreachable: [x], *drop, deploy, destroy a, back: [x], lose the lock]
  layouts: {a: {pools: [extra]}}

a retired pool's name is used again:
  tenants: *two
  given: [deploy, drained: [main], *drop, deploy, edit: {a: {pools: {extra: *extra, main: {hosts: [n5, n6, n7, n8], drives: /d1}}}}]
  refused: [the retired pool main, s3fleet destroy a --pool main --purge-data]

a retired pool's drives are used again:
  tenants: *two
  given: [deploy, drained: [main], *drop, deploy, &again {edit: {a: {pools: {extra: *extra, again: *main}}}}]
  refused: [the retired pool main]

purging a retired pool:
  tenants: *two
  given: [deploy, drained: [main], *drop, deploy]
  run: purge a main
  changes:
    - "a alpha,bravo,db7,x none irreversible: delete /d1/a, which is drained"
    - "a - none irreversible: forget pool main"
  steps: purge alpha+bravo+db7+x; forget alpha+bravo+db7+x, note n1+n2
  layouts: {a: {retired: [], former: []}}

a purged pool's drives join again:
  tenants: *two
  given: [deploy, drained: [main], *drop, deploy, purge a main, *again]
  layouts: {a: {pools: [extra, again], retired: []}}

a purge of a pool that was killed among its notes is finished by a deploy:
  tenants: *two
  given: [deploy, drained: [main], *drop, deploy, killed purge a main: {writes: 2, only: [n2]}]
  changes: ["a - none: verify it, and bring its hosts' records up to date"]

purging spares a live drive that was mounted in a retired one's place:
  tenants: *two
  given: [deploy, drained: [main], *drop, deploy, drive x /d1/a: {mark: {fleet: prod, tenant: a, id: id-a, slot: extra/1/1}}]
  run: purge a main
  steps: purge alpha+bravo+db7; forget alpha+bravo+db7+x, note n1+n2

purging a pool that is in use:
  tenants: *two
  given: [deploy, drained: [main]]
  run: purge a main
  refused: [pool main is still part of it]

purging a pool whose removal was cut short:
  tenants: *two
  given: [deploy, drained: [main], *drop, killed: {writes: 2, only: [n1]}]
  run: purge a main
  refused: [a change to it was cut short]

a swap points to replace-host:
  tenants: &four {a: {like: four}}
  given: [deploy, &swap {edit: {a: {hosts: [n1, n3, n4, x]}}}]
  refused: [s3fleet replace-host n2 x]

a dead host is replaced by one whose name sorts last:
  tenants: *four
  given: [deploy, unreachable: [n2], *swap]
  run: replace-host a n2 x
  layouts: {a: {nodes: [n1, x, n3, n4], former: [n2]}}
  changes:
    - "a x none: refill the empty /d1/a"
    - "a n1,n3,n4 downtime irreversible: restart the server"
    - "a x none: install and start"
    - "a - none: check every object"
  steps: await n1+n3+n4, claim x; stage x+n1+n3+n4; tls x, restart x+n1+n3+n4, verify, prove, mend

a second replacement waits for the first:
  tenants: *four
  given:
    - deploy
    - *swap
    - killed replace-host a n2 x: {writes: 2}
    - edit: {a: {hosts: [n1, n4, n5, x]}}
  run: replace-host a n3 n5
  steps: mend n1+x+n4, claim n5; stage n5+n1+x+n4; tls n5, restart n5+n1+x+n4; remove n3, verify, prove, mend

a second replacement waits for nodes that serve nothing yet:
  tenants: *four
  given: [deploy, *swap, killed replace-host a n2 x: {writes: 2}, starting: [n1, x, n3, n4], edit: {a: {hosts: [n1, n4, n5, x]}}]
  run: replace-host a n3 n5
  steps: mend n1+x+n4, claim n5; stage n5+n1+x+n4; tls n5, restart n5+n1+x+n4; remove n3, verify, prove, mend

automatic ports leave a distributed tenant free to come to other tenants' hosts:
  tenants: {a: {like: four}, b: {like: one, hosts: x}, c: {like: one, hosts: db7}}
  given: [deploy, *swap]
  run: replace-host a n2 x
  layouts: {a: {s3: 9001, nodes: [n1, x, n3, n4]}}

two dead hosts are replaced at once:
  tenants: *four
  given: [deploy, unreachable: [n1, n2], edit: {a: {hosts: [n3, n4, n5, n6]}}]
  run: replace-host a n1 n6 n2 n5
  layouts: {a: {nodes: [n6, n5, n3, n4]}}

a host in maintenance is replaced:
  tenants: *four
  given: [deploy, begin a n2, *swap]
  run: replace-host a n2 x
  layouts: {a: {nodes: [n1, x, n3, n4]}}

a replacement with too little left to rebuild from:
  tenants: *four
  given: [deploy, unreachable: [n2], *swap, blank: [n3 /d1/a, n4 /d1/a]]
  run: replace-host a n2 x
  refused: [too few drives still hold its data]

a replacement whose drive is not mounted:
  tenants: *four
  given: [deploy, *swap, drive x /d1/a: {on_root: true}]
  run: replace-host a n2 x
  refused: ["a on x: /d1/a: it shares a filesystem with /"]

a replacement that is a node already:
  tenants: *four
  given: [deploy]
  run: replace-host a n2 n3
  refused: [n3 is one of its nodes already]

a standalone tenant's host is not replaced:
  tenants: {a: {like: one}}
  given: [deploy, edit: {a: {hosts: n2}}]
  run: replace-host a n1 n2
  refused: [n1 holds the only copy of its data]

the old host returns:
  tenants: *four
  given: [deploy, unreachable: [n2], *swap, replace-host a n2 x, back: [n2], lose the lock]
  changes: ["a n2 none irreversible: remove the server"]
  steps: remove n2, prove

a deploy leaves a blank drive to heal:
  tenants: *four
  given: [deploy, blank: [n3 /d1/a]]
  refused: [s3fleet heal a]

heal refills a blank drive:
  tenants: *four
  given: [deploy, blank: [n3 /d1/a]]
  run: heal a
  changes:
    - "a n3 none: refill the empty /d1/a"
    - "a n3 rolling: restart the server: to take up its empty drives"
    - "a - none: check every object"
  steps: claim n3; stage n3, gate n3, restart n3, verify, mend, prove

heal restarts the node though a killed run has made the directory:
  tenants: *four
  given: [deploy, blank: [n3 /d1/a], killed heal a: {writes: 1}]
  run: heal a
  steps: claim n3; stage n3, gate n3, restart n3, verify, mend, prove

heal takes no unmounted drive for a blank one:
  tenants: *four
  given: [deploy, blank: [n3 /d1/a], drive n3 /d1/a: {missing_mount: /d1}]
  run: heal a
  refused: [/d1 is not mounted]

heal of a reinstalled host:
  tenants: *four
  given: [deploy, blank: [n3 /d1/a], host n3: {tenants: {}, binaries: []}]
  run: heal a
  steps: claim n3; stage n3; tls n3; restart n3, prove, mend

heal of a reinstalled host that has forgotten its mount:
  tenants: *four
  given: [deploy, blank: [n3 /d1/a], host n3: {tenants: {}}, drive n3 /d1/a: {on_root: true}]
  run: heal a
  refused: ["is it mounted?"]

heal with too many blank drives:
  tenants: *four
  given: [deploy, blank: [n1 /d1/a, n2 /d1/a, n3 /d1/a]]
  run: heal a
  refused: ["too few drives still hold its data to refill n1:/d1/a, n2:/d1/a, n3:/d1/a"]

heal of a tenant with one drive, which is blank:
  tenants: {a: {like: one}}
  given: [deploy, blank: [n1 /data/a]]
  run: heal a
  refused: [too few drives]

heal of a tenant with one drive, which is sound:
  tenants: {a: {like: one}}
  given: [deploy]
  run: heal a
  changes: []

placement prefers memory that no limit has claimed:
  tenants: {a: {like: one, hosts: [n1, n2]}, y: {like: one, limits: {memory: 6GiB}}, z: {like: one, hosts: n2}}
  layouts: {a: {nodes: [n2]}}

placement takes no large drive on a host that is short of memory:
  tenants: {a: {like: one, hosts: [n1, n2]}}
  given: [drive n1 /data/a: {free_bytes: 2000000000}, host n1: {memory_total: 1000000000}]
  layouts: {a: {nodes: [n2]}}
