"""What the files of v1/ hold, written out. "PEM ..." is the start of a PEM text's SHA-256."""

MINIO_RELEASE = "2025-01-20T14-49-07Z"


def pool(name, hosts, directories, set_size, **others):
    plain = {"volume_size": None, "storage_class": None, "arguments": [], "order": []}
    return {"name": name, "hosts": hosts, "directories": directories, "set_size": set_size} | plain | others


def binary(kind, location, sha256=None):
    return {"kind": kind, "location": location, "sha256": sha256}


def builds(cpu, sha256, product="minio", release=MINIO_RELEASE, package=None, image=None):
    named = {"product": product, "release": release, "package": package, "image": image}
    return {cpu: {"cpu": cpu, "sha256": sha256, **named}}


def keys(access_key, secret_key):
    return {"access_key": access_key, "secret_key": secret_key}


def authority(certificate, key):
    return {"certificate": f"PEM {certificate}", "key": f"PEM {key}"}


_PLAIN_LAYOUT = {"gateways": [], "former_hosts": [], "retired_pools": [], "cluster": None, "origin": None}
INITECH_DRIVES = ["/disk1/data/initech", "/disk2/data/initech"]

LAYOUTS = {
    "acme": {
        **_PLAIN_LAYOUT,
        "id": "1fe7b8d011740c324cb4418ea3327f3e",
        "engine": "minio",
        "topology": "standalone",
        "pools": [pool("main", ["localhost"], ["/data/acme"], 1)],
        "parity": 0,
        "ports": {"s3": 28110, "console": 28111},
        "binary": binary("conda", "2025.01.20"),
        "builds": builds(
            "x86_64",
            "4796c8444a65301727494bf2be4dadf18edaf5078e6018089bcf42cbbbfce6cf",
            package="2025.01.20.14.49.07=hbcca054_1",
        ),
        "deployment_id": "9b71969d-263c-4a70-bbae-9f3a1c853796",
    },
    "globex": {
        **_PLAIN_LAYOUT,
        "id": "7a35bd772a06d79927522478b689b456",
        "engine": "garage",
        "topology": "standalone",
        "pools": [pool("main", ["localhost"], ["/data/globex"], 1)],
        "parity": 0,
        "ports": {"s3": 28112, "rpc": 28113},
        "binary": binary("conda", "2.2.0"),
        "builds": builds(
            "x86_64",
            "4998866a20d29a10003544bf564917b01327928a7dc05704e19ec22cc09a06e2",
            "garage",
            "2.2.0",
            "2.2.0=he16cf4b_0",
        ),
        "deployment_id": "7a35bd772a06d79927522478b689b456",
    },
    "initech": {
        **_PLAIN_LAYOUT,
        "id": "1" * 32,
        "engine": "minio",
        "topology": "distributed",
        "pools": [
            pool("main", ["node2", "node1"], INITECH_DRIVES, 4),
            pool("extra", ["node3", "node4"], INITECH_DRIVES, 4),
        ],
        "parity": 2,
        "ports": {"s3": 9007, "console": 9008, "gateway": 443},
        "gateways": ["node1"],
        "binary": binary("url", "https://downloads.example/minio", "a" * 64),
        "builds": builds("x86_64", "a" * 64),
        "deployment_id": "11111111-1111-4111-8111-111111111111",
        "former_hosts": ["node9"],
        "retired_pools": [pool("first", ["node7", "node8"], INITECH_DRIVES, 4)],
    },
    "legacy": {
        **_PLAIN_LAYOUT,
        "id": "2" * 32,
        "engine": "minio",
        "topology": "distributed",
        "pools": [
            pool(
                "main",
                ["node1", "node2"],
                ["/mnt/a", "/mnt/b"],
                4,
                arguments=[
                    "https://old1.example:9000/mnt/a",
                    "https://old1.example:9000/mnt/b",
                    "https://old2.example:9000/mnt/a",
                    "https://old2.example:9000/mnt/b",
                ],
                order=[0, 2, 1, 3],
            )
        ],
        "parity": 2,
        "ports": {"s3": 9000},
        "binary": binary("path", "./minio", "c" * 64),
        "builds": builds("x86_64", "c" * 64),
        "deployment_id": "22222222-2222-4222-8222-222222222222",
        "origin": {
            "unit": "minio.service",
            "user": "minio-user",
            "group": "minio-group",
            "sha256": "c" * 64,
            "pending": False,
            "groups": ["ssl-cert"],
            "umask": "0027",
            "names": {"node1": "old1.example", "node2": "old2.example"},
            "listen": {"node1": "192.0.2.1"},
            "console_listen": {"node1": "127.0.0.1"},
            "flags": ["--json"],
            "writable": ["/var/spool/minio"],
            "any_region": True,
        },
    },
    "umbrella": {
        **_PLAIN_LAYOUT,
        "id": "3" * 32,
        "engine": "minio",
        "topology": "standalone",
        "pools": [pool("main", ["node3"], ["/data/umbrella"], 1)],
        "parity": 0,
        "ports": {"s3": 9042},
        "binary": binary("conda", "latest"),
        "builds": builds("aarch64", "b" * 64, package="2025.01.20.14.49.07=h0_1"),
        "deployment_id": None,
    },
    "hooli": {
        **_PLAIN_LAYOUT,
        "id": "4" * 32,
        "engine": "minio",
        "topology": "cloud-scale",
        "pools": [
            pool(
                "main",
                ["hooli/main-0", "hooli/main-1"],
                ["/volume1/data", "/volume2/data"],
                4,
                volume_size=10737418240,
                storage_class="fast",
            )
        ],
        "parity": 2,
        "ports": {"s3": 9000, "service": 8443},
        "binary": binary("conda", "latest"),
        "builds": builds("any", "", None, None, image="images.example/minio:1"),
        "deployment_id": "44444444-4444-4444-8444-444444444444",
        "cluster": {
            "namespace": "storage",
            "context": "prod",
            "via": "node4",
            "domain": "k8s.example",
            "public_url": "https://hooli.example.com:8443",
            "identity": "test-cluster",
        },
    },
}

