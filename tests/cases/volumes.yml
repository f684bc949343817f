# `size` and `encryption`. Unless a case says otherwise, each drive has 1 GiB free.

a new tenant reserves its share of each drive:
  tenants: &sized {a: {like: four, size: 400MiB}}
  changes: ["a n1,n2,n3,n4 none: reserve 247 MiB on /, as a volume for /d1/a", "a n1,n2,n3,n4 none: install"]
  steps: "claim n1+n2+n3+n4; stage n1+n2+n3+n4; tls n1+n2+n3+n4; restart n1+n2+n3+n4; provide n1+n2+n3+n4, prove"

a volume commits renames on any drive, so its host is not synced:
  tenants: *sized
  given: [drive n2 /d1/a: {syncs_renames: false}, deploy, drive n2 /d1/a: {syncs_renames: true}]
  changes: []

more than a drive has is refused:
  tenants: {a: {like: one, size: 1GiB}}
  refused: ["a on n1", "needs 1.1 GiB more of /", "1008 MiB to give"]

two tenants are not promised the same room:
  tenants: {a: {like: one, size: 600MiB}, b: {like: one, size: 600MiB}}
  refused: ["b on n1", "after what this plan gives other tenants"]

a new standalone tenant goes where its size fits:
  tenants:
    a: {like: one, hosts: [n1, n2], size: 600MiB}
    b: {like: one, hosts: [n1, n2], size: 600MiB}
  given:
    - drive n2 /data/a: {free_bytes: 800000000}
    - drive n2 /data/b: {free_bytes: 800000000}
    - host n1: {memory_total: 900000000000}
  layouts: {a: {nodes: [n1]}, b: {nodes: [n2]}}

a size too small for its drives names the least:
  tenants: {a: {like: four, size: 100MiB}}
  refused: ["tenants.a.size", "give it 129 MiB or more"]

a host that can grow a mounted filesystem restarts nothing:
  tenants: {a: {like: one, size: 100MiB}}
  given: [deploy, host n1: {volume_support: {grows_online: true}}, edit: {a: {size: 200MiB}}]
  changes: ["a n1 none irreversible: grow the volume of /data/a from"]
  steps: "provide n1, prove"

on any other a distributed tenant rolls:
  tenants: {a: {like: four, hosts: [n1, n2, n3], size: 400MiB}}
  given: [deploy, host n2: {volume_support: {grows_online: true}}, edit: {a: {size: 500MiB}}]
  steps: "stage n1+n3; provide n2, gate n1, restart n1; rework n1, verify, mend, gate n3, restart n3; rework n3, verify, mend, prove"

and a standalone one has an outage:
  tenants: {a: {like: one, size: 100MiB}}
  given: [deploy, edit: {a: {size: 200MiB}}]
  changes: ["a n1 none irreversible: grow", "a n1 downtime: restart the server: to work on its volumes"]

a growth that was cut short goes on with the rest:
  tenants: *sized
  given: [deploy, edit: {a: {size: 500MiB}}, killed: {writes: 3}]
  changes: ["a n3,n4 none irreversible: grow", "a n3,n4 rolling: restart"]

a restart does not finish it:
  tenants: *sized
  given: [deploy, edit: {a: {size: 500MiB}}, killed: {writes: 3}]
  run: restart a
  changes: ["a n1,n2,n3,n4 rolling: restart the server: as asked"]

a lower size is a copy:
  tenants: *sized
  given: [deploy, edit: {a: {size: 200MiB}}]
  changes: ["a n1,n2,n3,n4 none irreversible: copy the data in /d1/a into a volume of", "a n1,n2,n3,n4 rolling"]

unless the data would not fit:
  tenants: *sized
  given: [deploy, volume n3 /d1/a: {used_bytes: 157286400}, edit: {a: {size: 200MiB}}]
  refused: ["a on n3", "holds 150 MiB", "a size of 315 MiB or more"]

or is too much to stop a server for:
  tenants: {a: {like: one, size: 200GiB}}
  given:
    - drive n1 /data/a: {free_bytes: 900000000000}
    - deploy
    - volume n1 /data/a: {used_bytes: 60000000000}
    - edit: {a: {size: 100GiB}}
  refused: ["55.9 GiB here to copy", "s3fleet migrate"]

a tenant with data is copied node by node, before the outage that ends the syncing of its hosts:
  tenants: {a: {like: four, hosts: [n1, n2, n3]}}
  given: [drive n2 /d1/a: {syncs_renames: false}, deploy, edit: {a: {size: 400MiB}}]
  changes:
    - "a n1,n2,n3 none irreversible: copy the data"
    - "a n1,n2,n3 rolling: restart the server: to work on its volumes"
    - "a n1,n2,n3 downtime: restart the server: MINIO_FS_OSYNC removed"

the size cannot leave the spec:
  tenants: *sized
  given: [deploy, edit: {a: {size: null}}]
  refused: ["restore `size: 400 MiB`"]

a directory that is a mount point has no room beside it:
  tenants: {a: {like: one, size: 100MiB}}
  given: [drive n1 /data/a: {mount: /data/a}]
  refused: ["is a mount point", "a directory below it"]

