"""A server of the tests' own, reached with boto3, with mc, or with a request written by hand."""

import http.client
import json
import re
import shutil
import ssl
import subprocess
from typing import NamedTuple
from urllib.parse import urlsplit

from botocore.auth import S3SigV4QueryAuth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.binaries import mc
from tests.driver import s3_client


class Reply(NamedTuple):
    status: int
    body: bytes

    @property
    def code(self):
        found = re.search(rb"<Code>(\w+)<", self.body)
        return found[1].decode() if found else self.status


class HeaderSigner(SigV4Auth):
    """botocore's signer for S3, but it leaves X-Amz-Content-SHA256 as it was given."""

    def _normalize_url_path(self, path):
        return path


class Site:
    """`keys` are an access key and a secret, and perhaps a session token. The default is root's."""

    def __init__(self, credentials, folder):
        self.credentials = credentials
        self.folder = folder
        self.root = credentials["access_key"], credentials["secret_key"]
        self.endpoint = credentials["endpoint"]
        self.s3 = s3_client(credentials)
        self._tls = ssl.create_default_context(cafile=credentials["ca_bundle"])
        (folder / "mc/certs/CAs").mkdir(parents=True)
        shutil.copy(credentials["ca_bundle"], folder / "mc/certs/CAs/ca.crt")

    def client(self, keys):
        return s3_client(self.credentials | {"access_key": keys[0], "secret_key": keys[1]})

    def read(self, bucket, key, **options):
        try:
            return self.s3.get_object(Bucket=bucket, Key=key, **options)["Body"].read()
        except self.s3.exceptions.ClientError as error:
            assert error.response["Error"]["Code"] in ("NoSuchKey", "NoSuchVersion")
            return None

    def mc(self, *arguments, keys=None, check=True):
        """The server's alias is `it`."""
        url = self.endpoint.replace("://", f"://{':'.join(keys or self.root)}@")
        command = [mc(), "--config-dir", self.folder / "mc", "--json", *arguments]
        env = {"MC_HOST_it": url, "HOME": str(self.folder), "MC_UPDATE": "off"}
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def policy_file(self, name, *statements):
        path = self.folder / f"{name}.json"
        path.write_text(json.dumps({"Version": "2012-10-17", "Statement": statements}))
        return path

    def add_user(self, name, *statements):
        keys = name, f"{name}-secret"
        self.mc("admin", "user", "add", "it", *keys)
        self.mc("admin", "policy", "create", "it", name, self.policy_file(name, *statements))
        self.mc("admin", "policy", "attach", "it", name, "--user", name)
        return keys

    def add_service_account(self, parent, name, *options, **how):
        keys = ["--access-key", name, "--secret-key", f"{name}-secret"]
        done = self.mc("admin", "user", "svcacct", "add", "it", parent, *keys, *options, **how)
        return None if done.returncode else (name, f"{name}-secret")

    def presign(self, method, target, keys=None, headers=None):
        request = AWSRequest(method, self.endpoint + target, headers)
        signer = S3SigV4QueryAuth(Credentials(*keys or self.root), "s3", self.credentials["region"])
        if digest := (headers or {}).get("X-Amz-Content-SHA256"):
            signer.payload = lambda _: digest
        signer.add_auth(request)
        return request.url.removeprefix(self.endpoint)

    def signed(self, method, target, keys=None, headers=None, body=b"", **how):
        headers = {"X-Amz-Content-SHA256": "UNSIGNED-PAYLOAD", **(headers or {})}
        request = AWSRequest(method, self.endpoint + target, headers)
        HeaderSigner(Credentials(*keys or self.root), "s3", self.credentials["region"]).add_auth(request)
        return self.send(method, target, dict(request.headers), body, **how)

    def send(self, method, target, headers=None, body=b"", source="127.0.0.1"):
        url = urlsplit(self.endpoint)
        link = http.client.HTTPSConnection(
            url.hostname, url.port, timeout=30, source_address=(source, 0), context=self._tls
        )
        try:
            link.request(method, target, body, headers or {})
            reply = link.getresponse()
            return Reply(reply.status, reply.read())
        finally:
            link.close()


def allow(actions, *resources, **more):
    arns = [f"arn:aws:s3:::{resource}" for resource in resources]
    return {"Effect": "Allow", "Action": actions.split(), "Resource": arns, **more}
