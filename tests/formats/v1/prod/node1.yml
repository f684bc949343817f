/etc/s3fleet:
  mode: '0755'
/etc/s3fleet/prod:
  mode: '0755'
/etc/s3fleet/prod/initech:
  mode: '0750'
/etc/s3fleet/prod/initech/deployment-id:
  mode: '0644'
  text: 11111111-1111-4111-8111-111111111111
/etc/s3fleet/prod/initech/gateway:
  mode: '0750'
/etc/s3fleet/prod/initech/gateway/a439cf662c84:
  mode: '0750'
/etc/s3fleet/prod/initech/gateway/a439cf662c84/ca.crt:
  mode: '0400'
  text: |
    -----BEGIN CERTIFICATE-----
    MIIBwzCCAWmgAwIBAgIUcRYvzNH/PuaP2JET43B87G658cYwCgYIKoZIzj0EAwIw
    PTEVMBMGA1UECgwMczNmbGVldCBwcm9kMSQwIgYDVQQDDBtpbml0ZWNoIENBIDk2
    ZjA0ZmMzNDU2ZGVkYzUwIBcNMTYxMjI3MTk0MzUyWhgPMzAyNjA0MjcxOTQzNTJa
    MD0xFTATBgNVBAoMDHMzZmxlZXQgcHJvZDEkMCIGA1UEAwwbaW5pdGVjaCBDQSA5
    NmYwNGZjMzQ1NmRlZGM1MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEDx2vGU9h
    L0oR4qPYgJa44tch1cHUqaQHVTTMKn/QPEqSKCslM68O98NQIafnPCjBOVjghQcg
    Uk/sw6FgP1mfI6NFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMC
    AYYwHQYDVR0OBBYEFEuIpdeVeQZEzSjvqMMZO39ZvTgrMAoGCCqGSM49BAMCA0gA
    MEUCIFY3rtbAGYjHa87BG7tV3RPWg9vmt2FvKCC3vb/Tjn36AiEAtObpup2pKslN
    JOYV/ttX/EiC76KZpoGnS4JGtI1grl8=
    -----END CERTIFICATE-----
