commands:
  lock: [--upgrade, --wait VALUE, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml,
    -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y,
    --json, -v, --verbose]
  schema: [--tenant-file, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE,
    --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json,
    -v, --verbose]
  deploy: [--frozen, --allow-revert, --batch VALUE, --allow-downtime, --timeout VALUE, --wait VALUE, -f VALUE, -f
      defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE,
    -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  rotate: [argument 1, needs argument 1, --root, --access-key, --user VALUE, --user repeats, --certs, --ca, --allow-downtime,
    --timeout VALUE, --wait VALUE, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml,
    -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y,
    --json, -v, --verbose]
  destroy: [argument 1, needs argument 1, --pool VALUE, --purge-data, --gone VALUE, --gone repeats, --allow-downtime,
    --timeout VALUE, --wait VALUE, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml,
    -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y,
    --json, -v, --verbose]
  credentials: [argument 1, needs argument 1, --user VALUE, --format VALUE, --format env, --format json, --format
      aws, --format rclone, --format mc, --format backup, --format defaults to env, --direct, -f VALUE, -f defaults
      to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats,
    --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  stop: [argument 1, needs argument 1, --allow-downtime, --timeout VALUE, --wait VALUE, -f VALUE, -f defaults to
      fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats,
    --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  start: [argument 1, needs argument 1, --allow-downtime, --timeout VALUE, --wait VALUE, -f VALUE, -f defaults to
      fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats,
    --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  restart: [argument 1, needs argument 1, --allow-downtime, --timeout VALUE, --wait VALUE, -f VALUE, -f defaults
      to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats,
    --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  rollback: [argument 1, needs argument 1, --allow-downtime, --timeout VALUE, --wait VALUE, -f VALUE, -f defaults
      to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats,
    --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  usage: [--month VALUE, --format VALUE, --format table, --format csv, --format defaults to table, -f VALUE, -f
      defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE,
    -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  audit: [argument 1, needs argument 1, --bucket VALUE, --key VALUE, --since VALUE, --limit VALUE, --format VALUE,
    --format table, --format csv, --format defaults to table, -f VALUE, -f defaults to fleet.yml, --file VALUE,
    --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats,
    --forks VALUE, --yes, -y, --json, -v, --verbose]
  backup: [argument 1, needs argument 1, --list, --verify, --at VALUE, --repair, -f VALUE, -f defaults to fleet.yml,
    --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE,
    --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  restore: [argument 1, needs argument 1, --from VALUE, --at VALUE, --bucket VALUE, --bucket repeats, --prefix VALUE,
    --overwrite, --leave-behind, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml,
    -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y,
    --json, -v, --verbose]
  export: [argument 1, needs argument 1, --out VALUE, needs --out, -f VALUE, -f defaults to fleet.yml, --file VALUE,
    --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats,
    --forks VALUE, --yes, -y, --json, -v, --verbose]
  drain: [argument 1, needs argument 1, argument 2, needs argument 2, --accept-unproved, --abandon-uploads, --allow-downtime,
    --timeout VALUE, --wait VALUE, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml,
    -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y,
    --json, -v, --verbose]
  rebalance: [argument 1, needs argument 1, --accept-unproved, --allow-downtime, --timeout VALUE, --wait VALUE,
    -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE,
    -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  heal: [argument 1, needs argument 1, --allow-downtime, --timeout VALUE, --wait VALUE, -f VALUE, -f defaults to
      fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats,
    --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  replace-host: [argument 1, needs argument 1, argument 1 repeats, --allow-downtime, --timeout VALUE, --wait VALUE,
    -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE,
    -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  maintenance: [argument 1, needs argument 1, --check, --begin, --end, --playbook VALUE, --allow-downtime, --timeout
      VALUE, --wait VALUE, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE,
    --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json,
    -v, --verbose]
  adopt: [argument 1, needs argument 1, --hosts VALUE, needs --hosts, --unit VALUE, needs --unit, --wait VALUE,
    -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE,
    -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  share: [argument 1, --out VALUE, --revoke, --list, --wait VALUE, -f VALUE, -f defaults to fleet.yml, --file VALUE,
    --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats,
    --forks VALUE, --yes, -y, --json, -v, --verbose]
  recover: [argument 1, --accept-loss, --wait VALUE, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults
      to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks
      VALUE, --yes, -y, --json, -v, --verbose]
spec:
  .connection: [string, = auto, = ansible, defaults to auto]
  .tools: [object, 'null']
  .tools.caddy: [object, 'null']
  .tools.caddy.path: [string, integer, 'null']
  .tools.caddy.url: [string, 'null']
  .tools.caddy.sha256: [string, 'null']
  .tools.caddy.conda: [string, number, 'null']
  .tools.caddy.package: [string, 'null']
  .tools.rclone: [object, 'null']
  .tools.rclone.path: [string, integer, 'null']
  .tools.rclone.url: [string, 'null']
  .tools.rclone.sha256: [string, 'null']
  .tools.rclone.conda: [string, number, 'null']
  .tools.rclone.package: [string, 'null']
  .edge: [object, needs hosts, needs domain, 'null']
  .edge.hosts: [string, integer, array]
  .edge.hosts[]: [string, integer]
  .edge.domain: [string]
  .edge.port: [integer, defaults to 443]
  .edge.tls: [object, 'null']
  .edge.tls.cert: [string, 'null']
  .edge.tls.key: [string, 'null']
  .edge.tls.ca: [string, 'null']
  .edge.tls.acme: [object, needs email, 'null']
  .edge.tls.acme.email: [string]
  .edge.tls.acme.directory: [string, 'defaults to https://acme-v02.api.letsencrypt.org/directory']
  .edge.tls.acme.ca: [string, 'null']
  .edge.tls.acme.root: [string, 'null']
  .backup_stores: [object, 'null']
  .backup_stores.*: [object]
  .backup_stores.*.url: [string, 'null']
  .backup_stores.*.bucket: [string, 'null']
  .backup_stores.*.region: [string, 'null']
  .backup_stores.*.ca: [string, 'null']
  .backup_stores.*.access_key_file: [string, 'null']
  .backup_stores.*.secret_key_file: [string, 'null']
  .backup_stores.*.host: [string, integer, 'null']
  .backup_stores.*.path: [string, 'null']
  .defaults.binary.package: [string, 'null']
  .defaults.accept_known_holes: [boolean, defaults to False]
  .defaults.durability: [string, = strict, = relaxed, defaults to strict]
  .defaults.size: [string, integer, 'null']
  .defaults.encryption: [boolean, defaults to False]
  .defaults.domain: [string, 'null']
  .defaults.publish: [boolean, defaults to False]
  .defaults.suspended: [boolean, string, = read-only, defaults to False]
  .defaults.audit: [boolean, defaults to False]
  .defaults.backup: [object, needs to, boolean, = False, 'null']
  .defaults.backup.to: [string]
  .defaults.backup.every: [string, defaults to 1d]
  .defaults.backup.keep: [string, defaults to 30d]
  .defaults.buckets.*.cors: [string, array, 'null']
  .defaults.buckets.*.cors[]: [string]
  .include: [string, integer, 'null']
  .tenants.*.binary.package: [string, 'null']
  .tenants.*.accept_known_holes: [boolean, defaults to False]
  .tenants.*.durability: [string, = strict, = relaxed, defaults to strict]
  .tenants.*.size: [string, integer, 'null']
  .tenants.*.encryption: [boolean, defaults to False]
  .tenants.*.domain: [string, 'null']
  .tenants.*.publish: [boolean, defaults to False]
  .tenants.*.suspended: [boolean, string, = read-only, defaults to False]
  .tenants.*.audit: [boolean, defaults to False]
  .tenants.*.backup: [object, needs to, boolean, = False, 'null']
  .tenants.*.backup.to: [string]
  .tenants.*.backup.every: [string, defaults to 1d]
  .tenants.*.backup.keep: [string, defaults to 30d]
  .tenants.*.buckets.*.cors: [string, array, 'null']
  .tenants.*.buckets.*.cors[]: [string]
outputs:
  reading:
  - run: usage --month 2026-12 --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .tenants: object
      .tenants.*: object
      .tenants.*.stored_bytes: number
      .tenants.*.byte_hours: number
      .tenants.*.sent_bytes: number
      .tenants.*.received_bytes: number
      .tenants.*.requests: number
      .tenants.*.gaps: array
      .tenants.*.buckets: object
      .tenants.*.buckets.logs: object
      .tenants.*.buckets.logs.stored_bytes: number
      .tenants.*.buckets.logs.byte_hours: number
      .tenants.*.buckets.logs.sent_bytes: number
      .tenants.*.buckets.logs.received_bytes: number
      .tenants.*.buckets.logs.requests: number
      .tenants.*.buckets.logs.gaps: array
      .tenants.*.days: array
      .tenants.*.days[]: object
      .tenants.*.days[].day: string
      .tenants.*.days[].stored_bytes: number
      .tenants.*.days[].sent_bytes: number
      .tenants.*.days[].received_bytes: number
      .tenants.*.days[].requests: number
      .errors: array
      .warnings: array
      .month: string
      .seconds: number
  - run: audit acme --since 2026-12-31 --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .tenants: object
      .tenants.*: object
      .tenants.*.events: array
      .tenants.*.events[]: object
      .tenants.*.events[].time: string
      .tenants.*.events[].user: string
      .tenants.*.events[].address: string
      .tenants.*.events[].method: string
      .tenants.*.events[].bucket: string
      .tenants.*.events[].key: string
      .tenants.*.events[].status: number
      .tenants.*.events[].detail: string
      .tenants.*.retention_days: number
      .tenants.*.gaps: array
      .tenants.*.truncated: boolean
      .errors: array
      .warnings: array
      .seconds: number
  - run: plan --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .tenants: object
      .tenants.*: object
      .tenants.*.engine: string
      .tenants.*.topology: string
      .tenants.*.pools: object
      .tenants.*.pools.main: object
      .tenants.*.pools.main.hosts: array
      .tenants.*.pools.main.hosts[]: string
      .tenants.*.pools.main.drives: array
      .tenants.*.pools.main.drives[]: string
      .tenants.*.pools.main.set_size: number
      .tenants.*.pools.main.parity: number
      .tenants.*.copies: number
      .tenants.*.tolerated_host_failures: object
      .tenants.*.tolerated_host_failures.writes: number
      .tenants.*.tolerated_host_failures.reads: number
      .tenants.*.endpoint: string
      .tenants.*.endpoints: array
      .tenants.*.endpoints[]: string
      .tenants.*.changes: array
      .tenants.*.changes[]: object
      .tenants.*.changes[].host: string
      .tenants.*.changes[].what: string
      .tenants.*.changes[].disruption: string
      .tenants.*.changes[].reversible: boolean
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.drift: array
      .tenants.*.ports: object
      .tenants.*.ports.localhost: object
      .tenants.*.ports.localhost.s3: number
      .tenants.*.zones: object
      .tenants.*.published: boolean
      .tenants.*.tunnelled: boolean
      .tenants.*.full: boolean
      .errors: array
      .warnings: array
      .warnings[]: string
      .needs_lock: boolean
      .services: object
      .services.edge: object
      .services.edge.endpoint: null
      .services.edge.endpoints: array
      .services.edge.changes: array
      .services.edge.changes[]: object
      .services.edge.changes[].host: string
      .services.edge.changes[].what: string
      .services.edge.changes[].disruption: string
      .services.edge.changes[].reversible: boolean
      .services.edge.disruption: string
      .services.edge.diff: string
      .services.edge.drift: array
      .services.edge.ports: object
      .services.edge.zones: object
      .services.edge.dns: array
      .services.edge.dns[]: object
      .services.edge.dns[].name: string
      .services.edge.dns[].type: string
      .services.edge.dns[].value: string
      .services.edge.published: boolean
      .services.edge.tunnelled: boolean
      .services.edge.full: boolean
      .seconds: number
  - run: plan -t nobody --json
    exit: 2
    keys:
      .version: number
      .ok: boolean
      .tenants: object
      .errors: array
      .errors[]: object
      .errors[].where: string
      .errors[].problem: string
      .errors[].fix: string
      .errors[].code: string
      .warnings: array
      .seconds: number
  deploying:
  - run: deploy --yes --allow-downtime --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .tenants: object
      .tenants.*: object
      .tenants.*.engine: string
      .tenants.*.topology: string
      .tenants.*.pools: object
      .tenants.*.pools.main: object
      .tenants.*.pools.main.hosts: array
      .tenants.*.pools.main.hosts[]: string
      .tenants.*.pools.main.drives: array
      .tenants.*.pools.main.drives[]: string
      .tenants.*.pools.main.set_size: number
      .tenants.*.pools.main.parity: number
      .tenants.*.copies: number
      .tenants.*.tolerated_host_failures: object
      .tenants.*.tolerated_host_failures.writes: number
      .tenants.*.tolerated_host_failures.reads: number
      .tenants.*.endpoint: string
      .tenants.*.endpoints: array
      .tenants.*.endpoints[]: string
      .tenants.*.changes: array
      .tenants.*.changes[]: object
      .tenants.*.changes[].host: string
      .tenants.*.changes[].what: string
      .tenants.*.changes[].disruption: string
      .tenants.*.changes[].reversible: boolean
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.drift: array
      .tenants.*.ports: object
      .tenants.*.ports.localhost: object
      .tenants.*.ports.localhost.s3: number
      .tenants.*.zones: object
      .tenants.*.result: string
      .tenants.*.published: boolean
      .tenants.*.tunnelled: boolean
      .tenants.*.full: boolean
      .errors: array
      .warnings: array
      .warnings[]: string
      .wrote: boolean
      .services: object
      .services.edge: object
      .services.edge.endpoint: null
      .services.edge.endpoints: array
      .services.edge.changes: array
      .services.edge.changes[]: object
      .services.edge.changes[].host: string
      .services.edge.changes[].what: string
      .services.edge.changes[].disruption: string
      .services.edge.changes[].reversible: boolean
      .services.edge.disruption: string
      .services.edge.diff: string
      .services.edge.drift: array
      .services.edge.ports: object
      .services.edge.zones: object
      .services.edge.dns: array
      .services.edge.dns[]: object
      .services.edge.dns[].name: string
      .services.edge.dns[].type: string
      .services.edge.dns[].value: string
      .services.edge.result: string
      .services.edge.published: boolean
      .services.edge.tunnelled: boolean
      .services.edge.full: boolean
      .seconds: number
  - run: status --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .tenants: object
      .tenants.*: object
      .tenants.*.engine: string
      .tenants.*.topology: string
      .tenants.*.pools: object
      .tenants.*.pools.main: object
      .tenants.*.pools.main.hosts: array
      .tenants.*.pools.main.hosts[]: string
      .tenants.*.pools.main.drives: array
      .tenants.*.pools.main.drives[]: string
      .tenants.*.pools.main.set_size: number
      .tenants.*.pools.main.parity: number
      .tenants.*.copies: number
      .tenants.*.tolerated_host_failures: object
      .tenants.*.tolerated_host_failures.writes: number
      .tenants.*.tolerated_host_failures.reads: number
      .tenants.*.endpoint: string
      .tenants.*.endpoints: array
      .tenants.*.endpoints[]: string
      .tenants.*.state: string
      .tenants.*.in_spec: boolean
      .tenants.*.warnings: array
      .tenants.*.nodes: object
      .tenants.*.nodes.localhost: object
      .tenants.*.nodes.localhost.state: string
      .tenants.*.nodes.localhost.release: string
      .tenants.*.nodes.localhost.drives: object
      .tenants.*.nodes.localhost.drives./data/acme: object
      .tenants.*.nodes.localhost.drives./data/acme.state: string
      .tenants.*.nodes.localhost.drives./data/acme.total_bytes: number
      .tenants.*.nodes.localhost.drives./data/acme.free_bytes: number
      .tenants.*.gateways: object
      .tenants.*.release: string
      .tenants.*.spare_hosts: object
      .tenants.*.spare_hosts.writes: number
      .tenants.*.spare_hosts.reads: number
      .tenants.*.usable_bytes: number
      .tenants.*.free_bytes: number
      .tenants.*.size_bytes: null
      .tenants.*.encrypted: boolean
      .tenants.*.clear_bytes: number
      .tenants.*.certificate_expires: string
      .tenants.*.edges: object
      .tenants.*.edges.localhost: object
      .tenants.*.edges.localhost.state: string
      .tenants.*.backup: object
      .tenants.*.backup.state: string
      .tenants.*.backup.store: string
      .tenants.*.backup.id: string
      .tenants.*.backup.time: string
      .tenants.*.backup.age_seconds: number
      .tenants.*.backup.running: boolean
      .tenants.*.nodes.localhost.drives./data/globex: object
      .tenants.*.nodes.localhost.drives./data/globex.state: string
      .tenants.*.nodes.localhost.drives./data/globex.total_bytes: number
      .tenants.*.nodes.localhost.drives./data/globex.free_bytes: number
      .errors: array
      .warnings: array
      .fleet: string
      .checked_at: string
      .seconds: number
  - run: backup acme --list --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .tenants: object
      .tenants.*: object
      .tenants.*.backups: array
      .tenants.*.backups[]: object
      .tenants.*.backups[].id: string
      .tenants.*.backups[].time: string
      .tenants.*.backups[].objects: number
      .tenants.*.backups[].bytes: number
      .tenants.*.backups[].copied_bytes: number
      .tenants.*.backups[].versions: number
      .tenants.*.backups[].store: string
      .tenants.*.backups[].missing: array
      .errors: array
      .warnings: array
      .seconds: number
  - run: backup acme --verify --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .tenants: object
      .tenants.*: object
      .tenants.*.backups: array
      .tenants.*.backups[]: object
      .tenants.*.backups[].id: string
      .tenants.*.backups[].time: string
      .tenants.*.backups[].objects: number
      .tenants.*.backups[].bytes: number
      .tenants.*.backups[].copied_bytes: number
      .tenants.*.backups[].versions: number
      .tenants.*.backups[].store: string
      .tenants.*.backups[].missing: array
      .tenants.*.verified: boolean
      .errors: array
      .warnings: array
      .seconds: number
  operating:
  - run: restore globex --from gone --overwrite --yes --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .tenants: object
      .tenants.*: object
      .tenants.*.source: string
      .tenants.*.backup: object
      .tenants.*.backup.id: string
      .tenants.*.backup.time: string
      .tenants.*.backup.objects: number
      .tenants.*.backup.bytes: number
      .tenants.*.backup.copied_bytes: number
      .tenants.*.backup.versions: number
      .tenants.*.backup.store: string
      .tenants.*.backup.missing: array
      .tenants.*.objects: number
      .tenants.*.versions: number
      .tenants.*.bytes: number
      .tenants.*.unchanged: number
      .tenants.*.newer: object
      .tenants.*.newer.count: number
      .tenants.*.newer.bytes: number
      .tenants.*.newer.examples: array
      .tenants.*.identities: object
      .tenants.*.left_behind: object
      .errors: array
      .warnings: array
      .seconds: number
  - run: export acme --out ../files --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .tenants: object
      .tenants.*: object
      .tenants.*.out: string
      .tenants.*.objects: number
      .tenants.*.bytes: number
      .tenants.*.renamed: number
      .errors: array
      .warnings: array
      .seconds: number
  - run: backup globex --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .tenants: object
      .tenants.*: object
      .tenants.*.backups: array
      .tenants.*.backups[]: object
      .tenants.*.backups[].id: string
      .tenants.*.backups[].time: string
      .tenants.*.backups[].objects: number
      .tenants.*.backups[].bytes: number
      .tenants.*.backups[].copied_bytes: number
      .tenants.*.backups[].versions: number
      .tenants.*.backups[].store: string
      .tenants.*.backups[].missing: array
      .errors: array
      .warnings: array
      .seconds: number
