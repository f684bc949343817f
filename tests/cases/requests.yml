# What MinIO's checker says to a request: `pass`, or an error's code. tests/unit/test_checker.py runs these.
# `as` signs it in the header, and `added` are headers put in afterwards.
# `app` is an ordinary user, and the bucket `vault` has object lock.

uploads with a trailing checksum:
  - {send: PUT /b/k, as: app, trailer: true, gets: pass}
  - {send: PUT /b/k, as: root, trailer: true, gets: pass}
  - {send: PUT /b/k, as: "app:wrong", trailer: true, gets: SignatureDoesNotMatch}
  - {send: PUT /b/k, as: "root:wrong", trailer: true, gets: SignatureDoesNotMatch}
  - {send: GET /minio/storage/k, as: "app:wrong", trailer: true, gets: SignatureDoesNotMatch}
  - {send: PUT /b/k, as: nobody, trailer: true, gets: InvalidAccessKeyId}
  - {send: PUT /b/k, as: site-replicator-0, trailer: true, gets: AccessDenied}
  - {send: PUT /b/k, as: app, trailer: true, headers: {x-amz-security-token: t}, gets: AccessDenied}
  - {send: PUT /b/k, as: app, trailer: true, added: {authorization: other}, gets: AuthorizationHeaderMalformed}
  - {send: PUT /b/k, as: app, trailer: true, added: {x-amz-acl: public-read}, gets: AccessDenied}
  - {send: PUT /b/k, as: app, trailer: true, added: {x-amz-date: 20300101T000000Z}, gets: AccessDenied}
  - {send: PUT /b/k, as: app, trailer: true, added: {x-amz-cf-id: a}, gets: pass}
  - {send: PUT /b/k, as: app, trailer: true, headers: {date: any}, gets: pass}
  - {send: PUT /b/k, as: app, added: {x-amz-content-sha256: STREAMING-UNSIGNED-PAYLOAD-TRAILER}, gets: InvalidRequest}
  - {send: PUT /b/k, trailer: true, headers: {authorization: "AWS app:c2ln"}, gets: AuthorizationHeaderMalformed}
  - {send: "PUT /b/k?X-Amz-Credential=root", as: app, trailer: true, gets: AccessDenied}
  - {send: "PUT /b/k?X-Amz-%43redential=root&X-Amz-SignedHeaders=host", trailer: true, gets: AccessDenied}
  - {send: "PUT /b/k?AWSAccessKeyId=root", trailer: true, gets: AccessDenied}
  - {send: PUT /b/k, trailer: true, gets: pass}  # anonymous, so the bucket's policy decides

targets that parsers read differently:
  - {send: "GET /b?a=1;SourceIp=2", gets: InvalidURI}
  - {send: "GET /b?a=%zz", gets: InvalidURI}
  - {send: "OPTIONS *", gets: InvalidURI}

unsigned headers:
  - {send: PUT /b/k, as: app, added: {x-amz-copy-source: /b/secret}, gets: AccessDenied}
  - {send: "PUT /b/k?X-Amz-Credential=a&X-Amz-SignedHeaders=host", added: {x-amz-acl: a}, gets: AccessDenied}
  - {send: "PUT /b/k?X-Amz-Credential=a&X-Amz-SignedHeaders=host%3Bx-amz-acl", added: {x-amz-acl: a}, gets: pass}
  - {send: "PUT /b/k?X-Amz-Credential=a&X-Amz-SignedHeaders=host&x-amz-acl=a", added: {x-amz-acl: a}, gets: pass}
  - {send: "PUT /b/k?X-Amz-Credential=a&X-Amz-SignedHeaders=host", added: {x-amz-content-sha256: ab}, gets: pass}
  - {send: "PUT /b?policy&X-Amz-Credential=a&X-Amz-SignedHeaders=host", added: {x-amz-content-sha256: ab}, gets: AccessDenied}