a filesystem that copies on write reserves nothing:
  tenants: {a: {like: one, size: 100MiB}}
  given: [drive n1 /data/a: {filesystem: btrfs}]
  refused: ["btrfs", "XFS or ext4"]

a host without the programs is named:
  tenants: {a: {like: one, size: 100MiB}}
  given: [host n1: {volume_support: {lacks: [resize2fs]}}]
  refused: ["needs resize2fs", "e2fsprogs"]

a closed volume is opened, and one that was trimmed is reserved again:
  tenants: *sized
  given: [deploy, volume n1 /d1/a: {is_open: false}, volume n2 /d1/a: {reserved_bytes: 1000}]
  changes: ["a n1 none: open the volume", "a n2 none: reserve again"]

a new pool takes what the size adds, and the old one stays as it is:
  tenants: {a: {topology: distributed, size: 400MiB, pools: {main: &main {hosts: [n1, n2], drives: /d1}}}}
  given: [deploy, edit: {a: {size: 500MiB, pools: &two {main: *main, more: {hosts: [n3, n4], drives: /d1}}}}]
  changes: ["a n3,n4 none: reserve 145 MiB", "a n1,n2 downtime irreversible: restart", "a n3,n4 none: install"]

a new pool needs a larger size:
  tenants: {a: {topology: distributed, size: 400MiB, pools: {main: *main}}}
  given: [deploy, edit: {a: {pools: *two}}]
  refused: ["too little for pool more", "465 MiB at least"]

encrypting a sized tenant copies it, and its server has no key:
  tenants: *sized
  given: [deploy, edit: {a: {encryption: true}}]
  changes:
    - "a n1,n2,n3,n4 none irreversible: copy the data in /d1/a into an encrypted volume"
    - "a n1,n2,n3,n4 rolling: restart the server: to work on its volumes"

without a size, the server gets the key:
  tenants: {a: {like: four}}
  given: [deploy, edit: {a: {encryption: true}}]
  changes: ["a n1,n2,n3,n4 downtime irreversible: restart the server: MINIO_KMS_AUTO_ENCRYPTION set to on, MINIO_KMS_SECRET_KEY set"]

and keeps it when a size follows:
  tenants: {a: {like: one, encryption: true}}
  given: [deploy, edit: {a: {size: 100MiB}}]
  changes:
    - "a n1 none irreversible: copy the data in /data/a into an encrypted volume"
    - "a n1 downtime: restart the server: MINIO_KMS_AUTO_ENCRYPTION removed"

a rollback does not take it away:
  tenants: {a: {like: one}}
  given: [deploy, edit: {a: {encryption: true}}, deploy]
  run: rollback a
  refused: ["depends on MINIO_KMS_SECRET_KEY"]

encryption cannot leave the spec:
  tenants: {a: {like: one, size: 100MiB, encryption: true}}
  given: [deploy, edit: {a: {encryption: false}}]
  refused: ["tenants.a.encryption", "cannot be turned off"]

another key in the vault is refused:
  tenants: {a: {like: one, size: 100MiB, encryption: true}}
  given: [deploy, versions: {key: 2}]
  refused: ["which its vault does not hold"]

a server without a front needs a size for it:
  tenants: {a: {like: one, encryption: true}}
  given: [versions: {release: silo}]
  refused: ["runs without a front", "a `size`"]

the key is not kept on the data's own filesystem:
  tenants: {a: {like: one, encryption: true}}
  given: [drive n1 /data/a: {on_root: true}]
  refused: ["would protect nothing"]

unless the spec accepts that:
  tenants: {a: {like: one, encryption: true, shared_drives: true}}
  given: [drive n1 /data/a: {on_root: true}]
  warnings: ["On n1, a's key is on the same filesystem as its data."]

a key that was undone before it served may leave the spec again:
  tenants: {a: {like: one}}
  given: [deploy, edit: {a: {encryption: true}}, killed: {writes: 1}, server n1: {pid: 0}, rollback a, edit: {a: {encryption: null}}]
  changes: ["a - none: verify it"]

a first size that was taken back leaves nothing behind:
  tenants: {a: {like: four}}
  given: [deploy, edit: {a: {size: 400MiB}}, killed: {writes: 1}, edit: {a: {size: null}}]
  changes: ["a n1,n2,n3,n4 none: delete what was prepared for its volumes"]

nor does encryption that was taken back:
  tenants: *sized
  given: [deploy, edit: {a: {encryption: true}}, killed: {writes: 1}, edit: {a: {encryption: null}}]
  changes: []

a reservation that a full drive cannot give back holds up no change:
  tenants: *sized
  given: [deploy, volume n2 /d1/a: {reserved_bytes: 1000, drive_free_bytes: 0}]
  changes: []

a folder in which others could swap the volume is refused:
  tenants: {a: {like: one, size: 100MiB}}
  given: [drive n1 /data/a: {shared_parent: /data}]
  refused: ["chown root /data"]

a closed volume holds up no smaller size:
  tenants: {a: {like: one, size: 200MiB}}
  given: [deploy, volume n1 /data/a: {is_open: false}, edit: {a: {size: 100MiB}}]
  changes: ["a n1 none irreversible: copy the data", "a n1 none irreversible: open the volume", "a n1 downtime"]
