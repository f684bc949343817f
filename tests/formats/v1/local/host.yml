/etc/s3fleet:
  mode: '0755'
/etc/s3fleet/local:
  mode: '0755'
/etc/s3fleet/local/acme:
  mode: '0750'
/etc/s3fleet/local/acme/deployment-id:
  mode: '0644'
  text: 9b71969d-263c-4a70-bbae-9f3a1c853796
/etc/s3fleet/local/acme/manifest.json:
  mode: '0600'
  text: |
    {
     "directories": [
      "/data/acme"
     ],
     "epoch": 1,
     "fallback": {
      "localhost": "d1a7292aa800"
     },
     "fleet": "local",
     "format_file": ".minio.sys/format.json",
     "host": "localhost",
     "layout": {
      "binary": {
       "kind": "conda",
       "location": "2025.01.20",
       "sha256": null
      },
      "builds": {
       "x86_64": {
        "cpu": "x86_64",
        "image": null,
        "package": "2025.01.20.14.49.07=hbcca054_1",
        "product": "minio",
        "release": "2025-01-20T14-49-07Z",
        "sha256": "4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf"
       }
      },
      "cluster": null,
      "deployment_id": "9b71969d-263c-4a70-bbae-9f3a1c853796",
      "engine": "minio",
      "former_hosts": [],
      "gateways": [],
      "id": "1fe7b8d011740c324cb4418ea3327f3e",
      "origin": null,
      "parity": 0,
      "pools": [
       {
        "arguments": [],
        "directories": [
         "/data/acme"
        ],
        "hosts": [
         "localhost"
        ],
        "name": "main",
        "order": [],
        "set_size": 1,
        "storage_class": null,
        "volume_size": null
       }
      ],
      "ports": {
       "console": 28111,
       "s3": 28110
      },
      "retired_pools": [],
      "topology": "standalone"
     },
     "maintenance": false,
     "mounts": {},
     "newest_release": "2025-01-20T14-49-07Z",
     "pending": false,
     "ports": [
      28110,
      28111
     ],
     "revision": 6,
     "secrets_serial": 2,
     "services": {
      "server": {
       "active": "d1a7292aa800",
       "previous": "351f8f5a386b",
       "verified": "d1a7292aa800"
      }
     },
     "state": "active",
     "tenant": "acme",
     "trust": "-----BEGIN CERTIFICATE-----\nMIIBvzCCAWWgAwIBAgIUXj+wM5Sb/zDbMcZ6weV/md8QhHQwCgYIKoZIzj0EAwIw\nOzEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEhMB8GA1UEAwwYYWNtZSBDQSA5ZjRm\nYzg3YzgwMTY4OTYzMCAXDTE2MTIyNzE5NDI0OFoYDzMwMjYwNDI3MTk0MjQ4WjA7\nMRYwFAYDVQQKDA1zM2ZsZWV0IGxvY2FsMSEwHwYDVQQDDBhhY21lIENBIDlmNGZj\nODdjODAxNjg5NjMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASbL2q0iayG5xk+\nUyE2miS4es+Vhqoj4C3VwiqphScUun7sgHIszSnmR0mi5JKwiLumRnF2BImgFo24\ns2lDGc49o0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4GA1UdDwEB/wQEAwIBhjAd\nBgNVHQ4EFgQUlP2kzQds+D9Tu9/TwSqyiJ3x2ucwCgYIKoZIzj0EAwIDSAAwRQIg\nSy+a70qQ3+6z0PSq8IAgtDp+eKDN5oi0DpqNBeyhkbUCIQDweq01+S/y44N6s/S3\nsquRrsFQ3/klkVrPZx0iJYh7uA==\n-----END CERTIFICATE-----\n",
     "user": "s3f-acme-ec5cf361eb",
     "version": 1
    }
/etc/s3fleet/local/acme/s3fleet-local.acme.service:
  mode: '0644'
  text: |
    # Written by s3fleet. Edits count as drift; change the spec instead.
    [Unit]
    Description=s3fleet server of tenant acme (fleet local)
    Wants=network-online.target
    After=network-online.target remote-fs.target
    # Ordered after its drives but not bound to them: one dead drive must not stop the rest.
    After=srv-v1\x2dproject-.s3fleet-local-data-acme.mount srv-v1\x2dproject-.s3fleet-local-data.mount srv-v1\x2dproject-.s3fleet-local.mount srv-v1\x2dproject-.s3fleet.mount srv-v1\x2dproject.mount srv.mount
    StartLimitIntervalSec=0

    [Service]
    User=s3f-acme-ec5cf361eb
    RuntimeDirectory=s3fleet/local.acme
    RuntimeDirectoryMode=0700
    Environment=HOME=/srv/v1-project/.s3fleet/local/run/s3fleet/local.acme
    EnvironmentFile=/srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/d1a7292aa800/env
    ExecStartPre=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/start-guard-1 /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/d1a7292aa800 /etc/systemd/system/s3fleet-local.acme.service
    ExecStart=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf/minio server --quiet --certs-dir /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/d1a7292aa800/certs --address 127.0.0.1:28110 --console-address 127.0.0.1:28111 --config /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/d1a7292aa800/config.yaml
    ExecReload=/bin/sh -c "kill -HUP $$MAINPID"
    SyslogIdentifier=s3fleet-local.acme
    Restart=always
    RestartSec=3
    TimeoutStopSec=70
    LimitNOFILE=1048576
    TasksMax=infinity

    ProtectSystem=strict
    ReadWritePaths=-/srv/v1-project/.s3fleet/local/data/acme
    ProtectHome=yes
    PrivateTmp=yes
    CapabilityBoundingSet=
    UMask=0077
    NoNewPrivileges=yes
    PrivateDevices=yes
    ProtectClock=yes
    ProtectControlGroups=yes
    ProtectHostname=yes
    ProtectKernelLogs=yes
    ProtectKernelModules=yes
    ProtectKernelTunables=yes
    ProtectProc=invisible
    RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK
    RestrictNamespaces=yes
    RestrictRealtime=yes
    RestrictSUIDSGID=yes
    LockPersonality=yes
    MemoryDenyWriteExecute=yes
    RemoveIPC=yes
    SystemCallArchitectures=native
    SystemCallFilter=@system-service
    SystemCallFilter=~@privileged
    SystemCallErrorNumber=EPERM

    [Install]
    WantedBy=multi-user.target
/etc/s3fleet/local/acme/server:
  mode: '0750'
/etc/s3fleet/local/acme/server/351f8f5a386b:
  mode: '0750'
/etc/s3fleet/local/acme/server/351f8f5a386b/certs:
  mode: '0750'
/etc/s3fleet/local/acme/server/351f8f5a386b/certs/CAs:
  mode: '0750'
/etc/s3fleet/local/acme/server/351f8f5a386b/certs/CAs/ca.crt:
  mode: '0400'
  text: |
    -----BEGIN CERTIFICATE-----
    MIIBvzCCAWWgAwIBAgIUXj+wM5Sb/zDbMcZ6weV/md8QhHQwCgYIKoZIzj0EAwIw
    OzEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEhMB8GA1UEAwwYYWNtZSBDQSA5ZjRm
    Yzg3YzgwMTY4OTYzMCAXDTE2MTIyNzE5NDI0OFoYDzMwMjYwNDI3MTk0MjQ4WjA7
    MRYwFAYDVQQKDA1zM2ZsZWV0IGxvY2FsMSEwHwYDVQQDDBhhY21lIENBIDlmNGZj
    ODdjODAxNjg5NjMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASbL2q0iayG5xk+
    UyE2miS4es+Vhqoj4C3VwiqphScUun7sgHIszSnmR0mi5JKwiLumRnF2BImgFo24
    s2lDGc49o0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4GA1UdDwEB/wQEAwIBhjAd
    BgNVHQ4EFgQUlP2kzQds+D9Tu9/TwSqyiJ3x2ucwCgYIKoZIzj0EAwIDSAAwRQIg
    Sy+a70qQ3+6z0PSq8IAgtDp+eKDN5oi0DpqNBeyhkbUCIQDweq01+S/y44N6s/S3
    squRrsFQ3/klkVrPZx0iJYh7uA==
    -----END CERTIFICATE-----
/etc/s3fleet/local/acme/server/351f8f5a386b/certs/private.key:
  link: ../../../tls/current/private.key
/etc/s3fleet/local/acme/server/351f8f5a386b/certs/public.crt:
  link: ../../../tls/current/public.crt
/etc/s3fleet/local/acme/server/351f8f5a386b/config.yaml:
  mode: '0400'
  text: |
    # Written by s3fleet. The order of these drives is part of the data's layout.
    version: v2
    pools:
      # main
      - args:
          - "/srv/v1-project/.s3fleet/local/data/acme"
/etc/s3fleet/local/acme/server/351f8f5a386b/env:
  mode: '0400'
  text: |
    # Written by s3fleet. Edits count as drift; change `env` in the spec instead.
    MINIO_API_REQUESTS_MAX='400'
    MINIO_BROWSER='on'
    MINIO_ROOT_PASSWORD='0ffbabd64fb6f8cd772fcafec15614c0bf5959bc2ae32a68337633149cbcfdaf'
    MINIO_ROOT_USER='GKcdd070fcf8ca7ba9adc0d8a2'
    MINIO_SITE_REGION='eu-west-1'
    MINIO_UPDATE='off'