condition keys:
  - {send: "POST /?Action=AssumeRoleWithLDAPIdentity&DurationSeconds=900", gets: pass}
  - {send: "POST /?Action=AssumeRoleWithLDAPIdentity&DurationSeconds=900&DurationSeconds=1", gets: AccessDenied}
  - {send: "GET /b/k?Action=AssumeRole&DurationSeconds=900", gets: AccessDenied}
  - {send: "GET /b/k?SourceIp=10.0.0.1", gets: AccessDenied}
  - {send: "GET /b/k?Securetransport=true", gets: AccessDenied}
  - {send: "GET /b/k?versionId=+v", gets: InvalidArgument}
  - {send: "GET /b?Max-Keys=1", gets: AccessDenied}
  - {send: "GET /b/k?Username=other", as: app, gets: AccessDenied}
  - {send: "GET /b/k?email=a", as: app, gets: AccessDenied}
  - {send: "GET /b/k?email=a&name=b&utm_source=c", gets: pass}
  - {send: "GET /b?website", as: app, gets: pass}
  - {send: "GET /b?prefix=a&delimiter=%2F&max-keys=1", as: app, gets: pass}
  - {send: "GET /minio/admin/v3/info-canned-policy?name=a", as: app, gets: pass}
  - {send: "GET /minio/admin/v3/info?SourceIp=10.0.0.1", as: app, gets: AccessDenied}
  - {send: "GET /minio/k?name=a", as: app, headers: {host: "b.s3.test:9000"}, gets: AccessDenied}

replication and versions:
  - {send: PUT /bkt/k, as: root, headers: {x-minio-source-etag: a}, gets: pass}
  - {send: PUT /bkt/k, as: site-replicator-0, headers: {x-minio-source-etag: a}, gets: pass}
  - {send: PUT /bkt/k, as: app, headers: {x-minio-source-etag: a}, gets: AccessDenied}
  - {send: PUT /bkt/k, as: "root:wrong", headers: {x-minio-source-etag: a}, gets: SignatureDoesNotMatch}
  - {send: PUT /bkt/k, headers: {x-amz-replication-status: REPLICA}, gets: AccessDenied}
  - {send: PUT /minio/k, as: app, headers: {host: bkt.s3.test, x-minio-source-etag: a}, gets: AccessDenied}
  - {send: "PUT /bkt/k?X-Minio-Replication-Ssec-Crc=a", as: app, gets: AccessDenied}
  - {send: "HEAD /bkt/k?versionId=v", as: app, headers: {x-minio-source-proxy-request: "false"}, gets: pass}
  - {send: "PUT /bkt/k?versionId=null", as: app, gets: AccessDenied}
  - {send: "POST /bkt/k?uploads&versionId=v", as: app, gets: AccessDenied}
  - {send: "POST /bkt?versionId=v", headers: {content-type: Multipart/Form-Data}, gets: AccessDenied}
  - {send: "PUT /bkt/k?retention&versionId=v", as: app, headers: {x-amz-copy-source: a/b}, gets: AccessDenied}
  - {send: "PUT /bkt/k?retention&versionId=v", as: app, gets: pass}
  - {send: "POST /bkt/k?restore&versionId=v", as: app, gets: pass}
  - {send: "DELETE /bkt/k?versionId=v", as: app, gets: pass}
  - {send: PUT /vault/k, as: app, headers: {x-amz-meta-snowball-auto-extract: untrue}, gets: AccessDenied}

bulk deletes:
  - {send: "POST /b?delete", body: "<D><O><Key>a/b..c/.d/</Key></O><O><Key>/e</Key></O></D>", gets: pass}
  - {send: "POST /b?delete", body: "\n<?xml version='1.0' encoding='ISO-8859-1'?><D><Key>ü</Key></D>", gets: pass}
  - {send: "POST /b?delete", body: "<D><O><Key>a/../../c/k</Key></O></D>", gets: InvalidArgument}
  - {send: "POST /b?delete", body: "<D><O><Key>./k</Key></O></D>", gets: InvalidArgument}
  - {send: "POST /b?delete", body: "<D><O><Key>a//k</Key></O></D>", gets: InvalidArgument}
  - {send: "POST /b?delete", body: "<D><O><s:Key>.<x>y</x><![CDATA[.]]>&#47;k</s:Key></O></D>", gets: InvalidArgument}
  - {send: "POST /b?delete", body: "<!DOCTYPE D [<!ENTITY a 'b'>]><D/>", gets: MalformedXML}
  - {send: "POST /b?delete", body: "<D/><D><Key>../k</Key></D>", gets: MalformedXML}
  - {send: "POST /b?delete", body: "<D/>", headers: {content-length: "3000000"}, gets: MaxMessageLengthExceeded}
