"""The benchmark's load generator counts only what a real server did."""

import pytest

from bench import serving
from bench.load import Load
from bench.running import Invalid
from tests.minio_server import running_minio

pytestmark = pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")


def test_requests_count_only_while_they_succeed(tmp_path):
    with running_minio(tmp_path) as server:
        root = server.secrets.root
        node = serving.Node(server.endpoint.url, serving.Keys(root.access_key, root.secret_key))
        serving.check([node], patience=60)
        s3 = node.client()

        with Load(node, "put_object", 100_000) as load:
            for number in range(16):
                s3.delete_object(Bucket=serving.BUCKET, Key=f"put_object/100000/{number}")
            assert load.burst(0).answered == 8  # one request on each connection
        written = s3.list_objects_v2(Bucket=serving.BUCKET, Prefix="put_object/")["Contents"]
        assert [entry["Size"] for entry in written] == [100_000] * 8

        with Load(node, "get_object", 100_000) as load:
            load.burst(0)
            s3.delete_object(Bucket=serving.BUCKET, Key="get_object/100000/8")
            with pytest.raises(Invalid, match="404"):
                load.burst(0)
