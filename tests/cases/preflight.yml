# Hosts and drives that are not fit.

no systemd:
  tenants: &one {a: {like: one}}
  given: [host n1: {has_systemd: false}]
  refused: ["n1: systemd is not running"]

a systemd from before the sandbox's list of system calls:
  tenants: *one
  given: [host n1: {systemd_version: 237}]
  refused: ["n1: it has systemd 237"]

the systemd of RHEL 8:
  tenants: *one
  given: [host n1: {systemd_version: 239}]
  steps: claim n1; stage n1; tls n1; restart n1, prove

programs on a noexec mount:
  tenants: *one
  given: [host n1: {noexec: true}]
  refused: [/opt/s3fleet is on a `noexec` mount, /opt/s3fleet none bind]

firewalld on a gateway's host:
  tenants: {a: {like: one, gateway: {hosts: edge, port: 443}}}
  given: [host edge: {firewall: firewalld}]
  warnings: [edge runs firewalld, --add-port=443/tcp]

ufw, for the ports that are new:
  tenants: *one
  given: [deploy, host n1: {firewall: ufw}, edit: {b: {like: one, port: 9100}}]
  warnings: ["`ufw allow 9100/tcp`"]

fapolicyd:
  tenants: *one
  given: [host n1: {has_fapolicyd: true}]
  warnings: [n1 runs fapolicyd, dir=/opt/s3fleet/]

a clock far out:
  tenants: *one
  given: [host n1: {clock_skew: -301}]
  refused: [clock is 301 s behind ours]

a clock a little out:
  tenants: *one
  given: [host n1: {clock_skew: 20}]
  warnings: [n1's clock is 20 s ahead of ours]

no room for Caddy on a gateway's host:
  tenants: {a: {like: one, gateway: {hosts: edge}}}
  given: [host edge: {system_free_bytes: 1024}]
  refused: ["edge: only 1 KiB is free for binaries"]

no room for the binary:
  tenants: *one
  given: [host n1: {system_free_bytes: 1024}]
  refused: [only 1 KiB is free for binaries]

no memory for new servers:
  tenants: {a: {like: one}, b: {like: one}}
  given: [host n1: {memory_available: 200000000}]
  refused: [the new servers need 384 MiB]

no memory for a destroyed tenant to come back:
  tenants: *one
  given: [deploy, destroy a, host n1: {memory_available: 1024}]
  refused: [the new servers need 192 MiB]

a full host is no obstacle to what runs there:
  tenants: *one
  given: [deploy, host n1: {memory_available: 1024, system_free_bytes: 0}, drive n1 /data/a: {free_bytes: 0}]
  changes: []

overcommitted limits:
  tenants: {a: &big {like: one, limits: {memory: 6GiB, cpu: 3}}, b: *big}
  warnings: [memory limits add up to 12 GiB, CPU limits add up to 6 cores]

mixed CPUs:
  tenants: &four {a: {like: four}}
  given: [host n3: {cpu: aarch64}]
  refused: [cannot mix CPUs, n3 is aarch64]

a release that cannot grow:
  tenants: *one
  given: [versions: {release: ancient}]
  refused: [cannot read pools from a file]

a release with known holes:
  tenants: *one
  warnings: [known security holes, "package: silo"]

a machine under another name:
  tenants: *four
  given: [deploy, manifest n2: {host: n3}]
  refused: ["a on n2: this machine was deployed as n3"]

an unmounted drive, named for each host:
  tenants: *four
  given: [drive n2 /d1/a: &unmounted {missing_mount: /d1}, drive n4 /d1/a: *unmounted]
  refused: ["a on n2: /d1/a: /d1 is not mounted", "a on n4: /d1/a: /d1 is not mounted"]

an unmounted drive after a reboot:
  tenants: *one
  given: [deploy, server n1: {pid: 0}, drive n1 /data/a: {missing_mount: /data, empty: true, mark: null}]
  refused: [/data is not mounted]

several drives on the root filesystem:
  tenants: {a: {like: one, drives: [/d1, /d2]}}
  given: [drive n1 /d1/a: {on_root: true}]
  refused: ["/d1/a: it shares a filesystem with /,"]

two drives on one filesystem:
  tenants: {a: {like: one, drives: [/d1/x, /d1/y]}}
  refused: [it shares a filesystem with /d1/x/a, shared_drives]

shared drives, accepted:
  tenants: {a: {like: one, drives: [/d1/x, /d1/y], shared_drives: true}}
  changes: ["a n1 none: install"]

a single drive on the root filesystem:
  tenants: *one
  given: [drive n1 /data/a: {on_root: true}]
  changes: ["a n1 none: install"]

an unreadable drive:
  tenants: *one
  given: [drive n1 /data/a: {fault: Input/output error}]
  refused: ["it cannot be read: Input/output error"]

a read-only drive:
  tenants: *one
  given: [deploy, drive n1 /data/a: {read_only: true}]
  refused: [its filesystem is read-only]

a closed parent:
  tenants: *one
  given: [drive n1 /data/a: {closed_parent: /data}]
  refused: [cannot enter /data]

a full drive:
  tenants: *one
  given: [drive n1 /data/a: {free_bytes: 2048}]
  refused: [only 2 KiB is free]

foreign files:
  tenants: *one
  given: [drive n1 /data/a: {empty: false}]
  refused: [files that s3fleet did not put there]

another tenant's mark:
  tenants: *one
  given: [drive n1 /data/a: {mark: {fleet: other, tenant: z, id: z, slot: main/1/1}}]
  refused: [belongs to tenant z of fleet other]

the mark of a namesake:
  tenants: *one
  given: [drive n1 /data/a: {mark: {fleet: prod, tenant: a, id: earlier, slot: main/1/1}}]
  refused: [another tenant named a]

inside another server:
  tenants: *one
  given: [drive n1 /data/a: {inside: /data}]
  refused: [it lies inside /data]

drives swapped:
  tenants: *four
  given: [deploy, drive n1 /d1/a: {mark: {fleet: prod, tenant: a, id: id-a, slot: main/2/1}}]
  refused: [holds the drive of slot main/2/1]

another deployment's data:
  tenants: *four
  given: [deploy, drive n1 /d1/a: {deployment_id: other}]
  refused: [data of another deployment]

an emptied node:
  tenants: *four
  given: [deploy, drive n1 /d1/a: {empty: true}]
  refused: ["should hold the tenant's data, and is empty", s3fleet heal a]

an emptied tenant that was destroyed:
  tenants: *one
  given: [deploy, destroy a, drive n1 /data/a: {empty: true}]
  refused: ["should hold the tenant's data, and is empty"]

a reinstalled host, of which only the lock knows:
  tenants: *one
  given: [deploy, host n1: {tenants: {}, directories: {}}]
  refused: ["should hold the tenant's data, and is empty", --purge-data]

one emptied drive of several is left to the server:
  tenants: {a: {like: one, drives: "/d{1...4}"}}
  given: [deploy, drive n1 /d2/a: {empty: true}]
  changes: []
