commands:
  s3fleet: [--version, --install-completion, --show-completion]
  init: [argument 1, argument 1 defaults to ., --topology VALUE, --topology standalone, --topology distributed,
    --topology cloud-scale, --topology local, --topology defaults to standalone, -f VALUE, -f defaults to fleet.yml,
    --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE,
    --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  validate: [-f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory
      VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  render: [--out VALUE, needs --out, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml,
    -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y,
    --json, -v, --verbose]
  plan: [--check, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory
      VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  lock: [--upgrade, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory
      VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  image: [--out VALUE, needs --out, --tag VALUE, needs --tag, --cpu VALUE, -f VALUE, -f defaults to fleet.yml, --file
      VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant
      repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  schema: [-f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory
      VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  deploy: [--frozen, --batch VALUE, --allow-downtime, --timeout VALUE, -f VALUE, -f defaults to fleet.yml, --file
      VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant
      repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  rotate: [argument 1, needs argument 1, --root, --access-key, --user VALUE, --certs, --ca, --allow-downtime, --timeout
      VALUE, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory
      VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  destroy: [argument 1, needs argument 1, --pool VALUE, --purge-data, --allow-downtime, --timeout VALUE, -f VALUE,
    -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE,
    -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  credentials: [argument 1, needs argument 1, --user VALUE, --format VALUE, --format env, --format json, --format
      aws, --format rclone, --format mc, --format defaults to env, -f VALUE, -f defaults to fleet.yml, --file VALUE,
    --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats,
    --forks VALUE, --yes, -y, --json, -v, --verbose]
  logs: [argument 1, needs argument 1, --follow, -n VALUE, --lines VALUE, -f VALUE, -f defaults to fleet.yml, --file
      VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant
      repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  stop: [argument 1, needs argument 1, --allow-downtime, --timeout VALUE, -f VALUE, -f defaults to fleet.yml, --file
      VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant
      repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  start: [argument 1, needs argument 1, --allow-downtime, --timeout VALUE, -f VALUE, -f defaults to fleet.yml, --file
      VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant
      repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  restart: [argument 1, needs argument 1, --allow-downtime, --timeout VALUE, -f VALUE, -f defaults to fleet.yml,
    --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE,
    --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  rollback: [argument 1, needs argument 1, --allow-downtime, --timeout VALUE, -f VALUE, -f defaults to fleet.yml,
    --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE,
    --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  status: [--watch, --html VALUE, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml,
    -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y,
    --json, -v, --verbose]
  smoke: [--junit VALUE, --endpoint VALUE, --ca-bundle VALUE, -f VALUE, -f defaults to fleet.yml, --file VALUE,
    --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats,
    --forks VALUE, --yes, -y, --json, -v, --verbose]
  history: [-f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory
      VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  metrics-config: [--out VALUE, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml,
    -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y,
    --json, -v, --verbose]
  drain: [argument 1, needs argument 1, argument 2, needs argument 2, --allow-downtime, --timeout VALUE, -f VALUE,
    -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE,
    -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  rebalance: [argument 1, needs argument 1, --allow-downtime, --timeout VALUE, -f VALUE, -f defaults to fleet.yml,
    --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE,
    --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  heal: [argument 1, needs argument 1, --allow-downtime, --timeout VALUE, -f VALUE, -f defaults to fleet.yml, --file
      VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant
      repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  replace-host: [argument 1, needs argument 1, argument 1 repeats, --allow-downtime, --timeout VALUE, -f VALUE,
    -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE,
    -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  maintenance: [argument 1, needs argument 1, --check, --begin, --end, --allow-downtime, --timeout VALUE, -f VALUE,
    -f defaults to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE,
    -t repeats, --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  adopt: [argument 1, needs argument 1, --hosts VALUE, needs --hosts, --unit VALUE, needs --unit, -f VALUE, -f defaults
      to fleet.yml, --file VALUE, --file defaults to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats,
    --tenant VALUE, --tenant repeats, --forks VALUE, --yes, -y, --json, -v, --verbose]
  migrate: [argument 1, needs argument 1, argument 2, needs argument 2, --bucket VALUE, --bucket repeats, --ca-bundle
      VALUE, --leave-behind, --overwrite, --quick, -f VALUE, -f defaults to fleet.yml, --file VALUE, --file defaults
      to fleet.yml, -i VALUE, --inventory VALUE, -t VALUE, -t repeats, --tenant VALUE, --tenant repeats, --forks
      VALUE, --yes, -y, --json, -v, --verbose]
spec:
  .: [object, needs version, needs name, needs tenants]
  .version: [integer, = 1, 'null']
  .name: [string, integer, 'null']
  .inventory: [string, integer, 'null']
  .known_hosts: [string, integer, 'null']
  .ports: [string, 'null']
  .defaults: [object, 'null']
  .defaults.hosts: [string, integer, array, 'null']
  .defaults.hosts[]: [string, integer]
  .defaults.drives: [string, array, 'null']
  .defaults.drives[]: [string]
  .defaults.paths: [string, array, 'null']
  .defaults.paths[]: [string]
  .defaults.topology: [string, = standalone, = distributed, = cloud-scale, 'null']
  .defaults.engine: [string, = minio, = garage, defaults to minio]
  .defaults.binary: [object, 'null']
  .defaults.binary.path: [string, integer, 'null']
  .defaults.binary.url: [string, 'null']
  .defaults.binary.sha256: [string, 'null']
  .defaults.binary.conda: [string, number, 'null']
  .defaults.pools: [object, 'null']
  .defaults.pools.*: [object]
  .defaults.pools.*.hosts: [string, integer, array, 'null']
  .defaults.pools.*.hosts[]: [string, integer]
  .defaults.pools.*.drives: [string, array, 'null']
  .defaults.pools.*.drives[]: [string]
  .defaults.pools.*.paths: [string, array, 'null']
  .defaults.pools.*.paths[]: [string]
  .defaults.pools.*.servers: [integer, 'null']
  .defaults.pools.*.volumes: [integer, 'null']
  .defaults.pools.*.size: [string, integer, 'null']
  .defaults.pools.*.storage_class: [string, 'null']
  .defaults.shared_drives: [boolean, defaults to False]
  .defaults.parity: [integer, 'null']
  .defaults.port: [integer, 'null']
  .defaults.console: [boolean, defaults to False]
  .defaults.region: [string, defaults to us-east-1]
  .defaults.env: [object, 'null']
  .defaults.env.*: [string, number, boolean, object, needs file]
  .defaults.env.*.file: [string]
  .defaults.limits: [object, 'null']
  .defaults.limits.memory: [string, integer, 'null']
  .defaults.limits.cpu: [number, 'null']
  .defaults.root: [object, 'null']
  .defaults.root.access_key: [string, integer, 'null']
  .defaults.root.access_key_file: [string, 'null']
  .defaults.root.secret_key_file: [string, 'null']
  .defaults.tls: [object, 'null']
  .defaults.tls.names: [string, array, 'null']
  .defaults.tls.names[]: [string]
  .defaults.tls.cert: [string, 'null']
  .defaults.tls.key: [string, 'null']
  .defaults.tls.ca: [string, 'null']
  .defaults.gateway: [object, needs hosts, 'null']
  .defaults.gateway.hosts: [string, integer, array]
  .defaults.gateway.hosts[]: [string, integer]
  .defaults.gateway.port: [integer, 'null']
  .defaults.kubernetes: [object, needs image, 'null']
  .defaults.kubernetes.image: [string]
  .defaults.kubernetes.context: [string, integer, 'null']
  .defaults.kubernetes.via: [string, integer, 'null']
  .defaults.kubernetes.namespace: [string, 'null']
  .defaults.kubernetes.cluster_domain: [string, defaults to cluster.local]
  .defaults.kubernetes.service: [string, = ClusterIP, = NodePort, = LoadBalancer, defaults to ClusterIP]
  .defaults.kubernetes.node_port: [integer, 'null']
  .defaults.kubernetes.spread: [string, = required, = preferred, defaults to required]
  .defaults.kubernetes.node_selector: [object, 'null']
  .defaults.kubernetes.node_selector.*: [string, number, boolean]
  .defaults.kubernetes.tolerations: [array, 'null']
  .defaults.kubernetes.tolerations[]: [object]
  .defaults.kubernetes.tolerations[].key: [string, 'null']
  .defaults.kubernetes.tolerations[].operator: [string, = Equal, = Exists, 'null']
  .defaults.kubernetes.tolerations[].value: [string, number, boolean, 'null']
  .defaults.kubernetes.tolerations[].effect: [string, = NoSchedule, = PreferNoSchedule, = NoExecute, 'null']
  .defaults.kubernetes.tolerations[].tolerationSeconds: [integer, 'null']
  .defaults.kubernetes.pull_secrets: [string, array, 'null']
  .defaults.kubernetes.pull_secrets[]: [string]
  .defaults.kubernetes.annotations: [object, 'null']
  .defaults.kubernetes.service_annotations: [object, 'null']
  .defaults.buckets: [object, 'null']
  .defaults.buckets.*: [object, 'null']
  .defaults.buckets.*.versioning: [boolean, 'null']
  .defaults.buckets.*.object_lock: [boolean, defaults to False]
  .defaults.buckets.*.public_read: [boolean, defaults to False]
  .defaults.buckets.*.quota: [string, integer, 'null']
  .defaults.buckets.*.expire_days: [integer, 'null']
  .defaults.users: [object, 'null']
  .defaults.users.*: [object]
  .defaults.users.*.read: [string, integer, array, 'null']
  .defaults.users.*.read[]: [string, integer]
  .defaults.users.*.read_write: [string, integer, array, 'null']
  .defaults.users.*.read_write[]: [string, integer]
  .defaults.users.*.policy: [string, 'null']
  .tenants: [object, 'null']
  .tenants.*: [object, 'null']
  .tenants.*.hosts: [string, integer, array, 'null']
  .tenants.*.hosts[]: [string, integer]
  .tenants.*.drives: [string, array, 'null']
  .tenants.*.drives[]: [string]
  .tenants.*.paths: [string, array, 'null']
  .tenants.*.paths[]: [string]
  .tenants.*.topology: [string, = standalone, = distributed, = cloud-scale, 'null']
  .tenants.*.engine: [string, = minio, = garage, defaults to minio]
  .tenants.*.binary: [object, 'null']
  .tenants.*.binary.path: [string, integer, 'null']
  .tenants.*.binary.url: [string, 'null']
  .tenants.*.binary.sha256: [string, 'null']
  .tenants.*.binary.conda: [string, number, 'null']
  .tenants.*.pools: [object, 'null']
  .tenants.*.pools.*: [object]
  .tenants.*.pools.*.hosts: [string, integer, array, 'null']
  .tenants.*.pools.*.hosts[]: [string, integer]
  .tenants.*.pools.*.drives: [string, array, 'null']
  .tenants.*.pools.*.drives[]: [string]
  .tenants.*.pools.*.paths: [string, array, 'null']
  .tenants.*.pools.*.paths[]: [string]
  .tenants.*.pools.*.servers: [integer, 'null']
  .tenants.*.pools.*.volumes: [integer, 'null']
  .tenants.*.pools.*.size: [string, integer, 'null']
  .tenants.*.pools.*.storage_class: [string, 'null']
  .tenants.*.shared_drives: [boolean, defaults to False]
  .tenants.*.parity: [integer, 'null']
  .tenants.*.port: [integer, 'null']
  .tenants.*.console: [boolean, defaults to False]
  .tenants.*.region: [string, defaults to us-east-1]
  .tenants.*.env: [object, 'null']
  .tenants.*.env.*: [string, number, boolean, object, needs file]
  .tenants.*.env.*.file: [string]
  .tenants.*.limits: [object, 'null']
  .tenants.*.limits.memory: [string, integer, 'null']
  .tenants.*.limits.cpu: [number, 'null']
  .tenants.*.root: [object, 'null']
  .tenants.*.root.access_key: [string, integer, 'null']
  .tenants.*.root.access_key_file: [string, 'null']
  .tenants.*.root.secret_key_file: [string, 'null']
  .tenants.*.tls: [object, 'null']
  .tenants.*.tls.names: [string, array, 'null']
  .tenants.*.tls.names[]: [string]
  .tenants.*.tls.cert: [string, 'null']
  .tenants.*.tls.key: [string, 'null']
  .tenants.*.tls.ca: [string, 'null']
  .tenants.*.gateway: [object, needs hosts, 'null']
  .tenants.*.gateway.hosts: [string, integer, array]
  .tenants.*.gateway.hosts[]: [string, integer]
  .tenants.*.gateway.port: [integer, 'null']
  .tenants.*.kubernetes: [object, needs image, 'null']
  .tenants.*.kubernetes.image: [string]
  .tenants.*.kubernetes.context: [string, integer, 'null']
  .tenants.*.kubernetes.via: [string, integer, 'null']
  .tenants.*.kubernetes.namespace: [string, 'null']
  .tenants.*.kubernetes.cluster_domain: [string, defaults to cluster.local]
  .tenants.*.kubernetes.service: [string, = ClusterIP, = NodePort, = LoadBalancer, defaults to ClusterIP]
  .tenants.*.kubernetes.node_port: [integer, 'null']
  .tenants.*.kubernetes.spread: [string, = required, = preferred, defaults to required]
  .tenants.*.kubernetes.node_selector: [object, 'null']
  .tenants.*.kubernetes.node_selector.*: [string, number, boolean]
  .tenants.*.kubernetes.tolerations: [array, 'null']
  .tenants.*.kubernetes.tolerations[]: [object]
  .tenants.*.kubernetes.tolerations[].key: [string, 'null']
  .tenants.*.kubernetes.tolerations[].operator: [string, = Equal, = Exists, 'null']
  .tenants.*.kubernetes.tolerations[].value: [string, number, boolean, 'null']
  .tenants.*.kubernetes.tolerations[].effect: [string, = NoSchedule, = PreferNoSchedule, = NoExecute, 'null']
  .tenants.*.kubernetes.tolerations[].tolerationSeconds: [integer, 'null']
  .tenants.*.kubernetes.pull_secrets: [string, array, 'null']
  .tenants.*.kubernetes.pull_secrets[]: [string]
  .tenants.*.kubernetes.annotations: [object, 'null']
  .tenants.*.kubernetes.service_annotations: [object, 'null']
  .tenants.*.buckets: [object, 'null']
  .tenants.*.buckets.*: [object, 'null']
  .tenants.*.buckets.*.versioning: [boolean, 'null']
  .tenants.*.buckets.*.object_lock: [boolean, defaults to False]
  .tenants.*.buckets.*.public_read: [boolean, defaults to False]
  .tenants.*.buckets.*.quota: [string, integer, 'null']
  .tenants.*.buckets.*.expire_days: [integer, 'null']
  .tenants.*.users: [object, 'null']
  .tenants.*.users.*: [object]
  .tenants.*.users.*.read: [string, integer, array, 'null']
  .tenants.*.users.*.read[]: [string, integer]
  .tenants.*.users.*.read_write: [string, integer, array, 'null']
  .tenants.*.users.*.read_write[]: [string, integer]
  .tenants.*.users.*.policy: [string, 'null']
outputs:
  reading:
  - run: validate --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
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
      .hosts: object
      .hosts.localhost: object
      .hosts.localhost.address: string
      .hosts.localhost.ssh_port: null
      .hosts.localhost.user: null
      .seconds: number
  - run: plan --check --json
    exit: 3
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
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
      .tenants.*.drift: array
      .tenants.*.ports: object
      .tenants.*.ports.localhost: object
      .tenants.*.ports.localhost.console: number
      .tenants.*.ports.localhost.s3: number
      .tenants.*.zones: object
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .seconds: number
  - run: status --json
    exit: 1
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .errors[]: object
      .errors[].where: string
      .errors[].problem: string
      .errors[].fix: string
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.in_spec: boolean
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
      .tenants.*.certificate_expires: string
      .tenants.*.nodes.localhost.drives./data/globex: object
      .tenants.*.nodes.localhost.drives./data/globex.state: string
      .tenants.*.nodes.localhost.drives./data/globex.total_bytes: number
      .tenants.*.nodes.localhost.drives./data/globex.free_bytes: number
      .fleet: string
      .checked_at: string
      .seconds: number
  - run: history --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.history: array
      .tenants.*.history[]: object
      .tenants.*.history[].time: string
      .tenants.*.history[].operator: string
      .tenants.*.history[].command: string
      .tenants.*.history[].changes: array
      .tenants.*.history[].changes[]: string
      .tenants.*.history[].outcome: string
      .seconds: number
  - run: schema --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .schema: object
      .seconds: number
  - run: plan -t nobody --json
    exit: 2
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .errors[]: object
      .errors[].where: string
      .errors[].problem: string
      .errors[].fix: string
      .warnings: array
      .tenants: object
      .seconds: number
  - run: plan --no-such-flag --json
    exit: 2
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .errors[]: object
      .errors[].where: string
      .errors[].problem: string
      .errors[].fix: string
      .warnings: array
      .tenants: object
  deploying:
  - run: deploy --yes --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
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
      .tenants.*.drift: array
      .tenants.*.ports: object
      .tenants.*.ports.localhost: object
      .tenants.*.ports.localhost.console: number
      .tenants.*.ports.localhost.s3: number
      .tenants.*.zones: object
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.result: string
      .tenants.*.tunnelled: boolean
      .seconds: number
  - run: status --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.in_spec: boolean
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
      .tenants.*.certificate_expires: string
      .tenants.*.nodes.localhost.drives./data/globex: object
      .tenants.*.nodes.localhost.drives./data/globex.state: string
      .tenants.*.nodes.localhost.drives./data/globex.total_bytes: number
      .tenants.*.nodes.localhost.drives./data/globex.free_bytes: number
      .fleet: string
      .checked_at: string
      .seconds: number
  - run: credentials globex --user app --format json
    exit: 0
    keys:
      .endpoint: string
      .endpoints: array
      .endpoints[]: string
      .access_key: string
      .secret_key: string
      .region: string
      .ca_bundle: string
      .checksums: string
  operating:
  - run: init ../new --topology local --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .files: array
      .files[]: string
      .seconds: number
  - run: render --out ../review --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.files: array
      .tenants.*.files[]: string
      .seconds: number
  - run: lock --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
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
      .tenants.*.binary: string
      .wrote: boolean
      .seconds: number
  - run: plan --check --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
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
      .tenants.*.drift: array
      .tenants.*.ports: object
      .tenants.*.ports.localhost: object
      .tenants.*.ports.localhost.console: number
      .tenants.*.ports.localhost.s3: number
      .tenants.*.zones: object
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .seconds: number
  - run: smoke --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.ok: boolean
      .tenants.*.topology: string
      .tenants.*.state: null
      .tenants.*.reason: null
      .tenants.*.tunnelled: boolean
      .tenants.*.checks: array
      .tenants.*.checks[]: object
      .tenants.*.checks[].name: string
      .tenants.*.checks[].endpoint: string
      .tenants.*.checks[].host: string
      .tenants.*.checks[].role: string
      .tenants.*.checks[].result: string
      .tenants.*.checks[].reason: string
      .tenants.*.checks[].seconds: number
      .seconds: number
  - run: metrics-config --out ../metrics --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.engine: string
      .tenants.*.targets: object
      .tenants.*.targets.localhost: string
      .tenants.*.token_file: string
      .tenants.*.ca_file: string
      .config: string
      .rules: string
      .seconds: number
  - run: logs globex --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.logs: array
      .tenants.*.logs[]: object
      .tenants.*.logs[].host: string
      .tenants.*.logs[].role: string
      .tenants.*.logs[].line: string
      .seconds: number
  - run: credentials acme --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.endpoint: string
      .tenants.*.endpoints: array
      .tenants.*.endpoints[]: string
      .tenants.*.access_key: string
      .tenants.*.secret_key: string
      .tenants.*.region: string
      .tenants.*.ca_bundle: string
      .seconds: number
  - run: image -t acme --out ../image.tar --tag images.example/minio:1 --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .image: object
      .image.file: string
      .image.tag: string
      .image.digest: string
      .image.binary: string
      .seconds: number
  - run: maintenance localhost --check --json
    exit: 1
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .errors[]: object
      .errors[].where: string
      .errors[].problem: string
      .errors[].fix: string
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.safe: boolean
      .tenants.*.reason: string
      .seconds: number
  - run: migrate globex acme --yes --bucket logs --leave-behind --overwrite --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.source: string
      .tenants.*.buckets: array
      .tenants.*.buckets[]: string
      .tenants.*.objects: object
      .tenants.*.objects.source: object
      .tenants.*.objects.source.count: number
      .tenants.*.objects.source.bytes: number
      .tenants.*.objects.source.examples: array
      .tenants.*.objects.source.examples[]: string
      .tenants.*.objects.same: object
      .tenants.*.objects.same.count: number
      .tenants.*.objects.same.bytes: number
      .tenants.*.objects.same.examples: array
      .tenants.*.objects.same.examples[]: string
      .tenants.*.objects.new: object
      .tenants.*.objects.new.count: number
      .tenants.*.objects.new.bytes: number
      .tenants.*.objects.new.examples: array
      .tenants.*.objects.differs: object
      .tenants.*.objects.differs.count: number
      .tenants.*.objects.differs.bytes: number
      .tenants.*.objects.differs.examples: array
      .tenants.*.objects.newer: object
      .tenants.*.objects.newer.count: number
      .tenants.*.objects.newer.bytes: number
      .tenants.*.objects.newer.examples: array
      .tenants.*.objects.only_at_destination: object
      .tenants.*.objects.only_at_destination.count: number
      .tenants.*.objects.only_at_destination.bytes: number
      .tenants.*.objects.only_at_destination.examples: array
      .tenants.*.objects.copied: object
      .tenants.*.objects.copied.count: number
      .tenants.*.objects.copied.bytes: number
      .tenants.*.objects.copied.examples: array
      .tenants.*.objects.verified: object
      .tenants.*.objects.verified.count: number
      .tenants.*.objects.verified.bytes: number
      .tenants.*.objects.verified.examples: array
      .tenants.*.objects.verified.examples[]: string
      .tenants.*.objects.new_etag: object
      .tenants.*.objects.new_etag.count: number
      .tenants.*.objects.new_etag.bytes: number
      .tenants.*.objects.new_etag.examples: array
      .tenants.*.objects.changed: object
      .tenants.*.objects.changed.count: number
      .tenants.*.objects.changed.bytes: number
      .tenants.*.objects.changed.examples: array
      .tenants.*.objects.failed: object
      .tenants.*.objects.failed.count: number
      .tenants.*.objects.failed.bytes: number
      .tenants.*.objects.failed.examples: array
      .tenants.*.left_behind: object
      .tenants.*.seconds: object
      .tenants.*.seconds.examine: number
      .tenants.*.seconds.copy: number
      .tenants.*.seconds.verify: number
      .seconds: number
  - run: rotate acme --user app --yes --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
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
      .tenants.*.copies: null
      .tenants.*.tolerated_host_failures: object
      .tenants.*.tolerated_host_failures.writes: number
      .tenants.*.tolerated_host_failures.reads: number
      .tenants.*.endpoint: string
      .tenants.*.endpoints: array
      .tenants.*.endpoints[]: string
      .tenants.*.changes: array
      .tenants.*.changes[]: object
      .tenants.*.changes[].host: null
      .tenants.*.changes[].what: string
      .tenants.*.changes[].disruption: string
      .tenants.*.changes[].reversible: boolean
      .tenants.*.drift: array
      .tenants.*.ports: object
      .tenants.*.ports.localhost: object
      .tenants.*.ports.localhost.console: number
      .tenants.*.ports.localhost.s3: number
      .tenants.*.zones: object
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.result: string
      .tenants.*.tunnelled: boolean
      .wrote: boolean
      .seconds: number
  - run: restart globex --yes --json
    exit: 2
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .errors[]: object
      .errors[].where: string
      .errors[].problem: string
      .errors[].fix: string
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.changes: array
      .tenants.*.changes[]: object
      .tenants.*.changes[].host: string
      .tenants.*.changes[].what: string
      .tenants.*.changes[].disruption: string
      .tenants.*.changes[].reversible: boolean
      .tenants.*.endpoint: string
      .tenants.*.endpoints: array
      .tenants.*.endpoints[]: string
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.drift: array
      .seconds: number
  - run: restart globex --yes --allow-downtime --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.changes: array
      .tenants.*.changes[]: object
      .tenants.*.changes[].host: string
      .tenants.*.changes[].what: string
      .tenants.*.changes[].disruption: string
      .tenants.*.changes[].reversible: boolean
      .tenants.*.endpoint: string
      .tenants.*.endpoints: array
      .tenants.*.endpoints[]: string
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.drift: array
      .tenants.*.result: string
      .seconds: number
  - run: rollback globex --yes --allow-downtime --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.changes: array
      .tenants.*.changes[]: object
      .tenants.*.changes[].host: string
      .tenants.*.changes[].what: string
      .tenants.*.changes[].disruption: string
      .tenants.*.changes[].reversible: boolean
      .tenants.*.endpoint: string
      .tenants.*.endpoints: array
      .tenants.*.endpoints[]: string
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.drift: array
      .tenants.*.result: string
      .seconds: number
  - run: heal acme --yes --allow-downtime --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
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
      .tenants.*.copies: null
      .tenants.*.tolerated_host_failures: object
      .tenants.*.tolerated_host_failures.writes: number
      .tenants.*.tolerated_host_failures.reads: number
      .tenants.*.endpoint: string
      .tenants.*.endpoints: array
      .tenants.*.endpoints[]: string
      .tenants.*.changes: array
      .tenants.*.drift: array
      .tenants.*.ports: object
      .tenants.*.ports.localhost: object
      .tenants.*.ports.localhost.console: number
      .tenants.*.ports.localhost.s3: number
      .tenants.*.zones: object
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.result: string
      .tenants.*.tunnelled: boolean
      .seconds: number
  - run: stop globex --yes --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.changes: array
      .tenants.*.changes[]: object
      .tenants.*.changes[].host: string
      .tenants.*.changes[].what: string
      .tenants.*.changes[].disruption: string
      .tenants.*.changes[].reversible: boolean
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.drift: array
      .tenants.*.result: string
      .seconds: number
  - run: start globex --yes --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.changes: array
      .tenants.*.changes[]: object
      .tenants.*.changes[].host: string
      .tenants.*.changes[].what: string
      .tenants.*.changes[].disruption: string
      .tenants.*.changes[].reversible: boolean
      .tenants.*.endpoint: string
      .tenants.*.endpoints: array
      .tenants.*.endpoints[]: string
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.drift: array
      .tenants.*.result: string
      .seconds: number
  - run: maintenance localhost --begin --yes --allow-downtime --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.changes: array
      .tenants.*.changes[]: object
      .tenants.*.changes[].host: string
      .tenants.*.changes[].what: string
      .tenants.*.changes[].disruption: string
      .tenants.*.changes[].reversible: boolean
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.drift: array
      .tenants.*.result: string
      .seconds: number
  - run: maintenance localhost --end --yes --allow-downtime --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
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
      .tenants.*.result: string
      .seconds: number
  - run: rebalance acme --yes --json
    exit: 2
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .errors[]: object
      .errors[].where: string
      .errors[].problem: string
      .errors[].fix: string
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.changes: array
      .seconds: number
  - run: drain acme main --yes --json
    exit: 2
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .errors[]: object
      .errors[].where: string
      .errors[].problem: string
      .errors[].fix: string
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.changes: array
      .seconds: number
  - run: destroy globex --purge-data --yes --json
    exit: 0
    keys:
      .version: number
      .ok: boolean
      .errors: array
      .warnings: array
      .tenants: object
      .tenants.*: object
      .tenants.*.changes: array
      .tenants.*.changes[]: object
      .tenants.*.changes[].host: string
      .tenants.*.changes[].what: string
      .tenants.*.changes[].disruption: string
      .tenants.*.changes[].reversible: boolean
      .tenants.*.disruption: string
      .tenants.*.diff: string
      .tenants.*.drift: array
      .tenants.*.result: string
      .seconds: number
