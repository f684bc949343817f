engine: garage
binary: {conda: "2.2.0"}
publish: true
buckets:
  logs: {}
users:
  app: {read_write: [logs]}