/etc/s3fleet/prod/initech/gateway/a439cf662c84/generation.json:
  mode: '0600'
  text: |
    {
     "anchors": {
      "node port": "9007"
     },
     "build": null,
     "check": [
      "/usr/sbin/haproxy",
      "-c",
      "-q",
      "-f",
      "haproxy.cfg"
     ],
     "command": [
      "/usr/sbin/haproxy",
      "-W",
      "-db",
      "-f",
      "/etc/s3fleet/prod/initech/gateway/current/haproxy.cfg"
     ],
     "contents": {
      "ca.crt": "-----BEGIN CERTIFICATE-----\nMIIBwzCCAWmgAwIBAgIUcRYvzNH/PuaP2JET43B87G658cYwCgYIKoZIzj0EAwIw\nPTEVMBMGA1UECgwMczNmbGVldCBwcm9kMSQwIgYDVQQDDBtpbml0ZWNoIENBIDk2\nZjA0ZmMzNDU2ZGVkYzUwIBcNMTYxMjI3MTk0MzUyWhgPMzAyNjA0MjcxOTQzNTJa\nMD0xFTATBgNVBAoMDHMzZmxlZXQgcHJvZDEkMCIGA1UEAwwbaW5pdGVjaCBDQSA5\nNmYwNGZjMzQ1NmRlZGM1MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEDx2vGU9h\nL0oR4qPYgJa44tch1cHUqaQHVTTMKn/QPEqSKCslM68O98NQIafnPCjBOVjghQcg\nUk/sw6FgP1mfI6NFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMC\nAYYwHQYDVR0OBBYEFEuIpdeVeQZEzSjvqMMZO39ZvTgrMAoGCCqGSM49BAMCA0gA\nMEUCIFY3rtbAGYjHa87BG7tV3RPWg9vmt2FvKCC3vb/Tjn36AiEAtObpup2pKslN\nJOYV/ttX/EiC76KZpoGnS4JGtI1grl8=\n-----END CERTIFICATE-----\n",
      "haproxy.cfg": "# Written by s3fleet. Edits count as drift; change the spec instead.\nglobal\n    default-path config\n    maxconn 4096\n    stats socket /run/s3fleet/prod.initech.gateway/admin mode 600 level admin expose-fd listeners\n    log stdout format raw daemon notice\n    ssl-default-bind-options ssl-min-ver TLSv1.2\n    ssl-default-server-options ssl-min-ver TLSv1.2\n    # Room for 1,024-byte keys, percent-encoded, in a presigned URL with metadata.\n    tune.bufsize 32768\n    tune.http.maxhdr 512\n    set-var proc.hold_until int(0)\n    lua-load hold.lua\n\ndefaults\n    mode http\n    log global\n    # Request lines would put access keys and presigned URLs in the journal.\n    log-format \"%ci %b/%s %ST %ts\"\n    option dontlog-normal\n    option dontlognull\n    timeout connect 3s\n    timeout client 5m\n    timeout server 15m\n    timeout http-request 1m\n    timeout http-keep-alive 2m\n    timeout check 3s\n\nfrontend clients\n    bind :443 ssl crt server.pem alpn http/1.1\n    # Policies may test the client's address, so it is ours to state.\n    http-request set-header X-Forwarded-For %[src]\n    http-request del-header X-Real-IP\n    http-request del-header Forwarded\n    # Signers leave the default port out, and some clients that fetch a presigned URL put it in.\n    # No regex: compiling one needs executable memory, which the unit denies.\n    acl has_port req.hdr(host) -m end :443\n    acl is_ipv6 req.hdr(host) -m beg [\n    http-request set-header Host %[req.hdr(host),field(1,:)] if has_port !is_ipv6 { urlp(X-Amz-Signature) -m found }\n    http-request lua.hold if { var(proc.hold_until) -m int gt 0 }\n    default_backend nodes\n\nbackend nodes\n    balance leastconn\n    retries 3\n    retry-on conn-failure\n    option redispatch 1\n    option httpchk\n    http-check send meth GET uri /minio/health/cluster/read ver HTTP/1.1 hdr Host localhost\n    http-check expect status 200\n    default-server ssl verify required ca-file ca.crt check inter 1s fastinter 250ms fall 2 rise 1 init-addr libc,none\n    server node2 192.0.2.2:9007\n    server node1 192.0.2.1:9007\n    server node3 192.0.2.3:9007\n    server node4 192.0.2.4:9007\n",
      "hold.lua": "-- Written by s3fleet. Keeps a new request waiting while the tenant's nodes restart together.\ncore.register_action(\"hold\", { \"http-req\" }, function(txn)\n    local give_up = core.now().sec + 50\n    while core.now().sec < math.min(txn:get_var(\"proc.hold_until\") or 0, give_up) do\n        core.msleep(50)\n    end\nend)\n",
      "start.json": "{\n \"id\": \"11111111111111111111111111111111\",\n \"drives\": [],\n \"format_file\": \".minio.sys/format.json\",\n \"sandboxed\": true,\n \"variables\": [],\n \"tls\": [\n  \"server.pem\",\n  \"server.pem.key\"\n ],\n \"files\": [\n  \"ca.crt\",\n  \"haproxy.cfg\",\n  \"hold.lua\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet gateway of tenant initech (fleet prod)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-initech-bb2dc62319\nRuntimeDirectory=s3fleet/prod.initech.gateway\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/run/s3fleet/prod.initech.gateway\nExecStartPre=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/initech/gateway/current /etc/systemd/system/s3fleet-prod.initech.gateway.service\nExecStart=/usr/sbin/haproxy -W -db -f /etc/s3fleet/prod/initech/gateway/current/haproxy.cfg\nWorkingDirectory=/etc/s3fleet/prod/initech/gateway/current\nExecReload=/usr/sbin/haproxy -c -q -f haproxy.cfg\nExecReload=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/initech/gateway/current /etc/systemd/system/s3fleet-prod.initech.gateway.service\nExecReload=/bin/sh -c \"kill -USR2 $$MAINPID\"\nSyslogIdentifier=s3fleet-prod.initech.gateway\nRestart=always\nRestartSec=3\nTimeoutStopSec=10\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=CAP_NET_BIND_SERVICE\nAmbientCapabilities=CAP_NET_BIND_SERVICE\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "id": "a439cf662c84",
     "links": {
      "server.pem": "../../tls/current/public.crt",
      "server.pem.key": "../../tls/current/private.key"
     },
     "lockstep": {},
     "ports": [
      443
     ],
     "reload_signal": "USR2",
     "reloads_files": true,
     "settings": {
      "ports": "443"
     },
     "shown": {
      "ca.crt": "-----BEGIN CERTIFICATE-----\nMIIBwzCCAWmgAwIBAgIUcRYvzNH/PuaP2JET43B87G658cYwCgYIKoZIzj0EAwIw\nPTEVMBMGA1UECgwMczNmbGVldCBwcm9kMSQwIgYDVQQDDBtpbml0ZWNoIENBIDk2\nZjA0ZmMzNDU2ZGVkYzUwIBcNMTYxMjI3MTk0MzUyWhgPMzAyNjA0MjcxOTQzNTJa\nMD0xFTATBgNVBAoMDHMzZmxlZXQgcHJvZDEkMCIGA1UEAwwbaW5pdGVjaCBDQSA5\nNmYwNGZjMzQ1NmRlZGM1MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEDx2vGU9h\nL0oR4qPYgJa44tch1cHUqaQHVTTMKn/QPEqSKCslM68O98NQIafnPCjBOVjghQcg\nUk/sw6FgP1mfI6NFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMC\nAYYwHQYDVR0OBBYEFEuIpdeVeQZEzSjvqMMZO39ZvTgrMAoGCCqGSM49BAMCA0gA\nMEUCIFY3rtbAGYjHa87BG7tV3RPWg9vmt2FvKCC3vb/Tjn36AiEAtObpup2pKslN\nJOYV/ttX/EiC76KZpoGnS4JGtI1grl8=\n-----END CERTIFICATE-----\n",
      "haproxy.cfg": "# Written by s3fleet. Edits count as drift; change the spec instead.\nglobal\n    default-path config\n    maxconn 4096\n    stats socket /run/s3fleet/prod.initech.gateway/admin mode 600 level admin expose-fd listeners\n    log stdout format raw daemon notice\n    ssl-default-bind-options ssl-min-ver TLSv1.2\n    ssl-default-server-options ssl-min-ver TLSv1.2\n    # Room for 1,024-byte keys, percent-encoded, in a presigned URL with metadata.\n    tune.bufsize 32768\n    tune.http.maxhdr 512\n    set-var proc.hold_until int(0)\n    lua-load hold.lua\n\ndefaults\n    mode http\n    log global\n    # Request lines would put access keys and presigned URLs in the journal.\n    log-format \"%ci %b/%s %ST %ts\"\n    option dontlog-normal\n    option dontlognull\n    timeout connect 3s\n    timeout client 5m\n    timeout server 15m\n    timeout http-request 1m\n    timeout http-keep-alive 2m\n    timeout check 3s\n\nfrontend clients\n    bind :443 ssl crt server.pem alpn http/1.1\n    # Policies may test the client's address, so it is ours to state.\n    http-request set-header X-Forwarded-For %[src]\n    http-request del-header X-Real-IP\n    http-request del-header Forwarded\n    # Signers leave the default port out, and some clients that fetch a presigned URL put it in.\n    # No regex: compiling one needs executable memory, which the unit denies.\n    acl has_port req.hdr(host) -m end :443\n    acl is_ipv6 req.hdr(host) -m beg [\n    http-request set-header Host %[req.hdr(host),field(1,:)] if has_port !is_ipv6 { urlp(X-Amz-Signature) -m found }\n    http-request lua.hold if { var(proc.hold_until) -m int gt 0 }\n    default_backend nodes\n\nbackend nodes\n    balance leastconn\n    retries 3\n    retry-on conn-failure\n    option redispatch 1\n    option httpchk\n    http-check send meth GET uri /minio/health/cluster/read ver HTTP/1.1 hdr Host localhost\n    http-check expect status 200\n    default-server ssl verify required ca-file ca.crt check inter 1s fastinter 250ms fall 2 rise 1 init-addr libc,none\n    server node2 192.0.2.2:9007\n    server node1 192.0.2.1:9007\n    server node3 192.0.2.3:9007\n    server node4 192.0.2.4:9007\n",
      "hold.lua": "-- Written by s3fleet. Keeps a new request waiting while the tenant's nodes restart together.\ncore.register_action(\"hold\", { \"http-req\" }, function(txn)\n    local give_up = core.now().sec + 50\n    while core.now().sec < math.min(txn:get_var(\"proc.hold_until\") or 0, give_up) do\n        core.msleep(50)\n    end\nend)\n",
      "start.json": "{\n \"id\": \"11111111111111111111111111111111\",\n \"drives\": [],\n \"format_file\": \".minio.sys/format.json\",\n \"sandboxed\": true,\n \"variables\": [],\n \"tls\": [\n  \"server.pem\",\n  \"server.pem.key\"\n ],\n \"files\": [\n  \"ca.crt\",\n  \"haproxy.cfg\",\n  \"hold.lua\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet gateway of tenant initech (fleet prod)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-initech-bb2dc62319\nRuntimeDirectory=s3fleet/prod.initech.gateway\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/run/s3fleet/prod.initech.gateway\nExecStartPre=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/initech/gateway/current /etc/systemd/system/s3fleet-prod.initech.gateway.service\nExecStart=/usr/sbin/haproxy -W -db -f /etc/s3fleet/prod/initech/gateway/current/haproxy.cfg\nWorkingDirectory=/etc/s3fleet/prod/initech/gateway/current\nExecReload=/usr/sbin/haproxy -c -q -f haproxy.cfg\nExecReload=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/initech/gateway/current /etc/systemd/system/s3fleet-prod.initech.gateway.service\nExecReload=/bin/sh -c \"kill -USR2 $$MAINPID\"\nSyslogIdentifier=s3fleet-prod.initech.gateway\nRestart=always\nRestartSec=3\nTimeoutStopSec=10\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=CAP_NET_BIND_SERVICE\nAmbientCapabilities=CAP_NET_BIND_SERVICE\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "trust": "-----BEGIN CERTIFICATE-----\nMIIBwzCCAWmgAwIBAgIUcRYvzNH/PuaP2JET43B87G658cYwCgYIKoZIzj0EAwIw\nPTEVMBMGA1UECgwMczNmbGVldCBwcm9kMSQwIgYDVQQDDBtpbml0ZWNoIENBIDk2\nZjA0ZmMzNDU2ZGVkYzUwIBcNMTYxMjI3MTk0MzUyWhgPMzAyNjA0MjcxOTQzNTJa\nMD0xFTATBgNVBAoMDHMzZmxlZXQgcHJvZDEkMCIGA1UEAwwbaW5pdGVjaCBDQSA5\nNmYwNGZjMzQ1NmRlZGM1MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEDx2vGU9h\nL0oR4qPYgJa44tch1cHUqaQHVTTMKn/QPEqSKCslM68O98NQIafnPCjBOVjghQcg\nUk/sw6FgP1mfI6NFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMC\nAYYwHQYDVR0OBBYEFEuIpdeVeQZEzSjvqMMZO39ZvTgrMAoGCCqGSM49BAMCA0gA\nMEUCIFY3rtbAGYjHa87BG7tV3RPWg9vmt2FvKCC3vb/Tjn36AiEAtObpup2pKslN\nJOYV/ttX/EiC76KZpoGnS4JGtI1grl8=\n-----END CERTIFICATE-----\n"
    }
/etc/s3fleet/prod/initech/gateway/a439cf662c84/haproxy.cfg:
  mode: '0400'
  text: |
    # Written by s3fleet. Edits count as drift; change the spec instead.
    global
        default-path config
        maxconn 4096
        stats socket /run/s3fleet/prod.initech.gateway/admin mode 600 level admin expose-fd listeners
        log stdout format raw daemon notice
        ssl-default-bind-options ssl-min-ver TLSv1.2
        ssl-default-server-options ssl-min-ver TLSv1.2
        # Room for 1,024-byte keys, percent-encoded, in a presigned URL with metadata.
        tune.bufsize 32768
        tune.http.maxhdr 512
        set-var proc.hold_until int(0)
        lua-load hold.lua

    defaults
        mode http
        log global
        # Request lines would put access keys and presigned URLs in the journal.
        log-format "%ci %b/%s %ST %ts"
        option dontlog-normal
        option dontlognull
        timeout connect 3s
        timeout client 5m
        timeout server 15m
        timeout http-request 1m
        timeout http-keep-alive 2m
        timeout check 3s

    frontend clients
        bind :443 ssl crt server.pem alpn http/1.1
        # Policies may test the client's address, so it is ours to state.
        http-request set-header X-Forwarded-For %[src]
        http-request del-header X-Real-IP
        http-request del-header Forwarded
        # Signers leave the default port out, and some clients that fetch a presigned URL put it in.
        # No regex: compiling one needs executable memory, which the unit denies.
        acl has_port req.hdr(host) -m end :443
        acl is_ipv6 req.hdr(host) -m beg [
        http-request set-header Host %[req.hdr(host),field(1,:)] if has_port !is_ipv6 { urlp(X-Amz-Signature) -m found }
        http-request lua.hold if { var(proc.hold_until) -m int gt 0 }
        default_backend nodes

    backend nodes
        balance leastconn
        retries 3
        retry-on conn-failure
        option redispatch 1
        option httpchk
        http-check send meth GET uri /minio/health/cluster/read ver HTTP/1.1 hdr Host localhost
        http-check expect status 200
        default-server ssl verify required ca-file ca.crt check inter 1s fastinter 250ms fall 2 rise 1 init-addr libc,none
        server node2 192.0.2.2:9007
        server node1 192.0.2.1:9007
        server node3 192.0.2.3:9007
        server node4 192.0.2.4:9007
/etc/s3fleet/prod/initech/gateway/a439cf662c84/hold.lua:
  mode: '0400'
  text: |
    -- Written by s3fleet. Keeps a new request waiting while the tenant's nodes restart together.
    core.register_action("hold", { "http-req" }, function(txn)
        local give_up = core.now().sec + 50
        while core.now().sec < math.min(txn:get_var("proc.hold_until") or 0, give_up) do
            core.msleep(50)
        end
    end)
/etc/s3fleet/prod/initech/gateway/a439cf662c84/server.pem:
  link: ../../tls/current/public.crt
/etc/s3fleet/prod/initech/gateway/a439cf662c84/server.pem.key:
  link: ../../tls/current/private.key
/etc/s3fleet/prod/initech/gateway/a439cf662c84/start.json:
  mode: '0400'
  text: |
    {
     "id": "11111111111111111111111111111111",
     "drives": [],
     "format_file": ".minio.sys/format.json",
     "sandboxed": true,
     "variables": [],
     "tls": [
      "server.pem",
      "server.pem.key"
     ],
     "files": [
      "ca.crt",
      "haproxy.cfg",
      "hold.lua",
      "start.json",
      "unit"
     ]
    }
/etc/s3fleet/prod/initech/gateway/current:
  link: a439cf662c84
/etc/s3fleet/prod/initech/manifest.json:
  mode: '0600'
  text: |
    {
     "directories": [
      "/disk1/data/initech",
      "/disk2/data/initech"
     ],
     "epoch": 3,
     "fallback": {},
     "fleet": "prod",
     "format_file": ".minio.sys/format.json",
     "host": "node1",
     "layout": {
      "binary": {
       "kind": "url",
       "location": "https://downloads.example/minio",
       "sha256": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
      },
      "builds": {
       "x86_64": {
        "cpu": "x86_64",
        "image": null,
        "package": null,
        "product": "minio",
        "release": "2025-01-20T14-49-07Z",
        "sha256": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
       }
      },
      "cluster": null,
      "deployment_id": "11111111-1111-4111-8111-111111111111",
      "engine": "minio",
      "former_hosts": [
       "node9"
      ],
      "gateways": [
       "node1"
      ],
      "id": "11111111111111111111111111111111",
      "origin": null,
      "parity": 2,
      "pools": [
       {
        "arguments": [],
        "directories": [
         "/disk1/data/initech",
         "/disk2/data/initech"
        ],
        "hosts": [
         "node2",
         "node1"
        ],
        "name": "main",
        "order": [],
        "set_size": 4,
        "storage_class": null,
        "volume_size": null
       },
       {
        "arguments": [],
        "directories": [
         "/disk1/data/initech",
         "/disk2/data/initech"
        ],
        "hosts": [
         "node3",
         "node4"
        ],
        "name": "extra",
        "order": [],
        "set_size": 4,
        "storage_class": null,
        "volume_size": null
       }
      ],
      "ports": {
       "console": 9008,
       "gateway": 443,
       "s3": 9007
      },
      "retired_pools": [
       {
        "arguments": [],
        "directories": [
         "/disk1/data/initech",
         "/disk2/data/initech"
        ],
        "hosts": [
         "node7",
         "node8"
        ],
        "name": "first",
        "order": [],
        "set_size": 4,
        "storage_class": null,
        "volume_size": null
       }
      ],
      "topology": "distributed"
     },
     "maintenance": true,
     "mounts": {
      "/disk1/data/initech": "/disk1",
      "/disk2/data/initech": "/disk2"
     },
     "newest_release": "2025-01-20T14-49-07Z",
     "pending": true,
     "ports": [
      443,
      9007,
      9008
     ],
     "revision": 5,
     "secrets_serial": 4,
     "services": {
      "gateway": {
       "active": "a439cf662c84",
       "previous": null,
       "verified": "a439cf662c84"
      },
      "server": {
       "active": "e6bb851e1c22",
       "previous": null,
       "verified": "e6bb851e1c22"
      }
     },
     "state": "active",
     "tenant": "initech",
     "trust": "-----BEGIN CERTIFICATE-----\nMIIBwzCCAWmgAwIBAgIUcRYvzNH/PuaP2JET43B87G658cYwCgYIKoZIzj0EAwIw\nPTEVMBMGA1UECgwMczNmbGVldCBwcm9kMSQwIgYDVQQDDBtpbml0ZWNoIENBIDk2\nZjA0ZmMzNDU2ZGVkYzUwIBcNMTYxMjI3MTk0MzUyWhgPMzAyNjA0MjcxOTQzNTJa\nMD0xFTATBgNVBAoMDHMzZmxlZXQgcHJvZDEkMCIGA1UEAwwbaW5pdGVjaCBDQSA5\nNmYwNGZjMzQ1NmRlZGM1MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEDx2vGU9h\nL0oR4qPYgJa44tch1cHUqaQHVTTMKn/QPEqSKCslM68O98NQIafnPCjBOVjghQcg\nUk/sw6FgP1mfI6NFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMC\nAYYwHQYDVR0OBBYEFEuIpdeVeQZEzSjvqMMZO39ZvTgrMAoGCCqGSM49BAMCA0gA\nMEUCIFY3rtbAGYjHa87BG7tV3RPWg9vmt2FvKCC3vb/Tjn36AiEAtObpup2pKslN\nJOYV/ttX/EiC76KZpoGnS4JGtI1grl8=\n-----END CERTIFICATE-----\n",
     "user": "s3f-initech-bb2dc62319",
     "version": 1
    }
/etc/s3fleet/prod/initech/may-start-empty:
  mode: '0644'
  text: ''
/etc/s3fleet/prod/initech/s3fleet-prod.initech.gateway.service:
  mode: '0644'
  text: |
    # Written by s3fleet. Edits count as drift; change the spec instead.
    [Unit]
    Description=s3fleet gateway of tenant initech (fleet prod)
    Wants=network-online.target
    After=network-online.target remote-fs.target
    StartLimitIntervalSec=0

    [Service]
    User=s3f-initech-bb2dc62319
    RuntimeDirectory=s3fleet/prod.initech.gateway
    RuntimeDirectoryMode=0700
    Environment=HOME=/run/s3fleet/prod.initech.gateway
    ExecStartPre=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/initech/gateway/current /etc/systemd/system/s3fleet-prod.initech.gateway.service
    ExecStart=/usr/sbin/haproxy -W -db -f /etc/s3fleet/prod/initech/gateway/current/haproxy.cfg
    WorkingDirectory=/etc/s3fleet/prod/initech/gateway/current
    ExecReload=/usr/sbin/haproxy -c -q -f haproxy.cfg
    ExecReload=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/initech/gateway/current /etc/systemd/system/s3fleet-prod.initech.gateway.service
    ExecReload=/bin/sh -c "kill -USR2 $$MAINPID"
    SyslogIdentifier=s3fleet-prod.initech.gateway
    Restart=always
    RestartSec=3
    TimeoutStopSec=10
    LimitNOFILE=1048576
    TasksMax=infinity

    ProtectSystem=strict
    ProtectHome=yes
    PrivateTmp=yes
    CapabilityBoundingSet=CAP_NET_BIND_SERVICE
    AmbientCapabilities=CAP_NET_BIND_SERVICE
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
/etc/s3fleet/prod/initech/s3fleet-prod.initech.service:
  mode: '0644'
  text: |
    # Written by s3fleet. Edits count as drift; change the spec instead.
    [Unit]
    Description=s3fleet server of tenant initech (fleet prod)
    Wants=network-online.target
    After=network-online.target remote-fs.target
    # Ordered after its drives but not bound to them: one dead drive must not stop the rest.
    After=disk1-data-initech.mount disk1-data.mount disk1.mount disk2-data-initech.mount disk2-data.mount disk2.mount
    StartLimitIntervalSec=0

    [Service]
    User=s3f-initech-bb2dc62319
    RuntimeDirectory=s3fleet/prod.initech
    RuntimeDirectoryMode=0700
    Environment=HOME=/run/s3fleet/prod.initech
    EnvironmentFile=/etc/s3fleet/prod/initech/server/e6bb851e1c22/env
    ExecStartPre=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/initech/server/e6bb851e1c22 /etc/systemd/system/s3fleet-prod.initech.service
    ExecStart=/opt/s3fleet/bin/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/minio server --quiet --certs-dir /etc/s3fleet/prod/initech/server/e6bb851e1c22/certs --address :9007 --console-address :9008 --config /etc/s3fleet/prod/initech/server/e6bb851e1c22/config.yaml
    ExecReload=/bin/sh -c "kill -HUP $$MAINPID"
    SyslogIdentifier=s3fleet-prod.initech
    Restart=always
    RestartSec=3
    TimeoutStopSec=70
    LimitNOFILE=1048576
    TasksMax=infinity
    MemoryMax=2147483648
    CPUQuota=150%

    ProtectSystem=strict
    ReadWritePaths=-/disk1/data/initech
    ReadWritePaths=-/disk2/data/initech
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
/etc/s3fleet/prod/initech/server:
  mode: '0750'
/etc/s3fleet/prod/initech/server/current:
  link: e6bb851e1c22
/etc/s3fleet/prod/initech/server/e6bb851e1c22:
  mode: '0750'
/etc/s3fleet/prod/initech/server/e6bb851e1c22/certs:
  mode: '0750'
/etc/s3fleet/prod/initech/server/e6bb851e1c22/certs/CAs:
  mode: '0750'
/etc/s3fleet/prod/initech/server/e6bb851e1c22/certs/CAs/ca.crt:
  mode: '0400'
  text: |
    -----BEGIN CERTIFICATE-----
    MIIBwzCCAWmgAwIBAgIUcRYvzNH/PuaP2JET43B87G658cYwCgYIKoZIzj0EAwIw
    PTEVMBMGA1UECgwMczNmbGVldCBwcm9kMSQwIgYDVQQDDBtpbml0ZWNoIENBIDk2
    ZjA0ZmMzNDU2ZGVkYzUwIBcNMTYxMjI3MTk0MzUyWhgPMzAyNjA0MjcxOTQzNTJa
    MD0xFTATBgNVBAoMDHMzZmxlZXQgcHJvZDEkMCIGA1UEAwwbaW5pdGVjaCBDQSA5
    NmYwNGZjMzQ1NmRlZGM1MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEDx2vGU9h
    L0oR4qPYgJa44tch1cHUqaQHVTTMKn/QPEqSKCslM68O98NQIafnPCjBOVjghQcg
    Uk/sw6FgP1mfI6NFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMC
    AYYwHQYDVR0OBBYEFEuIpdeVeQZEzSjvqMMZO39ZvTgrMAoGCCqGSM49BAMCA0gA
    MEUCIFY3rtbAGYjHa87BG7tV3RPWg9vmt2FvKCC3vb/Tjn36AiEAtObpup2pKslN
    JOYV/ttX/EiC76KZpoGnS4JGtI1grl8=
    -----END CERTIFICATE-----
/etc/s3fleet/prod/initech/server/e6bb851e1c22/certs/private.key:
  link: ../../../tls/current/private.key
/etc/s3fleet/prod/initech/server/e6bb851e1c22/certs/public.crt:
  link: ../../../tls/current/public.crt
/etc/s3fleet/prod/initech/server/e6bb851e1c22/config.yaml:
  mode: '0400'
  text: |
    # Written by s3fleet. The order of these drives is part of the data's layout.
    version: v2
    pools:
      # main
      - args:
          - "https://192.0.2.2:9007/disk1/data/initech"
          - "https://192.0.2.2:9007/disk2/data/initech"
          - "https://192.0.2.1:9007/disk1/data/initech"
          - "https://192.0.2.1:9007/disk2/data/initech"
        set-drive-count: 4
      # extra
      - args:
          - "https://192.0.2.3:9007/disk1/data/initech"
          - "https://192.0.2.3:9007/disk2/data/initech"
          - "https://192.0.2.4:9007/disk1/data/initech"
          - "https://192.0.2.4:9007/disk2/data/initech"
        set-drive-count: 4
/etc/s3fleet/prod/initech/server/e6bb851e1c22/env:
  mode: '0400'
  text: |
    # Written by s3fleet. Edits count as drift; change `env` in the spec instead.
    GOMAXPROCS='2'
    GOMEMLIMIT='1932735283'
    MINIO_AUDIT_WEBHOOK_AUTH_TOKEN='test-token'
    MINIO_BROWSER='on'
    MINIO_COMPRESSION_ENABLE='off'
    MINIO_ROOT_PASSWORD='test-secret-key'
    MINIO_ROOT_USER='initech-root'
    MINIO_SITE_REGION='eu-west-1'
    MINIO_STORAGE_CLASS_STANDARD='EC:2'
    MINIO_UPDATE='off'
/etc/s3fleet/prod/initech/server/e6bb851e1c22/generation.json:
  mode: '0600'
  text: |
    {
     "anchors": {
      "binary": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
      "parity": "2",
      "pools or addresses": "973ab869d6fb5ce69b0daf4f9f6711938ba9b72f2fcc8fb6cbca9f89a5717ec8",
      "port": "9007",
      "root keys": "<secret 173f5c482f03>"
     },
     "build": {
      "cpu": "x86_64",
      "image": null,
      "package": null,
      "product": "minio",
      "release": "2025-01-20T14-49-07Z",
      "sha256": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
     },
     "check": [
      "/opt/s3fleet/bin/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/minio",
      "--version"
     ],
     "command": [
      "/opt/s3fleet/bin/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/minio",
      "server",
      "--quiet",
      "--certs-dir",
      "/etc/s3fleet/prod/initech/server/e6bb851e1c22/certs",
      "--address",
      ":9007",
      "--console-address",
      ":9008",
      "--config",
      "/etc/s3fleet/prod/initech/server/e6bb851e1c22/config.yaml"
     ],
     "contents": {
      "certs/CAs/ca.crt": "-----BEGIN CERTIFICATE-----\nMIIBwzCCAWmgAwIBAgIUcRYvzNH/PuaP2JET43B87G658cYwCgYIKoZIzj0EAwIw\nPTEVMBMGA1UECgwMczNmbGVldCBwcm9kMSQwIgYDVQQDDBtpbml0ZWNoIENBIDk2\nZjA0ZmMzNDU2ZGVkYzUwIBcNMTYxMjI3MTk0MzUyWhgPMzAyNjA0MjcxOTQzNTJa\nMD0xFTATBgNVBAoMDHMzZmxlZXQgcHJvZDEkMCIGA1UEAwwbaW5pdGVjaCBDQSA5\nNmYwNGZjMzQ1NmRlZGM1MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEDx2vGU9h\nL0oR4qPYgJa44tch1cHUqaQHVTTMKn/QPEqSKCslM68O98NQIafnPCjBOVjghQcg\nUk/sw6FgP1mfI6NFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMC\nAYYwHQYDVR0OBBYEFEuIpdeVeQZEzSjvqMMZO39ZvTgrMAoGCCqGSM49BAMCA0gA\nMEUCIFY3rtbAGYjHa87BG7tV3RPWg9vmt2FvKCC3vb/Tjn36AiEAtObpup2pKslN\nJOYV/ttX/EiC76KZpoGnS4JGtI1grl8=\n-----END CERTIFICATE-----\n",
      "config.yaml": "# Written by s3fleet. The order of these drives is part of the data's layout.\nversion: v2\npools:\n  # main\n  - args:\n      - \"https://192.0.2.2:9007/disk1/data/initech\"\n      - \"https://192.0.2.2:9007/disk2/data/initech\"\n      - \"https://192.0.2.1:9007/disk1/data/initech\"\n      - \"https://192.0.2.1:9007/disk2/data/initech\"\n    set-drive-count: 4\n  # extra\n  - args:\n      - \"https://192.0.2.3:9007/disk1/data/initech\"\n      - \"https://192.0.2.3:9007/disk2/data/initech\"\n      - \"https://192.0.2.4:9007/disk1/data/initech\"\n      - \"https://192.0.2.4:9007/disk2/data/initech\"\n    set-drive-count: 4\n",
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nGOMAXPROCS='2'\nGOMEMLIMIT='1932735283'\nMINIO_AUDIT_WEBHOOK_AUTH_TOKEN='test-token'\nMINIO_BROWSER='on'\nMINIO_COMPRESSION_ENABLE='off'\nMINIO_ROOT_PASSWORD='test-secret-key'\nMINIO_ROOT_USER='initech-root'\nMINIO_SITE_REGION='eu-west-1'\nMINIO_STORAGE_CLASS_STANDARD='EC:2'\nMINIO_UPDATE='off'\n",
      "start.json": "{\n \"id\": \"11111111111111111111111111111111\",\n \"drives\": [\n  \"/disk1/data/initech\",\n  \"/disk2/data/initech\"\n ],\n \"format_file\": \".minio.sys/format.json\",\n \"sandboxed\": true,\n \"variables\": [\n  \"MINIO_ROOT_USER\",\n  \"MINIO_ROOT_PASSWORD\"\n ],\n \"tls\": [\n  \"certs/public.crt\",\n  \"certs/private.key\"\n ],\n \"files\": [\n  \"certs/CAs/ca.crt\",\n  \"config.yaml\",\n  \"env\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant initech (fleet prod)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=disk1-data-initech.mount disk1-data.mount disk1.mount disk2-data-initech.mount disk2-data.mount disk2.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-initech-bb2dc62319\nRuntimeDirectory=s3fleet/prod.initech\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/run/s3fleet/prod.initech\nEnvironmentFile=/etc/s3fleet/prod/initech/server/e6bb851e1c22/env\nExecStartPre=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/initech/server/e6bb851e1c22 /etc/systemd/system/s3fleet-prod.initech.service\nExecStart=/opt/s3fleet/bin/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/minio server --quiet --certs-dir /etc/s3fleet/prod/initech/server/e6bb851e1c22/certs --address :9007 --console-address :9008 --config /etc/s3fleet/prod/initech/server/e6bb851e1c22/config.yaml\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-prod.initech\nRestart=always\nRestartSec=3\nTimeoutStopSec=70\nLimitNOFILE=1048576\nTasksMax=infinity\nMemoryMax=2147483648\nCPUQuota=150%\n\nProtectSystem=strict\nReadWritePaths=-/disk1/data/initech\nReadWritePaths=-/disk2/data/initech\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "id": "e6bb851e1c22",
     "links": {
      "certs/private.key": "../../../tls/current/private.key",
      "certs/public.crt": "../../../tls/current/public.crt"
     },
     "lockstep": {
      "MINIO_AUDIT_WEBHOOK_AUTH_TOKEN": "<secret 3499822a80b4>",
      "MINIO_BROWSER": "<secret f2733f42607e>",
      "MINIO_COMPRESSION_ENABLE": "<secret ed55ccaedf23>",
      "MINIO_ROOT_PASSWORD": "<secret c683c7a96685>",
      "MINIO_ROOT_USER": "<secret 0a81deede3e5>",
      "MINIO_SITE_REGION": "<secret 4b614657c5d7>",
      "MINIO_STORAGE_CLASS_STANDARD": "<secret ba96d0042db6>",
      "MINIO_UPDATE": "<secret ed55ccaedf23>",
      "binary": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
      "parity": "2",
      "pools or addresses": "973ab869d6fb5ce69b0daf4f9f6711938ba9b72f2fcc8fb6cbca9f89a5717ec8",
      "port": "9007",
      "root keys": "<secret 173f5c482f03>"
     },
     "ports": [
      9007,
      9008
     ],
     "reload_signal": "HUP",
     "reloads_files": false,
     "settings": {
      "CPU limit": "1.5",
      "GOMAXPROCS": "2",
      "GOMEMLIMIT": "1932735283",
      "MINIO_AUDIT_WEBHOOK_AUTH_TOKEN": "'<secret 3499822a80b4>'",
      "MINIO_BROWSER": "on",
      "MINIO_COMPRESSION_ENABLE": "off",
      "MINIO_ROOT_PASSWORD": "'<secret c683c7a96685>'",
      "MINIO_ROOT_USER": "'<secret 0a81deede3e5>'",
      "MINIO_SITE_REGION": "eu-west-1",
      "MINIO_STORAGE_CLASS_STANDARD": "EC:2",
      "MINIO_UPDATE": "off",
      "S3 region": "eu-west-1",
      "binary": "minio 2025-01-20T14-49-07Z (aaaaaaaaaaaa)",
      "memory limit": "2 GiB",
      "ports": "9007, 9008"
     },
     "shown": {
      "certs/CAs/ca.crt": "-----BEGIN CERTIFICATE-----\nMIIBwzCCAWmgAwIBAgIUcRYvzNH/PuaP2JET43B87G658cYwCgYIKoZIzj0EAwIw\nPTEVMBMGA1UECgwMczNmbGVldCBwcm9kMSQwIgYDVQQDDBtpbml0ZWNoIENBIDk2\nZjA0ZmMzNDU2ZGVkYzUwIBcNMTYxMjI3MTk0MzUyWhgPMzAyNjA0MjcxOTQzNTJa\nMD0xFTATBgNVBAoMDHMzZmxlZXQgcHJvZDEkMCIGA1UEAwwbaW5pdGVjaCBDQSA5\nNmYwNGZjMzQ1NmRlZGM1MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEDx2vGU9h\nL0oR4qPYgJa44tch1cHUqaQHVTTMKn/QPEqSKCslM68O98NQIafnPCjBOVjghQcg\nUk/sw6FgP1mfI6NFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMC\nAYYwHQYDVR0OBBYEFEuIpdeVeQZEzSjvqMMZO39ZvTgrMAoGCCqGSM49BAMCA0gA\nMEUCIFY3rtbAGYjHa87BG7tV3RPWg9vmt2FvKCC3vb/Tjn36AiEAtObpup2pKslN\nJOYV/ttX/EiC76KZpoGnS4JGtI1grl8=\n-----END CERTIFICATE-----\n",
      "config.yaml": "# Written by s3fleet. The order of these drives is part of the data's layout.\nversion: v2\npools:\n  # main\n  - args:\n      - \"https://192.0.2.2:9007/disk1/data/initech\"\n      - \"https://192.0.2.2:9007/disk2/data/initech\"\n      - \"https://192.0.2.1:9007/disk1/data/initech\"\n      - \"https://192.0.2.1:9007/disk2/data/initech\"\n    set-drive-count: 4\n  # extra\n  - args:\n      - \"https://192.0.2.3:9007/disk1/data/initech\"\n      - \"https://192.0.2.3:9007/disk2/data/initech\"\n      - \"https://192.0.2.4:9007/disk1/data/initech\"\n      - \"https://192.0.2.4:9007/disk2/data/initech\"\n    set-drive-count: 4\n",
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nGOMAXPROCS='2'\nGOMEMLIMIT='1932735283'\nMINIO_AUDIT_WEBHOOK_AUTH_TOKEN='<secret 3499822a80b4>'\nMINIO_BROWSER='on'\nMINIO_COMPRESSION_ENABLE='off'\nMINIO_ROOT_PASSWORD='<secret c683c7a96685>'\nMINIO_ROOT_USER='<secret 0a81deede3e5>'\nMINIO_SITE_REGION='eu-west-1'\nMINIO_STORAGE_CLASS_STANDARD='EC:2'\nMINIO_UPDATE='off'\n",
      "start.json": "{\n \"id\": \"11111111111111111111111111111111\",\n \"drives\": [\n  \"/disk1/data/initech\",\n  \"/disk2/data/initech\"\n ],\n \"format_file\": \".minio.sys/format.json\",\n \"sandboxed\": true,\n \"variables\": [\n  \"MINIO_ROOT_USER\",\n  \"MINIO_ROOT_PASSWORD\"\n ],\n \"tls\": [\n  \"certs/public.crt\",\n  \"certs/private.key\"\n ],\n \"files\": [\n  \"certs/CAs/ca.crt\",\n  \"config.yaml\",\n  \"env\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant initech (fleet prod)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=disk1-data-initech.mount disk1-data.mount disk1.mount disk2-data-initech.mount disk2-data.mount disk2.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=s3f-initech-bb2dc62319\nRuntimeDirectory=s3fleet/prod.initech\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/run/s3fleet/prod.initech\nEnvironmentFile=/etc/s3fleet/prod/initech/server/GENERATION/env\nExecStartPre=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/initech/server/GENERATION /etc/systemd/system/s3fleet-prod.initech.service\nExecStart=/opt/s3fleet/bin/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/minio server --quiet --certs-dir /etc/s3fleet/prod/initech/server/GENERATION/certs --address :9007 --console-address :9008 --config /etc/s3fleet/prod/initech/server/GENERATION/config.yaml\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-prod.initech\nRestart=always\nRestartSec=3\nTimeoutStopSec=70\nLimitNOFILE=1048576\nTasksMax=infinity\nMemoryMax=2147483648\nCPUQuota=150%\n\nProtectSystem=strict\nReadWritePaths=-/disk1/data/initech\nReadWritePaths=-/disk2/data/initech\nProtectHome=yes\nPrivateTmp=yes\nCapabilityBoundingSet=\nUMask=0077\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "trust": "-----BEGIN CERTIFICATE-----\nMIIBwzCCAWmgAwIBAgIUcRYvzNH/PuaP2JET43B87G658cYwCgYIKoZIzj0EAwIw\nPTEVMBMGA1UECgwMczNmbGVldCBwcm9kMSQwIgYDVQQDDBtpbml0ZWNoIENBIDk2\nZjA0ZmMzNDU2ZGVkYzUwIBcNMTYxMjI3MTk0MzUyWhgPMzAyNjA0MjcxOTQzNTJa\nMD0xFTATBgNVBAoMDHMzZmxlZXQgcHJvZDEkMCIGA1UEAwwbaW5pdGVjaCBDQSA5\nNmYwNGZjMzQ1NmRlZGM1MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEDx2vGU9h\nL0oR4qPYgJa44tch1cHUqaQHVTTMKn/QPEqSKCslM68O98NQIafnPCjBOVjghQcg\nUk/sw6FgP1mfI6NFMEMwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8BAf8EBAMC\nAYYwHQYDVR0OBBYEFEuIpdeVeQZEzSjvqMMZO39ZvTgrMAoGCCqGSM49BAMCA0gA\nMEUCIFY3rtbAGYjHa87BG7tV3RPWg9vmt2FvKCC3vb/Tjn36AiEAtObpup2pKslN\nJOYV/ttX/EiC76KZpoGnS4JGtI1grl8=\n-----END CERTIFICATE-----\n"
    }
/etc/s3fleet/prod/initech/server/e6bb851e1c22/start.json:
  mode: '0400'
  text: |
    {
     "id": "11111111111111111111111111111111",
     "drives": [
      "/disk1/data/initech",
      "/disk2/data/initech"
     ],
     "format_file": ".minio.sys/format.json",
     "sandboxed": true,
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
/etc/s3fleet/prod/initech/tls:
  mode: '0750'
/etc/s3fleet/prod/initech/tls/2aa33fc644e5:
  mode: '0750'
/etc/s3fleet/prod/initech/tls/2aa33fc644e5/private.key:
  mode: '0400'
  text: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgMyIHLpVe8mysKTpf
    ODI8AU6/woaTcmWepTxp+wZwnjyhRANCAATiO8CId7vONmBj8fHMOyCQLjeIAwzy
    h6b1HJ56bt9/g8sp9lhTKWjoUVMLW6W67xZZQ7IgVK2HSAWFrG1hGKvn
    -----END PRIVATE KEY-----
/etc/s3fleet/prod/initech/tls/2aa33fc644e5/public.crt:
  mode: '0400'
  text: |
    -----BEGIN CERTIFICATE-----
    MIIB/jCCAaSgAwIBAgIUfB/A2I55h6XY9OKO2d7mkaMonrkwCgYIKoZIzj0EAwIw
    PTEVMBMGA1UECgwMczNmbGVldCBwcm9kMSQwIgYDVQQDDBtpbml0ZWNoIENBIDk2
    ZjA0ZmMzNDU2ZGVkYzUwIBcNMTYxMjI3MTk0MzUyWhgPMjkxNjA1MjMxOTQzNTJa
    MBkxFzAVBgNVBAMMDnMzZmxlZXQgc2VydmVyMFkwEwYHKoZIzj0CAQYIKoZIzj0D
    AQcDQgAE4jvAiHe7zjZgY/HxzDsgkC43iAMM8oem9Ryeem7ff4PLKfZYUylo6FFT
    C1uluu8WWUOyIFSth0gFhaxtYRir56OBozCBoDAhBgNVHREEGjAYhwTAAAIChwTA
    AAIBhwTAAAIDhwTAAAIEMAwGA1UdEwEB/wQCMAAwDgYDVR0PAQH/BAQDAgeAMB0G
    A1UdJQQWMBQGCCsGAQUFBwMBBggrBgEFBQcDAjAdBgNVHQ4EFgQUQzP8101J7Oq/
    XuYdSxNNIcPt8C0wHwYDVR0jBBgwFoAUS4il15V5BkTNKO+owxk7f1m9OCswCgYI
    KoZIzj0EAwIDSAAwRQIhAPcSotoVyRpzIe6TiWke8/wPD4HuEsWVQ0wd9VQSu/mf
    AiA+DG9pgBEAndSyVzZqfoBRGtfK/UzF9bRtVTP/Z9WfOQ==
    -----END CERTIFICATE-----
/etc/s3fleet/prod/initech/tls/current:
  link: 2aa33fc644e5
/etc/s3fleet/prod/legacy:
  mode: '0750'
/etc/s3fleet/prod/legacy/deployment-id:
  mode: '0644'
  text: 22222222-2222-4222-8222-222222222222
/etc/s3fleet/prod/legacy/manifest.json:
  mode: '0600'
  text: |
    {
     "directories": [
      "/mnt/a",
      "/mnt/b"
     ],
     "displaced": true,
     "epoch": 1,
     "fallback": {},
     "fleet": "prod",
     "format_file": ".minio.sys/format.json",
     "host": "node1",
     "layout": {
      "binary": {
       "kind": "path",
       "location": "./minio",
       "sha256": "cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc"
      },
      "builds": {
       "x86_64": {
        "cpu": "x86_64",
        "image": null,
        "package": null,
        "product": "minio",
        "release": "2025-01-20T14-49-07Z",
        "sha256": "cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc"
       }
      },
      "cluster": null,
      "deployment_id": "22222222-2222-4222-8222-222222222222",
      "engine": "minio",
      "former_hosts": [],
      "gateways": [],
      "id": "22222222222222222222222222222222",
      "origin": {
       "any_region": true,
       "console_listen": {
        "node1": "127.0.0.1"
       },
       "flags": [
        "--json"
       ],
       "group": "minio-group",
       "groups": [
        "ssl-cert"
       ],
       "listen": {
        "node1": "192.0.2.1"
       },
       "names": {
        "node1": "old1.example",
        "node2": "old2.example"
       },
       "pending": false,
       "sha256": "cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc",
       "umask": "0027",
       "unit": "minio.service",
       "user": "minio-user",
       "writable": [
        "/var/spool/minio"
       ]
      },
      "parity": 2,
      "pools": [
       {
        "arguments": [
         "https://old1.example:9000/mnt/a",
         "https://old1.example:9000/mnt/b",
         "https://old2.example:9000/mnt/a",
         "https://old2.example:9000/mnt/b"
        ],
        "directories": [
         "/mnt/a",
         "/mnt/b"
        ],
        "hosts": [
         "node1",
         "node2"
        ],
        "name": "main",
        "order": [
         0,
         2,
         1,
         3
        ],
        "set_size": 4,
        "storage_class": null,
        "volume_size": null
       }
      ],
      "ports": {
       "s3": 9000
      },
      "retired_pools": [],
      "topology": "distributed"
     },
     "maintenance": false,
     "mounts": {},
     "newest_release": "2025-01-20T14-49-07Z",
     "pending": false,
     "ports": [
      9000
     ],
     "revision": 4,
     "secrets_serial": 1,
     "services": {
      "server": {
       "active": "64c3f2019e37",
       "previous": null,
       "verified": "64c3f2019e37"
      }
     },
     "state": "stopped",
     "tenant": "legacy",
     "trust": "-----BEGIN CERTIFICATE-----\nMIIBujCCAWGgAwIBAgIUXY0Ge+r2W9yVDDkvP1SeLELLjw8wCgYIKoZIzj0EAwIw\nOTEVMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMy\nNzk2OTZmMWM4MzAgFw0xNjEyMjcxOTQzNTJaGA8zMDI2MDQyNzE5NDM1MlowOTEV\nMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMyNzk2\nOTZmMWM4MzBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGaVoFVIoEtPo4Fm3O5R\nE59tPuWi6TGHCgdzSax3DXp0a2FINH8sT6EaISn+18vhU0yvAQab5Tg3oyRGxaPg\ndYSjRTBDMBIGA1UdEwEB/wQIMAYBAf8CAQAwDgYDVR0PAQH/BAQDAgGGMB0GA1Ud\nDgQWBBTqOaHtekAuggdZja3iqHCaBV6mPTAKBggqhkjOPQQDAgNHADBEAiAQnrdJ\nukgYjutYrZR5h9ZYuFcLGSNph/FthW1VJvhRiwIgXHzBeptqRjcLbRxTffVinJP2\n1pNhNIfbmTaTr3ZYCAw=\n-----END CERTIFICATE-----\n",
     "user": "minio-user:minio-group",
     "version": 1
    }
/etc/s3fleet/prod/legacy/s3fleet-prod.legacy.service:
  mode: '0644'
  text: |
    # Written by s3fleet. Edits count as drift; change the spec instead.
    [Unit]
    Description=s3fleet server of tenant legacy (fleet prod)
    Wants=network-online.target
    After=network-online.target remote-fs.target
    # Ordered after its drives but not bound to them: one dead drive must not stop the rest.
    After=mnt-a.mount mnt-b.mount mnt.mount
    StartLimitIntervalSec=0

    [Service]
    User=minio-user
    Group=minio-group
    SupplementaryGroups=ssl-cert
    RuntimeDirectory=s3fleet/prod.legacy
    RuntimeDirectoryMode=0700
    Environment=HOME=/run/s3fleet/prod.legacy
    EnvironmentFile=/etc/s3fleet/prod/legacy/server/64c3f2019e37/env
    ExecStartPre=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/legacy/server/64c3f2019e37 /etc/systemd/system/s3fleet-prod.legacy.service
    ExecStart=/opt/s3fleet/bin/cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc/minio server --quiet --certs-dir /etc/s3fleet/prod/legacy/server/64c3f2019e37/certs --address 192.0.2.1:9000 --json https://192.0.2.1:9000/mnt/a https://192.0.2.1:9000/mnt/b https://192.0.2.2:9000/mnt/a https://192.0.2.2:9000/mnt/b
    ExecReload=/bin/sh -c "kill -HUP $$MAINPID"
    SyslogIdentifier=s3fleet-prod.legacy
    Restart=always
    RestartSec=3
    TimeoutStopSec=70
    LimitNOFILE=1048576
    TasksMax=infinity

    ProtectSystem=strict
    ReadWritePaths=-/mnt/a
    ReadWritePaths=-/mnt/b
    ReadWritePaths=-/var/spool/minio
    ProtectHome=read-only
    PrivateTmp=no
    CapabilityBoundingSet=
    UMask=0027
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
    RemoveIPC=no
    SystemCallArchitectures=native
    SystemCallFilter=@system-service
    SystemCallFilter=~@privileged
    SystemCallErrorNumber=EPERM

    [Install]
    WantedBy=multi-user.target
/etc/s3fleet/prod/legacy/server:
  mode: '0750'
/etc/s3fleet/prod/legacy/server/64c3f2019e37:
  mode: '0750'
/etc/s3fleet/prod/legacy/server/64c3f2019e37/certs:
  mode: '0750'
/etc/s3fleet/prod/legacy/server/64c3f2019e37/certs/CAs:
  mode: '0750'
/etc/s3fleet/prod/legacy/server/64c3f2019e37/certs/CAs/adopted.crt:
  mode: '0400'
  text: |
    -----BEGIN CERTIFICATE-----
    MIIBujCCAWGgAwIBAgIUXY0Ge+r2W9yVDDkvP1SeLELLjw8wCgYIKoZIzj0EAwIw
    OTEVMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMy
    Nzk2OTZmMWM4MzAgFw0xNjEyMjcxOTQzNTJaGA8zMDI2MDQyNzE5NDM1MlowOTEV
    MBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMyNzk2
    OTZmMWM4MzBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGaVoFVIoEtPo4Fm3O5R
    E59tPuWi6TGHCgdzSax3DXp0a2FINH8sT6EaISn+18vhU0yvAQab5Tg3oyRGxaPg
    dYSjRTBDMBIGA1UdEwEB/wQIMAYBAf8CAQAwDgYDVR0PAQH/BAQDAgGGMB0GA1Ud
    DgQWBBTqOaHtekAuggdZja3iqHCaBV6mPTAKBggqhkjOPQQDAgNHADBEAiAQnrdJ
    ukgYjutYrZR5h9ZYuFcLGSNph/FthW1VJvhRiwIgXHzBeptqRjcLbRxTffVinJP2
    1pNhNIfbmTaTr3ZYCAw=
    -----END CERTIFICATE-----
/etc/s3fleet/prod/legacy/server/64c3f2019e37/certs/CAs/ca.crt:
  mode: '0400'
  text: |
    -----BEGIN CERTIFICATE-----
    MIIBujCCAWGgAwIBAgIUXY0Ge+r2W9yVDDkvP1SeLELLjw8wCgYIKoZIzj0EAwIw
    OTEVMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMy
    Nzk2OTZmMWM4MzAgFw0xNjEyMjcxOTQzNTJaGA8zMDI2MDQyNzE5NDM1MlowOTEV
    MBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMyNzk2
    OTZmMWM4MzBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGaVoFVIoEtPo4Fm3O5R
    E59tPuWi6TGHCgdzSax3DXp0a2FINH8sT6EaISn+18vhU0yvAQab5Tg3oyRGxaPg
    dYSjRTBDMBIGA1UdEwEB/wQIMAYBAf8CAQAwDgYDVR0PAQH/BAQDAgGGMB0GA1Ud
    DgQWBBTqOaHtekAuggdZja3iqHCaBV6mPTAKBggqhkjOPQQDAgNHADBEAiAQnrdJ
    ukgYjutYrZR5h9ZYuFcLGSNph/FthW1VJvhRiwIgXHzBeptqRjcLbRxTffVinJP2
    1pNhNIfbmTaTr3ZYCAw=
    -----END CERTIFICATE-----
/etc/s3fleet/prod/legacy/server/64c3f2019e37/certs/private.key:
  link: ../../../tls/current/private.key
/etc/s3fleet/prod/legacy/server/64c3f2019e37/certs/public.crt:
  link: ../../../tls/current/public.crt
/etc/s3fleet/prod/legacy/server/64c3f2019e37/env:
  mode: '0400'
  text: |
    # Written by s3fleet. Edits count as drift; change `env` in the spec instead.
    MINIO_BROWSER='off'
    MINIO_ERASURE_SET_DRIVE_COUNT='4'
    MINIO_KMS_SECRET_KEY='test-kms-key'
    MINIO_ROOTDRIVE_THRESHOLD_SIZE='1B'
    MINIO_ROOT_PASSWORD='legacy-test-secret'
    MINIO_ROOT_USER='legacy-access'
    MINIO_STORAGE_CLASS_STANDARD='EC:2'
    MINIO_UPDATE='off'
/etc/s3fleet/prod/legacy/server/64c3f2019e37/generation.json:
  mode: '0600'
  text: |
    {
     "anchors": {
      "binary": "cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc",
      "parity": "2",
      "pools or addresses": "28a8c314304b974d34865ac4e4c9cac58c008c793b6cb7b63ee70400103c5128",
      "port": "9000",
      "root keys": "<secret d5f95a6a640a>"
     },
     "build": {
      "cpu": "x86_64",
      "image": null,
      "package": null,
      "product": "minio",
      "release": "2025-01-20T14-49-07Z",
      "sha256": "cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc"
     },
     "check": [
      "/opt/s3fleet/bin/cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc/minio",
      "--version"
     ],
     "command": [
      "/opt/s3fleet/bin/cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc/minio",
      "server",
      "--quiet",
      "--certs-dir",
      "/etc/s3fleet/prod/legacy/server/64c3f2019e37/certs",
      "--address",
      "192.0.2.1:9000",
      "--json",
      "https://192.0.2.1:9000/mnt/a",
      "https://192.0.2.1:9000/mnt/b",
      "https://192.0.2.2:9000/mnt/a",
      "https://192.0.2.2:9000/mnt/b"
     ],
     "contents": {
      "certs/CAs/adopted.crt": "-----BEGIN CERTIFICATE-----\nMIIBujCCAWGgAwIBAgIUXY0Ge+r2W9yVDDkvP1SeLELLjw8wCgYIKoZIzj0EAwIw\nOTEVMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMy\nNzk2OTZmMWM4MzAgFw0xNjEyMjcxOTQzNTJaGA8zMDI2MDQyNzE5NDM1MlowOTEV\nMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMyNzk2\nOTZmMWM4MzBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGaVoFVIoEtPo4Fm3O5R\nE59tPuWi6TGHCgdzSax3DXp0a2FINH8sT6EaISn+18vhU0yvAQab5Tg3oyRGxaPg\ndYSjRTBDMBIGA1UdEwEB/wQIMAYBAf8CAQAwDgYDVR0PAQH/BAQDAgGGMB0GA1Ud\nDgQWBBTqOaHtekAuggdZja3iqHCaBV6mPTAKBggqhkjOPQQDAgNHADBEAiAQnrdJ\nukgYjutYrZR5h9ZYuFcLGSNph/FthW1VJvhRiwIgXHzBeptqRjcLbRxTffVinJP2\n1pNhNIfbmTaTr3ZYCAw=\n-----END CERTIFICATE-----\n",
      "certs/CAs/ca.crt": "-----BEGIN CERTIFICATE-----\nMIIBujCCAWGgAwIBAgIUXY0Ge+r2W9yVDDkvP1SeLELLjw8wCgYIKoZIzj0EAwIw\nOTEVMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMy\nNzk2OTZmMWM4MzAgFw0xNjEyMjcxOTQzNTJaGA8zMDI2MDQyNzE5NDM1MlowOTEV\nMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMyNzk2\nOTZmMWM4MzBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGaVoFVIoEtPo4Fm3O5R\nE59tPuWi6TGHCgdzSax3DXp0a2FINH8sT6EaISn+18vhU0yvAQab5Tg3oyRGxaPg\ndYSjRTBDMBIGA1UdEwEB/wQIMAYBAf8CAQAwDgYDVR0PAQH/BAQDAgGGMB0GA1Ud\nDgQWBBTqOaHtekAuggdZja3iqHCaBV6mPTAKBggqhkjOPQQDAgNHADBEAiAQnrdJ\nukgYjutYrZR5h9ZYuFcLGSNph/FthW1VJvhRiwIgXHzBeptqRjcLbRxTffVinJP2\n1pNhNIfbmTaTr3ZYCAw=\n-----END CERTIFICATE-----\n",
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nMINIO_BROWSER='off'\nMINIO_ERASURE_SET_DRIVE_COUNT='4'\nMINIO_KMS_SECRET_KEY='test-kms-key'\nMINIO_ROOTDRIVE_THRESHOLD_SIZE='1B'\nMINIO_ROOT_PASSWORD='legacy-test-secret'\nMINIO_ROOT_USER='legacy-access'\nMINIO_STORAGE_CLASS_STANDARD='EC:2'\nMINIO_UPDATE='off'\n",
      "start.json": "{\n \"id\": \"22222222222222222222222222222222\",\n \"drives\": [\n  \"/mnt/a\",\n  \"/mnt/b\"\n ],\n \"format_file\": \".minio.sys/format.json\",\n \"sandboxed\": true,\n \"variables\": [\n  \"MINIO_ROOT_USER\",\n  \"MINIO_ROOT_PASSWORD\"\n ],\n \"tls\": [\n  \"certs/public.crt\",\n  \"certs/private.key\"\n ],\n \"files\": [\n  \"certs/CAs/adopted.crt\",\n  \"certs/CAs/ca.crt\",\n  \"env\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant legacy (fleet prod)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=mnt-a.mount mnt-b.mount mnt.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=minio-user\nGroup=minio-group\nSupplementaryGroups=ssl-cert\nRuntimeDirectory=s3fleet/prod.legacy\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/run/s3fleet/prod.legacy\nEnvironmentFile=/etc/s3fleet/prod/legacy/server/64c3f2019e37/env\nExecStartPre=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/legacy/server/64c3f2019e37 /etc/systemd/system/s3fleet-prod.legacy.service\nExecStart=/opt/s3fleet/bin/cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc/minio server --quiet --certs-dir /etc/s3fleet/prod/legacy/server/64c3f2019e37/certs --address 192.0.2.1:9000 --json https://192.0.2.1:9000/mnt/a https://192.0.2.1:9000/mnt/b https://192.0.2.2:9000/mnt/a https://192.0.2.2:9000/mnt/b\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-prod.legacy\nRestart=always\nRestartSec=3\nTimeoutStopSec=70\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nReadWritePaths=-/mnt/a\nReadWritePaths=-/mnt/b\nReadWritePaths=-/var/spool/minio\nProtectHome=read-only\nPrivateTmp=no\nCapabilityBoundingSet=\nUMask=0027\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=no\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "id": "64c3f2019e37",
     "links": {
      "certs/private.key": "../../../tls/current/private.key",
      "certs/public.crt": "../../../tls/current/public.crt"
     },
     "lockstep": {
      "MINIO_BROWSER": "<secret bea61e8aa3d7>",
      "MINIO_ERASURE_SET_DRIVE_COUNT": "<secret 1077065d3ce1>",
      "MINIO_KMS_SECRET_KEY": "<secret 6431db914d3f>",
      "MINIO_ROOTDRIVE_THRESHOLD_SIZE": "<secret 75b41023ecc7>",
      "MINIO_ROOT_PASSWORD": "<secret f8a5643b9ffd>",
      "MINIO_ROOT_USER": "<secret 0672234d1b36>",
      "MINIO_STORAGE_CLASS_STANDARD": "<secret 0ba3e1938d33>",
      "MINIO_UPDATE": "<secret bea61e8aa3d7>",
      "binary": "cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc",
      "parity": "2",
      "pools or addresses": "28a8c314304b974d34865ac4e4c9cac58c008c793b6cb7b63ee70400103c5128",
      "port": "9000",
      "root keys": "<secret d5f95a6a640a>"
     },
     "ports": [
      9000
     ],
     "reload_signal": "HUP",
     "reloads_files": false,
     "settings": {
      "MINIO_BROWSER": "off",
      "MINIO_ERASURE_SET_DRIVE_COUNT": "4",
      "MINIO_KMS_SECRET_KEY": "'<secret 6431db914d3f>'",
      "MINIO_ROOTDRIVE_THRESHOLD_SIZE": "1B",
      "MINIO_ROOT_PASSWORD": "'<secret f8a5643b9ffd>'",
      "MINIO_ROOT_USER": "'<secret 0672234d1b36>'",
      "MINIO_STORAGE_CLASS_STANDARD": "EC:2",
      "MINIO_UPDATE": "off",
      "S3 region": "us-east-1",
      "binary": "minio 2025-01-20T14-49-07Z (cccccccccccc)",
      "ports": "9000"
     },
     "shown": {
      "certs/CAs/adopted.crt": "-----BEGIN CERTIFICATE-----\nMIIBujCCAWGgAwIBAgIUXY0Ge+r2W9yVDDkvP1SeLELLjw8wCgYIKoZIzj0EAwIw\nOTEVMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMy\nNzk2OTZmMWM4MzAgFw0xNjEyMjcxOTQzNTJaGA8zMDI2MDQyNzE5NDM1MlowOTEV\nMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMyNzk2\nOTZmMWM4MzBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGaVoFVIoEtPo4Fm3O5R\nE59tPuWi6TGHCgdzSax3DXp0a2FINH8sT6EaISn+18vhU0yvAQab5Tg3oyRGxaPg\ndYSjRTBDMBIGA1UdEwEB/wQIMAYBAf8CAQAwDgYDVR0PAQH/BAQDAgGGMB0GA1Ud\nDgQWBBTqOaHtekAuggdZja3iqHCaBV6mPTAKBggqhkjOPQQDAgNHADBEAiAQnrdJ\nukgYjutYrZR5h9ZYuFcLGSNph/FthW1VJvhRiwIgXHzBeptqRjcLbRxTffVinJP2\n1pNhNIfbmTaTr3ZYCAw=\n-----END CERTIFICATE-----\n",
      "certs/CAs/ca.crt": "-----BEGIN CERTIFICATE-----\nMIIBujCCAWGgAwIBAgIUXY0Ge+r2W9yVDDkvP1SeLELLjw8wCgYIKoZIzj0EAwIw\nOTEVMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMy\nNzk2OTZmMWM4MzAgFw0xNjEyMjcxOTQzNTJaGA8zMDI2MDQyNzE5NDM1MlowOTEV\nMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMyNzk2\nOTZmMWM4MzBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGaVoFVIoEtPo4Fm3O5R\nE59tPuWi6TGHCgdzSax3DXp0a2FINH8sT6EaISn+18vhU0yvAQab5Tg3oyRGxaPg\ndYSjRTBDMBIGA1UdEwEB/wQIMAYBAf8CAQAwDgYDVR0PAQH/BAQDAgGGMB0GA1Ud\nDgQWBBTqOaHtekAuggdZja3iqHCaBV6mPTAKBggqhkjOPQQDAgNHADBEAiAQnrdJ\nukgYjutYrZR5h9ZYuFcLGSNph/FthW1VJvhRiwIgXHzBeptqRjcLbRxTffVinJP2\n1pNhNIfbmTaTr3ZYCAw=\n-----END CERTIFICATE-----\n",
      "env": "# Written by s3fleet. Edits count as drift; change `env` in the spec instead.\nMINIO_BROWSER='off'\nMINIO_ERASURE_SET_DRIVE_COUNT='4'\nMINIO_KMS_SECRET_KEY='<secret 6431db914d3f>'\nMINIO_ROOTDRIVE_THRESHOLD_SIZE='1B'\nMINIO_ROOT_PASSWORD='<secret f8a5643b9ffd>'\nMINIO_ROOT_USER='<secret 0672234d1b36>'\nMINIO_STORAGE_CLASS_STANDARD='EC:2'\nMINIO_UPDATE='off'\n",
      "start.json": "{\n \"id\": \"22222222222222222222222222222222\",\n \"drives\": [\n  \"/mnt/a\",\n  \"/mnt/b\"\n ],\n \"format_file\": \".minio.sys/format.json\",\n \"sandboxed\": true,\n \"variables\": [\n  \"MINIO_ROOT_USER\",\n  \"MINIO_ROOT_PASSWORD\"\n ],\n \"tls\": [\n  \"certs/public.crt\",\n  \"certs/private.key\"\n ],\n \"files\": [\n  \"certs/CAs/adopted.crt\",\n  \"certs/CAs/ca.crt\",\n  \"env\",\n  \"start.json\",\n  \"unit\"\n ]\n}\n",
      "unit": "# Written by s3fleet. Edits count as drift; change the spec instead.\n[Unit]\nDescription=s3fleet server of tenant legacy (fleet prod)\nWants=network-online.target\nAfter=network-online.target remote-fs.target\n# Ordered after its drives but not bound to them: one dead drive must not stop the rest.\nAfter=mnt-a.mount mnt-b.mount mnt.mount\nStartLimitIntervalSec=0\n\n[Service]\nUser=minio-user\nGroup=minio-group\nSupplementaryGroups=ssl-cert\nRuntimeDirectory=s3fleet/prod.legacy\nRuntimeDirectoryMode=0700\nEnvironment=HOME=/run/s3fleet/prod.legacy\nEnvironmentFile=/etc/s3fleet/prod/legacy/server/GENERATION/env\nExecStartPre=/opt/s3fleet/bin/start-guard-1 /etc/s3fleet/prod/legacy/server/GENERATION /etc/systemd/system/s3fleet-prod.legacy.service\nExecStart=/opt/s3fleet/bin/cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc/minio server --quiet --certs-dir /etc/s3fleet/prod/legacy/server/GENERATION/certs --address 192.0.2.1:9000 --json https://192.0.2.1:9000/mnt/a https://192.0.2.1:9000/mnt/b https://192.0.2.2:9000/mnt/a https://192.0.2.2:9000/mnt/b\nExecReload=/bin/sh -c \"kill -HUP $$MAINPID\"\nSyslogIdentifier=s3fleet-prod.legacy\nRestart=always\nRestartSec=3\nTimeoutStopSec=70\nLimitNOFILE=1048576\nTasksMax=infinity\n\nProtectSystem=strict\nReadWritePaths=-/mnt/a\nReadWritePaths=-/mnt/b\nReadWritePaths=-/var/spool/minio\nProtectHome=read-only\nPrivateTmp=no\nCapabilityBoundingSet=\nUMask=0027\nNoNewPrivileges=yes\nPrivateDevices=yes\nProtectClock=yes\nProtectControlGroups=yes\nProtectHostname=yes\nProtectKernelLogs=yes\nProtectKernelModules=yes\nProtectKernelTunables=yes\nProtectProc=invisible\nRestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK\nRestrictNamespaces=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nLockPersonality=yes\nMemoryDenyWriteExecute=yes\nRemoveIPC=no\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallErrorNumber=EPERM\n\n[Install]\nWantedBy=multi-user.target\n"
     },
     "trust": "-----BEGIN CERTIFICATE-----\nMIIBujCCAWGgAwIBAgIUXY0Ge+r2W9yVDDkvP1SeLELLjw8wCgYIKoZIzj0EAwIw\nOTEVMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMy\nNzk2OTZmMWM4MzAgFw0xNjEyMjcxOTQzNTJaGA8zMDI2MDQyNzE5NDM1MlowOTEV\nMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMyNzk2\nOTZmMWM4MzBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABGaVoFVIoEtPo4Fm3O5R\nE59tPuWi6TGHCgdzSax3DXp0a2FINH8sT6EaISn+18vhU0yvAQab5Tg3oyRGxaPg\ndYSjRTBDMBIGA1UdEwEB/wQIMAYBAf8CAQAwDgYDVR0PAQH/BAQDAgGGMB0GA1Ud\nDgQWBBTqOaHtekAuggdZja3iqHCaBV6mPTAKBggqhkjOPQQDAgNHADBEAiAQnrdJ\nukgYjutYrZR5h9ZYuFcLGSNph/FthW1VJvhRiwIgXHzBeptqRjcLbRxTffVinJP2\n1pNhNIfbmTaTr3ZYCAw=\n-----END CERTIFICATE-----\n"
    }
/etc/s3fleet/prod/legacy/server/64c3f2019e37/start.json:
  mode: '0400'
  text: |
    {
     "id": "22222222222222222222222222222222",
     "drives": [
      "/mnt/a",
      "/mnt/b"
     ],
     "format_file": ".minio.sys/format.json",
     "sandboxed": true,
     "variables": [
      "MINIO_ROOT_USER",
      "MINIO_ROOT_PASSWORD"
     ],
     "tls": [
      "certs/public.crt",
      "certs/private.key"
     ],
     "files": [
      "certs/CAs/adopted.crt",
      "certs/CAs/ca.crt",
      "env",
      "start.json",
      "unit"
     ]
    }
/etc/s3fleet/prod/legacy/server/current:
  link: 64c3f2019e37
/etc/s3fleet/prod/legacy/tls:
  mode: '0750'
/etc/s3fleet/prod/legacy/tls/6921ae97a201:
  mode: '0750'
/etc/s3fleet/prod/legacy/tls/6921ae97a201/private.key:
  mode: '0400'
  text: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgObbvVM4LZcbyok2u
    L8FKdlegfRqpuEt0eoBBYZP+WnihRANCAAQyqt4+wus9+/eYeKLsUF3HG5QJJtCd
    oHN1WnEYJZRZ+WCPxiyJYksBM/RUgLONVyhHvGb58qbm5HE5LU69Wup1
    -----END PRIVATE KEY-----
/etc/s3fleet/prod/legacy/tls/6921ae97a201/public.crt:
  mode: '0400'
  text: |
    -----BEGIN CERTIFICATE-----
    MIICEDCCAbagAwIBAgIUWfQZeqTUGbEOuBVhi9KUg7Nj7QMwCgYIKoZIzj0EAwIw
    OTEVMBMGA1UECgwMczNmbGVldCB0ZXN0MSAwHgYDVQQDDBdvd24gQ0EgNjVmZGMy
    Nzk2OTZmMWM4MzAgFw0xNjEyMjcxOTQzNTJaGA8yOTE2MDUyMzE5NDM1MlowGTEX
    MBUGA1UEAwwOczNmbGVldCBzZXJ2ZXIwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNC
    AAQyqt4+wus9+/eYeKLsUF3HG5QJJtCdoHN1WnEYJZRZ+WCPxiyJYksBM/RUgLON
    VyhHvGb58qbm5HE5LU69Wup1o4G5MIG2MDcGA1UdEQQwMC6HBMAAAgGHBMAAAgKH
    BMAAAgOCDG9sZDEuZXhhbXBsZYIMb2xkMi5leGFtcGxlMAwGA1UdEwEB/wQCMAAw
    DgYDVR0PAQH/BAQDAgeAMB0GA1UdJQQWMBQGCCsGAQUFBwMBBggrBgEFBQcDAjAd
    BgNVHQ4EFgQUVP+62hbiR6ppIGx6ij7bmOxm0SswHwYDVR0jBBgwFoAU6jmh7XpA
    LoIHWY2t4qhwmgVepj0wCgYIKoZIzj0EAwIDSAAwRQIgMxqEOZZbcEB3NzyK63oN
    28zL74I+jGzLyHOxOz2lpawCIQDPG0HhpFnil8wdJ3JzCXdRj1h6fAViInjQXOu1
    adGArw==
    -----END CERTIFICATE-----
/etc/s3fleet/prod/legacy/tls/current:
  link: 6921ae97a201
/var/lib/s3fleet:
  mode: '0755'
/var/lib/s3fleet/prod:
  mode: '0700'
/var/lib/s3fleet/prod/history.jsonl:
  mode: '0644'
  text: |2-

    {"run": "run1", "time": "2026-12-25T19:43:53.559+00:00", "operator": "operator@controller", "command": "deploy", "tenant": "initech", "changes": ["install the server"], "outcome": "done", "version": 1}
    {"run": "run1", "time": "2026-12-25T19:43:53.935+00:00", "operator": "operator@controller", "command": "deploy", "tenant": "legacy", "changes": ["install the server"], "outcome": "done", "version": 1}
/disk1:
  mode: '0755'
/disk1/data:
  mode: '0755'
/disk1/data/initech:
  mode: '0700'
/disk1/data/initech/.s3fleet:
  mode: '0644'
  text: |
    {
     "fleet": "prod",
     "id": "11111111111111111111111111111111",
     "slot": "main/2/1",
     "tenant": "initech",
     "version": 1
    }
/disk2:
  mode: '0755'
/disk2/data:
  mode: '0755'
/disk2/data/initech:
  mode: '0700'
/disk2/data/initech/.s3fleet:
  mode: '0644'
  text: |
    {
     "fleet": "prod",
     "id": "11111111111111111111111111111111",
     "slot": "main/2/2",
     "tenant": "initech",
     "version": 1
    }
/mnt:
  mode: '0755'
/mnt/a:
  mode: '0700'
/mnt/a/.s3fleet:
  mode: '0644'
  text: |
    {
     "fleet": "prod",
     "id": "22222222222222222222222222222222",
     "slot": "main/1/1",
     "tenant": "legacy",
     "version": 1
    }
/mnt/b:
  mode: '0700'
/mnt/b/.s3fleet:
  mode: '0644'
  text: |
    {
     "fleet": "prod",
     "id": "22222222222222222222222222222222",
     "slot": "main/1/2",
     "tenant": "legacy",
     "version": 1
    }
