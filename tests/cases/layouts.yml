# Pools, ports, directories and placement.

a pool grown to six hosts:
  tenants: &four {a: {like: four}}
  given: [deploy, edit: {a: {hosts: [n1, n2, n3, n4, n5, n6]}}]
  refused:
    - cannot be resized, but this adds n5, n6
    - "main-2: {hosts: [n5, n6], paths: [/d1/a]}"
    - that pool is too small for parity 2; give it 2 hosts with 2 drives, or 4 hosts with 1 drive

a pool given more drives:
  tenants: *four
  given: [deploy, edit: {a: {drives: [/d1, /d2]}}]
  refused: [cannot change once it holds data, "main-2: {hosts: [n1, n2, n3, n4], paths: [/d2/a]})"]

the edit that the refusal shows is accepted:
  tenants: *four
  given:
    - deploy
    - edit:
        a:
          hosts: null
          drives: null
          pools:
            main: {hosts: [n1, n2, n3, n4], paths: [/d1/a]}
            main-2: {hosts: [n1, n2, n3, n4], paths: [/d2/a]}
  steps: claim n1+n2+n3+n4; stage n1+n2+n3+n4, restart n1+n2+n3+n4, verify, prove, mend

a host swapped:
  tenants: *four
  given: [deploy, edit: {a: {hosts: [n1, n2, n3, n5]}}]
  refused: [adds n5 and drops n4]