/etc/s3fleet/local/acme/server/351f8f5a386b/generation.json:
  mode: '0600'
  text: |
    {
     "anchors": {
      "binary": "4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf",
      "parity": "0",
      "pools or addresses": "95aa827a230d944e1f8aebf865f1da28c339a899cdaaf575617c2038d5e39b80",
      "port": "28110",
      "root keys": "<secret c8e088e853ab>"
     },
     "build": {
      "cpu": "x86_64",
      "image": null,
      "package": "2025.01.20.14.49.07=hbcca054_1",
      "product": "minio",
      "release": "2025-01-20T14-49-07Z",
      "sha256": "4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf"
     },
     "check": [
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf/minio",
      "--version"
     ],
     "command": [
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf/minio",
      "server",
      "--quiet",
      "--certs-dir",
      "/srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/351f8f5a386b/certs",
      "--address",
      "127.0.0.1:28110",
      "--console-address",
      "127.0.0.1:28111",
      "--config",
      "/srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/351f8f5a386b/config.yaml"
     ],
     "contents": {
      "certs/CAs/ca.crt": "-----BEGIN CERTIFICATE-----\nMIIBvzCCAWWgAwIBAgIUXj+wM5Sb/zDbMcZ6weV/md8QhHQwCgYIKoZIzj0EAwIw\nOzEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEhMB8GA1UEAwwYYWNtZSBDQSA5ZjRm\nYzg3YzgwMTY4OTYzMCAXDTE2MTIyNzE5NDI0OFoYDzMwMjYwNDI3MTk0MjQ4WjA7\nMRYwFAYDVQQKDA1zM2ZsZWV0IGxvY2FsMSEwHwYDVQQDDBhhY21lIENBIDlmNGZj\nODdjODAxNjg5NjMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASbL2q0iayG5xk+\nUyE2miS4es+Vhqoj4C3VwiqphScUun7sgHIszSnmR0mi5JKwiLumRnF2BImgFo24\ns2lDGc49o0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4GA1UdDwEB/wQEAwIBhjAd\nBgNVHQ4EFgQUlP2kzQds+D9Tu9/TwSqyiJ3x2ucwCgYIKoZIzj0EAwIDSAAwRQIg\nSy+a70qQ3+6z0PSq8IAgtDp+eKDN5oi0DpqNBeyhkbUCIQDweq01+S/y44N6s/S3\nsquRrsFQ3/klkVrPZx0iJYh7uA==\n-----END CERTIFICATE-----\n",
      "config.yaml": "# Written by s3fleet. The order of these drives is part of the data's layout.\nversion: v2\npools:\n  # main\n  - args:\n      - \"/srv/v1-project/.s3fleet/local/data/acme\"\n",
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nMINIO_API_REQUESTS_MAX='400'\nMINIO_BROWSER='on'\nMINIO_ROOT_PASSWORD='0ffbabd64fb6f8cd772fcafec15614c0bf5959bc2ae32a68337633149cbcfdaf'\nMINIO_ROOT_USER='GKcdd070fcf8ca7ba9adc0d8a2'\nMINIO_SITE_REGION='eu-west-1'\nMINIO_UPDATE='off'\n",
      "start.json": "{\n \"id\": \"1fe7b8d011740c324cb4418ea3327f3e\",\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/acme\"\n ],\n \"format_file\": \".minio.sys/format.json\",\n \"sandboxed\": false,\n \"variables\": [\n  \"MINIO_ROOT_USER\",\n  \"MINIO_ROOT_PASSWORD\"\n ],\n \"tls\": [\n  \"certs/public.crt\",\n  \"certs/private.key\"\n ],\n \"files\": [\n  \"certs/CAs/ca.crt\",\n  \"config.yaml\",\n  \"env\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant acme (fleet local)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=srv-v1\\x2dproject-.s3fleet-local-data-acme.mount srv-v1\\x2dproject-.s3fleet-local-data.mount srv-v1\\x2dproject-.s3fleet-local.mount srv-v1\\x2dproject-.s3fleet.mount srv-v1\\x2dproject.mount srv.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-acme-ec5cf361eb\nRuntimeDirectory=s3fleet/local.acme\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/srv/v1-project/.s3fleet/local/run/s3fleet/local.acme\nEnvironmentFile=/srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/351f8f5a386b/env\nExecStartPre=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/start-guard-1 /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/351f8f5a386b /etc/systemd/system/s3fleet-local.acme.service\nExecStart=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf/minio server --quiet --certs-dir /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/351f8f5a386b/certs --address 127.0.0.1:28110 --console-address 127.0.0.1:28111 --config /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/351f8f5a386b/config.yaml\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-local.acme\nRestart=always\nRestartSec=3\nTimeoutStopSec=70\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nReadWritePaths=-/srv/v1-project/.s3fleet/local/data/acme\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "id": "351f8f5a386b",
     "links": {
      "certs/private.key": "../../../tls/current/private.key",
      "certs/public.crt": "../../../tls/current/public.crt"
     },
     "lockstep": {
      "MINIO_API_REQUESTS_MAX": "<secret f683a2799b32>",
      "MINIO_BROWSER": "<secret aa2c894f1c89>",
      "MINIO_ROOT_PASSWORD": "<secret 5cdab6bef5b2>",
      "MINIO_ROOT_USER": "<secret b5642fa74288>",
      "MINIO_SITE_REGION": "<secret 853229482610>",
      "MINIO_UPDATE": "<secret 47bf647acd46>",
      "binary": "4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf",
      "parity": "0",
      "pools or addresses": "95aa827a230d944e1f8aebf865f1da28c339a899cdaaf575617c2038d5e39b80",
      "port": "28110",
      "root keys": "<secret c8e088e853ab>"
     },
     "ports": [
      28110,
      28111
     ],
     "reload_signal": "HUP",
     "reloads_files": false,
     "settings": {
      "MINIO_API_REQUESTS_MAX": "400",
      "MINIO_BROWSER": "on",
      "MINIO_ROOT_PASSWORD": "'<secret 5cdab6bef5b2>'",
      "MINIO_ROOT_USER": "'<secret b5642fa74288>'",
      "MINIO_SITE_REGION": "eu-west-1",
      "MINIO_UPDATE": "off",
      "S3 region": "eu-west-1",
      "binary": "minio 2025-01-20T14-49-07Z (4796c8444a65)",
      "ports": "28110, 28111"
     },
     "shown": {
      "certs/CAs/ca.crt": "-----BEGIN CERTIFICATE-----\nMIIBvzCCAWWgAwIBAgIUXj+wM5Sb/zDbMcZ6weV/md8QhHQwCgYIKoZIzj0EAwIw\nOzEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEhMB8GA1UEAwwYYWNtZSBDQSA5ZjRm\nYzg3YzgwMTY4OTYzMCAXDTE2MTIyNzE5NDI0OFoYDzMwMjYwNDI3MTk0MjQ4WjA7\nMRYwFAYDVQQKDA1zM2ZsZWV0IGxvY2FsMSEwHwYDVQQDDBhhY21lIENBIDlmNGZj\nODdjODAxNjg5NjMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASbL2q0iayG5xk+\nUyE2miS4es+Vhqoj4C3VwiqphScUun7sgHIszSnmR0mi5JKwiLumRnF2BImgFo24\ns2lDGc49o0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4GA1UdDwEB/wQEAwIBhjAd\nBgNVHQ4EFgQUlP2kzQds+D9Tu9/TwSqyiJ3x2ucwCgYIKoZIzj0EAwIDSAAwRQIg\nSy+a70qQ3+6z0PSq8IAgtDp+eKDN5oi0DpqNBeyhkbUCIQDweq01+S/y44N6s/S3\nsquRrsFQ3/klkVrPZx0iJYh7uA==\n-----END CERTIFICATE-----\n",
      "config.yaml": "# Written by s3fleet. The order of these drives is part of the data's layout.\nversion: v2\npools:\n  # main\n  - args:\n      - \"/srv/v1-project/.s3fleet/local/data/acme\"\n",
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nMINIO_API_REQUESTS_MAX='400'\nMINIO_BROWSER='on'\nMINIO_ROOT_PASSWORD='<secret 5cdab6bef5b2>'\nMINIO_ROOT_USER='<secret b5642fa74288>'\nMINIO_SITE_REGION='eu-west-1'\nMINIO_UPDATE='off'\n",
      "start.json": "{\n \"id\": \"1fe7b8d011740c324cb4418ea3327f3e\",\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/acme\"\n ],\n \"format_file\": \".minio.sys/format.json\",\n \"sandboxed\": false,\n \"variables\": [\n  \"MINIO_ROOT_USER\",\n  \"MINIO_ROOT_PASSWORD\"\n ],\n \"tls\": [\n  \"certs/public.crt\",\n  \"certs/private.key\"\n ],\n \"files\": [\n  \"certs/CAs/ca.crt\",\n  \"config.yaml\",\n  \"env\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant acme (fleet local)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=srv-v1\\x2dproject-.s3fleet-local-data-acme.mount srv-v1\\x2dproject-.s3fleet-local-data.mount srv-v1\\x2dproject-.s3fleet-local.mount srv-v1\\x2dproject-.s3fleet.mount srv-v1\\x2dproject.mount srv.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-acme-ec5cf361eb\nRuntimeDirectory=s3fleet/local.acme\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/srv/v1-project/.s3fleet/local/run/s3fleet/local.acme\nEnvironmentFile=/srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/GENERATION/env\nExecStartPre=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/start-guard-1 /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/GENERATION /etc/systemd/system/s3fleet-local.acme.service\nExecStart=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf/minio server --quiet --certs-dir /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/GENERATION/certs --address 127.0.0.1:28110 --console-address 127.0.0.1:28111 --config /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/GENERATION/config.yaml\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-local.acme\nRestart=always\nRestartSec=3\nTimeoutStopSec=70\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nReadWritePaths=-/srv/v1-project/.s3fleet/local/data/acme\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "trust": "-----BEGIN CERTIFICATE-----\nMIIBvzCCAWWgAwIBAgIUXj+wM5Sb/zDbMcZ6weV/md8QhHQwCgYIKoZIzj0EAwIw\nOzEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEhMB8GA1UEAwwYYWNtZSBDQSA5ZjRm\nYzg3YzgwMTY4OTYzMCAXDTE2MTIyNzE5NDI0OFoYDzMwMjYwNDI3MTk0MjQ4WjA7\nMRYwFAYDVQQKDA1zM2ZsZWV0IGxvY2FsMSEwHwYDVQQDDBhhY21lIENBIDlmNGZj\nODdjODAxNjg5NjMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASbL2q0iayG5xk+\nUyE2miS4es+Vhqoj4C3VwiqphScUun7sgHIszSnmR0mi5JKwiLumRnF2BImgFo24\ns2lDGc49o0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4GA1UdDwEB/wQEAwIBhjAd\nBgNVHQ4EFgQUlP2kzQds+D9Tu9/TwSqyiJ3x2ucwCgYIKoZIzj0EAwIDSAAwRQIg\nSy+a70qQ3+6z0PSq8IAgtDp+eKDN5oi0DpqNBeyhkbUCIQDweq01+S/y44N6s/S3\nsquRrsFQ3/klkVrPZx0iJYh7uA==\n-----END CERTIFICATE-----\n"
    }
/etc/s3fleet/local/acme/server/351f8f5a386b/start.json:
  mode: '0400'
  text: |
    {
     "id": "1fe7b8d011740c324cb4418ea3327f3e",
     "drives": [
      "/srv/v1-project/.s3fleet/local/data/acme"
     ],
     "format_file": ".minio.sys/format.json",
     "sandboxed": false,
     "variables": [
      "MINIO_ROOT_USER",
      "MINIO_ROOT_PASSWORD"
     ],
     "tls": [
      "certs/public.crt",
      "certs/private.key"
     ],
     "files": [
      "certs/CAs/ca.crt",
      "config.yaml",
      "env",
      "start.json",
      "unit"
     ]
    }
/etc/s3fleet/local/acme/server/current:
  link: d1a7292aa800
/etc/s3fleet/local/acme/server/d1a7292aa800:
  mode: '0750'
/etc/s3fleet/local/acme/server/d1a7292aa800/certs:
  mode: '0750'
/etc/s3fleet/local/acme/server/d1a7292aa800/certs/CAs:
  mode: '0750'
/etc/s3fleet/local/acme/server/d1a7292aa800/certs/CAs/ca.crt:
  mode: '0400'
  text: |
    -----BEGIN CERTIFICATE-----
    MIIBvzCCAWWgAwIBAgIUXj+wM5Sb/zDbMcZ6weV/md8QhHQwCgYIKoZIzj0EAwIw
    OzEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEhMB8GA1UEAwwYYWNtZSBDQSA5ZjRm
    Yzg3YzgwMTY4OTYzMCAXDTE2MTIyNzE5NDI0OFoYDzMwMjYwNDI3MTk0MjQ4WjA7
    MRYwFAYDVQQKDA1zM2ZsZWV0IGxvY2FsMSEwHwYDVQQDDBhhY21lIENBIDlmNGZj
    ODdjODAxNjg5NjMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASbL2q0iayG5xk+
    UyE2miS4es+Vhqoj4C3VwiqphScUun7sgHIszSnmR0mi5JKwiLumRnF2BImgFo24
    s2lDGc49o0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4GA1UdDwEB/wQEAwIBhjAd
    BgNVHQ4EFgQUlP2kzQds+D9Tu9/TwSqyiJ3x2ucwCgYIKoZIzj0EAwIDSAAwRQIg
    Sy+a70qQ3+6z0PSq8IAgtDp+eKDN5oi0DpqNBeyhkbUCIQDweq01+S/y44N6s/S3
    squRrsFQ3/klkVrPZx0iJYh7uA==
    -----END CERTIFICATE-----
/etc/s3fleet/local/acme/server/d1a7292aa800/certs/private.key:
  link: ../../../tls/current/private.key
/etc/s3fleet/local/acme/server/d1a7292aa800/certs/public.crt:
  link: ../../../tls/current/public.crt
/etc/s3fleet/local/acme/server/d1a7292aa800/config.yaml:
  mode: '0400'
  text: |
    # Written by s3fleet. The order of these drives is part of the data's layout.
    version: v2
    pools:
      # main
      - args:
          - "/srv/v1-project/.s3fleet/local/data/acme"
/etc/s3fleet/local/acme/server/d1a7292aa800/env:
  mode: '0400'
  text: |
    # Written by s3fleet. Edits count as drift; change `env` in the spec instead.
    MINIO_API_REQUESTS_MAX='500'
    MINIO_BROWSER='on'
    MINIO_ROOT_PASSWORD='0ffbabd64fb6f8cd772fcafec15614c0bf5959bc2ae32a68337633149cbcfdaf'
    MINIO_ROOT_USER='GKcdd070fcf8ca7ba9adc0d8a2'
    MINIO_SITE_REGION='eu-west-1'
    MINIO_UPDATE='off'
/etc/s3fleet/local/acme/server/d1a7292aa800/generation.json:
  mode: '0600'
  text: |
    {
     "anchors": {
      "binary": "4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf",
      "parity": "0",
      "pools or addresses": "95aa827a230d944e1f8aebf865f1da28c339a899cdaaf575617c2038d5e39b80",
      "port": "28110",
      "root keys": "<secret c8e088e853ab>"
     },
     "build": {
      "cpu": "x86_64",
      "image": null,
      "package": "2025.01.20.14.49.07=hbcca054_1",
      "product": "minio",
      "release": "2025-01-20T14-49-07Z",
      "sha256": "4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf"
     },
     "check": [
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf/minio",
      "--version"
     ],
     "command": [
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf/minio",
      "server",
      "--quiet",
      "--certs-dir",
      "/srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/d1a7292aa800/certs",
      "--address",
      "127.0.0.1:28110",
      "--console-address",
      "127.0.0.1:28111",
      "--config",
      "/srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/d1a7292aa800/config.yaml"
     ],
     "contents": {
      "certs/CAs/ca.crt": "-----BEGIN CERTIFICATE-----\nMIIBvzCCAWWgAwIBAgIUXj+wM5Sb/zDbMcZ6weV/md8QhHQwCgYIKoZIzj0EAwIw\nOzEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEhMB8GA1UEAwwYYWNtZSBDQSA5ZjRm\nYzg3YzgwMTY4OTYzMCAXDTE2MTIyNzE5NDI0OFoYDzMwMjYwNDI3MTk0MjQ4WjA7\nMRYwFAYDVQQKDA1zM2ZsZWV0IGxvY2FsMSEwHwYDVQQDDBhhY21lIENBIDlmNGZj\nODdjODAxNjg5NjMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASbL2q0iayG5xk+\nUyE2miS4es+Vhqoj4C3VwiqphScUun7sgHIszSnmR0mi5JKwiLumRnF2BImgFo24\ns2lDGc49o0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4GA1UdDwEB/wQEAwIBhjAd\nBgNVHQ4EFgQUlP2kzQds+D9Tu9/TwSqyiJ3x2ucwCgYIKoZIzj0EAwIDSAAwRQIg\nSy+a70qQ3+6z0PSq8IAgtDp+eKDN5oi0DpqNBeyhkbUCIQDweq01+S/y44N6s/S3\nsquRrsFQ3/klkVrPZx0iJYh7uA==\n-----END CERTIFICATE-----\n",
      "config.yaml": "# Written by s3fleet. The order of these drives is part of the data's layout.\nversion: v2\npools:\n  # main\n  - args:\n      - \"/srv/v1-project/.s3fleet/local/data/acme\"\n",
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nMINIO_API_REQUESTS_MAX='500'\nMINIO_BROWSER='on'\nMINIO_ROOT_PASSWORD='0ffbabd64fb6f8cd772fcafec15614c0bf5959bc2ae32a68337633149cbcfdaf'\nMINIO_ROOT_USER='GKcdd070fcf8ca7ba9adc0d8a2'\nMINIO_SITE_REGION='eu-west-1'\nMINIO_UPDATE='off'\n",
      "start.json": "{\n \"id\": \"1fe7b8d011740c324cb4418ea3327f3e\",\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/acme\"\n ],\n \"format_file\": \".minio.sys/format.json\",\n \"sandboxed\": false,\n \"variables\": [\n  \"MINIO_ROOT_USER\",\n  \"MINIO_ROOT_PASSWORD\"\n ],\n \"tls\": [\n  \"certs/public.crt\",\n  \"certs/private.key\"\n ],\n \"files\": [\n  \"certs/CAs/ca.crt\",\n  \"config.yaml\",\n  \"env\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant acme (fleet local)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=srv-v1\\x2dproject-.s3fleet-local-data-acme.mount srv-v1\\x2dproject-.s3fleet-local-data.mount srv-v1\\x2dproject-.s3fleet-local.mount srv-v1\\x2dproject-.s3fleet.mount srv-v1\\x2dproject.mount srv.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-acme-ec5cf361eb\nRuntimeDirectory=s3fleet/local.acme\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/srv/v1-project/.s3fleet/local/run/s3fleet/local.acme\nEnvironmentFile=/srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/d1a7292aa800/env\nExecStartPre=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/start-guard-1 /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/d1a7292aa800 /etc/systemd/system/s3fleet-local.acme.service\nExecStart=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf/minio server --quiet --certs-dir /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/d1a7292aa800/certs --address 127.0.0.1:28110 --console-address 127.0.0.1:28111 --config /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/d1a7292aa800/config.yaml\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-local.acme\nRestart=always\nRestartSec=3\nTimeoutStopSec=70\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nReadWritePaths=-/srv/v1-project/.s3fleet/local/data/acme\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "id": "d1a7292aa800",
     "links": {
      "certs/private.key": "../../../tls/current/private.key",
      "certs/public.crt": "../../../tls/current/public.crt"
     },
     "lockstep": {
      "MINIO_API_REQUESTS_MAX": "<secret 83b05ef53050>",
      "MINIO_BROWSER": "<secret aa2c894f1c89>",
      "MINIO_ROOT_PASSWORD": "<secret 5cdab6bef5b2>",
      "MINIO_ROOT_USER": "<secret b5642fa74288>",
      "MINIO_SITE_REGION": "<secret 853229482610>",
      "MINIO_UPDATE": "<secret 47bf647acd46>",
      "binary": "4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf",
      "parity": "0",
      "pools or addresses": "95aa827a230d944e1f8aebf865f1da28c339a899cdaaf575617c2038d5e39b80",
      "port": "28110",
      "root keys": "<secret c8e088e853ab>"
     },
     "ports": [
      28110,
      28111
     ],
     "reload_signal": "HUP",
     "reloads_files": false,
     "settings": {
      "MINIO_API_REQUESTS_MAX": "500",
      "MINIO_BROWSER": "on",
      "MINIO_ROOT_PASSWORD": "'<secret 5cdab6bef5b2>'",
      "MINIO_ROOT_USER": "'<secret b5642fa74288>'",
      "MINIO_SITE_REGION": "eu-west-1",
      "MINIO_UPDATE": "off",
      "S3 region": "eu-west-1",
      "binary": "minio 2025-01-20T14-49-07Z (4796c8444a65)",
      "ports": "28110, 28111"
     },
     "shown": {
      "certs/CAs/ca.crt": "-----BEGIN CERTIFICATE-----\nMIIBvzCCAWWgAwIBAgIUXj+wM5Sb/zDbMcZ6weV/md8QhHQwCgYIKoZIzj0EAwIw\nOzEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEhMB8GA1UEAwwYYWNtZSBDQSA5ZjRm\nYzg3YzgwMTY4OTYzMCAXDTE2MTIyNzE5NDI0OFoYDzMwMjYwNDI3MTk0MjQ4WjA7\nMRYwFAYDVQQKDA1zM2ZsZWV0IGxvY2FsMSEwHwYDVQQDDBhhY21lIENBIDlmNGZj\nODdjODAxNjg5NjMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASbL2q0iayG5xk+\nUyE2miS4es+Vhqoj4C3VwiqphScUun7sgHIszSnmR0mi5JKwiLumRnF2BImgFo24\ns2lDGc49o0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4GA1UdDwEB/wQEAwIBhjAd\nBgNVHQ4EFgQUlP2kzQds+D9Tu9/TwSqyiJ3x2ucwCgYIKoZIzj0EAwIDSAAwRQIg\nSy+a70qQ3+6z0PSq8IAgtDp+eKDN5oi0DpqNBeyhkbUCIQDweq01+S/y44N6s/S3\nsquRrsFQ3/klkVrPZx0iJYh7uA==\n-----END CERTIFICATE-----\n",
      "config.yaml": "# Written by s3fleet. The order of these drives is part of the data's layout.\nversion: v2\npools:\n  # main\n  - args:\n      - \"/srv/v1-project/.s3fleet/local/data/acme\"\n",
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nMINIO_API_REQUESTS_MAX='500'\nMINIO_BROWSER='on'\nMINIO_ROOT_PASSWORD='<secret 5cdab6bef5b2>'\nMINIO_ROOT_USER='<secret b5642fa74288>'\nMINIO_SITE_REGION='eu-west-1'\nMINIO_UPDATE='off'\n",
      "start.json": "{\n \"id\": \"1fe7b8d011740c324cb4418ea3327f3e\",\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/acme\"\n ],\n \"format_file\": \".minio.sys/format.json\",\n \"sandboxed\": false,\n \"variables\": [\n  \"MINIO_ROOT_USER\",\n  \"MINIO_ROOT_PASSWORD\"\n ],\n \"tls\": [\n  \"certs/public.crt\",\n  \"certs/private.key\"\n ],\n \"files\": [\n  \"certs/CAs/ca.crt\",\n  \"config.yaml\",\n  \"env\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant acme (fleet local)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=srv-v1\\x2dproject-.s3fleet-local-data-acme.mount srv-v1\\x2dproject-.s3fleet-local-data.mount srv-v1\\x2dproject-.s3fleet-local.mount srv-v1\\x2dproject-.s3fleet.mount srv-v1\\x2dproject.mount srv.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-acme-ec5cf361eb\nRuntimeDirectory=s3fleet/local.acme\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/srv/v1-project/.s3fleet/local/run/s3fleet/local.acme\nEnvironmentFile=/srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/GENERATION/env\nExecStartPre=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/start-guard-1 /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/GENERATION /etc/systemd/system/s3fleet-local.acme.service\nExecStart=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf/minio server --quiet --certs-dir /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/GENERATION/certs --address 127.0.0.1:28110 --console-address 127.0.0.1:28111 --config /srv/v1-project/.s3fleet/local/etc/s3fleet/local/acme/server/GENERATION/config.yaml\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-local.acme\nRestart=always\nRestartSec=3\nTimeoutStopSec=70\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nReadWritePaths=-/srv/v1-project/.s3fleet/local/data/acme\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "trust": "-----BEGIN CERTIFICATE-----\nMIIBvzCCAWWgAwIBAgIUXj+wM5Sb/zDbMcZ6weV/md8QhHQwCgYIKoZIzj0EAwIw\nOzEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEhMB8GA1UEAwwYYWNtZSBDQSA5ZjRm\nYzg3YzgwMTY4OTYzMCAXDTE2MTIyNzE5NDI0OFoYDzMwMjYwNDI3MTk0MjQ4WjA7\nMRYwFAYDVQQKDA1zM2ZsZWV0IGxvY2FsMSEwHwYDVQQDDBhhY21lIENBIDlmNGZj\nODdjODAxNjg5NjMwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASbL2q0iayG5xk+\nUyE2miS4es+Vhqoj4C3VwiqphScUun7sgHIszSnmR0mi5JKwiLumRnF2BImgFo24\ns2lDGc49o0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4GA1UdDwEB/wQEAwIBhjAd\nBgNVHQ4EFgQUlP2kzQds+D9Tu9/TwSqyiJ3x2ucwCgYIKoZIzj0EAwIDSAAwRQIg\nSy+a70qQ3+6z0PSq8IAgtDp+eKDN5oi0DpqNBeyhkbUCIQDweq01+S/y44N6s/S3\nsquRrsFQ3/klkVrPZx0iJYh7uA==\n-----END CERTIFICATE-----\n"
    }
/etc/s3fleet/local/acme/server/d1a7292aa800/start.json:
  mode: '0400'
  text: |
    {
     "id": "1fe7b8d011740c324cb4418ea3327f3e",
     "drives": [
      "/srv/v1-project/.s3fleet/local/data/acme"
     ],
     "format_file": ".minio.sys/format.json",
     "sandboxed": false,
     "variables": [
      "MINIO_ROOT_USER",
      "MINIO_ROOT_PASSWORD"
     ],
     "tls": [
      "certs/public.crt",
      "certs/private.key"
     ],
     "files": [
      "certs/CAs/ca.crt",
      "config.yaml",
      "env",
      "start.json",
      "unit"
     ]
    }
/etc/s3fleet/local/acme/tls:
  mode: '0750'
/etc/s3fleet/local/acme/tls/3a57f18ce3a8:
  mode: '0750'
/etc/s3fleet/local/acme/tls/3a57f18ce3a8/private.key:
  mode: '0400'
  text: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgoB2hSBIADslt1RPq
    2g/JH5aH/6E+GDNaGHljgPcFmqehRANCAAQiqYcKRfOLy5GZL8uYZE6Khh3qzA3M
    65JnKjSHhqv9lWJKx+vIM/2f1hPJuspHba+Es32BHu6imrr0eNvD7x8k
    -----END PRIVATE KEY-----
/etc/s3fleet/local/acme/tls/3a57f18ce3a8/public.crt:
  mode: '0400'
  text: |
    -----BEGIN CERTIFICATE-----
    MIIB9DCCAZugAwIBAgIURQ9NElbY3CDJiJc8dfPRpBUtHvkwCgYIKoZIzj0EAwIw
    OzEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEhMB8GA1UEAwwYYWNtZSBDQSA5ZjRm
    Yzg3YzgwMTY4OTYzMCAXDTE2MTIyNzE5NDI0OFoYDzI5MTYwNTIzMTk0MjQ4WjAZ
    MRcwFQYDVQQDDA5zM2ZsZWV0IHNlcnZlcjBZMBMGByqGSM49AgEGCCqGSM49AwEH
    A0IABCKphwpF84vLkZkvy5hkToqGHerMDczrkmcqNIeGq/2VYkrH68gz/Z/WE8m6
    ykdtr4SzfYEe7qKauvR428PvHySjgZwwgZkwGgYDVR0RBBMwEYcEfwAAAYIJbG9j
    YWxob3N0MAwGA1UdEwEB/wQCMAAwDgYDVR0PAQH/BAQDAgeAMB0GA1UdJQQWMBQG
    CCsGAQUFBwMBBggrBgEFBQcDAjAdBgNVHQ4EFgQUFCgHxXFhlmtRzY+D4MdA+26z
    pvswHwYDVR0jBBgwFoAUlP2kzQds+D9Tu9/TwSqyiJ3x2ucwCgYIKoZIzj0EAwID
    RwAwRAIgUvOC80lsBicU77dJpc+tJWMija2NHe+MAJisXAYxVwcCIEgl3Gpu9Mmi
    lCTfqRnbJjDY6DZi+mvuvTp+5aKGpbKW
    -----END CERTIFICATE-----
/etc/s3fleet/local/acme/tls/current:
  link: 3a57f18ce3a8
/etc/s3fleet/local/globex:
  mode: '0750'
/etc/s3fleet/local/globex/deployment-id:
  mode: '0644'
  text: 7a35bd772a06d79927522478b689b456
/etc/s3fleet/local/globex/manifest.json:
  mode: '0600'
  text: |
    {
     "directories": [
      "/data/globex"
     ],
     "epoch": 1,
     "fallback": {
      "localhost": "c5c74dcae043"
     },
     "fleet": "local",
     "format_file": "meta/deployment.json",
     "host": "localhost",
     "layout": {
      "binary": {
       "kind": "conda",
       "location": "2.2.0",
       "sha256": null
      },
      "builds": {
       "x86_64": {
        "cpu": "x86_64",
        "image": null,
        "package": "2.2.0=he16cf4b_0",
        "product": "garage",
        "release": "2.2.0",
        "sha256": "4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2"
       }
      },
      "cluster": null,
      "deployment_id": "7a35bd772a06d79927522478b689b456",
      "engine": "garage",
      "former_hosts": [],
      "gateways": [],
      "id": "7a35bd772a06d79927522478b689b456",
      "origin": null,
      "parity": 0,
      "pools": [
       {
        "arguments": [],
        "directories": [
         "/data/globex"
        ],
        "hosts": [
         "localhost"
        ],
        "name": "main",
        "order": [],
        "set_size": 1,
        "storage_class": null,
        "volume_size": null
       }
      ],
      "ports": {
       "rpc": 28113,
       "s3": 28112
      },
      "retired_pools": [],
      "topology": "standalone"
     },
     "maintenance": false,
     "mounts": {},
     "newest_release": "2.2.0",
     "pending": false,
     "ports": [
      28112,
      28113
     ],
     "revision": 5,
     "secrets_serial": 2,
     "services": {
      "server": {
       "active": "904d4aedf510",
       "previous": "c5c74dcae043",
       "verified": "904d4aedf510"
      }
     },
     "state": "active",
     "tenant": "globex",
     "trust": "-----BEGIN CERTIFICATE-----\nMIIBxDCCAWmgAwIBAgIUSGLt6tlziYaF77NoevrMCFH21V0wCgYIKoZIzj0EAwIw\nPTEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEjMCEGA1UEAwwaZ2xvYmV4IENBIDFm\nOGY5OTE0NDZmY2Q1M2MwIBcNMTYxMjI3MTk0MjQ4WhgPMzAyNjA0MjcxOTQyNDha\nMD0xFjAUBgNVBAoMDXMzZmxlZXQgbG9jYWwxIzAhBgNVBAMMGmdsb2JleCBDQSAx\nZjhmOTkxNDQ2ZmNkNTNjMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEjYkUy0Xh\nHMoZaEy3GNyghilHBotsJ2La02HOuKoKtj1tehUIFmX1aZcZoU/ubGYHePAvJmS2\n4YyJt49jzxhVSKNFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMC\nAYYwHQYDVR0OBBYEFD/xjc7O3EExZUJxpOWE7HnYrivCMAoGCCqGSM49BAMCA0kA\nMEYCIQD1MTkIwqes54vufIdK9L5kOMJ/DDsropkVWTTbdXzA9wIhAJ7spG0L46oa\nnbYmP6mL04SZgJwsM81RcmsAh51bSuSb\n-----END CERTIFICATE-----\n",
     "user": "s3f-globex-61f70093a1",
     "version": 1
    }
/etc/s3fleet/local/globex/s3fleet-local.globex.service:
  mode: '0644'
  text: |
    # Written by s3fleet. Edits count as drift; change the spec instead.
    [Unit]
    Description=s3fleet server of tenant globex (fleet local)
    Wants=network-online.target
    After=network-online.target remote-fs.target
    # Ordered after its drives but not bound to them: one dead drive must not stop the rest.
    After=srv-v1\x2dproject-.s3fleet-local-data-globex.mount srv-v1\x2dproject-.s3fleet-local-data.mount srv-v1\x2dproject-.s3fleet-local.mount srv-v1\x2dproject-.s3fleet.mount srv-v1\x2dproject.mount srv.mount
    StartLimitIntervalSec=0

    [Service]
    User=s3f-globex-61f70093a1
    RuntimeDirectory=s3fleet/local.globex
    RuntimeDirectoryMode=0700
    Environment=HOME=/srv/v1-project/.s3fleet/local/run/s3fleet/local.globex
    EnvironmentFile=/srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/904d4aedf510/env
    ExecStartPre=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/start-guard-1 /srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/904d4aedf510 /etc/systemd/system/s3fleet-local.globex.service
    ExecStart=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/python3 -IS /srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/904d4aedf510/launcher.py run /srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2/garage
    ExecReload=/bin/sh -c "kill -HUP $$MAINPID"
    SyslogIdentifier=s3fleet-local.globex
    Restart=always
    RestartSec=3
    TimeoutStopSec=60
    KillMode=mixed
    LimitNOFILE=1048576
    TasksMax=infinity

    ProtectSystem=strict
    ReadWritePaths=-/srv/v1-project/.s3fleet/local/data/globex
    ProtectHome=yes
    PrivateTmp=yes
    CapabilityBoundingSet=
    UMask=0077
    NoNewPrivileges=yes
    PrivateDevices=yes
    ProtectClock=yes
    ProtectControlGroups=yes
    ProtectHostname=yes
    ProtectKernelLogs=yes
    ProtectKernelModules=yes
    ProtectKernelTunables=yes
    ProtectProc=invisible
    RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK
    RestrictNamespaces=yes
    RestrictRealtime=yes
    RestrictSUIDSGID=yes
    LockPersonality=yes
    MemoryDenyWriteExecute=yes
    RemoveIPC=yes
    SystemCallArchitectures=native
    SystemCallFilter=@system-service
    SystemCallFilter=~@privileged
    SystemCallErrorNumber=EPERM

    [Install]
    WantedBy=multi-user.target
/etc/s3fleet/local/globex/server:
  mode: '0750'
/etc/s3fleet/local/globex/server/904d4aedf510:
  mode: '0750'
/etc/s3fleet/local/globex/server/904d4aedf510/env:
  mode: '0400'
  text: |
    # Written by s3fleet. Edits count as drift; change `env` in the spec instead.
    GARAGE_ADMIN_TOKEN='e0928585a31c7d3bfc1f86473e2a82b39f6f4a6a1fd9d347247068fafdbe0f84'
    GARAGE_METRICS_TOKEN='cfe384c1861af19a5d75e32ab299afbd91be77ba639abd17427b4359a04b6e85'
    GARAGE_RPC_SECRET='e97277865bf8632266730ddb2210a8076f81ae58c75db9d7bbbad66aa82c8faf'
    RUST_LOG='warn'
    S3FLEET_NODE_KEY='7c3831c54e225c1f3b80570b540f4da61d6a951f5dcd6d8fa5b726a522d2e2382ded2e4da51568617ad16bf116346dba7c305a86b333ae5567c55003a8962b5b'
/etc/s3fleet/local/globex/server/904d4aedf510/garage.toml:
  mode: '0400'
  text: |
    # Written by s3fleet. Edits count as drift; change the spec instead.
    metadata_dir = "/srv/v1-project/.s3fleet/local/data/globex/meta"
    data_dir = [
        { path = "/srv/v1-project/.s3fleet/local/data/globex/data", capacity = "1T" },  # only the ratios count
    ]
    db_engine = "sqlite"
    metadata_fsync = true
    data_fsync = true
    metadata_auto_snapshot_interval = "6h"
    replication_factor = 1

    rpc_bind_addr = "127.0.0.1:28113"
    rpc_public_addr = "127.0.0.1:28113"
    # With the defaults, a request waits minutes for a frozen node.
    rpc_timeout_msec = 5000
    rpc_ping_timeout_msec = 2000
    bootstrap_peers = [
    ]

    [s3_api]
    s3_region = "us-east-1"
    api_bind_addr = "/proc/self/cwd/s3.sock"

    [admin]
    api_bind_addr = "/proc/self/cwd/admin.sock"
    metrics_require_token = true
/etc/s3fleet/local/globex/server/904d4aedf510/generation.json:
  mode: '0600'
  text: |
    {
     "anchors": {
      "binary": "4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2",
      "pools or addresses": "127.0.0.1",
      "port": "28112",
      "root keys": "<secret faaad04e6e63>"
     },
     "build": {
      "cpu": "x86_64",
      "image": null,
      "package": "2.2.0=he16cf4b_0",
      "product": "garage",
      "release": "2.2.0",
      "sha256": "4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2"
     },
     "check": [
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/python3",
      "-IS",
      "launcher.py",
      "check",
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2/garage"
     ],
     "command": [
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/python3",
      "-IS",
      "/srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/904d4aedf510/launcher.py",
      "run",
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2/garage"
     ],
     "contents": {
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nGARAGE_ADMIN_TOKEN='e0928585a31c7d3bfc1f86473e2a82b39f6f4a6a1fd9d347247068fafdbe0f84'\nGARAGE_METRICS_TOKEN='cfe384c1861af19a5d75e32ab299afbd91be77ba639abd17427b4359a04b6e85'\nGARAGE_RPC_SECRET='e97277865bf8632266730ddb2210a8076f81ae58c75db9d7bbbad66aa82c8faf'\nRUST_LOG='warn'\nS3FLEET_NODE_KEY='7c3831c54e225c1f3b80570b540f4da61d6a951f5dcd6d8fa5b726a522d2e2382ded2e4da51568617ad16bf116346dba7c305a86b333ae5567c55003a8962b5b'\n",
      "garage.toml": "# Written by s3fleet. Edits count as drift; change the spec instead.\nmetadata_dir = \"/srv/v1-project/.s3fleet/local/data/globex/meta\"\ndata_dir = [\n    { path = \"/srv/v1-project/.s3fleet/local/data/globex/data\", capacity = \"1T\" },  # only the ratios count\n]\ndb_engine = \"sqlite\"\nmetadata_fsync = true\ndata_fsync = true\nmetadata_auto_snapshot_interval = \"6h\"\nreplication_factor = 1\n\nrpc_bind_addr = \"127.0.0.1:28113\"\nrpc_public_addr = \"127.0.0.1:28113\"\n# With the defaults, a request waits minutes for a frozen node.\nrpc_timeout_msec = 5000\nrpc_ping_timeout_msec = 2000\nbootstrap_peers = [\n]\n\n[s3_api]\ns3_region = \"us-east-1\"\napi_bind_addr = \"/proc/self/cwd/s3.sock\"\n\n[admin]\napi_bind_addr = \"/proc/self/cwd/admin.sock\"\nmetrics_require_token = true\n",
      "haproxy.cfg": "# Written by s3fleet. Edits count as drift; change the spec instead.\nglobal\n    default-path config\n    maxconn 4096\n    no strict-limits\n    log stdout format raw daemon warning\n    ssl-default-bind-options ssl-min-ver TLSv1.2\n    # Room for 1,024-byte keys, percent-encoded, in a presigned URL with metadata.\n    tune.bufsize 32768\n    tune.http.maxhdr 512\n\ndefaults\n    mode http\n    # Garage may hang up on a kept connection, and waits 10 s for one when it stops.\n    option http-server-close\n    timeout connect 3s\n    timeout client 5m\n    timeout server 15m\n    timeout http-request 1m\n    timeout http-keep-alive 2m\n\nfrontend clients\n    bind 127.0.0.1:28112 ssl crt server.pem alpn http/1.1\n    # No bucket's name has an underscore.\n    use_backend admin if { path_beg /_garage/ }\n    default_backend s3\n\nbackend s3\n    # A refused upload was not read to its end, so its connection cannot be used again.\n    http-request set-var(txn.upload) bool(true) if METH_PUT || METH_POST\n    http-response set-header connection close if { var(txn.upload) -m bool } { status ge 400 }\n    server garage unix@/proc/self/cwd/s3.sock\n\nbackend admin\n    # Garage spends 19 MiB on each token that it checks, so strangers' tokens never reach it.\n    acl known req.fhdr(authorization),sha2(256),hex -m str -i 0f7bb12ce62a813d5b966c824e5b05cc0e3673a22c0c51cc2e03291fbb6348c8 bc3d1a169a5f45833e64b67bae4896c8b62d13509e9ebc6a078d439ad232f2c8\n    http-request deny unless known || { path /_garage/health }\n    http-request set-path %[path,bytes(8)]\n    server garage unix@/proc/self/cwd/admin.sock\n",
      "launcher.py": "\"\"\"Runs one Garage node behind its HAProxy, as one service: launcher.py check|run GARAGE.\n\nGarage has no TLS of its own, so neither is of use without the other. HAProxy takes clients only once\nGarage can serve them, and lets them finish before Garage stops.\n\"\"\"\n\nfrom __future__ import annotations\n\nimport ctypes\nimport json\nimport os\nimport signal\nimport socket\nimport subprocess\nimport sys\nimport time\nfrom pathlib import Path\nfrom typing import Any\n\nFOLDER = Path(os.path.realpath(__file__)).parent\n_START_SECONDS = 5  # for a node to find its peers; without them it opens anyway, and says 503\n_FINISH_SECONDS = 30\n_STOP_SECONDS = 20\n_PR_SET_PDEATHSIG = 1\n_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}\n\n\ndef keep(path: Path, content: bytes) -> None:\n    if path.exists() and path.read_bytes() == content:\n        return\n    draft = path.with_name(f\"{path.name}.new\")\n    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), \"wb\") as stream:\n        stream.write(content)\n        os.fsync(stream.fileno())\n    draft.replace(path)\n\n\ndef prepare(node: dict[str, Any]) -> None:\n    \"\"\"The start guard has seen that each directory that exists is this tenant's.\"\"\"\n    drives = [Path(path) for path in node[\"drives\"]]\n    if missing := [str(drive) for drive in drives if not drive.is_dir()]:\n        sys.exit(f\"s3fleet refuses to start: Garage needs every drive, and {', '.join(missing)} is missing\")\n    meta = drives[0] / \"meta\"\n    meta.mkdir(0o700, exist_ok=True)\n    lost = [f\"{drive}/data\" for drive in drives if not (drive / \"data/garage-marker\").exists()]\n    lost = lost if (meta / \"data_layout\").exists() else []\n    if (meta / \"cluster_layout\").exists() and not (meta / \"db.sqlite\").exists():\n        lost.append(f\"{meta}/db.sqlite\")\n    if lost and not (FOLDER.parents[1] / \"may-start-empty\").exists():\n        sys.exit(f\"s3fleet refuses to start: {', '.join(lost)} should hold this tenant's data, and does not\")\n    if lost:\n        (meta / \"data_layout\").unlink(missing_ok=True)  # or Garage takes a new drive for an unmounted one\n    key = bytes.fromhex(os.environ.pop(\"S3FLEET_NODE_KEY\"))\n    keep(meta / \"node_key\", key)\n    keep(meta / \"node_key.pub\", key[32:])\n    keep(meta / \"deployment.json\", json.dumps({\"id\": node[\"deployment\"]}).encode())\n\n\ndef start(*command: str) -> subprocess.Popen[bytes]:\n    libc = ctypes.CDLL(None)\n\n    def follow_the_launcher() -> None:\n        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)\n        signal.pthread_sigmask(signal.SIG_SETMASK, ())\n\n    return subprocess.Popen(command, preexec_fn=follow_the_launcher)  # noqa: PLW1509 - there are no threads\n\n\ndef health() -> bytes | None:\n    try:\n        with socket.socket(socket.AF_UNIX) as admin:\n            admin.settimeout(1)\n            admin.connect(\"admin.sock\")\n            admin.sendall(b\"GET /health HTTP/1.0\\r\\n\\r\\n\")\n            return admin.recv(12)[-3:]\n    except OSError:\n        return None\n\n\ndef await_garage(garage: subprocess.Popen[bytes], has_layout: bool) -> None:\n    deadline = None\n    while garage.poll() is None and not signal.sigpending() & {signal.SIGTERM, signal.SIGINT}:\n        if status := health():\n            deadline = deadline or time.monotonic() + _START_SECONDS\n            if status == b\"200\" or not has_layout or time.monotonic() > deadline:\n                return\n        time.sleep(0.02)\n\n\ndef stop(process: subprocess.Popen[bytes], first: signal.Signals, seconds: int) -> None:\n    process.send_signal(first)\n    try:\n        process.wait(seconds)\n    except subprocess.TimeoutExpired:\n        process.kill()\n        process.wait()\n\n\ndef run(program: str, node: dict[str, Any]) -> int:\n    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)\n    os.umask(0o077)\n    os.chdir(os.environ[\"RUNTIME_DIRECTORY\"])  # both find the sockets from here: a full path may be too long\n    prepare(node)\n    has_layout = Path(node[\"drives\"][0], \"meta/cluster_layout\").exists()\n    garage = start(program, \"-c\", str(FOLDER / \"garage.toml\"), \"server\")\n    await_garage(garage, has_layout)\n    if garage.poll() is not None:\n        return 1\n    for name in [name for name in os.environ if name.startswith(\"GARAGE_\")]:\n        del os.environ[name]\n    signal.sigtimedwait({signal.SIGHUP}, 0)  # a reload asked for by now has nothing to reload\n    proxy = start(node[\"haproxy\"], \"-W\", \"-db\", \"-f\", str(FOLDER / \"haproxy.cfg\"))\n    asked = False\n    while not asked and garage.poll() is None and proxy.poll() is None:\n        received = signal.sigwait(_SIGNALS)\n        asked = received in (signal.SIGTERM, signal.SIGINT)\n        if received == signal.SIGHUP:\n            proxy.send_signal(signal.SIGUSR2)\n    stop(proxy, signal.SIGUSR1 if asked else signal.SIGTERM, _FINISH_SECONDS)\n    stop(garage, signal.SIGTERM, _STOP_SECONDS)\n    return 0 if asked else 1\n\n\ndef main(action: str, program: str) -> int:\n    node = json.loads((FOLDER / \"node.json\").read_text())\n    if action == \"run\":\n        return run(program, node)\n    proxy_check = (node[\"haproxy\"], \"-c\", \"-q\", \"-f\", str(FOLDER / \"haproxy.cfg\"))\n    return subprocess.call((program, \"--version\")) or subprocess.call(proxy_check)\n\n\nif __name__ == \"__main__\":\n    sys.exit(main(*sys.argv[1:]))\n",
      "node.json": "{\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/globex\"\n ],\n \"deployment\": \"7a35bd772a06d79927522478b689b456\",\n \"haproxy\": \"/usr/sbin/haproxy\"\n}\n",
      "start.json": "{\n \"id\": \"7a35bd772a06d79927522478b689b456\",\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/globex\"\n ],\n \"format_file\": \"meta/deployment.json\",\n \"sandboxed\": false,\n \"variables\": [\n  \"GARAGE_RPC_SECRET\",\n  \"GARAGE_ADMIN_TOKEN\",\n  \"S3FLEET_NODE_KEY\"\n ],\n \"tls\": [\n  \"server.pem\",\n  \"server.pem.key\"\n ],\n \"files\": [\n  \"env\",\n  \"garage.toml\",\n  \"haproxy.cfg\",\n  \"launcher.py\",\n  \"node.json\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant globex (fleet local)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=srv-v1\\x2dproject-.s3fleet-local-data-globex.mount srv-v1\\x2dproject-.s3fleet-local-data.mount srv-v1\\x2dproject-.s3fleet-local.mount srv-v1\\x2dproject-.s3fleet.mount srv-v1\\x2dproject.mount srv.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-globex-61f70093a1\nRuntimeDirectory=s3fleet/local.globex\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/srv/v1-project/.s3fleet/local/run/s3fleet/local.globex\nEnvironmentFile=/srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/904d4aedf510/env\nExecStartPre=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/start-guard-1 /srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/904d4aedf510 /etc/systemd/system/s3fleet-local.globex.service\nExecStart=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/python3 -IS /srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/904d4aedf510/launcher.py run /srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2/garage\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-local.globex\nRestart=always\nRestartSec=3\nTimeoutStopSec=60\nKillMode=mixed\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nReadWritePaths=-/srv/v1-project/.s3fleet/local/data/globex\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "id": "904d4aedf510",
     "links": {
      "server.pem": "../../tls/current/public.crt",
      "server.pem.key": "../../tls/current/private.key"
     },
     "lockstep": {
      "binary": "4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2",
      "port": "28112",
      "region": "us-east-1",
      "root keys": "<secret faaad04e6e63>"
     },
     "ports": [
      28112,
      28113
     ],
     "reload_signal": "HUP",
     "reloads_files": false,
     "settings": {
      "GARAGE_ADMIN_TOKEN": "'<secret 18ba7dba5423>'",
      "GARAGE_METRICS_TOKEN": "'<secret 08a0bbbb0536>'",
      "GARAGE_RPC_SECRET": "'<secret 71aecde61795>'",
      "RUST_LOG": "warn",
      "S3 region": "us-east-1",
      "S3FLEET_NODE_KEY": "'<secret 0429ad576fc3>'",
      "binary": "garage 2.2.0 (4998866a20d2)",
      "ports": "28112, 28113"
     },
     "shown": {
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nGARAGE_ADMIN_TOKEN='<secret 18ba7dba5423>'\nGARAGE_METRICS_TOKEN='<secret 08a0bbbb0536>'\nGARAGE_RPC_SECRET='<secret 71aecde61795>'\nRUST_LOG='warn'\nS3FLEET_NODE_KEY='<secret 0429ad576fc3>'\n",
      "garage.toml": "# Written by s3fleet. Edits count as drift; change the spec instead.\nmetadata_dir = \"/srv/v1-project/.s3fleet/local/data/globex/meta\"\ndata_dir = [\n    { path = \"/srv/v1-project/.s3fleet/local/data/globex/data\", capacity = \"1T\" },  # only the ratios count\n]\ndb_engine = \"sqlite\"\nmetadata_fsync = true\ndata_fsync = true\nmetadata_auto_snapshot_interval = \"6h\"\nreplication_factor = 1\n\nrpc_bind_addr = \"127.0.0.1:28113\"\nrpc_public_addr = \"127.0.0.1:28113\"\n# With the defaults, a request waits minutes for a frozen node.\nrpc_timeout_msec = 5000\nrpc_ping_timeout_msec = 2000\nbootstrap_peers = [\n]\n\n[s3_api]\ns3_region = \"us-east-1\"\napi_bind_addr = \"/proc/self/cwd/s3.sock\"\n\n[admin]\napi_bind_addr = \"/proc/self/cwd/admin.sock\"\nmetrics_require_token = true\n",
      "haproxy.cfg": "# Written by s3fleet. Edits count as drift; change the spec instead.\nglobal\n    default-path config\n    maxconn 4096\n    no strict-limits\n    log stdout format raw daemon warning\n    ssl-default-bind-options ssl-min-ver TLSv1.2\n    # Room for 1,024-byte keys, percent-encoded, in a presigned URL with metadata.\n    tune.bufsize 32768\n    tune.http.maxhdr 512\n\ndefaults\n    mode http\n    # Garage may hang up on a kept connection, and waits 10 s for one when it stops.\n    option http-server-close\n    timeout connect 3s\n    timeout client 5m\n    timeout server 15m\n    timeout http-request 1m\n    timeout http-keep-alive 2m\n\nfrontend clients\n    bind 127.0.0.1:28112 ssl crt server.pem alpn http/1.1\n    # No bucket's name has an underscore.\n    use_backend admin if { path_beg /_garage/ }\n    default_backend s3\n\nbackend s3\n    # A refused upload was not read to its end, so its connection cannot be used again.\n    http-request set-var(txn.upload) bool(true) if METH_PUT || METH_POST\n    http-response set-header connection close if { var(txn.upload) -m bool } { status ge 400 }\n    server garage unix@/proc/self/cwd/s3.sock\n\nbackend admin\n    # Garage spends 19 MiB on each token that it checks, so strangers' tokens never reach it.\n    acl known req.fhdr(authorization),sha2(256),hex -m str -i 0f7bb12ce62a813d5b966c824e5b05cc0e3673a22c0c51cc2e03291fbb6348c8 bc3d1a169a5f45833e64b67bae4896c8b62d13509e9ebc6a078d439ad232f2c8\n    http-request deny unless known || { path /_garage/health }\n    http-request set-path %[path,bytes(8)]\n    server garage unix@/proc/self/cwd/admin.sock\n",
      "launcher.py": "\"\"\"Runs one Garage node behind its HAProxy, as one service: launcher.py check|run GARAGE.\n\nGarage has no TLS of its own, so neither is of use without the other. HAProxy takes clients only once\nGarage can serve them, and lets them finish before Garage stops.\n\"\"\"\n\nfrom __future__ import annotations\n\nimport ctypes\nimport json\nimport os\nimport signal\nimport socket\nimport subprocess\nimport sys\nimport time\nfrom pathlib import Path\nfrom typing import Any\n\nFOLDER = Path(os.path.realpath(__file__)).parent\n_START_SECONDS = 5  # for a node to find its peers; without them it opens anyway, and says 503\n_FINISH_SECONDS = 30\n_STOP_SECONDS = 20\n_PR_SET_PDEATHSIG = 1\n_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}\n\n\ndef keep(path: Path, content: bytes) -> None:\n    if path.exists() and path.read_bytes() == content:\n        return\n    draft = path.with_name(f\"{path.name}.new\")\n    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), \"wb\") as stream:\n        stream.write(content)\n        os.fsync(stream.fileno())\n    draft.replace(path)\n\n\ndef prepare(node: dict[str, Any]) -> None:\n    \"\"\"The start guard has seen that each directory that exists is this tenant's.\"\"\"\n    drives = [Path(path) for path in node[\"drives\"]]\n    if missing := [str(drive) for drive in drives if not drive.is_dir()]:\n        sys.exit(f\"s3fleet refuses to start: Garage needs every drive, and {', '.join(missing)} is missing\")\n    meta = drives[0] / \"meta\"\n    meta.mkdir(0o700, exist_ok=True)\n    lost = [f\"{drive}/data\" for drive in drives if not (drive / \"data/garage-marker\").exists()]\n    lost = lost if (meta / \"data_layout\").exists() else []\n    if (meta / \"cluster_layout\").exists() and not (meta / \"db.sqlite\").exists():\n        lost.append(f\"{meta}/db.sqlite\")\n    if lost and not (FOLDER.parents[1] / \"may-start-empty\").exists():\n        sys.exit(f\"s3fleet refuses to start: {', '.join(lost)} should hold this tenant's data, and does not\")\n    if lost:\n        (meta / \"data_layout\").unlink(missing_ok=True)  # or Garage takes a new drive for an unmounted one\n    key = bytes.fromhex(os.environ.pop(\"S3FLEET_NODE_KEY\"))\n    keep(meta / \"node_key\", key)\n    keep(meta / \"node_key.pub\", key[32:])\n    keep(meta / \"deployment.json\", json.dumps({\"id\": node[\"deployment\"]}).encode())\n\n\ndef start(*command: str) -> subprocess.Popen[bytes]:\n    libc = ctypes.CDLL(None)\n\n    def follow_the_launcher() -> None:\n        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)\n        signal.pthread_sigmask(signal.SIG_SETMASK, ())\n\n    return subprocess.Popen(command, preexec_fn=follow_the_launcher)  # noqa: PLW1509 - there are no threads\n\n\ndef health() -> bytes | None:\n    try:\n        with socket.socket(socket.AF_UNIX) as admin:\n            admin.settimeout(1)\n            admin.connect(\"admin.sock\")\n            admin.sendall(b\"GET /health HTTP/1.0\\r\\n\\r\\n\")\n            return admin.recv(12)[-3:]\n    except OSError:\n        return None\n\n\ndef await_garage(garage: subprocess.Popen[bytes], has_layout: bool) -> None:\n    deadline = None\n    while garage.poll() is None and not signal.sigpending() & {signal.SIGTERM, signal.SIGINT}:\n        if status := health():\n            deadline = deadline or time.monotonic() + _START_SECONDS\n            if status == b\"200\" or not has_layout or time.monotonic() > deadline:\n                return\n        time.sleep(0.02)\n\n\ndef stop(process: subprocess.Popen[bytes], first: signal.Signals, seconds: int) -> None:\n    process.send_signal(first)\n    try:\n        process.wait(seconds)\n    except subprocess.TimeoutExpired:\n        process.kill()\n        process.wait()\n\n\ndef run(program: str, node: dict[str, Any]) -> int:\n    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)\n    os.umask(0o077)\n    os.chdir(os.environ[\"RUNTIME_DIRECTORY\"])  # both find the sockets from here: a full path may be too long\n    prepare(node)\n    has_layout = Path(node[\"drives\"][0], \"meta/cluster_layout\").exists()\n    garage = start(program, \"-c\", str(FOLDER / \"garage.toml\"), \"server\")\n    await_garage(garage, has_layout)\n    if garage.poll() is not None:\n        return 1\n    for name in [name for name in os.environ if name.startswith(\"GARAGE_\")]:\n        del os.environ[name]\n    signal.sigtimedwait({signal.SIGHUP}, 0)  # a reload asked for by now has nothing to reload\n    proxy = start(node[\"haproxy\"], \"-W\", \"-db\", \"-f\", str(FOLDER / \"haproxy.cfg\"))\n    asked = False\n    while not asked and garage.poll() is None and proxy.poll() is None:\n        received = signal.sigwait(_SIGNALS)\n        asked = received in (signal.SIGTERM, signal.SIGINT)\n        if received == signal.SIGHUP:\n            proxy.send_signal(signal.SIGUSR2)\n    stop(proxy, signal.SIGUSR1 if asked else signal.SIGTERM, _FINISH_SECONDS)\n    stop(garage, signal.SIGTERM, _STOP_SECONDS)\n    return 0 if asked else 1\n\n\ndef main(action: str, program: str) -> int:\n    node = json.loads((FOLDER / \"node.json\").read_text())\n    if action == \"run\":\n        return run(program, node)\n    proxy_check = (node[\"haproxy\"], \"-c\", \"-q\", \"-f\", str(FOLDER / \"haproxy.cfg\"))\n    return subprocess.call((program, \"--version\")) or subprocess.call(proxy_check)\n\n\nif __name__ == \"__main__\":\n    sys.exit(main(*sys.argv[1:]))\n",
      "node.json": "{\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/globex\"\n ],\n \"deployment\": \"7a35bd772a06d79927522478b689b456\",\n \"haproxy\": \"/usr/sbin/haproxy\"\n}\n",
      "start.json": "{\n \"id\": \"7a35bd772a06d79927522478b689b456\",\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/globex\"\n ],\n \"format_file\": \"meta/deployment.json\",\n \"sandboxed\": false,\n \"variables\": [\n  \"GARAGE_RPC_SECRET\",\n  \"GARAGE_ADMIN_TOKEN\",\n  \"S3FLEET_NODE_KEY\"\n ],\n \"tls\": [\n  \"server.pem\",\n  \"server.pem.key\"\n ],\n \"files\": [\n  \"env\",\n  \"garage.toml\",\n  \"haproxy.cfg\",\n  \"launcher.py\",\n  \"node.json\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant globex (fleet local)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=srv-v1\\x2dproject-.s3fleet-local-data-globex.mount srv-v1\\x2dproject-.s3fleet-local-data.mount srv-v1\\x2dproject-.s3fleet-local.mount srv-v1\\x2dproject-.s3fleet.mount srv-v1\\x2dproject.mount srv.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-globex-61f70093a1\nRuntimeDirectory=s3fleet/local.globex\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/srv/v1-project/.s3fleet/local/run/s3fleet/local.globex\nEnvironmentFile=/srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/GENERATION/env\nExecStartPre=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/start-guard-1 /srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/GENERATION /etc/systemd/system/s3fleet-local.globex.service\nExecStart=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/python3 -IS /srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/GENERATION/launcher.py run /srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2/garage\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-local.globex\nRestart=always\nRestartSec=3\nTimeoutStopSec=60\nKillMode=mixed\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nReadWritePaths=-/srv/v1-project/.s3fleet/local/data/globex\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "trust": ""
    }
/etc/s3fleet/local/globex/server/904d4aedf510/haproxy.cfg:
  mode: '0400'
  text: |
    # Written by s3fleet. Edits count as drift; change the spec instead.
    global
        default-path config
        maxconn 4096
        no strict-limits
        log stdout format raw daemon warning
        ssl-default-bind-options ssl-min-ver TLSv1.2
        # Room for 1,024-byte keys, percent-encoded, in a presigned URL with metadata.
        tune.bufsize 32768
        tune.http.maxhdr 512

    defaults
        mode http
        # Garage may hang up on a kept connection, and waits 10 s for one when it stops.
        option http-server-close
        timeout connect 3s
        timeout client 5m
        timeout server 15m
        timeout http-request 1m
        timeout http-keep-alive 2m

    frontend clients
        bind 127.0.0.1:28112 ssl crt server.pem alpn http/1.1
        # No bucket's name has an underscore.
        use_backend admin if { path_beg /_garage/ }
        default_backend s3

    backend s3
        # A refused upload was not read to its end, so its connection cannot be used again.
        http-request set-var(txn.upload) bool(true) if METH_PUT || METH_POST
        http-response set-header connection close if { var(txn.upload) -m bool } { status ge 400 }
        server garage unix@/proc/self/cwd/s3.sock

    backend admin
        # Garage spends 19 MiB on each token that it checks, so strangers' tokens never reach it.
        acl known req.fhdr(authorization),sha2(256),hex -m str -i 0f7bb12ce62a813d5b966c824e5b05cc0e3673a22c0c51cc2e03291fbb6348c8 bc3d1a169a5f45833e64b67bae4896c8b62d13509e9ebc6a078d439ad232f2c8
        http-request deny unless known || { path /_garage/health }
        http-request set-path %[path,bytes(8)]
        server garage unix@/proc/self/cwd/admin.sock
/etc/s3fleet/local/globex/server/904d4aedf510/launcher.py:
  mode: '0400'
  text: |
    """Runs one Garage node behind its HAProxy, as one service: launcher.py check|run GARAGE.

    Garage has no TLS of its own, so neither is of use without the other. HAProxy takes clients only once
    Garage can serve them, and lets them finish before Garage stops.
    """

    from __future__ import annotations

    import ctypes
    import json
    import os
    import signal
    import socket
    import subprocess
    import sys
    import time
    from pathlib import Path
    from typing import Any

    FOLDER = Path(os.path.realpath(__file__)).parent
    _START_SECONDS = 5  # for a node to find its peers; without them it opens anyway, and says 503
    _FINISH_SECONDS = 30
    _STOP_SECONDS = 20
    _PR_SET_PDEATHSIG = 1
    _SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}


    def keep(path: Path, content: bytes) -> None:
        if path.exists() and path.read_bytes() == content:
            return
        draft = path.with_name(f"{path.name}.new")
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
            stream.write(content)
            os.fsync(stream.fileno())
        draft.replace(path)


    def prepare(node: dict[str, Any]) -> None:
        """The start guard has seen that each directory that exists is this tenant's."""
        drives = [Path(path) for path in node["drives"]]
        if missing := [str(drive) for drive in drives if not drive.is_dir()]:
            sys.exit(f"s3fleet refuses to start: Garage needs every drive, and {', '.join(missing)} is missing")
        meta = drives[0] / "meta"
        meta.mkdir(0o700, exist_ok=True)
        lost = [f"{drive}/data" for drive in drives if not (drive / "data/garage-marker").exists()]
        lost = lost if (meta / "data_layout").exists() else []
        if (meta / "cluster_layout").exists() and not (meta / "db.sqlite").exists():
            lost.append(f"{meta}/db.sqlite")
        if lost and not (FOLDER.parents[1] / "may-start-empty").exists():
            sys.exit(f"s3fleet refuses to start: {', '.join(lost)} should hold this tenant's data, and does not")
        if lost:
            (meta / "data_layout").unlink(missing_ok=True)  # or Garage takes a new drive for an unmounted one
        key = bytes.fromhex(os.environ.pop("S3FLEET_NODE_KEY"))
        keep(meta / "node_key", key)
        keep(meta / "node_key.pub", key[32:])
        keep(meta / "deployment.json", json.dumps({"id": node["deployment"]}).encode())


    def start(*command: str) -> subprocess.Popen[bytes]:
        libc = ctypes.CDLL(None)

        def follow_the_launcher() -> None:
            libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())

        return subprocess.Popen(command, preexec_fn=follow_the_launcher)  # noqa: PLW1509 - there are no threads


    def health() -> bytes | None:
        try:
            with socket.socket(socket.AF_UNIX) as admin:
                admin.settimeout(1)
                admin.connect("admin.sock")
                admin.sendall(b"GET /health HTTP/1.0\r\n\r\n")
                return admin.recv(12)[-3:]
        except OSError:
            return None


    def await_garage(garage: subprocess.Popen[bytes], has_layout: bool) -> None:
        deadline = None
        while garage.poll() is None and not signal.sigpending() & {signal.SIGTERM, signal.SIGINT}:
            if status := health():
                deadline = deadline or time.monotonic() + _START_SECONDS
                if status == b"200" or not has_layout or time.monotonic() > deadline:
                    return
            time.sleep(0.02)


    def stop(process: subprocess.Popen[bytes], first: signal.Signals, seconds: int) -> None:
        process.send_signal(first)
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


    def run(program: str, node: dict[str, Any]) -> int:
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        os.umask(0o077)
        os.chdir(os.environ["RUNTIME_DIRECTORY"])  # both find the sockets from here: a full path may be too long
        prepare(node)
        has_layout = Path(node["drives"][0], "meta/cluster_layout").exists()
        garage = start(program, "-c", str(FOLDER / "garage.toml"), "server")
        await_garage(garage, has_layout)
        if garage.poll() is not None:
            return 1
        for name in [name for name in os.environ if name.startswith("GARAGE_")]:
            del os.environ[name]
        signal.sigtimedwait({signal.SIGHUP}, 0)  # a reload asked for by now has nothing to reload
        proxy = start(node["haproxy"], "-W", "-db", "-f", str(FOLDER / "haproxy.cfg"))
        asked = False
        while not asked and garage.poll() is None and proxy.poll() is None:
            received = signal.sigwait(_SIGNALS)
            asked = received in (signal.SIGTERM, signal.SIGINT)
            if received == signal.SIGHUP:
                proxy.send_signal(signal.SIGUSR2)
        stop(proxy, signal.SIGUSR1 if asked else signal.SIGTERM, _FINISH_SECONDS)
        stop(garage, signal.SIGTERM, _STOP_SECONDS)
        return 0 if asked else 1


    def main(action: str, program: str) -> int:
        node = json.loads((FOLDER / "node.json").read_text())
        if action == "run":
            return run(program, node)
        proxy_check = (node["haproxy"], "-c", "-q", "-f", str(FOLDER / "haproxy.cfg"))
        return subprocess.call((program, "--version")) or subprocess.call(proxy_check)


    if __name__ == "__main__":
        sys.exit(main(*sys.argv[1:]))
/etc/s3fleet/local/globex/server/904d4aedf510/node.json:
  mode: '0400'
  text: |
    {
     "drives": [
      "/srv/v1-project/.s3fleet/local/data/globex"
     ],
     "deployment": "7a35bd772a06d79927522478b689b456",
     "haproxy": "/usr/sbin/haproxy"
    }
/etc/s3fleet/local/globex/server/904d4aedf510/server.pem:
  link: ../../tls/current/public.crt
/etc/s3fleet/local/globex/server/904d4aedf510/server.pem.key:
  link: ../../tls/current/private.key
/etc/s3fleet/local/globex/server/904d4aedf510/start.json:
  mode: '0400'
  text: |
    {
     "id": "7a35bd772a06d79927522478b689b456",
     "drives": [
      "/srv/v1-project/.s3fleet/local/data/globex"
     ],
     "format_file": "meta/deployment.json",
     "sandboxed": false,
     "variables": [
      "GARAGE_RPC_SECRET",
      "GARAGE_ADMIN_TOKEN",
      "S3FLEET_NODE_KEY"
     ],
     "tls": [
      "server.pem",
      "server.pem.key"
     ],
     "files": [
      "env",
      "garage.toml",
      "haproxy.cfg",
      "launcher.py",
      "node.json",
      "start.json",
      "unit"
     ]
    }
/etc/s3fleet/local/globex/server/c5c74dcae043:
  mode: '0750'
/etc/s3fleet/local/globex/server/c5c74dcae043/env:
  mode: '0400'
  text: |
    # Written by s3fleet. Edits count as drift; change `env` in the spec instead.
    GARAGE_ADMIN_TOKEN='db7877b91e1aa761736d23d1717865af7eec6dd28fc6a3d0c8410573c8c69082'
    GARAGE_METRICS_TOKEN='cfe384c1861af19a5d75e32ab299afbd91be77ba639abd17427b4359a04b6e85'
    GARAGE_RPC_SECRET='6900d0d07e1e627902586622c99370959a94f62fcb9aa36af46ab537904a3652'
    RUST_LOG='warn'
    S3FLEET_NODE_KEY='7c3831c54e225c1f3b80570b540f4da61d6a951f5dcd6d8fa5b726a522d2e2382ded2e4da51568617ad16bf116346dba7c305a86b333ae5567c55003a8962b5b'
/etc/s3fleet/local/globex/server/c5c74dcae043/garage.toml:
  mode: '0400'
  text: |
    # Written by s3fleet. Edits count as drift; change the spec instead.
    metadata_dir = "/srv/v1-project/.s3fleet/local/data/globex/meta"
    data_dir = [
        { path = "/srv/v1-project/.s3fleet/local/data/globex/data", capacity = "1T" },  # only the ratios count
    ]
    db_engine = "sqlite"
    metadata_fsync = true
    data_fsync = true
    metadata_auto_snapshot_interval = "6h"
    replication_factor = 1

    rpc_bind_addr = "127.0.0.1:28113"
    rpc_public_addr = "127.0.0.1:28113"
    # With the defaults, a request waits minutes for a frozen node.
    rpc_timeout_msec = 5000
    rpc_ping_timeout_msec = 2000
    bootstrap_peers = [
    ]

    [s3_api]
    s3_region = "us-east-1"
    api_bind_addr = "/proc/self/cwd/s3.sock"

    [admin]
    api_bind_addr = "/proc/self/cwd/admin.sock"
    metrics_require_token = true
/etc/s3fleet/local/globex/server/c5c74dcae043/generation.json:
  mode: '0600'
  text: |
    {
     "anchors": {
      "binary": "4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2",
      "pools or addresses": "127.0.0.1",
      "port": "28112",
      "root keys": "<secret dbf701707f25>"
     },
     "build": {
      "cpu": "x86_64",
      "image": null,
      "package": "2.2.0=he16cf4b_0",
      "product": "garage",
      "release": "2.2.0",
      "sha256": "4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2"
     },
     "check": [
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/python3",
      "-IS",
      "launcher.py",
      "check",
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2/garage"
     ],
     "command": [
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/python3",
      "-IS",
      "/srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/c5c74dcae043/launcher.py",
      "run",
      "/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2/garage"
     ],
     "contents": {
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nGARAGE_ADMIN_TOKEN='db7877b91e1aa761736d23d1717865af7eec6dd28fc6a3d0c8410573c8c69082'\nGARAGE_METRICS_TOKEN='cfe384c1861af19a5d75e32ab299afbd91be77ba639abd17427b4359a04b6e85'\nGARAGE_RPC_SECRET='6900d0d07e1e627902586622c99370959a94f62fcb9aa36af46ab537904a3652'\nRUST_LOG='warn'\nS3FLEET_NODE_KEY='7c3831c54e225c1f3b80570b540f4da61d6a951f5dcd6d8fa5b726a522d2e2382ded2e4da51568617ad16bf116346dba7c305a86b333ae5567c55003a8962b5b'\n",
      "garage.toml": "# Written by s3fleet. Edits count as drift; change the spec instead.\nmetadata_dir = \"/srv/v1-project/.s3fleet/local/data/globex/meta\"\ndata_dir = [\n    { path = \"/srv/v1-project/.s3fleet/local/data/globex/data\", capacity = \"1T\" },  # only the ratios count\n]\ndb_engine = \"sqlite\"\nmetadata_fsync = true\ndata_fsync = true\nmetadata_auto_snapshot_interval = \"6h\"\nreplication_factor = 1\n\nrpc_bind_addr = \"127.0.0.1:28113\"\nrpc_public_addr = \"127.0.0.1:28113\"\n# With the defaults, a request waits minutes for a frozen node.\nrpc_timeout_msec = 5000\nrpc_ping_timeout_msec = 2000\nbootstrap_peers = [\n]\n\n[s3_api]\ns3_region = \"us-east-1\"\napi_bind_addr = \"/proc/self/cwd/s3.sock\"\n\n[admin]\napi_bind_addr = \"/proc/self/cwd/admin.sock\"\nmetrics_require_token = true\n",
      "haproxy.cfg": "# Written by s3fleet. Edits count as drift; change the spec instead.\nglobal\n    default-path config\n    maxconn 4096\n    no strict-limits\n    log stdout format raw daemon warning\n    ssl-default-bind-options ssl-min-ver TLSv1.2\n    # Room for 1,024-byte keys, percent-encoded, in a presigned URL with metadata.\n    tune.bufsize 32768\n    tune.http.maxhdr 512\n\ndefaults\n    mode http\n    # Garage may hang up on a kept connection, and waits 10 s for one when it stops.\n    option http-server-close\n    timeout connect 3s\n    timeout client 5m\n    timeout server 15m\n    timeout http-request 1m\n    timeout http-keep-alive 2m\n\nfrontend clients\n    bind 127.0.0.1:28112 ssl crt server.pem alpn http/1.1\n    # No bucket's name has an underscore.\n    use_backend admin if { path_beg /_garage/ }\n    default_backend s3\n\nbackend s3\n    # A refused upload was not read to its end, so its connection cannot be used again.\n    http-request set-var(txn.upload) bool(true) if METH_PUT || METH_POST\n    http-response set-header connection close if { var(txn.upload) -m bool } { status ge 400 }\n    server garage unix@/proc/self/cwd/s3.sock\n\nbackend admin\n    # Garage spends 19 MiB on each token that it checks, so strangers' tokens never reach it.\n    acl known req.fhdr(authorization),sha2(256),hex -m str -i 1ab39f600c432e46f158cc4e8e136647e59f23a247cc8891bbf1d4c7bd4aa4e3 bc3d1a169a5f45833e64b67bae4896c8b62d13509e9ebc6a078d439ad232f2c8\n    http-request deny unless known || { path /_garage/health }\n    http-request set-path %[path,bytes(8)]\n    server garage unix@/proc/self/cwd/admin.sock\n",
      "launcher.py": "\"\"\"Runs one Garage node behind its HAProxy, as one service: launcher.py check|run GARAGE.\n\nGarage has no TLS of its own, so neither is of use without the other. HAProxy takes clients only once\nGarage can serve them, and lets them finish before Garage stops.\n\"\"\"\n\nfrom __future__ import annotations\n\nimport ctypes\nimport json\nimport os\nimport signal\nimport socket\nimport subprocess\nimport sys\nimport time\nfrom pathlib import Path\nfrom typing import Any\n\nFOLDER = Path(os.path.realpath(__file__)).parent\n_START_SECONDS = 5  # for a node to find its peers; without them it opens anyway, and says 503\n_FINISH_SECONDS = 30\n_STOP_SECONDS = 20\n_PR_SET_PDEATHSIG = 1\n_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}\n\n\ndef keep(path: Path, content: bytes) -> None:\n    if path.exists() and path.read_bytes() == content:\n        return\n    draft = path.with_name(f\"{path.name}.new\")\n    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), \"wb\") as stream:\n        stream.write(content)\n        os.fsync(stream.fileno())\n    draft.replace(path)\n\n\ndef prepare(node: dict[str, Any]) -> None:\n    \"\"\"The start guard has seen that each directory that exists is this tenant's.\"\"\"\n    drives = [Path(path) for path in node[\"drives\"]]\n    if missing := [str(drive) for drive in drives if not drive.is_dir()]:\n        sys.exit(f\"s3fleet refuses to start: Garage needs every drive, and {', '.join(missing)} is missing\")\n    meta = drives[0] / \"meta\"\n    meta.mkdir(0o700, exist_ok=True)\n    lost = [f\"{drive}/data\" for drive in drives if not (drive / \"data/garage-marker\").exists()]\n    lost = lost if (meta / \"data_layout\").exists() else []\n    if (meta / \"cluster_layout\").exists() and not (meta / \"db.sqlite\").exists():\n        lost.append(f\"{meta}/db.sqlite\")\n    if lost and not (FOLDER.parents[1] / \"may-start-empty\").exists():\n        sys.exit(f\"s3fleet refuses to start: {', '.join(lost)} should hold this tenant's data, and does not\")\n    if lost:\n        (meta / \"data_layout\").unlink(missing_ok=True)  # or Garage takes a new drive for an unmounted one\n    key = bytes.fromhex(os.environ.pop(\"S3FLEET_NODE_KEY\"))\n    keep(meta / \"node_key\", key)\n    keep(meta / \"node_key.pub\", key[32:])\n    keep(meta / \"deployment.json\", json.dumps({\"id\": node[\"deployment\"]}).encode())\n\n\ndef start(*command: str) -> subprocess.Popen[bytes]:\n    libc = ctypes.CDLL(None)\n\n    def follow_the_launcher() -> None:\n        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)\n        signal.pthread_sigmask(signal.SIG_SETMASK, ())\n\n    return subprocess.Popen(command, preexec_fn=follow_the_launcher)  # noqa: PLW1509 - there are no threads\n\n\ndef health() -> bytes | None:\n    try:\n        with socket.socket(socket.AF_UNIX) as admin:\n            admin.settimeout(1)\n            admin.connect(\"admin.sock\")\n            admin.sendall(b\"GET /health HTTP/1.0\\r\\n\\r\\n\")\n            return admin.recv(12)[-3:]\n    except OSError:\n        return None\n\n\ndef await_garage(garage: subprocess.Popen[bytes], has_layout: bool) -> None:\n    deadline = None\n    while garage.poll() is None and not signal.sigpending() & {signal.SIGTERM, signal.SIGINT}:\n        if status := health():\n            deadline = deadline or time.monotonic() + _START_SECONDS\n            if status == b\"200\" or not has_layout or time.monotonic() > deadline:\n                return\n        time.sleep(0.02)\n\n\ndef stop(process: subprocess.Popen[bytes], first: signal.Signals, seconds: int) -> None:\n    process.send_signal(first)\n    try:\n        process.wait(seconds)\n    except subprocess.TimeoutExpired:\n        process.kill()\n        process.wait()\n\n\ndef run(program: str, node: dict[str, Any]) -> int:\n    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)\n    os.umask(0o077)\n    os.chdir(os.environ[\"RUNTIME_DIRECTORY\"])  # both find the sockets from here: a full path may be too long\n    prepare(node)\n    has_layout = Path(node[\"drives\"][0], \"meta/cluster_layout\").exists()\n    garage = start(program, \"-c\", str(FOLDER / \"garage.toml\"), \"server\")\n    await_garage(garage, has_layout)\n    if garage.poll() is not None:\n        return 1\n    for name in [name for name in os.environ if name.startswith(\"GARAGE_\")]:\n        del os.environ[name]\n    signal.sigtimedwait({signal.SIGHUP}, 0)  # a reload asked for by now has nothing to reload\n    proxy = start(node[\"haproxy\"], \"-W\", \"-db\", \"-f\", str(FOLDER / \"haproxy.cfg\"))\n    asked = False\n    while not asked and garage.poll() is None and proxy.poll() is None:\n        received = signal.sigwait(_SIGNALS)\n        asked = received in (signal.SIGTERM, signal.SIGINT)\n        if received == signal.SIGHUP:\n            proxy.send_signal(signal.SIGUSR2)\n    stop(proxy, signal.SIGUSR1 if asked else signal.SIGTERM, _FINISH_SECONDS)\n    stop(garage, signal.SIGTERM, _STOP_SECONDS)\n    return 0 if asked else 1\n\n\ndef main(action: str, program: str) -> int:\n    node = json.loads((FOLDER / \"node.json\").read_text())\n    if action == \"run\":\n        return run(program, node)\n    proxy_check = (node[\"haproxy\"], \"-c\", \"-q\", \"-f\", str(FOLDER / \"haproxy.cfg\"))\n    return subprocess.call((program, \"--version\")) or subprocess.call(proxy_check)\n\n\nif __name__ == \"__main__\":\n    sys.exit(main(*sys.argv[1:]))\n",
      "node.json": "{\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/globex\"\n ],\n \"deployment\": \"7a35bd772a06d79927522478b689b456\",\n \"haproxy\": \"/usr/sbin/haproxy\"\n}\n",
      "start.json": "{\n \"id\": \"7a35bd772a06d79927522478b689b456\",\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/globex\"\n ],\n \"format_file\": \"meta/deployment.json\",\n \"sandboxed\": false,\n \"variables\": [\n  \"GARAGE_RPC_SECRET\",\n  \"GARAGE_ADMIN_TOKEN\",\n  \"S3FLEET_NODE_KEY\"\n ],\n \"tls\": [\n  \"server.pem\",\n  \"server.pem.key\"\n ],\n \"files\": [\n  \"env\",\n  \"garage.toml\",\n  \"haproxy.cfg\",\n  \"launcher.py\",\n  \"node.json\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant globex (fleet local)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=srv-v1\\x2dproject-.s3fleet-local-data-globex.mount srv-v1\\x2dproject-.s3fleet-local-data.mount srv-v1\\x2dproject-.s3fleet-local.mount srv-v1\\x2dproject-.s3fleet.mount srv-v1\\x2dproject.mount srv.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-globex-61f70093a1\nRuntimeDirectory=s3fleet/local.globex\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/srv/v1-project/.s3fleet/local/run/s3fleet/local.globex\nEnvironmentFile=/srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/c5c74dcae043/env\nExecStartPre=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/start-guard-1 /srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/c5c74dcae043 /etc/systemd/system/s3fleet-local.globex.service\nExecStart=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/python3 -IS /srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/c5c74dcae043/launcher.py run /srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2/garage\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-local.globex\nRestart=always\nRestartSec=3\nTimeoutStopSec=60\nKillMode=mixed\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nReadWritePaths=-/srv/v1-project/.s3fleet/local/data/globex\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "id": "c5c74dcae043",
     "links": {
      "server.pem": "../../tls/current/public.crt",
      "server.pem.key": "../../tls/current/private.key"
     },
     "lockstep": {
      "binary": "4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2",
      "port": "28112",
      "region": "us-east-1",
      "root keys": "<secret dbf701707f25>"
     },
     "ports": [
      28112,
      28113
     ],
     "reload_signal": "HUP",
     "reloads_files": false,
     "settings": {
      "GARAGE_ADMIN_TOKEN": "'<secret 3c0cb6e9b1af>'",
      "GARAGE_METRICS_TOKEN": "'<secret 08a0bbbb0536>'",
      "GARAGE_RPC_SECRET": "'<secret 5cdced70e371>'",
      "RUST_LOG": "warn",
      "S3 region": "us-east-1",
      "S3FLEET_NODE_KEY": "'<secret 0429ad576fc3>'",
      "binary": "garage 2.2.0 (4998866a20d2)",
      "ports": "28112, 28113"
     },
     "shown": {
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nGARAGE_ADMIN_TOKEN='<secret 3c0cb6e9b1af>'\nGARAGE_METRICS_TOKEN='<secret 08a0bbbb0536>'\nGARAGE_RPC_SECRET='<secret 5cdced70e371>'\nRUST_LOG='warn'\nS3FLEET_NODE_KEY='<secret 0429ad576fc3>'\n",
      "garage.toml": "# Written by s3fleet. Edits count as drift; change the spec instead.\nmetadata_dir = \"/srv/v1-project/.s3fleet/local/data/globex/meta\"\ndata_dir = [\n    { path = \"/srv/v1-project/.s3fleet/local/data/globex/data\", capacity = \"1T\" },  # only the ratios count\n]\ndb_engine = \"sqlite\"\nmetadata_fsync = true\ndata_fsync = true\nmetadata_auto_snapshot_interval = \"6h\"\nreplication_factor = 1\n\nrpc_bind_addr = \"127.0.0.1:28113\"\nrpc_public_addr = \"127.0.0.1:28113\"\n# With the defaults, a request waits minutes for a frozen node.\nrpc_timeout_msec = 5000\nrpc_ping_timeout_msec = 2000\nbootstrap_peers = [\n]\n\n[s3_api]\ns3_region = \"us-east-1\"\napi_bind_addr = \"/proc/self/cwd/s3.sock\"\n\n[admin]\napi_bind_addr = \"/proc/self/cwd/admin.sock\"\nmetrics_require_token = true\n",
      "haproxy.cfg": "# Written by s3fleet. Edits count as drift; change the spec instead.\nglobal\n    default-path config\n    maxconn 4096\n    no strict-limits\n    log stdout format raw daemon warning\n    ssl-default-bind-options ssl-min-ver TLSv1.2\n    # Room for 1,024-byte keys, percent-encoded, in a presigned URL with metadata.\n    tune.bufsize 32768\n    tune.http.maxhdr 512\n\ndefaults\n    mode http\n    # Garage may hang up on a kept connection, and waits 10 s for one when it stops.\n    option http-server-close\n    timeout connect 3s\n    timeout client 5m\n    timeout server 15m\n    timeout http-request 1m\n    timeout http-keep-alive 2m\n\nfrontend clients\n    bind 127.0.0.1:28112 ssl crt server.pem alpn http/1.1\n    # No bucket's name has an underscore.\n    use_backend admin if { path_beg /_garage/ }\n    default_backend s3\n\nbackend s3\n    # A refused upload was not read to its end, so its connection cannot be used again.\n    http-request set-var(txn.upload) bool(true) if METH_PUT || METH_POST\n    http-response set-header connection close if { var(txn.upload) -m bool } { status ge 400 }\n    server garage unix@/proc/self/cwd/s3.sock\n\nbackend admin\n    # Garage spends 19 MiB on each token that it checks, so strangers' tokens never reach it.\n    acl known req.fhdr(authorization),sha2(256),hex -m str -i 1ab39f600c432e46f158cc4e8e136647e59f23a247cc8891bbf1d4c7bd4aa4e3 bc3d1a169a5f45833e64b67bae4896c8b62d13509e9ebc6a078d439ad232f2c8\n    http-request deny unless known || { path /_garage/health }\n    http-request set-path %[path,bytes(8)]\n    server garage unix@/proc/self/cwd/admin.sock\n",
      "launcher.py": "\"\"\"Runs one Garage node behind its HAProxy, as one service: launcher.py check|run GARAGE.\n\nGarage has no TLS of its own, so neither is of use without the other. HAProxy takes clients only once\nGarage can serve them, and lets them finish before Garage stops.\n\"\"\"\n\nfrom __future__ import annotations\n\nimport ctypes\nimport json\nimport os\nimport signal\nimport socket\nimport subprocess\nimport sys\nimport time\nfrom pathlib import Path\nfrom typing import Any\n\nFOLDER = Path(os.path.realpath(__file__)).parent\n_START_SECONDS = 5  # for a node to find its peers; without them it opens anyway, and says 503\n_FINISH_SECONDS = 30\n_STOP_SECONDS = 20\n_PR_SET_PDEATHSIG = 1\n_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}\n\n\ndef keep(path: Path, content: bytes) -> None:\n    if path.exists() and path.read_bytes() == content:\n        return\n    draft = path.with_name(f\"{path.name}.new\")\n    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), \"wb\") as stream:\n        stream.write(content)\n        os.fsync(stream.fileno())\n    draft.replace(path)\n\n\ndef prepare(node: dict[str, Any]) -> None:\n    \"\"\"The start guard has seen that each directory that exists is this tenant's.\"\"\"\n    drives = [Path(path) for path in node[\"drives\"]]\n    if missing := [str(drive) for drive in drives if not drive.is_dir()]:\n        sys.exit(f\"s3fleet refuses to start: Garage needs every drive, and {', '.join(missing)} is missing\")\n    meta = drives[0] / \"meta\"\n    meta.mkdir(0o700, exist_ok=True)\n    lost = [f\"{drive}/data\" for drive in drives if not (drive / \"data/garage-marker\").exists()]\n    lost = lost if (meta / \"data_layout\").exists() else []\n    if (meta / \"cluster_layout\").exists() and not (meta / \"db.sqlite\").exists():\n        lost.append(f\"{meta}/db.sqlite\")\n    if lost and not (FOLDER.parents[1] / \"may-start-empty\").exists():\n        sys.exit(f\"s3fleet refuses to start: {', '.join(lost)} should hold this tenant's data, and does not\")\n    if lost:\n        (meta / \"data_layout\").unlink(missing_ok=True)  # or Garage takes a new drive for an unmounted one\n    key = bytes.fromhex(os.environ.pop(\"S3FLEET_NODE_KEY\"))\n    keep(meta / \"node_key\", key)\n    keep(meta / \"node_key.pub\", key[32:])\n    keep(meta / \"deployment.json\", json.dumps({\"id\": node[\"deployment\"]}).encode())\n\n\ndef start(*command: str) -> subprocess.Popen[bytes]:\n    libc = ctypes.CDLL(None)\n\n    def follow_the_launcher() -> None:\n        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)\n        signal.pthread_sigmask(signal.SIG_SETMASK, ())\n\n    return subprocess.Popen(command, preexec_fn=follow_the_launcher)  # noqa: PLW1509 - there are no threads\n\n\ndef health() -> bytes | None:\n    try:\n        with socket.socket(socket.AF_UNIX) as admin:\n            admin.settimeout(1)\n            admin.connect(\"admin.sock\")\n            admin.sendall(b\"GET /health HTTP/1.0\\r\\n\\r\\n\")\n            return admin.recv(12)[-3:]\n    except OSError:\n        return None\n\n\ndef await_garage(garage: subprocess.Popen[bytes], has_layout: bool) -> None:\n    deadline = None\n    while garage.poll() is None and not signal.sigpending() & {signal.SIGTERM, signal.SIGINT}:\n        if status := health():\n            deadline = deadline or time.monotonic() + _START_SECONDS\n            if status == b\"200\" or not has_layout or time.monotonic() > deadline:\n                return\n        time.sleep(0.02)\n\n\ndef stop(process: subprocess.Popen[bytes], first: signal.Signals, seconds: int) -> None:\n    process.send_signal(first)\n    try:\n        process.wait(seconds)\n    except subprocess.TimeoutExpired:\n        process.kill()\n        process.wait()\n\n\ndef run(program: str, node: dict[str, Any]) -> int:\n    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)\n    os.umask(0o077)\n    os.chdir(os.environ[\"RUNTIME_DIRECTORY\"])  # both find the sockets from here: a full path may be too long\n    prepare(node)\n    has_layout = Path(node[\"drives\"][0], \"meta/cluster_layout\").exists()\n    garage = start(program, \"-c\", str(FOLDER / \"garage.toml\"), \"server\")\n    await_garage(garage, has_layout)\n    if garage.poll() is not None:\n        return 1\n    for name in [name for name in os.environ if name.startswith(\"GARAGE_\")]:\n        del os.environ[name]\n    signal.sigtimedwait({signal.SIGHUP}, 0)  # a reload asked for by now has nothing to reload\n    proxy = start(node[\"haproxy\"], \"-W\", \"-db\", \"-f\", str(FOLDER / \"haproxy.cfg\"))\n    asked = False\n    while not asked and garage.poll() is None and proxy.poll() is None:\n        received = signal.sigwait(_SIGNALS)\n        asked = received in (signal.SIGTERM, signal.SIGINT)\n        if received == signal.SIGHUP:\n            proxy.send_signal(signal.SIGUSR2)\n    stop(proxy, signal.SIGUSR1 if asked else signal.SIGTERM, _FINISH_SECONDS)\n    stop(garage, signal.SIGTERM, _STOP_SECONDS)\n    return 0 if asked else 1\n\n\ndef main(action: str, program: str) -> int:\n    node = json.loads((FOLDER / \"node.json\").read_text())\n    if action == \"run\":\n        return run(program, node)\n    proxy_check = (node[\"haproxy\"], \"-c\", \"-q\", \"-f\", str(FOLDER / \"haproxy.cfg\"))\n    return subprocess.call((program, \"--version\")) or subprocess.call(proxy_check)\n\n\nif __name__ == \"__main__\":\n    sys.exit(main(*sys.argv[1:]))\n",
      "node.json": "{\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/globex\"\n ],\n \"deployment\": \"7a35bd772a06d79927522478b689b456\",\n \"haproxy\": \"/usr/sbin/haproxy\"\n}\n",
      "start.json": "{\n \"id\": \"7a35bd772a06d79927522478b689b456\",\n \"drives\": [\n  \"/srv/v1-project/.s3fleet/local/data/globex\"\n ],\n \"format_file\": \"meta/deployment.json\",\n \"sandboxed\": false,\n \"variables\": [\n  \"GARAGE_RPC_SECRET\",\n  \"GARAGE_ADMIN_TOKEN\",\n  \"S3FLEET_NODE_KEY\"\n ],\n \"tls\": [\n  \"server.pem\",\n  \"server.pem.key\"\n ],\n \"files\": [\n  \"env\",\n  \"garage.toml\",\n  \"haproxy.cfg\",\n  \"launcher.py\",\n  \"node.json\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant globex (fleet local)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=srv-v1\\x2dproject-.s3fleet-local-data-globex.mount srv-v1\\x2dproject-.s3fleet-local-data.mount srv-v1\\x2dproject-.s3fleet-local.mount srv-v1\\x2dproject-.s3fleet.mount srv-v1\\x2dproject.mount srv.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-globex-61f70093a1\nRuntimeDirectory=s3fleet/local.globex\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/srv/v1-project/.s3fleet/local/run/s3fleet/local.globex\nEnvironmentFile=/srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/GENERATION/env\nExecStartPre=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/start-guard-1 /srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/GENERATION /etc/systemd/system/s3fleet-local.globex.service\nExecStart=/srv/v1-project/.s3fleet/local/opt/s3fleet/bin/python3 -IS /srv/v1-project/.s3fleet/local/etc/s3fleet/local/globex/server/GENERATION/launcher.py run /srv/v1-project/.s3fleet/local/opt/s3fleet/bin/4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2/garage\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-local.globex\nRestart=always\nRestartSec=3\nTimeoutStopSec=60\nKillMode=mixed\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nReadWritePaths=-/srv/v1-project/.s3fleet/local/data/globex\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "trust": ""
    }
/etc/s3fleet/local/globex/server/c5c74dcae043/haproxy.cfg:
  mode: '0400'
  text: |
    # Written by s3fleet. Edits count as drift; change the spec instead.
    global
        default-path config
        maxconn 4096
        no strict-limits
        log stdout format raw daemon warning
        ssl-default-bind-options ssl-min-ver TLSv1.2
        # Room for 1,024-byte keys, percent-encoded, in a presigned URL with metadata.
        tune.bufsize 32768
        tune.http.maxhdr 512

    defaults
        mode http
        # Garage may hang up on a kept connection, and waits 10 s for one when it stops.
        option http-server-close
        timeout connect 3s
        timeout client 5m
        timeout server 15m
        timeout http-request 1m
        timeout http-keep-alive 2m

    frontend clients
        bind 127.0.0.1:28112 ssl crt server.pem alpn http/1.1
        # No bucket's name has an underscore.
        use_backend admin if { path_beg /_garage/ }
        default_backend s3

    backend s3
        # A refused upload was not read to its end, so its connection cannot be used again.
        http-request set-var(txn.upload) bool(true) if METH_PUT || METH_POST
        http-response set-header connection close if { var(txn.upload) -m bool } { status ge 400 }
        server garage unix@/proc/self/cwd/s3.sock

    backend admin
        # Garage spends 19 MiB on each token that it checks, so strangers' tokens never reach it.
        acl known req.fhdr(authorization),sha2(256),hex -m str -i 1ab39f600c432e46f158cc4e8e136647e59f23a247cc8891bbf1d4c7bd4aa4e3 bc3d1a169a5f45833e64b67bae4896c8b62d13509e9ebc6a078d439ad232f2c8
        http-request deny unless known || { path /_garage/health }
        http-request set-path %[path,bytes(8)]
        server garage unix@/proc/self/cwd/admin.sock
/etc/s3fleet/local/globex/server/c5c74dcae043/launcher.py:
  mode: '0400'
  text: |
    """Runs one Garage node behind its HAProxy, as one service: launcher.py check|run GARAGE.

    Garage has no TLS of its own, so neither is of use without the other. HAProxy takes clients only once
    Garage can serve them, and lets them finish before Garage stops.
    """

    from __future__ import annotations

    import ctypes
    import json
    import os
    import signal
    import socket
    import subprocess
    import sys
    import time
    from pathlib import Path
    from typing import Any

    FOLDER = Path(os.path.realpath(__file__)).parent
    _START_SECONDS = 5  # for a node to find its peers; without them it opens anyway, and says 503
    _FINISH_SECONDS = 30
    _STOP_SECONDS = 20
    _PR_SET_PDEATHSIG = 1
    _SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}


    def keep(path: Path, content: bytes) -> None:
        if path.exists() and path.read_bytes() == content:
            return
        draft = path.with_name(f"{path.name}.new")
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
            stream.write(content)
            os.fsync(stream.fileno())
        draft.replace(path)


    def prepare(node: dict[str, Any]) -> None:
        """The start guard has seen that each directory that exists is this tenant's."""
        drives = [Path(path) for path in node["drives"]]
        if missing := [str(drive) for drive in drives if not drive.is_dir()]:
            sys.exit(f"s3fleet refuses to start: Garage needs every drive, and {', '.join(missing)} is missing")
        meta = drives[0] / "meta"
        meta.mkdir(0o700, exist_ok=True)
        lost = [f"{drive}/data" for drive in drives if not (drive / "data/garage-marker").exists()]
        lost = lost if (meta / "data_layout").exists() else []
        if (meta / "cluster_layout").exists() and not (meta / "db.sqlite").exists():
            lost.append(f"{meta}/db.sqlite")
        if lost and not (FOLDER.parents[1] / "may-start-empty").exists():
            sys.exit(f"s3fleet refuses to start: {', '.join(lost)} should hold this tenant's data, and does not")
        if lost:
            (meta / "data_layout").unlink(missing_ok=True)  # or Garage takes a new drive for an unmounted one
        key = bytes.fromhex(os.environ.pop("S3FLEET_NODE_KEY"))
        keep(meta / "node_key", key)
        keep(meta / "node_key.pub", key[32:])
        keep(meta / "deployment.json", json.dumps({"id": node["deployment"]}).encode())


    def start(*command: str) -> subprocess.Popen[bytes]:
        libc = ctypes.CDLL(None)

        def follow_the_launcher() -> None:
            libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())

        return subprocess.Popen(command, preexec_fn=follow_the_launcher)  # noqa: PLW1509 - there are no threads


    def health() -> bytes | None:
        try:
            with socket.socket(socket.AF_UNIX) as admin:
                admin.settimeout(1)
                admin.connect("admin.sock")
                admin.sendall(b"GET /health HTTP/1.0\r\n\r\n")
                return admin.recv(12)[-3:]
        except OSError:
            return None


    def await_garage(garage: subprocess.Popen[bytes], has_layout: bool) -> None:
        deadline = None
        while garage.poll() is None and not signal.sigpending() & {signal.SIGTERM, signal.SIGINT}:
            if status := health():
                deadline = deadline or time.monotonic() + _START_SECONDS
                if status == b"200" or not has_layout or time.monotonic() > deadline:
                    return
            time.sleep(0.02)


    def stop(process: subprocess.Popen[bytes], first: signal.Signals, seconds: int) -> None:
        process.send_signal(first)
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


    def run(program: str, node: dict[str, Any]) -> int:
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        os.umask(0o077)
        os.chdir(os.environ["RUNTIME_DIRECTORY"])  # both find the sockets from here: a full path may be too long
        prepare(node)
        has_layout = Path(node["drives"][0], "meta/cluster_layout").exists()
        garage = start(program, "-c", str(FOLDER / "garage.toml"), "server")
        await_garage(garage, has_layout)
        if garage.poll() is not None:
            return 1
        for name in [name for name in os.environ if name.startswith("GARAGE_")]:
            del os.environ[name]
        signal.sigtimedwait({signal.SIGHUP}, 0)  # a reload asked for by now has nothing to reload
        proxy = start(node["haproxy"], "-W", "-db", "-f", str(FOLDER / "haproxy.cfg"))
        asked = False
        while not asked and garage.poll() is None and proxy.poll() is None:
            received = signal.sigwait(_SIGNALS)
            asked = received in (signal.SIGTERM, signal.SIGINT)
            if received == signal.SIGHUP:
                proxy.send_signal(signal.SIGUSR2)
        stop(proxy, signal.SIGUSR1 if asked else signal.SIGTERM, _FINISH_SECONDS)
        stop(garage, signal.SIGTERM, _STOP_SECONDS)
        return 0 if asked else 1


    def main(action: str, program: str) -> int:
        node = json.loads((FOLDER / "node.json").read_text())
        if action == "run":
            return run(program, node)
        proxy_check = (node["haproxy"], "-c", "-q", "-f", str(FOLDER / "haproxy.cfg"))
        return subprocess.call((program, "--version")) or subprocess.call(proxy_check)


    if __name__ == "__main__":
        sys.exit(main(*sys.argv[1:]))
/etc/s3fleet/local/globex/server/c5c74dcae043/node.json:
  mode: '0400'
  text: |
    {
     "drives": [
      "/srv/v1-project/.s3fleet/local/data/globex"
     ],
     "deployment": "7a35bd772a06d79927522478b689b456",
     "haproxy": "/usr/sbin/haproxy"
    }
/etc/s3fleet/local/globex/server/c5c74dcae043/server.pem:
  link: ../../tls/current/public.crt
/etc/s3fleet/local/globex/server/c5c74dcae043/server.pem.key:
  link: ../../tls/current/private.key
/etc/s3fleet/local/globex/server/c5c74dcae043/start.json:
  mode: '0400'
  text: |
    {
     "id": "7a35bd772a06d79927522478b689b456",
     "drives": [
      "/srv/v1-project/.s3fleet/local/data/globex"
     ],
     "format_file": "meta/deployment.json",
     "sandboxed": false,
     "variables": [
      "GARAGE_RPC_SECRET",
      "GARAGE_ADMIN_TOKEN",
      "S3FLEET_NODE_KEY"
     ],
     "tls": [
      "server.pem",
      "server.pem.key"
     ],
     "files": [
      "env",
      "garage.toml",
      "haproxy.cfg",
      "launcher.py",
      "node.json",
      "start.json",
      "unit"
     ]
    }
/etc/s3fleet/local/globex/server/current:
  link: 904d4aedf510
/etc/s3fleet/local/globex/tls:
  mode: '0750'
/etc/s3fleet/local/globex/tls/current:
  link: d738c7be31fb
/etc/s3fleet/local/globex/tls/d738c7be31fb:
  mode: '0750'
/etc/s3fleet/local/globex/tls/d738c7be31fb/private.key:
  mode: '0400'
  text: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgAEF00zP6/4HlDpSz
    U0x1DWR1rVgyWDN9gxpxvaQr0OuhRANCAAQnxZuZpUgJ7F7nXNyYBqsIJ29HnKzj
    /hIv6IXmhiOOWY3kFEHVqU/uAqb2YkLphuXWoopk9DiqrE3D/p7bwcM7
    -----END PRIVATE KEY-----
/etc/s3fleet/local/globex/tls/d738c7be31fb/public.crt:
  mode: '0400'
  text: |
    -----BEGIN CERTIFICATE-----
    MIIB9zCCAZ2gAwIBAgIUKsWlDoeM87hQArDgbm1kBe443m0wCgYIKoZIzj0EAwIw
    PTEWMBQGA1UECgwNczNmbGVldCBsb2NhbDEjMCEGA1UEAwwaZ2xvYmV4IENBIDFm
    OGY5OTE0NDZmY2Q1M2MwIBcNMTYxMjI3MTk0MjQ4WhgPMjkxNjA1MjMxOTQyNDha
    MBkxFzAVBgNVBAMMDnMzZmxlZXQgc2VydmVyMFkwEwYHKoZIzj0CAQYIKoZIzj0D
    AQcDQgAEJ8WbmaVICexe51zcmAarCCdvR5ys4/4SL+iF5oYjjlmN5BRB1alP7gKm
    9mJC6Ybl1qKKZPQ4qqxNw/6e28HDO6OBnDCBmTAaBgNVHREEEzARhwR/AAABggls
    b2NhbGhvc3QwDAYDVR0TAQH/BAIwADAOBgNVHQ8BAf8EBAMCB4AwHQYDVR0lBBYw
    FAYIKwYBBQUHAwEGCCsGAQUFBwMCMB0GA1UdDgQWBBTwggeD7KuR/EMrxARu8md3
    CHQQgjAfBgNVHSMEGDAWgBQ/8Y3OztxBMWVCcaTlhOx52K4rwjAKBggqhkjOPQQD
    AgNIADBFAiAxUYgG9BD755eZ/i6YSzQpKdXaspBxfZurU69XzUx37gIhAIc2CYaI
    IJlqD5c0jUNbxF4H7jLurIaIlyLMn9H+zcH/
    -----END CERTIFICATE-----
/var/lib/s3fleet:
  mode: '0755'
/var/lib/s3fleet/local:
  mode: '0700'
/var/lib/s3fleet/local/history.jsonl:
  mode: '0644'
  text: |2-

    {"run": "d3e3c6695d0f7673", "time": "2026-12-25T19:42:49.305+00:00", "operator": "operator@controller", "command": "deploy", "tenant": "acme", "changes": ["install and start minio 2025-01-20T14-49-07Z (4796c8444a65) on port 28110 and 28111, with data in /data/acme", "create bucket logs (versioning, quota 1 GiB)", "create bucket site (public read)", "create the metrics user", "create user app", "create user audit"], "outcome": "interrupted", "version": 1}
    {"run": "d3e3c6695d0f7673", "time": "2026-12-25T19:42:49.305+00:00", "operator": "operator@controller", "command": "deploy", "tenant": "globex", "changes": ["install and start garage 2.2.0 (4998866a20d2) on port 28112 and 28113, with data in /data/globex", "create bucket logs (quota 1 GiB)", "create user app"], "outcome": "interrupted", "version": 1}
    {"run": "d3e3c6695d0f7673", "time": "2026-12-25T19:42:56.333+00:00", "operator": "operator@controller", "command": "deploy", "tenant": "acme", "changes": ["install and start minio 2025-01-20T14-49-07Z (4796c8444a65) on port 28110 and 28111, with data in /data/acme", "create bucket logs (versioning, quota 1 GiB)", "create bucket site (public read)", "create the metrics user", "create user app", "create user audit"], "outcome": "done", "version": 1}
    {"run": "d3e3c6695d0f7673", "time": "2026-12-25T19:42:56.333+00:00", "operator": "operator@controller", "command": "deploy", "tenant": "globex", "changes": ["install and start garage 2.2.0 (4998866a20d2) on port 28112 and 28113, with data in /data/globex", "create bucket logs (quota 1 GiB)", "create user app"], "outcome": "done", "version": 1}
    {"run": "7dafd32cbdd2490e", "time": "2026-12-25T19:43:01.326+00:00", "operator": "operator@controller", "command": "deploy", "tenant": "acme", "changes": ["restart the server: MINIO_API_REQUESTS_MAX 400 -> 500"], "outcome": "interrupted", "version": 1}
    {"run": "7dafd32cbdd2490e", "time": "2026-12-25T19:43:06.401+00:00", "operator": "operator@controller", "command": "deploy", "tenant": "acme", "changes": ["restart the server: MINIO_API_REQUESTS_MAX 400 -> 500"], "outcome": "done", "version": 1}
    {"run": "123a60e4c8dcd3d2", "time": "2026-12-25T19:43:14.400+00:00", "operator": "operator@controller", "command": "rotate --user app", "tenant": "acme", "changes": ["replace the keys of user app; the old ones stop working"], "outcome": "interrupted", "version": 1}
    {"run": "123a60e4c8dcd3d2", "time": "2026-12-25T19:43:16.960+00:00", "operator": "operator@controller", "command": "rotate --user app", "tenant": "acme", "changes": ["replace the keys of user app; the old ones stop working"], "outcome": "done", "version": 1}
    {"run": "aedcdba350ec6fec", "time": "2026-12-25T19:43:23.379+00:00", "operator": "operator@controller", "command": "rotate --root", "tenant": "globex", "changes": ["restart the server: GARAGE_ADMIN_TOKEN changed, GARAGE_RPC_SECRET changed"], "outcome": "interrupted", "version": 1}
    {"run": "aedcdba350ec6fec", "time": "2026-12-25T19:43:29.627+00:00", "operator": "operator@controller", "command": "rotate --root", "tenant": "globex", "changes": ["restart the server: GARAGE_ADMIN_TOKEN changed, GARAGE_RPC_SECRET changed"], "outcome": "done", "version": 1}