_PLAIN_SECRETS = {
    "serial": 1,
    "metrics": keys("metrics-access", "metrics-test-secret"),
    "users": {},
    "retired_authorities": "",
    "rotating": [],
    "spent_access_keys": [],
    "previous_root": None,
    "inherited": None,
}

SECRETS = {
    "acme": {
        **_PLAIN_SECRETS,
        "id": "1fe7b8d011740c324cb4418ea3327f3e",
        "serial": 2,
        "salt": "9faa830fdbf9a9f3089b4f1189cfb9e946c1e44099a56dee79f2d0be570e85be",
        "root": keys(
            "GKcdd070fcf8ca7ba9adc0d8a2", "0ffbabd64fb6f8cd772fcafec15614c0bf5959bc2ae32a68337633149cbcfdaf"
        ),
        "metrics": keys(
            "GKda2c2395d42b47cd81438c91", "252219cadc8e245adffeaf91306a2e3e46f27ee191d5f0732a08eade10573947"
        ),
        "authority": authority("fa640b39dedd", "d644cdb80bd4"),
        "server_key": "PEM 79e537f48937",
        "users": {
            "app": keys(
                "GK4f1d9c7660a317e9b6b64a8c",
                "b8dfc78bafa2f51701707987d98c2f8ecfe9789b24127aa7f3d8e0c783f9912b",
            ),
            "audit": keys(
                "GK77f387a5e5730b5e7d2bcd69",
                "8bed6235f551abd771cc97d5f04a9a33df6fff7bcd5f758a1a7c86a27d60736a",
            ),
        },
    },
    "globex": {
        **_PLAIN_SECRETS,
        "id": "7a35bd772a06d79927522478b689b456",
        "serial": 2,
        "salt": "d08602ff1483974835550826af5a342bc404d2476a253433073d5f05638a277a",
        "root": keys(
            "GKc6ba31005b6e0987a03c5d99", "43a90a7a41efdd937d02462d53f4457e6a316af1f7ec589be9bf62b8227f423e"
        ),
        "metrics": keys(
            "GK16f40910b93084e788f182d4", "c453777bbde710d5c01318b082ef04c6f971aa666c32c0ffdcaf448a10dc526e"
        ),
        "authority": authority("99f17c0b1c93", "ea801be19626"),
        "server_key": "PEM 28cc4e6e77a2",
        "users": {
            "app": keys(
                "GK6351a84298d752c5c6404d15",
                "10b62a3f21fad090b1476f9cb03b251bf309b77aeeb3666c751a6bb64e33e8ed",
            )
        },
        "spent_access_keys": ["<secret 9f8fb9ae6242>"],
    },
    "initech": {
        **_PLAIN_SECRETS,
        "id": "1" * 32,
        "serial": 4,
        "salt": "initech-salt",
        "root": keys("initech-root", "test-secret-key"),
        "authority": authority("d793d145eedf", "d24f312e339c"),
        "server_key": "PEM cc2a032aa73a",
        "users": {"app": keys("app-access", "app-test-secret"), "etl": keys("etl-access", "etl-test-secret")},
        "retired_authorities": "PEM ee7593807b13",
        "rotating": ["ca", "user app"],
        "spent_access_keys": ["<secret 33a6429b2ad9>"],
        "previous_root": keys("previous-access", "previous-test-secret"),
    },
    "legacy": {
        **_PLAIN_SECRETS,
        "id": "2" * 32,
        "salt": "legacy-salt",
        "root": keys("legacy-access", "legacy-test-secret"),
        "authority": authority("c57abdd3dea0", "c8bf963092c5"),
        "server_key": "PEM e73db480fa16",
        "inherited": {
            "root": keys("old-access", "old-test-secret"),
            "env": {"MINIO_KMS_SECRET_KEY": "test-kms-key"},
            "tls": {"cert": "PEM 6921ae97a201", "key": "PEM aa677282ac5a", "ca": "PEM 02c119e92904"},
            "trust": "PEM 02c119e92904",
            "had_tls": True,
            "tls_fault": "it lacks 192.0.2.9",
            "fingerprints": {"node1": "<secret b1f71e247cc0>", "node2": "<secret 4d2bb7a2acb4>"},
            "report": "<secret 97b0c50995a1>",
        },
    },
    "umbrella": {
        **_PLAIN_SECRETS,
        "id": "3" * 32,
        "salt": "umbrella-salt",
        "root": keys("umbrella-root", "umbrella-test-secret"),
        "authority": authority("128b08dddbd0", "a24594e79408"),
        "server_key": "PEM 3a9728ac580b",
    },
    "hooli": {
        **_PLAIN_SECRETS,
        "id": "4" * 32,
        "salt": "hooli-salt",
        "root": keys("hooli-access", "hooli-test-secret"),
        "authority": authority("97435b8a61ec", "eb8ddd652641"),
        "server_key": "PEM 20ce984b2bd7",
    },
}