a standalone tenant moved:
  tenants: &one {a: {like: one}}
  given: [deploy, edit: {a: {hosts: n2}}]
  refused: [a's data is on n1]

other drives:
  tenants: *one
  given: [deploy, edit: {a: {drives: /srv}}]
  refused: [restore /data/a]

another topology:
  tenants: *one
  given: [deploy, edit: {a: {like: four}}]
  refused: [its topology cannot change]

a tenant that was only locked may change freely:
  tenants: *one
  given: [lock, edit: {a: {like: four}}]
  layouts: {a: {nodes: [n1, n2, n3, n4], parity: 2, s3: 9001}}

a second pool leaves the order and parity of the first:
  tenants: &named
    a: {topology: distributed, pools: {z: &first {hosts: [x, db7, alpha, bravo], drives: /d1}}}
  given:
    - deploy
    - &grow {edit: {a: {pools: {b: &second {hosts: [n10, n9], drives: [/d1, /d2, /d3, /d4]}, z: *first}}}}
  layouts: {a: {pools: [z, b], nodes: [alpha, bravo, db7, x, n9, n10], parity: 2}}
  changes:
    - "a alpha,bravo,db7,x downtime irreversible: restart the server"
    - "a n9,n10 none: install and start"

a second pool is finished after a kill that left its drives empty:
  tenants: *named
  given: [deploy, *grow, killed: {writes: 2, only: [alpha, bravo, db7, x, n9]}]
  changes: ["a n10 none: install and start"]

a pool deleted before it is drained:
  tenants: *named
  given: [deploy, *grow, deploy, edit: {a: {pools: {b: *second}}}]
  refused: [pool z holds data and is not in the spec, "alpha, bravo, db7, x"]

a second pool too small for the parity:
  tenants: *named
  given: [deploy, edit: {a: {pools: {z: *first, b: {hosts: [n1, n2], drives: /d1}}}}]
  refused: ["pool b has sets of 2 drives, too few for parity 2"]

seventeen drives:
  tenants: {a: {like: one, drives: "/d{1...17}"}}
  refused: [17 drives cannot be divided, 1 host with 18 drives]

a distributed tenant on one host:
  tenants: {a: {like: four, hosts: n1, drives: [/d1, /d2]}}
  refused: [needs two hosts or more]

two nodes that are one machine:
  tenants: *four
  given: [host n2: {machine: n1}]
  refused: [n1 and n2 are one machine]

ports skip listeners, other fleets and ports that the spec gives:
  tenants: {a: {like: four, console: true}, b: {like: one, port: 9003}}
  given:
    - host n4: {listening: [9001]}
    - host n2: {claims: [{fleet: other, tenant: a, ports: [9002], real_paths: []}]}
  layouts: {a: {s3: 9004, console: 9005}, b: {s3: 9003}}

a port that the spec gives to a tenant left out of the run:
  tenants: {a: {like: one}, b: {like: one, port: 9001}}
  run: deploy a
  layouts: {a: {s3: 9002}}

ports stay when the range moves or `port` goes:
  tenants: {a: {like: one}, b: {like: one, port: 9500}}
  given: [deploy, settings: {ports: 7000-7010}, edit: {b: {port: null}, c: {like: one}}]
  layouts: {a: {s3: 9001}, b: {s3: 9500}, c: {s3: 7000}}

a tenant that left the spec keeps its port:
  tenants: {b: {like: one}}
  given: [deploy, stop b, lose the lock, edit: {b: null, a: {like: one}}]
  layouts: {a: {s3: 9002}}

a stopped tenant keeps the port that it would start with:
  tenants: {b: {like: one}}
  given: [deploy, stop b, edit: {b: {port: 9500}, a: {like: one}}]
  layouts: {a: {s3: 9002}}

a locked port is refused, not moved, when something takes it:
  tenants: *one
  given: [lock, host n1: {listening: [9001]}]
  refused: [its s3 port 9001 is in use by something else]

no port left:
  tenants: {a: {like: one, console: true}, b: {like: one}}
  given: [settings: {ports: 9001-9002}]
  refused: [no port in 9001-9002 is free on n1]

one port twice:
  tenants: {a: {like: one, port: 9100}, b: {like: four, port: 9100}}
  refused: [tenant b and tenant a both use port 9100 on n1]

one port on two hosts:
  tenants: &apart {a: {like: one, port: 9100}, b: {like: one, hosts: n2, port: 9100, drives: null, paths: /data/a}}
  layouts: {a: {s3: 9100}, b: {s3: 9100}}

two names for one machine:
  tenants: *apart
  given: [host n2: {machine: n1}]
  refused: [both use port 9100, tenant b's /data/a is also a directory of tenant a]

a port and a directory of another fleet:
  tenants: {a: {like: one, port: 9100}}
  given: [host n1: {claims: [{fleet: other, tenant: z, ports: [9100], real_paths: [/data/a/z]}]}]
  refused: [tenant a and tenant z of fleet other both use port 9100, is nested with /data/a/z]

nested directories:
  tenants: {a: {like: one}, b: {like: one, drives: /data/a}}
  refused: ["/data/a/b is nested with /data/a, a directory of tenant a"]

a name that only begins like another:
  tenants: {a: {like: one}, ab: {like: one}}
  layouts: {a: {s3: 9001}, ab: {s3: 9002}}

one directory through a symlink:
  tenants: {a: {like: one}, b: {like: one, drives: /link}}
  given: [drive n1 /link/b: {real_path: /data/a}]
  refused: [tenant b's /link/b is also a directory of tenant a]

placement spreads tenants, around those with no choice:
  tenants: {a: &free {like: one, hosts: [n1, n2, n3]}, b: *free, z: {like: one}}
  layouts: {a: {nodes: [n2]}, b: {nodes: [n3]}, z: {nodes: [n1]}}

placement prefers room:
  tenants: {a: *free}
  given: [drive n3 /data/a: {free_bytes: 9000000000}]
  layouts: {a: {nodes: [n3]}}

placement avoids a missing mount and a taken port:
  tenants: {a: {like: one, hosts: [n1, n2, n3], port: 9100}}
  given: [drive n1 /data/a: {missing_mount: /data}, host n2: {listening: [9100]}]
  layouts: {a: {nodes: [n3]}}

placement is kept when a better host appears:
  tenants: {a: *free}
  given: [lock, drive n3 /data/a: {free_bytes: 9000000000}]
  layouts: {a: {nodes: [n1]}}
